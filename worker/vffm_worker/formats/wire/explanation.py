"""How some records are understood under some settings, for `vffm check`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from vffm_worker.formats import histograms
from vffm_worker.formats.records import rfc3339
from vffm_worker.formats.rejects import Reason, Skip
from vffm_worker.formats.samples import Pairs, Samples
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.formats.wire.fit import most_columns
from vffm_worker.formats.wire.hosts import host_of
from vffm_worker.formats.wire.record import Decoded
from vffm_worker.formats.wire.series import METRIC_LABEL, UNIT_LABEL
from vffm_worker.formats.wire.settings import MEASUREMENT_FORMATS, SERIES_FORMATS, InputSettings
from vffm_worker.text import printable

_STREAMS_SHOWN = 5
_FEATURES_SHOWN = 8
_LABELS_SHOWN = 40
_TOLERATED_REJECTS = 0.1
_ROWS_EXPANDED = 20_000
_YEAR_1974 = 126_230_400 * 10**6


class Origin(NamedTuple):
    """Where a stream comes from. The first two are None unless there are several targets."""

    machine: str | None
    target: str | None
    labels: Pairs


class StreamSeen(msgspec.Struct):
    name: str
    samples: int
    features: list[str]
    counters: list[str]
    """What is turned into a rate."""
    labels: dict[str, str]
    texts: list[str]
    """Fields of short text; those with a few recurring values become modes."""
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
    assets: dict[str, int] = {}
    """Those that would be judged as a whole, with how many of their streams were seen."""
    time: str = ""
    """Where the samples' times come from."""
    skipped: dict[Skip, int] = {}
    unsupported: list[str] = []
    """Some of the metrics that are passed over because they have no single value."""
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
            if stream.texts:
                yield f"      text, which may name a mode: {_few(stream.texts)}"
            if stream.labels:
                yield f"      labels: {_few([f'{k}={v}' for k, v in stream.labels.items()])}"
        if self.assets:
            sizes = [f"{name} ({count})" for name, count in self.assets.items()]
            yield f"  assets that are judged as a whole: {len(sizes)}"
            yield f"    with their streams in these records: {_few(sizes)}"
            if apart := self.stream_count - sum(self.assets.values()):
                yield f"    streams that belong to none, and page by themselves: {apart}"
        for skip, count in self.skipped.items():
            yield f"  skipped, {skip}: {count}"
        if self.unsupported:
            yield f"  not watched, since they have no single value: {_few(self.unsupported)}"
        for refusal in self.rejects:
            yield f"  dead letters, {refusal.reason}: {refusal.records}, such as: {refusal.example}"
        for problem in self.problems:
            yield f"Problem: {problem}"
        if self.suggestion:
            yield from ("These settings read the records:", "", *self.suggestion.split("\n"))


def target_of(settings: InputSettings) -> str:
    return ", ".join(settings.target_patterns) or settings.meaning["target"]


def describe(
    decoded: Decoded, self_timed: Samples, records: int, settings: InputSettings
) -> Explanation:
    """`self_timed` are the samples whose times do not come from their Kafka records."""
    samples, rejects = _by_target(decoded.samples, settings), decoded.rejects
    self_timed = _by_target(self_timed, settings)
    busiest = _predicted(samples)
    examples = {reject.reason: reject.detail for reject in rejects}
    explanation = Explanation(
        format=settings.format,
        target=target_of(settings),
        records=records,
        samples=busiest.total(),
        labelled=int(np.count_nonzero(~np.isnan(samples.targets))),
        stream_count=len(busiest),
        streams=[_stream(samples, *each) for each in busiest.most_common(_STREAMS_SHOWN)],
        assets=_assets(origins(decoded.samples, settings), settings),
        skipped=dict(decoded.skipped),
        unsupported=list(decoded.unsupported),
        rejects=[
            Refusal(reason, count, examples[reason])
            for reason, count in Counter(reject.reason for reject in rejects).most_common()
        ],
    )
    explanation.time = "from the samples" if len(self_timed) else "the Kafka record's"
    explanation.problems = [*_problems(explanation, samples, settings)] or [
        *_time_problems(explanation, self_timed, settings)
    ]
    explanation.problems += _crowded(decoded.samples, settings)
    if explanation.samples:
        labels = map(dict, decoded.samples.labels.values())
        explanation.problems += absent_labels(settings.asset or (), labels, "input.asset")
    return explanation


