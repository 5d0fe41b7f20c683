"""InfluxDB line protocol, Telegraf's default: a point on each line."""

import re
from itertools import islice
from operator import itemgetter

from line_protocol_parser import LineFormatError, parse_line

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.items import Flat, Items, Row, measurement
from vffm_worker.formats.wire.record import Record

_SERIES = rb"(?:[^\n\\ ]|\\[^\n])*+"
_LINE = re.compile(
    rb"""\#[^\n]*+                          # a comment, or
    | (?=\S) %b                             # the measurement and tags,
      (?:="(?:[^"\\]|\\.)*+"|[^\n])*+       # then fields, whose strings may span lines
    """
    % _SERIES,
    re.VERBOSE | re.DOTALL,
)
_series_of = re.compile(_SERIES).findall
_PARTS = itemgetter("measurement", "tags", "fields", "time")
_MOST_TAGS = 256
"""The parser's time grows with the square of their number."""

_NOT_JSON = bytes.maketrans(b"\\\t\r\n{}", bytes(6))
"""Spoils the characters that JSON would read in another way than line protocol does."""
_NEWLINE, _QUOTE, _HASH, _COMMA, _EQUALS = b'\n"#,='
_LATEST = 2**63 - 1


def read(value: bytes, _: Record) -> Items:
    if flat := _flat(value.removesuffix(b"\n")):
        return (flat,)
    lines = (match[0] for match in _LINE.finditer(value) if match[0][0] != _HASH)
    return [_flat(each) or _item(each) for each in islice(lines, limits.SAMPLES_IN_RECORD + 1)]


def row(line: bytes) -> Row:
    if isinstance(item := _item(line), BadSampleError):
        raise item
    return item


def _flat(line: bytes) -> Flat | None:
    """Usual fields are JSON but for their punctuation, and msgspec reads JSON quickest."""
    try:
        series, fields, time = line.rsplit(b" ", 2)
        nanoseconds = int(time)
    except ValueError:
        return None
    if not time.isdigit() or nanoseconds >= _LATEST or _NEWLINE in line or line[0] <= _HASH:
        return None
    if _QUOTE in fields:
        parts = fields.split(b'"')
        strings = b"".join(parts[1::2])
        if len(parts) % 2 == 0 or _COMMA in strings or _EQUALS in strings:
            return None
    # With ".0" in place of an integer's "i", only an integer makes a number in JSON.
    fields = fields.translate(_NOT_JSON).replace(b"i,", b".0,")
    members = b'{"%b.0}' % fields[:-1] if fields[-1:] == b"i" else b'{"%b}' % fields
    return series, members.replace(b",", b',"').replace(b"=", b'":'), nanoseconds, line


def _item(line: bytes) -> Row | BadSampleError:
    if line.count(b",") > _MOST_TAGS and _series_of(line)[0].count(b",") > _MOST_TAGS:
        return BadSampleError(Reason.TOO_LARGE, f"a line has more than {_MOST_TAGS} tags")
    try:
        if point := parse_line(line.decode()):
            return measurement(*_PARTS(point))
        fault = "a line is empty"
    except LineFormatError as error:
        fault = str(error)
    except UnicodeDecodeError:
        fault = "it is not UTF-8"
    return BadSampleError(Reason.MALFORMED, f"not line protocol: {fault}")
