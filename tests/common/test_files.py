import os
import stat

import pytest

from modelist import InputError
from modelist.common.files import atomic_write


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    return path


def write(path, error=None):
    with atomic_write(path) as stream:
        stream.write(b"new")
        if error:
            raise error


def test_the_old_content_stays_until_the_new_is_whole(old):
    with atomic_write(old) as stream:
        stream.write(b"new")
        stream.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(old, error):
    with pytest.raises(error):
        write(old, error)
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_disk_that_fills_only_at_the_sync_leaves_the_old_file(old, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write(old)
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_private_file_stays_private_and_a_link_stays_a_link(old):
    old.chmod(0o600)
    link = old.with_name("link")
    link.symlink_to(old)
    write(link)
    assert link.is_symlink()
    assert old.read_bytes() == b"new"
    assert stat.S_IMODE(old.stat().st_mode) == 0o600


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write to any file
    with pytest.raises(InputError, match="read-only"):
        write(old)
    assert old.read_bytes() == b"old"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new"
    assert pipe.is_fifo()


def test_a_name_of_the_greatest_length(tmp_path):
    write(path := tmp_path / ("字" * 85))
    assert path.read_bytes() == b"new"


def test_a_folder_or_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        write(tmp_path)
    with pytest.raises(InputError, match="folder does not exist"):
        write(tmp_path / "absent" / "file")
