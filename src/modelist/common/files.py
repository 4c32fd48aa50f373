"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from modelist.common.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error."""
    given = Path(path)
    if given.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: it is a folder.")
    if given.exists() and not given.is_file():  # a pipe or device has no old content to keep
        with given.open("wb") as stream:
            yield stream
        return
    target = given.resolve()  # write through a link, rather than over it
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: its folder does not exist.")
    if target.exists() and not os.access(target, os.W_OK):  # renaming over it would not ask
        raise InputError(f"Cannot write {str(path)!r}: the file is read-only.")
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except BaseException:
        with suppress(OSError):  # there may be no draft, and the first error is the one to see
            draft.unlink()
        raise