def origins(decoded: Samples, settings: InputSettings) -> list[Origin]:
    """One for each stream that these samples would make."""
    sources, found = set(decoded.streams), []
    for stream in _predicted(_by_target(decoded, settings)):
        # A target's name may hold a slash too.
        prefixes = (stream[:at] for at, letter in enumerate(stream) if letter == "/")
        machine = next((each for each in prefixes if settings.targets and each in sources), None)
        target = stream[len(machine) + 1 :] if machine else None
        found.append(Origin(machine, target, decoded.labels.get(machine or stream, ())))
    return found


def absent_labels(
    wanted: Iterable[str], labels: Iterable[Mapping[str, str]], setting: str
) -> Iterator[str]:
    """A problem for each name in a setting that is not among the `labels` of any stream."""
    found = {name for each in labels for name, value in each.items() if value}
    for name in wanted:
        if name not in found:
            others = _few(sorted(found - {METRIC_LABEL, UNIT_LABEL}), _LABELS_SHOWN)
            yield f"no stream has the label {name!r} of {setting}; their labels are: {others}"


def _predicted(samples: Samples) -> Counter[str]:
    """By stream, the samples that get a prediction."""
    contexts = {row for row, treatment in samples.treatments.items() if treatment.context}
    return Counter(stream for row, stream in enumerate(samples.streams) if row not in contexts)


def _assets(streams: Iterable[Origin], settings: InputSettings) -> dict[str, int]:
    """The largest first."""
    counts = Counter[str]()
    for machine, _, labels in streams:
        host = host_of(dict(labels), settings.asset_labels)
        if asset := host[0] if host else machine:
            counts[asset] += 1
    return dict(counts.most_common())


def _by_target(samples: Samples, settings: InputSettings) -> Samples:
    """With several targets, a sample for each, as their streams will get them."""
    if not settings.targets:
        return samples
    is_target, expanded = wildcards(settings.targets), []
    for sample in map(samples.row, range(min(len(samples), _ROWS_EXPANDED))):
        values = sample.features if isinstance(sample.features, dict) else {}
        for name in filter(is_target, values):
            others = {other: value for other, value in values.items() if other != name}
            stream = f"{sample.stream}/{name}"
            expanded.append(replace(sample, stream=stream, target=values[name], features=others))
        if sample.treatment and sample.treatment.context:
            expanded.append(sample)
        if len(expanded) > _ROWS_EXPANDED:
            break
    return Samples.of(expanded)


def _problems(seen: Explanation, samples: Samples, settings: InputSettings) -> Iterator[str]:
    present = seen.records - seen.skipped.get(Skip.TOMBSTONE, 0)
    refused = sum(refusal.records for refusal in seen.rejects)
    if refused > _TOLERATED_REJECTS * present:
        yield f"{refused} of {present} records would be dead letters"
    elif seen.unsupported and (settings.target or not seen.samples):
        yield (
            f"{_few(seen.unsupported)} would be passed over: only gauges, counters and OTLP's "
            "histograms are read; leave the others out with input.where"
        )
    elif present and not seen.samples:
        yield "no record gives a sample; check input.target and input.where"
    elif present and not seen.labelled and not any(t.id for t in samples.treatments.values()):
        yield "no sample has a target, so nothing would be learned"
    elif seen.samples:
        yield from _unread_fields(samples, settings)
        yield from _features_apart(samples, settings)


def _unread_fields(samples: Samples, settings: InputSettings) -> Iterator[str]:
    found = {name for layout in samples.layouts if isinstance(layout, tuple) for name in layout}
    texts = {name for pairs in samples.modes.values() for name, _ in pairs}
    for name in sorted(each.removesuffix(".value") for each in texts):
        if f"{name}.scale" in found and f"{name}.value" in texts:
            yield (
                f"{name!r} seems to be one of Debezium's decimals, without the schema to read it; "
                "send schemas, or set the connector's decimal.handling.mode to double"
            )
    found |= texts
    wanted = {"feature": [*map(settings.field, settings.features or ())]}
    if settings.targets:
        found.update(stream.rpartition("/")[2] for stream in set(samples.streams))
        wanted["target"] = [name for name in settings.target_patterns if "/" not in name]
    for role, names in wanted.items():
        for name in names:
            is_it = wildcards([name, f"{name}.*", f"{name},*"])
            if "*" not in name and not any(map(is_it, found)):
                yield f"no record has the {role} {name!r}"


