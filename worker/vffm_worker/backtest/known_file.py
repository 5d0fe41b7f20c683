"""Reads a table of known incidents, as CSV or a workbook, with the readers of data files."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from vffm_worker.backtest.known import Known, KnownIncident
from vffm_worker.errors import UsageError
from vffm_worker.formats.files.containers import unpacked
from vffm_worker.formats.files.dates import DAY, HOUR, kind_of
from vffm_worker.formats.files.delimited import delimited
from vffm_worker.formats.files.header import SUMMARY, NoTableError, split
from vffm_worker.formats.files.names import UNNAMED, folded
from vffm_worker.formats.files.rows import DateOrder, Notes, Rows, listing, quote
from vffm_worker.formats.files.text import TextFile
from vffm_worker.formats.files.time_columns import content, time_cells
from vffm_worker.formats.files.times import Times
from vffm_worker.formats.files.zones import named_zone
from vffm_worker.formats.samples import NO_TIME

MOST_INCIDENTS, MOST_BYTES = 1000, 4 << 20

# What people call each column, the likeliest first.
_START = ("start", "started", "begin", "began", "from", "since", "opened", "detected", "created",
          "beginn", "von")  # fmt: skip
_END = ("end", "ended", "until", "to", "stop", "finish", "finished", "resolved", "closed", "ende",
        "bis")  # fmt: skip
_TIME = ("timestamp", "datetime", "time", "date", "day", "when", "datum")
_STREAM = ("stream", "streams", "asset", "pattern", "host", "instance", "machine", "device",
           "sensor", "metric")  # fmt: skip
_NAME = ("name", "title", "summary", "description", "incident", "label", "note", "comment", "id")
_FILLERS = {"incident", "at", "on", "utc", "name", "id", "pattern", *_TIME}
_NOTHING = {"", "-", "–", "—", "n/a", "na", "nan", "nat", "null", "none", "#n/a"}
_WHOLE_TIMES = "moment", "date", "number"
_is_day_number = re.compile(r"[3-7]\d{4}([.,]\d*)?").fullmatch


class KnownFile:
    """Whatever is wrong with the file is found when it is opened."""

    def __init__(
        self, path: Path, zone: ZoneInfo | None, order: DateOrder | None, labels: Sequence[str]
    ) -> None:
        """`labels` are the data's stream columns, which may name streams here too."""
        self._path, self._zone, self._order, self._notes = path, zone, order, Notes()
        with self._named():
            self._tables = _tables(path, [*map(folded, labels), *_STREAM], self._notes)
        self.read()

    def read(self, zone: tzinfo | None = None) -> Known:
        """`zone` is the one that the data's header names, if it does."""
        notes, found = dict(self._notes), []
        with self._named():
            for table in self._tables:
                stated = named_zone(" ".join(table.start), table.rows, self._zone, "")
                local = stated or zone or self._zone or UTC
                notes[f"{table.uses()}; times with no zone are in {local}."] = None
                found += table.incidents(local, self._order, notes)
        said = [f"{self._path.name}: {note}" for note in notes]
        return Known(sorted(found, key=lambda each: each.start), self._path, said)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except (UsageError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UsageError(f"--incidents {self._path}: {cause}") from None


class _Table:
    def __init__(self, rows: Rows, stream_words: Sequence[str]) -> None:
        self.rows = rows
        self.end = _time_columns(rows, _END)
        self.start = _time_columns(rows, _START) or _time_columns(rows, _TIME, self.end)
        # A clock time alone is on the row's date.
        if self._is_clock(self.start):
            self.start = _time_columns(rows, _TIME, self.start + self.end)[:1] + self.start
        self._same_day = self._is_clock(self.end) and len(self.start) == 2
        if self._same_day:
            self.end = self.start[:1] + self.end
        self._streams = _called(rows, stream_words, self.start + self.end)
        self._name = _called(rows, _NAME, self.start + self.end + self._streams)[:1]

    def uses(self) -> str:
        roles = {"start": self.start, "end": self.end, "stream": self._streams, "name": self._name}
        used = {name for names in roles.values() for name in names}
        others = [n for n in self.rows.columns if n not in used and not n.startswith(UNNAMED)]
        said = ", ".join(f"the {role} from {listing(n)}" for role, n in roles.items() if n)
        return f"Took {said}" + (f", and nothing from {listing(others, 5)}" if others else "")

    def incidents(self, zone: tzinfo, order: DateOrder | None, notes: Notes) -> list[KnownIncident]:
        starts, ends = self._texts(self.start), self._texts(self.end)
        times = _times([*starts, *ends], zone, order, notes)
        # A spreadsheet leaves out the time at midnight, so only a column of dates means whole days.
        by_day = [all(map(_is_date, filter(None, texts))) for texts in (starts, ends)]
        patterns = [self._texts([name]) for name in self._streams]
        found = []
        for row, name in enumerate(self._texts(self._name)):
            start, end, shown = times[row], times[len(starts) + row], _shown(self.rows, row)
            if start == NO_TIME:
                raise UsageError(f"the row {shown} has no start")
            if end == NO_TIME:
                end = start + (DAY if by_day[0] else HOUR)
            elif by_day[1] or (end < start and (self._same_day or _is_date(ends[row]))):
                end += DAY
            if end < start or (by_day[1] and end == start):
                raise UsageError(f"the row {shown} ends before it starts")
            own = tuple(each[row] for each in patterns if each[row])
            found.append(KnownIncident(name, _moment(start, zone), _moment(end, zone), own))
        return found

    def _is_clock(self, names: list[str]) -> bool:
        return len(names) == 1 and content(self.rows, names[0]) == "clock"

    def _texts(self, names: list[str]) -> list[str]:
        if not names:
            return [""] * self.rows.count
        cells, lasts = time_cells(self.rows, names), self.rows.text(names[-1])
        # A date that is only borrowed is no end.
        own = lasts if names is self.end and self._same_day else cells
        pairs = zip(cells.to_pylist(), own.to_pylist(), strict=True)
        return ["" if folded(part) in _NOTHING else text for text, part in pairs]


def _tables(path: Path, stream_words: Sequence[str], notes: Notes) -> list[_Table]:
    tables, passed = list[_Table](), list[str]()
    with tempfile.TemporaryDirectory() as folder:
        _check_size(path)
        for part in unpacked(path, Path(folder)).values():
            _check_size(part)
            text = TextFile(part, None)
            with suppress(NoTableError):
                chunks = [*delimited(text, ",".join(_START), passed)]
                if (count := sum(rows.count for rows in chunks)) > MOST_INCIDENTS:
                    raise UsageError(f"it has {count:,} rows, and the limit is {MOST_INCIDENTS:,}")
                own = [_Table(rows, stream_words) for rows in chunks]
                if own and all(table.start for table in own):
                    _require_every_row(text.whole(), chunks)
                tables += own
    if not tables:
        raise UsageError("it lists no incident under a header such as start,end,stream,name")
    for other in (listing([*table.rows.columns], 8) for table in tables if not table.start):
        if not any(table.start for table in tables):
            raise UsageError(f"there is no column 'start'; the columns are {other}")
        notes[f"Passed over a table with no start: {other}."] = None
    if passed:
        notes[f"Passed over, as no incident: {listing(passed, 3)}."] = None
    return [table for table in tables if table.start]


def _require_every_row(text: str, chunks: list[Rows]) -> None:
    """A data file may lose a row with no time. Here that would make a true page count as false."""
    for line, _, detail in (each for rows in chunks for each in rows.broken.values()):
        raise UsageError(f"in {quote(line)}, {detail}")
    originals = (rows.original(n).decode() for rows in chunks for n in range(rows.count))
    read = {line for original in originals for line in original.split("\n")}
    names, width = {name for rows in chunks for name in rows.columns}, 0
    for line in text.split("\n"):
        cells = split(line, chunks[0].kind)
        if any(cells) and names.issuperset(filter(None, cells)):  # A header.
            width = len(cells)
        if not width or not cells or line in read or re.match(rf"#|{SUMMARY}$", cells[0]):
            continue
        if kind_of(cells[0]) in _WHOLE_TIMES:
            raise UsageError(f"the row {quote(line)} has {len(cells)} cells, and not {width}")
        if len(cells) == width and sum(bool(cell) and cell not in names for cell in cells) > 1:
            raise UsageError(f"the row {quote(line)} has no start such as 2026-03-02 09:00")


def _check_size(path: Path) -> None:
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(f"it is over {MOST_BYTES >> 20} MB, too large for a list of incidents")


def _called(rows: Rows, words: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The columns named by one of `words`, as `Started at (UTC)` is by `started`."""

    def is_called(name: str, word: str) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", name)
        parts = set(re.findall(r"[^\W_]+", folded(spaced)))
        return folded(name) == word or (word in parts and parts <= {word, *_FILLERS, *words})

    free = [name for name in rows.columns if name not in taken]
    return [*dict.fromkeys(name for word in words for name in free if is_called(name, word))]


def _time_columns(rows: Rows, words: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """One column, or a date's and a clock time's."""
    names = _called(rows, words, taken)
    clocks = [name for name in names if content(rows, name) == "clock"]
    dates = [name for name in names if name not in clocks]
    return dates[:1] + (clocks[:1] if not dates or content(rows, dates[0]) != "moment" else [])


def _times(texts: list[str], zone: tzinfo, order: DateOrder | None, notes: Notes) -> list[int]:
    """Starts and ends settle the order of day and month together."""
    wrong = [t for t in texts if t and kind_of(t) not in _WHOLE_TIMES and not _is_day_number(t)]
    if not wrong:
        reader = Times(order, zone)
        reader.add(pa.array(texts, pa.string()), None, None)
        settled = reader.settle("it", np.arange(len(texts)), notes)
        times: list[int] = [NO_TIME] * len(texts) if settled is None else settled.tolist()
        wrong = [text for text, time in zip(texts, times, strict=True) if text and time == NO_TIME]
    if wrong:
        raise UsageError(f"{quote(wrong[0])} is not a date and time such as 2026-03-02 09:00")
    return times


def _moment(microseconds: int, zone: tzinfo) -> datetime:
    """With a fixed offset, as two times in one zone would be compared by their clocks alone."""
    try:
        local = datetime.fromtimestamp(microseconds / 1e6, zone)
    except (ValueError, OverflowError):
        raise UsageError("it has a time past the year 9999; leave an open end empty") from None
    return local.astimezone(timezone(local.utcoffset() or timedelta()))


def _is_date(text: str) -> bool:
    return kind_of(text) == "date" or bool(re.fullmatch(r"\d{5}([.,]0*)?", text))


def _shown(rows: Rows, row: int) -> str:
    return quote(rows.original(row).decode())
