"""The saved file: one zip of versioned JSON and NumPy arrays."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from modelist.common.errors import InputError, require
from modelist.common.files import PathLike, atomic_write
from modelist.fitted.state import MissingBasisError, decode, encode

FORMAT = "modelist"
FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20
MAX_JSON_BYTES = 32 * 2**20
_MANIFEST = "model.json"


class _Refusal(InputError):
    """A file that is not damaged, but that this release will not read."""


def _check_size(manifest_bytes: int, total_bytes: int, path: PathLike) -> None:
    if manifest_bytes > MAX_JSON_BYTES or total_bytes > MAX_BYTES:
        raise _Refusal(
            f"The model {str(path)!r} is too large: the limit is {MAX_BYTES >> 20} MB unpacked, "
            f"of which {MAX_JSON_BYTES >> 20} MB may be JSON."
        )


def write_archive(path: PathLike, estimator: str, state: dict[str, Any]) -> None:
    """Write an estimator's name and state atomically. The same model gives the same bytes."""
    arrays: list[np.ndarray] = []
    header = {"format": FORMAT, "version": FORMAT_VERSION, "estimator": estimator}
    members = {_MANIFEST: json.dumps({**header, "state": encode(state, arrays)}).encode()}
    for number, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    _check_size(len(members[_MANIFEST]), sum(map(len, members.values())), path)
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


@contextmanager
def open_archive(
    path: PathLike, bases: Iterable[object]
) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    """Yield the estimator's name and a function that reads its state.

    Whatever goes wrong inside the block is reported as damage to the file.
    """
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                total = sum(member.file_size for member in archive.infolist())
                _check_size(archive.getinfo(_MANIFEST).file_size, total, path)
                manifest = json.loads(_read_member(archive, _MANIFEST))
                _check_version(manifest, path)

                @cache  # else a small file could ask for one large array again and again
                def read_array(number: int) -> np.ndarray:
                    content = io.BytesIO(_read_member(archive, f"arrays/{number:d}.npy"))
                    return np.lib.format.read_array(content, allow_pickle=False)

                yield manifest["estimator"], lambda: decode(manifest["state"], read_array, bases)
        except (_Refusal, MissingBasisError):
            raise
        except Exception as error:  # zip, JSON, NumPy and our own checks each have their kinds
            raise InputError(
                f"{str(path)!r} is damaged, or is not a saved modelist model "
                f"({type(error).__name__}: {str(error)[:100]!r})."
            ) from error


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # Only these methods stop unpacking at the declared size, which is what the limit checked.
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "compression")
    with archive.open(member) as content:
        return content.read(member.file_size + 1)


def _check_version(manifest: dict[str, Any], path: PathLike) -> None:
    require(manifest["format"] == FORMAT and manifest["version"] >= 1, "format")
    if manifest["version"] > FORMAT_VERSION:
        raise _Refusal(
            f"{str(path)!r} was saved in format version {manifest['version']}, which is newer "
            f"than this release reads ({FORMAT_VERSION}). Upgrade modelist."
        )
