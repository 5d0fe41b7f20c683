"""Cells become numbers. A whole column has one decimal mark, so `1,234` is never guessed at."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.rows import Cells, DecimalMark, Mask, has, listing, mask, quote
from vffm_worker.formats.files.units import SWITCH, hides_scale, scales
from vffm_worker.formats.samples import Floats, Ints

_MISSING = ("", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "nil", "-",
            "--", "?", "\\n", "no data")  # fmt: skip
_SWITCHES = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
WORDS = dict.fromkeys(_MISSING, "nan") | _SWITCHES

_GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019]"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (r"\.", ","), "comma": (",", r"\.")}
_UNIT = r"(?:\pL{1,3} )?(?:[^\PLeEx]\^?[23]|[\pL\p{Sc}°%‰/²³·℃℉]){1,10}"
"""It may hold a 2 or a 3, as m3/h and mmH2O do, but not where that makes 1e3 or 0x2."""
_WITH_UNIT = rf"^(?P<number>.*?\d\.?){_GAP}?(?P<unit>{_UNIT})(?P<end>\)?)$"
_MAY_HAVE_UNIT = rf"\d\.?{_GAP}?[^-+\d.,:) ]"
"""Asked first, since the pattern above takes milliseconds to compile, for each column and chunk."""
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_WORDS_KEPT = 50


def _pattern(mark: DecimalMark) -> str:
    decimal, group = _MARKS[mark]
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}|{_GAP})\d{{3}})+)"
    return rf"^[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


class Numbers:
    """What a column's cells are over the whole file, and then how to read them."""

    def __init__(self) -> None:
        self.numbers = self.texts = self._variety = 0
        self.words: dict[str, None] = {}
        """The first few texts."""
        self.marks = Counter[DecimalMark]()
        self.doubtful: str | None = None
        """A cell such as 1,234, whose value depends on the decimal mark."""
        self.units: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """By series, as one column may hold the values of many signals."""
        self.filled: set[int] = set()
        """The series that have any number."""
        self._bare: set[int] = set()
        """Those that have one with no unit, other than 0."""
        self._graded: set[int] = set()
        """Those that have one with no unit, other than 0 and 1: there, `off` is a status word."""

    def add(self, cells: Cells, series: Ints) -> None:
        if (values := _plain(cells)) is not None:
            is_number, one = ~np.isnan(values), values == 1
            bare = np.isfinite(values) & (values != 0)
            self._variety = max(self._variety, len(np.unique(values[is_number][:256])))
            if cells.type == pa.string() and self.marks["point"] < 1000:
                self._count_marks(cells, has(cells, r"\."), np.zeros(len(cells), np.bool_), 1)
        else:
            written, numbers, units, codes = _parts(cells)
            point, comma = has(numbers, _pattern("point")), has(numbers, _pattern("comma"))
            self._count_marks(numbers, point & ~comma, comma & ~point, np.bincount(codes))
            number, unitless = (point | comma) & ~has(numbers, "^nan$"), has(units, "^$")
            is_number, one = number[codes], has(numbers, r"^1([.,]0*)?$")[codes]
            bare = (number & unitless & has(numbers, "^[^e]*[1-9]"))[codes]
            self._variety = max(self._variety, int(number.sum()))
            self.texts += int((is_text := ~(point | comma))[codes].sum())
            if len(self.words) < _WORDS_KEPT:
                self.words |= dict.fromkeys(written.filter(is_text)[:_WORDS_KEPT].to_pylist())
            rows = np.flatnonzero(is_number & ~unitless[codes])
            pairs = zip(series[rows].tolist(), units.take(codes[rows]).to_pylist(), strict=True)
            for (each, unit), count in Counter(pairs).items():
                self.units[each][unit] += count
        self.numbers += int(is_number.sum())
        self.filled.update(np.bincount(series[is_number]).nonzero()[0].tolist())
        self._bare.update(np.bincount(series[bare]).nonzero()[0].tolist())
        self._graded.update(np.bincount(series[bare & ~one]).nonzero()[0].tolist())

    def _count_marks(self, numbers: Cells, point: Mask, comma: Mask, counts: Ints | int) -> None:
        either = has(numbers, _EITHER)
        self.marks["point"] += int(((point & ~either) * counts).sum())
        self.marks["comma"] += int((comma * counts).sum())
        if self.doubtful is None and either.any():
            self.doubtful = numbers[int(either.argmax())].as_py()

    def scales(self, series: int) -> dict[str, float] | None:
        sizes = scales(self.units[series] + Counter({"": int(series in self._bare)}))
        if sizes and series in self._graded:
            sizes.pop(SWITCH, None)
        return sizes

    @property
    def numeric(self) -> bool:
        """Status words may outnumber a sensor's readings, but they are less varied."""
        only_switches = self.numbers == sum(units[SWITCH] for units in self.units.values())
        if not self.numbers or (only_switches and 10 * self.texts > self.numbers):
            return False
        mostly = self.numbers >= self.texts or len(self.words) < min(self._variety, _WORDS_KEPT)
        return mostly and all(map(self.scales, list(self.units)))

    def fault(self) -> str | None:
        """Why the column cannot be a target."""
        for series, units in list(self.units.items()):
            if self.scales(series) is None:
                return f"mixes the units {listing([*units], 4)}; is --stream missing?"
        held = f"text such as {listing([*self.words][:1])}" if self.words else "only missing values"
        return None if self.numbers else f"has no numbers; it holds {held}"

    def remarks(self, name: str, used: Container[int]) -> Iterator[str]:
        """What is assumed in reading the `used` series. Refuses one whose scale is unclear."""
        if examples := ", ".join(map(quote, [*self.words][:3])):
            yield f"{name} has {self.texts:,} value(s) such as {examples} in place of numbers."
        for series in filter(used.__contains__, list(self.units)):
            if not (sizes := self.scales(series)) or SWITCH in sizes:
                continue
            unit = min(sizes, key=lambda each: (sizes[each], not each))
            if len({*sizes.values()}) > 1:
                yield f"{name} mixes units, and is read in {unit or 'ones'}."
            if unit and series in self._bare:
                if hides_scale(unit):
                    raise UsageError(
                        f"{name} has numbers with no unit beside values in {unit}, so their scale "
                        "is unclear. Give each a unit, or export the values unformatted"
                    )
                yield f"{name} has numbers with no unit, which are read as {unit}."

    def read(self, cells: Cells, series: Ints, mark: DecimalMark) -> tuple[Floats, Mask]:
        """Each cell's value, NaN if it has none; and which cells hold some other text."""
        if (mark == "point" or cells.type != pa.string()) and (plain := _plain(cells)) is not None:
            return plain, np.zeros(len(cells), np.bool_)
        _, numbers, units, codes = _parts(cells)
        readable = has(numbers, _pattern(mark))
        numbers = pc.replace_substring_regex(numbers, f"{_MARKS[mark][1]}|{_GAP}", "")
        numbers = pc.if_else(readable, pc.replace_substring(numbers, ",", "."), "nan")
        factors = np.ones(len(cells))
        if len(rows := np.flatnonzero((readable & ~has(units, "^$"))[codes])):
            known = {each: self.scales(each) or {} for each in np.unique(series[rows]).tolist()}
            pairs = zip(series[rows].tolist(), units.take(codes[rows]).to_pylist(), strict=True)
            factors[rows] = [known[each].get(unit, np.nan) for each, unit in pairs]
        values = numbers.cast(pa.float64()).to_numpy()[codes] * factors
        return values, ~readable[codes] | np.isnan(factors)


