# Every target sets up what it needs in .venv. Only Python 3.11 or later and make are required.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench docs clean

demo: .venv/base.installed
	$(BIN)/modelist demo

test: .venv/dev.installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadscope

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench AREAS="default nested" SHARED=path/to/reference/data
bench: .venv/bench.installed
	$(BIN)/python -m benchmarks $(AREAS) $(if $(SHARED),--shared $(SHARED))

docs: .venv/docs.installed
	$(BIN)/zensical build --strict

clean:
	rm -rf .venv site dist
	find . -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
