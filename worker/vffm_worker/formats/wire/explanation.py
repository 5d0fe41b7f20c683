"""How some records are understood under some settings, for `vffm check`."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.rejects import Reason, Skip
from vffm_worker.formats.samples import Samples
from vffm_worker.formats.wire.record import Decoded
from vffm_worker.formats.wire.settings import InputSettings
from vffm_worker.text import printable

_STREAMS_SHOWN = 5
_FEATURES_SHOWN = 8
_TOLERATED_REJECTS = 0.1


class StreamSeen(msgspec.Struct):
    name: str
    samples: int
    features: list[str]
    counters: list[str]
    """What is turned into a rate."""
    last_target: float | None
    last_time: str | None


class Refusal(msgspec.Struct):
    reason: Reason
    records: int
    example: str


class Explanation(msgspec.Struct, kw_only=True):
    format: str
    target: str
    records: int
    samples: int = 0
    labelled: int = 0
    stream_count: int = 0
    streams: list[StreamSeen] = []
    """The busiest few."""
    time: str = ""
    """Where the samples' times come from."""
    skipped: dict[Skip, int] = {}
    rejects: list[Refusal] = []
    problems: list[str] = []
    """Why the worker would not do well on these records; empty if they are understood."""
    suggestion: str | None = None
    """`[input]` settings, as TOML, under which these records are understood."""

    @property
    def understood(self) -> bool:
        return not self.problems

    def text(self) -> str:
        """Plain lines, not markup, with no control characters."""
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f"{self.records} records, read as {self.format}"
        if self.samples:
            yield f"  samples: {self.samples}, of which {self.labelled} have a target"
            yield f"  target: {self.target}"
            yield f"  time: {self.time}"
            yield f"  streams: {self.stream_count}"
        for stream in self.streams:
            yield f"    {stream.name}"
            target = "no target" if stream.last_target is None else f"{stream.last_target:g}"
            yield f"      samples: {stream.samples}; last: {target} at {stream.last_time or '?'}"
            yield f"      features: {_few(stream.features)}"
            if stream.counters:
                yield f"      as rates: {_few(stream.counters)}"
        for skip, count in self.skipped.items():
            yield f"  skipped, {skip}: {count}"
        for refusal in self.rejects:
            yield f"  dead letters, {refusal.reason}: {refusal.records}, such as: {refusal.example}"
        for problem in self.problems:
            yield f"Problem: {problem}"
        if self.suggestion:
            yield from ("These settings read the records:", "", *self.suggestion.split("\n"))


def describe(
    decoded: Decoded, self_timed: Samples, records: int, settings: InputSettings
) -> Explanation:
    """`self_timed` are the samples whose times do not come from their Kafka records."""
    samples, rejects = decoded.samples, decoded.rejects
    contexts = {row for row, treatment in samples.treatments.items() if treatment.context}
    predicted = [row for row in range(len(samples)) if row not in contexts]
    busiest = Counter(samples.streams[row] for row in predicted)
    examples = {reject.reason: reject.detail for reject in rejects}
    explanation = Explanation(
        format=settings.format,
        target=settings.meaning.get("target") or ", ".join(settings.target_patterns),
        records=records,
        samples=len(predicted),
        labelled=int(np.count_nonzero(~np.isnan(samples.targets))),
        stream_count=len(busiest),
        streams=[_stream(samples, *each) for each in busiest.most_common(_STREAMS_SHOWN)],
        skipped=dict(decoded.skipped),
        rejects=[
            Refusal(reason, count, examples[reason])
            for reason, count in Counter(reject.reason for reject in rejects).most_common()
        ],
    )
    explanation.time = "from the samples" if len(self_timed) else "the Kafka record's"
    explanation.problems = [*_problems(explanation, samples, settings)] or [
        *_time_problems(explanation, self_timed, settings)
    ]
    return explanation


def _problems(seen: Explanation, samples: Samples, settings: InputSettings) -> Iterator[str]:
    present = seen.records - seen.skipped.get(Skip.TOMBSTONE, 0)
    refused = sum(refusal.records for refusal in seen.rejects)
    if refused > _TOLERATED_REJECTS * present:
        yield f"{refused} of {present} records would be dead letters"
    elif present and not seen.samples:
        yield "no record gives a sample; check input.target and input.where"
    elif present and not seen.labelled and not any(t.id for t in samples.treatments.values()):
        yield "no sample has a target, so nothing would be learned"
    elif seen.samples and settings.features:
        found = {name for layout in samples.layouts if isinstance(layout, tuple) for name in layout}
        for name in map(settings.field, settings.features):
            starts = (f"{name}.", f"{name},")
            if (
                "*" not in name
                and name not in found
                and not any(f.startswith(starts) for f in found)
            ):
                yield f"no record has the feature {name!r}"
        labelled = {samples.streams[row] for row in np.flatnonzero(~np.isnan(samples.targets))}
        joined = {samples.streams[row] for row, t in samples.treatments.items() if t.context}
        if joined and not joined & labelled:
            yield "no feature has the target's labels; name the labels to join by in input.stream"


def _time_problems(
    seen: Explanation, self_timed: Samples, settings: InputSettings
) -> Iterator[str]:
    if settings.time and seen.samples and not len(self_timed):
        yield f"no record has a time in {settings.time!r}"
    # Only fields that a user chose can merge series; a key or a whole series cannot.
    rows = np.flatnonzero(~np.isnan(self_timed.targets))
    distinct = {(self_timed.streams[row], self_timed.times[row]) for row in rows}
    if (settings.stream or settings.ignore) and 0 < 2 * len(distinct) <= len(rows):
        yield (
            "most samples share their stream and time with another, so several series seem to "
            "be taken for one; name more fields in input.stream, or choose with input.where"
        )


def _stream(samples: Samples, name: str, count: int) -> StreamSeen:
    own = samples.take(np.flatnonzero([stream == name for stream in samples.streams]))
    features: set[str] = set()
    for layout in own.layouts:
        features.update(map(str, range(layout)) if isinstance(layout, int) else layout)
    counters = {each or "target" for t in own.treatments.values() for each in t.counters}
    labelled = np.flatnonzero(~np.isnan(own.targets))
    last = labelled[-1] if len(labelled) else -1
    return StreamSeen(
        name=name,
        samples=count,
        features=sorted(features),
        counters=sorted(counters),
        last_target=float(own.targets[last]) if len(labelled) else None,
        last_time=rfc3339(int(own.times[last])),
    )


def _few(names: list[str]) -> str:
    more = f" and {len(names) - _FEATURES_SHOWN} more" if len(names) > _FEATURES_SHOWN else ""
    return "; ".join(names[:_FEATURES_SHOWN]) + more or "none"
