import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

import modelist.common.jit
from modelist.common.jit import kernel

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


def successor(x):
    return x + 1


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_mended(pattern, kept, cache):
    kernel(successor)(1)
    (file,) = cache.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    for hits in (0, 1):
        compiled = kernel(successor)
        assert (compiled(1), compiled.stats.cache_hits.total()) == (2, hits)


def test_a_cache_that_cannot_be_written_is_done_without(cache, monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(successor)(1) == 2


def test_kernels_stay_python_when_compiling_is_switched_off(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    assert kernel(successor) is successor
