"""The names of a file's columns, and how the names that a user types are matched to them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import count

from vffm_worker.errors import UsageError
from vffm_worker.formats.files.rows import listing, quote
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.formats.wire.names import plain_spaces

UNNAMED = "unnamed column "
MOST_COLUMNS = 10_000


def column_names(header: Sequence[str]) -> list[str]:
    """A name for each column; two called `temp` become `temp (1)` and `temp (2)`."""
    check_width(len(header))
    written = [plain_spaces(cell).strip() or f"{UNNAMED}{n}" for n, cell in enumerate(header, 1)]
    uses = Counter(written)
    numbers = {name: count(1) for name in uses}

    def numbered(name: str) -> str:
        return next(each for n in numbers[name] if (each := f"{name} ({n})") not in uses)

    return [name if uses[name] == 1 else numbered(name) for name in written]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise UsageError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}")


@lru_cache(maxsize=4 * MOST_COLUMNS)
def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", folded(name))


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The exact name; else those that differ in case or padding; else nested keys that end so."""
    if wanted in names:
        return [wanted]
    key = folded(wanted)
    alike = [name for name in names if key in (folded(name), unnumbered(name))]
    return alike or [name for name in names if folded(name).endswith(f".{key}")]


def pieces(wanted: str, names: Sequence[str]) -> list[str]:
    """Splits a list at its commas, but for those that are part of one of the names."""
    rest, found = wanted.split(","), []
    while rest:
        ends = range(min(len(rest), 1 + max((name.count(",") for name in names), default=0)), 0, -1)
        end = next((end for end in ends if matches(",".join(rest[:end]), names)), 1)
        found.append(",".join(rest[:end]).strip())
        rest = rest[end:]
    return list(dict.fromkeys(filter(None, found)))


def resolve(
    wanted: str, names: Sequence[str], option: str | None, noun: str = "column"
) -> list[str]:
    """What a list of names and patterns stands for. With `option`, each must match a name."""
    chosen: list[str] = []
    for piece in pieces(wanted, names):
        found = matches(piece, names)
        if len(found) > 1 and option:
            raise UsageError(f"{option} {quote(piece)} could be any of {listing(found)}")
        fits = wildcards([folded(piece), f"{folded(piece)}.*"])
        chosen += (found := found or [name for name in names if fits(folded(name))])
        if not found and option:
            by_key, key = {folded(name): name for name in names}, folded(piece)
            close = get_close_matches(key, by_key, 1) or [each for each in by_key if key in each]
            hint = f" Did you mean {quote(by_key[close[0]])}?" if close else ""
            hint += "" if piece.isascii() else " If letters look wrong, pass --encoding."
            raise UsageError(
                f"there is no {noun} {quote(piece)} for {option}.{hint} "
                f"The {noun}s are {listing(names)}"
            )
    return list(dict.fromkeys(chosen))
