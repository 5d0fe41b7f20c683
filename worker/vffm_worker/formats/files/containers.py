"""Pipes, compressed files, archives and workbooks become plain files in a temporary folder."""

import csv
import lzma
import zipfile
import zlib
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import pyarrow as pa

from vffm_worker.errors import UsageError

_CODECS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"(\xb5/": "zstd", b'\x04"M': "lz4"}
_XZ, _ZIP, _XLS = b"\xfd7z", b"PK\x03", b"\xd0\xcf\x11"
_OF_WORKBOOKS = {"[Content_Types].xml", "content.xml"}
_MOST_GROWTH, _ALWAYS_ALLOWED = 200, 64 << 20
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def unpacked(path: Path, folder: Path) -> dict[str, Path]:
    """The plain files, each by its sheet's or member's name."""
    if not path.is_file():
        path = _copy(path.open("rb"), folder, float("inf"))
    start, room = first_bytes(path), max(_MOST_GROWTH * path.stat().st_size, _ALWAYS_ALLOWED)
    try:
        if start == _XZ:
            with lzma.open(path) as packed:
                path = _copy(packed, folder, room)
        elif start in _CODECS:
            with path.open("rb") as raw:
                path = _copy(pa.input_stream(raw, _CODECS[start]), folder, room)
        if (start := first_bytes(path)) != _ZIP:
            return _sheets(path, folder) if start == _XLS else {"": path}
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.filelist), room)
            if _OF_WORKBOOKS.intersection(names := archive.namelist()):
                return _sheets(path, folder)
            # Neither folders nor the hidden files that macOS adds.
            files = (name for name in names if name.rpartition("/")[2][:1] not in ("", "."))
            return {name: _copy(archive.open(name), folder, room) for name in files}
    except _DAMAGE as error:
        raise UsageError(f"it cannot be unpacked: {error}") from None


def first_bytes(path: Path, count: int = 3) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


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
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                with sheets[name].open("w", encoding="utf-8-sig", newline="") as copy:
                    csv.writer(copy).writerows(map(_spelt, row) for row in rows)
    except CalamineError as error:
        raise UsageError(f"it is not a readable workbook: {error}") from None
    return sheets


def _spelt(cell: object) -> object:
    """The number 1.234 becomes 1.2340, which cannot be taken for thousands."""
    if type(cell) is not float:
        return cell
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
