"""Names for series, in the manner of line protocol: `pump,host=gw-3,unit=p17`."""

import re
from functools import lru_cache
from hashlib import blake2b

from vffm_worker.formats import limits
from vffm_worker.formats.samples import Pairs
from vffm_worker.formats.wire.values import check_length

Asset = tuple[str, Pairs]
"""A name, and the labels that it is made of."""

_ESCAPES = str.maketrans({",": r"\,", "=": r"\=", "\\": r"\\"})
_DIGEST_BYTES = 12
ANY_SPACE = "[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_SPACE = re.compile(ANY_SPACE)


def plain_spaces(name: str) -> str:
    """No-break and other Unicode spaces become the plain one, so names that look alike are one."""
    return name if name.isascii() else _SPACE.sub(" ", name)


def series_name(head: str, labels: dict[str, str], limit: int = limits.STREAM_NAME_BYTES) -> str:
    """Different series get different names, whatever their labels hold and however long."""
    pairs = sorted(labels.items())
    name = ",".join([head, *map("=".join, pairs)])
    if "\\" in name or name.count(",") != len(pairs) or name.count("=") != len(pairs):
        escaped = (f"{key.translate(_ESCAPES)}={value.translate(_ESCAPES)}" for key, value in pairs)
        name = ",".join([head.translate(_ESCAPES), *escaped])
    whole = plain_spaces(name if head else name.removeprefix(",")).encode()
    if len(whole) <= limit:
        return whole.decode()
    digest = blake2b(whole, digest_size=_DIGEST_BYTES).hexdigest()
    return f"{whole[: limit - len(digest) - 1].decode(errors='ignore')}#{digest}"


def asset_of_fields(fields: dict[str, str]) -> Asset:
    """One field names an asset by its value alone."""
    name = plain_spaces(*fields.values()) if len(fields) == 1 else series_name("", fields)
    check_length(name, limits.STREAM_NAME_BYTES, "the stream's name")
    return name, label_pairs(fields)


def label_pairs(labels: dict[str, str]) -> Pairs:
    """The labels that alerts carry. Past the limits, the longest are left out."""
    kept, room = [], limits.LABEL_BYTES
    by_size = sorted((len(f"{key}{value}".encode()), key, value) for key, value in labels.items())
    for size, key, value in by_size[: limits.LABELS]:
        room -= size
        if key and room >= 0:
            kept.append(_label(key, value))
    return tuple(sorted(kept))


@lru_cache(maxsize=4096)
def _label(key: str, value: str) -> tuple[str, str]:
    """Cached so that the series of one host or job share its memory."""
    return plain_spaces(key), plain_spaces(value)


def mode_pairs(texts: dict[str, str]) -> Pairs:
    """The fields that may name a mode. Past the limit, the last by name are left out."""
    if not texts:
        return ()
    longest = limits.MODE_LENGTH
    short = (pair for pair in texts.items() if 0 < len(pair[0]) <= longest >= len(pair[1]) > 0)
    return tuple(sorted(short)[: limits.MODE_FIELDS])
