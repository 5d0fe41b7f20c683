"""Pipes, compressed files, archives and workbooks become plain files in a temporary folder."""

import csv
import lzma
import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import pyarrow as pa

from vffm_worker.errors import UsageError

_CODECS = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bz2",
    b"(\xb5/": "zstd",
    b'\x04"M': "lz4",
    b"\xfd7z": "xz",
}
_OF_WORKBOOKS = {"[Content_Types].xml", "content.xml"}
_MOST_GROWTH, _ALWAYS_ALLOWED = 200, 64 << 20
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


def unpacked(path: Path, folder: Path) -> dict[str, Path]:
    """The plain files, each by its sheet's or member's name."""
    if not path.is_file():
        path = _copy(path.open("rb"), folder, float("inf"))
    _start(path)  # Fails with its own cause, if it cannot be read at all.
    room = max(_MOST_GROWTH * path.stat().st_size, _ALWAYS_ALLOWED)
    try:
        if codec := _CODECS.get(_start(path)[:3]):
            with path.open("rb") as raw:
                unpack = (
                    lzma.LZMAFile if codec == "xz" else partial(pa.input_stream, compression=codec)
                )
                path = _copy(unpack(raw), folder, room)
        if (start := _start(path))[257:262] == b"ustar":
            with tarfile.TarFile(path) as tar:
                _check_size(sum(member.size for member in tar), room)
                files = {
                    m.name: tar.extractfile(m) for m in tar if m.isfile() and _is_shown(m.name)
                }
                return {name: _copy(file, folder, room) for name, file in files.items() if file}
        if not start.startswith(b"PK\x03\x04"):
            return _sheets(path, folder) if start.startswith(b"\xd0\xcf\x11\xe0") else {"": path}
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.filelist), room)
            if _OF_WORKBOOKS.intersection(names := archive.namelist()):
                return _sheets(path, folder)
            return {n: _copy(archive.open(n), folder, room) for n in filter(_is_shown, names)}
    except _DAMAGE as error:
        raise UsageError(f"it cannot be unpacked: {error}") from None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _is_shown(name: str) -> bool:
    """Neither a folder nor one of the hidden files that macOS adds."""
    return name.rpartition("/")[2][:1] not in ("", ".")


def _copy(source: IO[bytes] | lzma.LZMAFile, folder: Path, room: float) -> Path:
    with source, NamedTemporaryFile(dir=folder, delete=False) as copy:
        while copy.write(source.read(1 << 20)):
            _check_size(copy.tell(), room)
    return Path(copy.name)


def _check_size(size: int, room: float) -> None:
    if size > room:
        raise UsageError(f"it unpacks to over {_MOST_GROWTH} times its size; unpack it first")


def _sheets(path: Path, folder: Path) -> dict[str, Path]:
    """Each as CSV, so that its titles, totals and text are read as any table's are."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for number, name in enumerate(book.sheet_names):
                sheets[name] = folder / f"sheet {number}"
                with sheets[name].open("w", encoding="utf-8-sig", newline="") as copy:
                    csv.writer(copy).writerows(
                        [repr(c).removesuffix(".0") if type(c) is float else c for c in row]
                        for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                    )
    except CalamineError as error:
        raise UsageError(f"it is not a readable workbook: {error}") from None
    return sheets
