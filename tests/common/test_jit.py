import os
import subprocess
import sys
from pathlib import Path

import modelist.common.jit

CALLEE = "from modelist.common.jit import kernel\n@kernel\ndef value():\n    return {}\n"
CALLER = """from modelist.callee import value
from modelist.common.jit import kernel
@kernel
def twice():
    return 2 * value()
"""


def test_a_cached_kernel_follows_a_change_in_another_file(tmp_path):
    package = tmp_path / "modelist"
    (package / "common").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "common" / "jit.py").write_bytes(Path(modelist.common.jit.__file__).read_bytes())
    (package / "caller.py").write_text(CALLER)
    command = [sys.executable, "-B", "-c", "from modelist.caller import twice; print(twice())"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for value in (1, 21):
        (package / "callee.py").write_text(CALLEE.format(value))
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == 2 * value
        assert list((tmp_path / "cache").rglob("caller.twice*.nbc"))
