"""JSON, as lines or as one document. Nested keys become columns such as `fields.usage`.

Arrow's JSON reader gives up a block at one bad line or mixed type, so each is parsed alone.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from typing import Any, Literal

import pyarrow as pa

from vffm_worker.errors import UsageError
from vffm_worker.formats import limits
from vffm_worker.formats.files.dates import is_time_name
from vffm_worker.formats.files.rows import Rows
from vffm_worker.formats.rejects import BadSampleError, Reason

MOST_KEYS = 2000
_CHUNK_ROWS = 16_384
_BETWEEN = re.compile(r"(?:\s|(?://|#|```).*)*+")
"""Space, comments, and the fences of a Markdown block that the JSON was copied with."""
_is_json = re.compile(_BETWEEN.pattern + r'[\s\[]*{\s*["}]').match
_has_lines = re.compile(_BETWEEN.pattern + r'(?!\[)((.*\n){0,4} ?{ *["}].*\n)').match
_is_notice = re.compile(r'[^{}"]*[^\W\d_]{4}[^{}"]*').fullmatch

# Numbers stay as they were written, to be read like any other cell.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_CONSTANTS = {None: "", True: "true", False: "false"}


def json_shape(head: str) -> Literal["lines", "document"] | None:
    """It is lines if the first value ends on its line, or is broken there, and more follow."""
    if not (lines := _has_lines(head)):
        return "document" if _is_json(head) else None
    try:
        end, most = _DECODER.raw_decode(head, lines.start(1))[1], 0
    except (ValueError, RecursionError) as error:
        end, most = getattr(error, "pos", 0), 2  # That a line was cut shows only in the next two.
    more = filled_lines(head[end:].partition("\n")[2][:4096])
    return "lines" if more and head.count("\n", lines.start(1), end) <= most else "document"


def json_lines(blocks: Iterable[tuple[str, float]], passed: list[str]) -> Iterator[Rows]:
    keys: dict[str, None] = {}
    for block, done in blocks:
        records, lines, broken = [], [], dict[int, tuple[str, Reason, str]]()
        for line in filled_lines(block):
            try:
                records.append(_cells(line))
                lines.append(line.encode())
            except BadSampleError as error:
                if _is_notice(line[:4096]):
                    passed.append(line)
                else:
                    broken[len(lines) + len(broken)] = line, error.reason, error.detail
        present = dict.fromkeys(key for record in records for key in record)
        if len(keys := keys | present) > MOST_KEYS:
            raise UsageError(f"its lines have more than {MOST_KEYS:,} different keys")
        columns = {k: pa.array([each.get(k) for each in records], pa.string()) for k in present}
        yield Rows(columns, len(lines), lines.__getitem__, done, broken)


def filled_lines(block: str) -> list[str]:
    return list(filterfalse(_BETWEEN.fullmatch, block.split("\n")))


def documents(text: str) -> Iterator[Any]:
    """The one JSON value in the text, or the several that follow each other."""
    end = 0
    while (space := _BETWEEN.match(text, end)) and space.end() < len(text):
        try:
            document, end = _DECODER.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            raise UsageError(f"it is not JSON: {error}") from None
        yield document


def as_lines(text: str) -> Iterator[tuple[str, float]]:
    """The rows that a document holds, as blocks of JSON Lines."""
    rows = _rows(list(documents(text)), {}, 0)
    while block := "\n".join(map(json.dumps, islice(rows, _CHUNK_ROWS))):
        yield block, 1.0


def _rows(node: Any, outer: dict[str, Any], depth: int, alone: bool = True) -> Iterator[Any]:
    """Descends to the objects that have a time. Each takes the fields of those around it."""
    if depth > limits.NESTING:
        raise UsageError(f"it nests over {limits.NESTING} levels deep")
    if not isinstance(node, dict):
        for item in node if isinstance(node, list) else ():
            yield from _rows(item, outer, depth + 1, len(node) == 1)
        return
    inner = {key: value for key, value in node.items() if _holds_list(value)}
    lists = {key: value for key, value in node.items() if isinstance(value, list)}
    own = outer | {k: v for k, v in node.items() if k not in lists and k not in inner}
    firsts = (each[0] for each in lists.values() if each and isinstance(each[0], dict))
    if alone and any(map(is_time_name, chain(*firsts))):  # An envelope: its time is no row's.
        own = {k: v for k, v in own.items() if k == "date" or not is_time_name(k)}
        yield from _rows([*inner.values()], own, depth + 1)
    elif sizes := [len(lists[key]) for key in filter(is_time_name, lists)]:  # An array a column.
        columns = {key: value for key, value in lists.items() if len(value) == sizes[0]}
        yield from (own | {k: v[row] for k, v in columns.items()} for row in range(sizes[0]))
    elif not inner or any(map(is_time_name, node)):
        yield outer | node
    else:
        yield from _rows([*inner.values()], own, depth + 1)


def _holds_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(isinstance(each, list) for each in value.values())
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value[:1])


def _cells(line: str) -> dict[str, str]:
    if len(line) > limits.RECORD_BYTES:
        raise BadSampleError(Reason.TOO_LARGE, f"the line is over {limits.RECORD_BYTES:,} bytes")
    cells: dict[str, str] = {}
    try:
        if not isinstance(record := _DECODER.decode(line), dict):
            raise BadSampleError(Reason.WRONG_TYPE, "the line is not a JSON object")
        _flatten(record.items(), cells, 1)
        if "\\u" in line:
            "".join([*cells, *cells.values()]).encode()  # Half a surrogate pair is not text.
    except (ValueError, RecursionError) as error:
        raise BadSampleError(Reason.MALFORMED, f"the line is not JSON: {error}") from None
    if len(cells) > MOST_KEYS:
        raise BadSampleError(Reason.TOO_LARGE, f"the line has over {MOST_KEYS:,} values")
    return cells


def _flatten(items: Iterable[tuple[str, Any]], cells: dict[str, str], depth: int) -> None:
    if depth > limits.NESTING:
        raise BadSampleError(Reason.TOO_LARGE, f"the line nests over {limits.NESTING} levels deep")
    for name, value in items:
        if isinstance(value, dict | list):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            path = "{}[{}]" if name == "features" and isinstance(value, list) else "{}.{}"
            _flatten(((path.format(name, key), each) for key, each in inner), cells, depth + 1)
        else:
            cells[name] = value if isinstance(value, str) else _CONSTANTS[value]