def decimal_marks(
    columns: dict[str, Numbers], given: DecimalMark | None, *, semicolons: bool
) -> dict[str, DecimalMark]:
    """Each column's own decimal mark; else that of the other columns; else what is usual."""
    if given:
        return dict.fromkeys(columns, given)
    own = {name: each.marks.most_common()[0][0] for name, each in columns.items() if +each.marks}
    of_file = next(iter(own.values())) if len({*own.values()}) == 1 else None
    for name, column in columns.items():
        doubtful = not own.get(name, of_file) and column.doubtful
        # Semicolons are the sign of a locale in which 1.234 is over a thousand.
        if doubtful and ("," in doubtful or semicolons):
            raise UsageError(
                f"{quote(name)} holds {doubtful}, and nothing in the file tells decimals from "
                "thousands. Pass --decimal point or --decimal comma"
            )
    return {name: own.get(name, of_file) or "point" for name in columns}


def _plain(cells: Cells) -> Floats | None:
    """The usual case, without any pattern matching. Arrow rounds correctly, as Python does."""
    if cells.type == pa.string():
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    try:
        cells[:32].cast(pa.float64())  # A cast is slow to fail, so try a few first.
        return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _parts(cells: Cells) -> tuple[Cells, Cells, Cells, Ints]:
    """The distinct cells; their numbers, with the sign in front; their units; each row's index."""
    coded = cells.fill_null("").dictionary_encode()
    written = pc.utf8_trim(pc.utf8_trim_whitespace(coded.dictionary), "\0\"' ")
    word = pc.index_in(pc.ascii_lower(written), pa.array(list(WORDS)))
    numbers = pc.coalesce(pa.array(WORDS.values()).take(word), written)
    units = pc.if_else(mask(pc.greater_equal(word, len(_MISSING))), SWITCH, "")
    if has(numbers, "[\N{FULLWIDTH DIGIT ZERO}-\N{FULLWIDTH DIGIT NINE}]").any():
        numbers = pc.utf8_normalize(numbers, "NFKC")
    if has(numbers, r"\p{Sc}|^[-+] ").any():
        numbers = pc.replace_substring_regex(numbers, rf"^([-+−(]?)\p{{Sc}}?{_GAP}*", r"\1")
    if has(numbers, _MAY_HAVE_UNIT).any() and (found := has(numbers, _WITH_UNIT)).any():
        number, unit, end = pc.extract_regex(numbers, _WITH_UNIT).flatten()
        numbers = pc.if_else(found, pc.binary_join_element_wise(number, end, ""), numbers)
        units = pc.if_else(found, unit, units)
    if has(numbers, "^−|[-)]$").any():
        numbers = pc.replace_substring_regex(numbers, r"^(?:−(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3")
    return written, pc.ascii_lower(numbers), units, coded.indices.to_numpy().astype(np.int64)
