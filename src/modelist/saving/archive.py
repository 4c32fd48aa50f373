"""The saved file: one zip of versioned JSON and three NumPy arrays."""

import io
import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from modelist import __version__
from modelist.common.errors import InputError, require
from modelist.common.files import PathLike, atomic_write
from modelist.fitted.model_list import FittedList
from modelist.saving import format1
from modelist.saving.fingerprint import MissingBasisError
from modelist.saving.state import POOLS, Decoder, Encoder
from modelist.terms.bases import Basis

FORMAT = "modelist"
FORMAT_VERSION = 3
MAX_BYTES = 512 * 2**20
MAX_JSON_BYTES = 32 * 2**20
MAX_JSON_VALUES = 2_000_000
_MANIFEST = "model.json"
_MAX_READ = 2**21


class _Refusal(InputError):
    """A file that is not damaged, but that this release will not read."""


class _ShortReads(io.BufferedReader):
    """`zipfile` reads a zip's whole list of members at once, and has no limit on its length."""

    def read(self, size: int | None = -1) -> bytes:
        require(size is None or size <= _MAX_READ, "list of members")
        return super().read(size)


def _check_size(path: PathLike, total_bytes: int, manifest_bytes: int, manifest: bytes) -> None:
    values = sum(map(manifest.count, b",[{"))  # each costs far more as an object than as text
    if total_bytes > MAX_BYTES or manifest_bytes > MAX_JSON_BYTES or values > MAX_JSON_VALUES:
        raise _Refusal(
            f"The model {str(path)!r} is too large: the limit is {MAX_BYTES >> 20} MB unpacked, "
            f"of which {MAX_JSON_BYTES >> 20} MB may be JSON, with {MAX_JSON_VALUES:,} values."
        )


def write_archive(
    path: PathLike, estimator: str, state: dict[str, Any], fitted: FittedList
) -> None:
    """Write an estimator's name and state atomically. The same model gives the same bytes."""
    encoder = Encoder(fitted)
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    manifest = json.dumps({**header, "estimator": estimator, "state": encoder.encode(state)})
    members, pools = {_MANIFEST: manifest.encode()}, encoder.pools()
    for name, pool in pools.items():
        np.lib.format.write_array(buffer := io.BytesIO(), pool, (1, 0), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    _check_size(path, sum(map(len, members.values())), len(manifest), members[_MANIFEST])
    try:  # a file that `load` would refuse must never take the place of a good one
        Decoder(pools, encoder.own_bases).decode(json.loads(manifest)["state"])
    except InputError as error:
        raise InputError(f"This model cannot be saved, as it would not load: {error}") from None
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)


@contextmanager
def open_archive(
    path: PathLike, bases: Sequence[Basis]
) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    """Yield the estimator's name and a function that reads its state.

    Whatever goes wrong inside the block is reported as damage to the file.
    """
    with _ShortReads(io.FileIO(path)) as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                manifest = _read_manifest(archive, path)
                pools = {name: _read_pool(archive, name) for name in POOLS}
            name, state = manifest["estimator"], manifest["state"]
            if manifest["version"] == 1:
                state = format1.upgrade(name, state, pools)
            yield name, lambda: Decoder(pools, bases).decode(state)
        except (_Refusal, MissingBasisError):
            raise
        except Exception as error:  # zip, JSON, NumPy and our own checks each have their kinds
            raise InputError(
                f"{str(path)!r} is damaged, or is not a saved modelist model "
                f"({type(error).__name__}: {str(error)[:100]!r})."
            ) from error


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    member = archive.getinfo(name)
    # Only these methods stop unpacking at the declared size, which is what the limit checked.
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "compression")
    return archive.open(member)


def _read_manifest(archive: zipfile.ZipFile, path: PathLike) -> Any:
    # Packed data can be padded without end, and would still take time to read.
    total = sum(max(member.file_size, member.compress_size // 2) for member in archive.infolist())
    sizes = total, archive.getinfo(_MANIFEST).file_size
    _check_size(path, *sizes, b"")
    with _open_member(archive, _MANIFEST) as member:
        shutil.copyfileobj(member, text := io.BytesIO(), _MAX_READ // 2)
    _check_size(path, *sizes, text.getvalue())
    manifest = json.loads(text.getvalue())
    version = manifest["version"]
    require(manifest["format"] == FORMAT and type(version) is int and version >= 1, "format")
    if version > FORMAT_VERSION:
        raise _Refusal(
            f"{str(path)!r} was saved in format version {version}, which is newer "
            f"than this release reads ({FORMAT_VERSION}). Upgrade modelist."
        )
    return manifest


def _read_pool(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """NumPy allocates whatever a header asks for, so the header is checked first."""
    with _open_member(archive, f"{name}.npy") as member:
        require(np.lib.format.read_magic(member) == (1, 0), "array")
        [length], _, dtype = np.lib.format.read_array_header_1_0(member)
        size = archive.getinfo(member.name).file_size - member.tell()
        require(dtype == POOLS[name] and length * dtype.itemsize == size, "array")
        member.seek(0)
        pool: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
    return pool.astype(dtype.newbyteorder("="), copy=False)