def _features_apart(samples: Samples, settings: InputSettings) -> Iterator[str]:
    rows = np.flatnonzero(~np.isnan(samples.targets))
    labelled = {samples.streams[row] for row in rows}
    joined = {samples.streams[row] for row, t in samples.treatments.items() if t.context}
    if settings.targets:
        labelled = {stream[:i] for stream in labelled for i, c in enumerate(stream) if c == "/"}
    if joined and not joined & labelled:
        yield "no feature has the target's labels; name the labels to join by in input.stream"
    elif settings.format in MEASUREMENT_FORMATS and not (joined or settings.id or settings.targets):
        beside, every = (
            {name for layout in some.layouts if isinstance(layout, tuple) for name in layout}
            for some in (samples.take(rows), samples)
        )
        if apart := sorted(every - beside):
            yield (
                f"{_few(apart)} never comes in the same line as the target; "
                "join the lines with Telegraf's aggregators.merge"
            )


def _crowded(samples: Samples, settings: InputSettings) -> Iterator[str]:
    """A row's own limit does not bound the values that are joined from many."""
    columns: defaultdict[str, set[str]] = defaultdict(set)
    for row, treatment in samples.treatments.items():
        layout = samples.layouts[samples.layout_of[row]]
        if treatment.max_age is not None and isinstance(layout, tuple):
            columns[samples.streams[row]].update(layout)
    asset = max(columns, key=lambda name: len(columns[name]), default="")
    if (count := len(columns[asset])) > most_columns(settings):
        yield (
            f"{count} values would be joined in {asset!r}, and only {most_columns(settings)} would "
            "be learned; choose fewer with input.target or input.where, or add to input.stream"
        )


def _time_problems(
    seen: Explanation, self_timed: Samples, settings: InputSettings
) -> Iterator[str]:
    if settings.time and seen.samples and not len(self_timed):
        yield f"no record has a time in {settings.time!r}"
    if settings.format != "vffm" and len(self_timed) and self_timed.times.max() < _YEAR_1974:
        yield "every time is before 1974, so the time's field seems to hold no Unix time"
    if any(name.startswith("after.") for name in settings.target_patterns) and not (
        settings.time and settings.stream
    ):
        yield (
            "Debezium's key names a row, and its own times are those of the change; "
            "name the table's columns in input.stream and input.time"
        )
    # Only fields that a user chose can merge series; a key or a whole series cannot.
    rows = np.flatnonzero(~np.isnan(self_timed.targets))
    distinct = {(self_timed.streams[row], self_timed.times[row]) for row in rows}
    merged = 0 < 2 * len(distinct) <= len(rows)
    if settings.format in SERIES_FORMATS:  # A series has one value at a time, unless they add up.
        adding = {
            row for row, t in self_timed.treatments.items() if t.accumulate in ("add", "count")
        }
        points = {
            (self_timed.streams[row], self_timed.times[row], self_timed.targets[row])
            for row in rows
            if row not in adding
        }
        merged |= len(points) > len({point[:2] for point in points})
    if (settings.stream or settings.ignore) and merged:
        yield (
            "samples share their stream and time with another, so several series seem to "
            "be taken for one; name more fields in input.stream, or choose with input.where"
        )


def _stream(samples: Samples, name: str, count: int) -> StreamSeen:
    own = samples.take(np.flatnonzero([stream == name for stream in samples.streams]))
    features: set[str] = set()
    for layout in own.layouts:
        features.update(map(str, range(layout)) if isinstance(layout, int) else layout)
    totals = [t for t in own.treatments.values() if not t.histogram]
    counters = {each or "target" for t in totals for each in t.counters}
    _work_out_histograms(own)
    labelled = np.flatnonzero(~np.isnan(own.targets))
    last = labelled[np.argsort(own.times[labelled], kind="stable")[-1]] if len(labelled) else -1
    return StreamSeen(
        name=name,
        samples=count,
        features=sorted(features),
        counters=sorted(counters),
        labels={
            key: value
            for key, value in own.labels.get(name, ())
            if key not in (METRIC_LABEL, UNIT_LABEL)
        },
        texts=sorted({field for pairs in own.modes.values() for field, _ in pairs}),
        last_target=float(own.targets[last]) if len(labelled) else None,
        last_time=rfc3339(int(own.times[last])),
    )


def _work_out_histograms(own: Samples) -> None:
    """A cumulative point holds only its count, until it is compared with the one before."""
    earlier = None
    for row in np.argsort(own.times, kind="stable").tolist():
        treatment = own.treatments.get(row)
        if treatment and treatment.histogram and not treatment.context:
            later = treatment.histogram
            own.targets[row] = histograms.between(earlier, later) if earlier else np.nan
            earlier = later


def _few(names: list[str], most: int = _FEATURES_SHOWN) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + more or "none"
