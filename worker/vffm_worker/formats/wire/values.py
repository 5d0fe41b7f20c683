"""Single values, as producers send them: numbers, labels and ids."""

import re
from collections.abc import Collection
from decimal import Decimal
from math import inf, isinf, nan
from uuid import UUID

from vffm_worker.formats import limits
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.timestamps import Moment

_LONGEST_QUOTED = 48
_LONGEST_NUMBER = 400
"""Prometheus writes floats without an exponent."""
_NUMBER = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|infinity|nan)", re.ASCII)
_WORDS = {"true": 1.0, "false": 0.0, "": nan, "null": nan}
_STATUS = re.compile(r"\D*|(?:#|[^\W\d]).*", re.DOTALL)
_LONGEST_DECIMAL_BYTES = 64
_LONGEST_LABEL_BITS = 256
_LARGEST_SCALE = 1000
EXACT = 2**53
"""Floats from this size on stand for several whole numbers each."""


def quoted(name: str) -> str:
    """A producer's text, made short and printable for a message."""
    return repr(name[:_LONGEST_QUOTED]) + ("…" if len(name) > _LONGEST_QUOTED else "")


def as_number(value: object) -> float | None:
    """A number, a boolean, or text that spells one; None for anything else."""
    if isinstance(value, int | float | Decimal):
        try:
            return float(value)
        except OverflowError:
            return inf
    if isinstance(value, str) and len(value) <= _LONGEST_NUMBER:
        text = value.strip().lower()
        return float(text) if _NUMBER.fullmatch(text) else _WORDS.get(text)
    return None


def is_status(text: str) -> bool:
    """Whether text in place of a number, such as `Error 7` or `#DIV/0!`, says it is missing.

    Text such as `12,5` or `<5` may be a reading, which must not vanish without a word.
    """
    return len(text) <= limits.MODE_LENGTH and _STATUS.fullmatch(text) is not None


def is_mode(value: object) -> bool:
    """Whether a field's value is short text that spells no number."""
    return type(value) is str and len(value) <= limits.MODE_LENGTH and as_number(value) is None


def reading(value: object, name: str) -> float:
    """Like `number`, but a status word is missing too."""
    if type(value) is str and as_number(value) is None and is_status(value):
        return nan
    return number(value, name)


def number(value: object, name: str) -> float:
    """The field `name` as a finite number, or as NaN if it is missing."""
    result = value if type(value) is float else nan if value is None else as_number(value)
    if result is None:
        raise BadSampleError(Reason.WRONG_TYPE, f"{quoted(name)} is not a number")
    if isinf(result):
        raise BadSampleError(Reason.NOT_FINITE, f"{quoted(name)} is infinite")
    return result


def decimal(unscaled: bytes, scale: int) -> Decimal:
    """A decimal as Avro and Kafka Connect send it: a signed big-endian integer and a scale."""
    if len(unscaled) > _LONGEST_DECIMAL_BYTES:
        return Decimal("Infinity")
    scale = max(-_LARGEST_SCALE, min(scale, _LARGEST_SCALE))
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def label(value: object) -> str | None:
    """A value as text to compare, or to name something by; None unless it is an exact scalar."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Moment):
        return str(value.given)
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) > _LARGEST_SCALE:
            return None
        whole, _, fraction = f"{value:f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    if isinstance(value, float) and abs(value) >= EXACT:
        return None
    if isinstance(value, int) and value.bit_length() > _LONGEST_LABEL_BITS:
        return None
    return str(value).removesuffix(".0") if isinstance(value, int | float | UUID) else None


def sample_id(value: object) -> str | None:
    if value is None:
        return None
    text = label(value)
    if text is None:
        raise BadSampleError(Reason.WRONG_TYPE, "the id is neither text nor an exact number")
    check_length(text, limits.SAMPLE_ID_BYTES, "the id")
    return text or None


def check_features(names: Collection[str] | int) -> None:
    if (names if isinstance(names, int) else len(names)) > limits.FEATURES:
        detail = f"the sample has more than {limits.FEATURES} features"
        raise BadSampleError(Reason.TOO_MANY_FEATURES, detail)
    if isinstance(names, int):
        return
    if "" in names:
        raise BadSampleError(Reason.FEATURE_SHAPE, "a feature's name is empty")
    if len("".join(names).encode()) > limits.FEATURE_NAME_BYTES:
        for name in names:
            check_length(name, limits.FEATURE_NAME_BYTES, "a feature's name")


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit or len(text.encode()) > limit:
        detail = f"{what}, {quoted(text)}, is longer than {limit} bytes"
        raise BadSampleError(Reason.TOO_LARGE, detail)
