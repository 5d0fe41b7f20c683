"""Quick readers, made for what a few records of a batch look like.

Whatever one accepts, `read_any` accepts too, with the same values. Their types bound the nesting.
"""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire.native.fields import (
    NO_TEXTS,
    Feature,
    Features,
    Target,
    extras,
    read_any,
)
from vffm_worker.formats.wire.values import check_features

_RECORDS_PER_PROBE = 64
_MOST_PROBES = 16
_USUAL_SHARE = 0.75
_LONGEST_EXTRAS = 1024
_GOLDEN_RATIO = 0.618034
"""Spreads the probes so that they do not fall in step with producers that take turns."""

_Scalar = str | float | bool | None
_Flat = _Scalar | list[_Scalar] | dict[str, _Scalar]
_Extra = _Scalar | list[_Flat] | dict[str, _Flat]


class QuickReader(NamedTuple):
    read: Callable[[Any], Any]
    """Gives something like `Fields`; raises for a record of another shape."""
    names: tuple[str, ...] = ()
    """If there are any, features come as a Struct of exactly these: quicker than a dict."""


def quick_reader(texts: list[bytes], *, by_names: bool) -> QuickReader:
    """Unless `by_names`, features always come as they do from `read_any`."""
    probes = min(len(texts), _MOST_PROBES, 1 + len(texts) // _RECORDS_PER_PROBE)
    layouts: Counter[tuple[str, ...]] = Counter()
    foreign: set[str] = set()
    featureless = 0
    for probe in range(probes):
        text = texts[int(len(texts) * (probe * _GOLDEN_RATIO % 1))]
        with suppress(BadSampleError, msgspec.DecodeError, UnicodeDecodeError):
            features = read_any(text).features
            foreign |= extras(text)
            featureless += not features
            if by_names and isinstance(features, dict):
                check_features(features)
                layouts[tuple(sorted(features))] += 1
    usual = next((names for names, n in layouts.items() if n >= _USUAL_SHARE * probes), ())
    if len(",".join(foreign)) > _LONGEST_EXTRAS:
        foreign.clear()
    return _reader(usual, frozenset(foreign), featureless > 0)


@lru_cache(maxsize=64)
def _reader(names: tuple[str, ...], foreign: frozenset[str], featureless: bool) -> QuickReader:
    """It requires features or a target, since a record with neither may be another format's."""
    try:
        if names:
            own = [("features", _struct([], names, Feature)), ("target", Target, None)]
        elif featureless:
            own = [("target", Target), ("features", Features, None)]
        else:
            own = [("features", Features), ("target", Target, None)]
        own += [("timestamp", datetime | int | float | None, None), ("id", str | int | None, None)]
        own += [("labels", msgspec.Raw, NO_TEXTS), ("modes", msgspec.Raw, NO_TEXTS)]
        return QuickReader(msgspec.json.Decoder(_struct(own, foreign, _Extra, None)).decode, names)
    except ValueError:  # msgspec has no fields whose names need escapes
        return _reader((), foreign if names else frozenset(), featureless)


def _struct(own: list[Any], names: Collection[str], *type_and_default: Any) -> Any:
    """A Struct of the fields `own`, and of `names`, which need not be identifiers."""
    renamed: list[Any] = [(f"f{i}", *type_and_default) for i in range(len(names))]
    return msgspec.defstruct(
        "Shaped",
        own + renamed,
        rename={f"f{i}": name for i, name in enumerate(names)},
        forbid_unknown_fields=True,
        gc=False,
    )
