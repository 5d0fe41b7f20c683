"""The folder of results. Whatever stands there under its final name is whole, and from one run."""

import shutil
import tempfile
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from vffm_worker.errors import RunError, UsageError
from vffm_worker.formats.records import encode
from vffm_worker.formats.rejects import Reject
from vffm_worker.formats.samples import Ints

PREDICTIONS = "predictions.jsonl"
FORECASTS = "forecasts.jsonl"
ALERTS = "alerts.jsonl"
DEAD_LETTERS = "dead-letters.jsonl"
REPORT = "report.html"
SUMMARY = "summary.json"
_NAMES = (DEAD_LETTERS, ALERTS, FORECASTS, PREDICTIONS, SUMMARY, REPORT)
_UNFINISHED = ".vffm-unfinished-"


@contextmanager
def staged(out: Path, source: Path | None) -> Iterator[Path]:
    """Give a folder whose results replace those in `out` if all goes well."""
    try:
        for path in (out / name for name in _NAMES):
            if source and path.exists() and path.samefile(source):
                raise UsageError(f"the results would overwrite {source}; choose another --out")
            if path.is_dir():
                raise UsageError(f"{path} is a folder; choose another --out")
        out.mkdir(parents=True, exist_ok=True)
        for killed in out.glob(f"{_UNFINISHED}*"):
            shutil.rmtree(killed)
        stage = tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=out)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot write results in {out}: {cause}") from None
    try:
        with stage as folder:
            yield Path(folder)
            for name in reversed(_NAMES):
                (out / name).unlink(missing_ok=True)
            for name in _NAMES:
                if (path := Path(folder, name)).exists():
                    path.replace(out / name)
    except OSError as error:
        raise RunError(f"the backtest stopped, with no new results in {out}: {error}") from None


def json_lines(records: Iterable[bytes]) -> bytes:
    return b"\n".join([*records, b""])


def sort_lines(path: Path, keys: Ints) -> None:
    """Put a file's lines in the order of their keys, without holding the text in memory."""
    unsorted = path.replace(path.with_suffix(".unsorted"))
    with (
        unsorted.open("rb") as source,
        mmap(source.fileno(), 0, access=ACCESS_READ) as text,
        path.open("wb") as file,
    ):
        lengths = np.fromiter(map(len, source), np.int64, len(keys))
        order = np.argsort(keys, kind="stable")
        ends = np.cumsum(lengths)[order]
        file.writelines(map(text.__getitem__, map(slice, (ends - lengths[order]).data, ends.data)))


def dead_letter(reject: Reject) -> bytes:
    fields: dict[str, object] = {
        "partition": reject.partition,
        "offset": reject.offset,
        "reason": reject.reason,
        "detail": reject.detail,
    }
    for name, data in (("key", reject.key), ("value", reject.value)):
        try:
            fields[name] = None if data is None else data.decode()
        except UnicodeDecodeError:
            fields[f"{name}_base64"] = b64encode(data or b"").decode()
    return encode(fields)
