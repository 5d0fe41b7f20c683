"""JSON within the limit on nesting."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason

NOT_QUICK = (msgspec.DecodeError, ValueError, RecursionError)
"""What a decoder for a usual shape raises for any other text."""

_decode = msgspec.json.Decoder().decode
_decode_with_infinities = msgspec.json.Decoder(float_hook=float).decode
_LONGEST_DECIMAL = 200
_decode_with_decimals = msgspec.json.Decoder(
    float_hook=lambda text: Decimal(text) if len(text) <= _LONGEST_DECIMAL else float(text)
).decode
_STRING = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_ZEROS, _LONG_NUMBER = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 16 + b"."
_BARE_WORD = re.compile(rb"[:,\[]\s?(NaN|-?Infinity)\b")


def parse_json(text: bytes) -> Any:
    """A number too large for a float comes out infinite, so that it spoils only its own sample."""
    text = shallow(text)
    try:
        try:
            return _decode(text)
        except msgspec.ValidationError:
            return _decode_with_infinities(text)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _not_json(text, error) from None


def parse_converted(text: bytes, convert: Callable[[Any], Any] | None) -> Any:
    """`convert` gets decimals for floats, if some number has more digits than a float holds."""
    document = parse_json(text)
    if convert is None:
        return document
    zeroed = text.translate(_ZEROS)  # far quicker than a regular expression
    if zeroed.find(_LONG_NUMBER) >= 0 or zeroed.find(b"0E+0") >= 0:
        with suppress(ArithmeticError):  # an exponent of many digits
            document = _decode_with_decimals(shallow(text))
    return convert(document)


def shallow(text: bytes) -> bytes:
    """The text without a byte order mark, if it is not nested too deeply to be parsed."""
    if text.count(b"{") + text.count(b"[") > limits.NESTING:
        steps = _STEP[np.frombuffer(_STRING.sub(b"", text), np.uint8)]
        if steps.cumsum(dtype=np.int32).max(initial=0) > limits.NESTING:
            raise too_deep()
    return text.removeprefix(BOM_UTF8)


def too_deep() -> BadSampleError:
    return BadSampleError(Reason.TOO_LARGE, f"the record is nested over {limits.NESTING} deep")


def _not_json(text: bytes, error: Exception) -> BadSampleError:
    if word := _BARE_WORD.search(_STRING.sub(b"", text)):
        detail = f"JSON has no {word[1].decode()}; send null for a missing value"
        return BadSampleError(Reason.NOT_FINITE, detail)
    fault = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)
    return BadSampleError(Reason.MALFORMED, f"not JSON: {fault.rpartition('malformed: ')[2]}")
