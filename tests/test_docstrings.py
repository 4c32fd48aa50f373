"""Every public name serves in help(), and the examples in the docstrings run."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import modelist

SOURCE = Path(modelist.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    plt.close("all")
    assert attempted
    assert not failed


def public_names():
    """With the methods of the classes, and the functions of `plots`."""
    for name in modelist.__all__:
        yield name, (public := getattr(modelist, name))
        for member, method in inspect.getmembers(public, inspect.isfunction):
            if method.__module__.startswith("modelist") and not member.startswith("_"):
                yield f"{name}.{member}", method


def test_every_public_name_has_a_docstring():
    assert not [name for name, value in public_names() if not inspect.getdoc(value)]
