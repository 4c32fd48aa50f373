"""python -m modelist"""

from modelist.cli import main

if __name__ == "__main__":
    main()
