"""Names for series, in the manner of line protocol: `pump,host=gw-3,unit=p17`."""

import re
from hashlib import blake2b

from vffm_worker.formats import limits

_ESCAPES = str.maketrans({",": r"\,", "=": r"\=", "\\": r"\\"})
_DIGEST_BYTES = 12
_ODD_SPACE = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


def plain_spaces(name: str) -> str:
    """No-break and other Unicode spaces become the plain one, so names that look alike are one."""
    return name if name.isascii() else _ODD_SPACE.sub(" ", name)


def series_name(head: str, labels: dict[str, str], limit: int = limits.STREAM_NAME_BYTES) -> str:
    """Different series get different names, whatever their labels hold and however long."""
    pairs = sorted(labels.items())
    name = ",".join([head, *map("=".join, pairs)])
    if "\\" in name or name.count(",") != len(pairs) or name.count("=") != len(pairs):
        escaped = (f"{key.translate(_ESCAPES)}={value.translate(_ESCAPES)}" for key, value in pairs)
        name = ",".join([head.translate(_ESCAPES), *escaped])
    whole = (name if head else name.removeprefix(",")).encode()
    if len(whole) <= limit:
        return whole.decode()
    digest = blake2b(whole, digest_size=_DIGEST_BYTES).hexdigest()
    return f"{whole[: limit - len(digest) - 1].decode(errors='ignore')}#{digest}"
