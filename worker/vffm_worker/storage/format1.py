"""The records of format 1, as release 0.1 wrote them, and how each becomes today's.

These descriptions never change. A format-1 journal does not say which episodes were published, so
`settle` finds that out from the alerts themselves.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from math import nan
from typing import Any, Literal

import msgspec
import numpy as np
from vffm_model import AlertRule, Parameters, SnapshotError

from vffm_worker.formats import packing, samples
from vffm_worker.formats.records import Alert, Kind, position_ids, rfc3339
from vffm_worker.pipeline import Outcome, Partition, policy, readings, state
from vffm_worker.pipeline.episodes import Episodes
from vffm_worker.pipeline.outcome import Alerted
from vffm_worker.pipeline.selector import Selector

_Kind = Literal["outlier", "change", "stuck", "silent"]
_Layout = tuple[str, ...] | int
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Policy(msgspec.Struct):
    parameters: dict[str, Any]
    rule: dict[str, Any]
    overrides: list[tuple[str, dict[str, Any]]]
    min_silence: float
    meaning: dict[str, str]

    def upgraded(self) -> policy.Policy:
        return policy.Policy(
            msgspec.convert(self.parameters, Parameters),
            msgspec.convert(self.rule, AlertRule),
            tuple(
                (Selector(name), msgspec.convert(rule, AlertRule)) for name, rule in self.overrides
            ),
            self.min_silence,
            self.meaning,
        )


class _Treatment(msgspec.Struct, array_like=True):
    id: str | None = None
    counters: tuple[str, ...] = ()
    counting_since: int | None = None
    max_age: float | None = None
    context: bool = False
    crowded: bool = False


_Integers = tuple[int, int, bytes]


class Packed(msgspec.Struct, array_like=True):
    streams: list[str]
    partitions: _Integers
    offsets: _Integers
    parts: _Integers
    times: _Integers
    targets: bytes
    layouts: list[_Layout]
    layout_of: _Integers
    features: bytes
    treatments: dict[int, _Treatment]
    keys: list[bytes | None]
    values: list[bytes | None]

    def upgraded(self) -> packing.Packed:
        """Today's fields begin with these, and so do a treatment's."""
        encode, decode = msgspec.msgpack.encode, msgspec.msgpack.decode
        treatments = decode(encode(self.treatments), type=dict[int, samples.Treatment])
        packed = packing.pack_treatments(treatments, len(self.streams))
        return decode(encode(msgspec.structs.replace(self, treatments=packed)), type=packing.Packed)


class _Episode(msgspec.Struct, array_like=True):
    id: str
    severity: Literal["warning", "critical"]
    started_at: int

    def upgraded(self, stream: str, kind: Kind, incident: str) -> state.Episode:
        alert = Alert(
            id=f"{self.id}-{self.severity}",
            episode=self.id,
            kind=kind,
            state="firing",
            severity=self.severity,
            stream=stream,
            asset=stream,
            incident=incident,
            timestamp=rfc3339(self.started_at),
            partition=0,
            offset=0,
            started_at=rfc3339(self.started_at),
            summary=f"{stream} had an open {kind} episode when vffm was upgraded.",
        )
        return state.Episode(alert, self.started_at, ("warning", self.severity))


class _Reading(msgspec.Struct, array_like=True):
    value: float
    time: int
    counting_since: int | None = None


class _Question(msgspec.Struct, array_like=True):
    features: bytes
    time: int
    issued: tuple[float, float, float] | None = None


class _Stream(msgspec.Struct):
    name: str
    columns: _Layout
    episodes: dict[_Kind, _Episode]
    totals: dict[str, _Reading]
    latest: dict[str, _Reading]
    questions: dict[str, _Question]
    question_bytes: int


class Snapshot(msgspec.Struct):
    stream: _Stream
    recency: tuple[int, int, int, int, float, float, float]
    model: bytes

    def upgraded(self) -> state.Snapshot:
        old = self.stream
        incident = min((each.id for each in old.episodes.values()), default="")
        episodes: dict[Kind, state.Episode] = {
            kind: each.upgraded(old.name, kind, incident) for kind, each in old.episodes.items()
        }
        stream = state.Stream(
            old.name,
            state.Asset(old.name, old.columns, incident=incident),
            alerting=state.Alerting(episodes) if episodes else state.CALM,
            waiting={
                name: state.Waiting(
                    each.features, each.time, (*(each.issued or (nan, nan, nan)), nan)
                )
                for name, each in old.questions.items()
            },
            waiting_bytes=old.question_bytes,
        )
        return state.Snapshot(stream, state.Recency(*self.recency), self._readings(), self.model)

    def _readings(self) -> bytes:
        old = self.stream
        if not (old.totals or old.latest):
            return b""
        names = samples.TARGET, *(() if isinstance(old.columns, int) else old.columns)
        cells = np.full((len(names), readings.CELL), nan, "<f8")
        for cell, name in zip(cells, names, strict=True):
            if total := old.totals.get(name):
                since = nan if total.counting_since is None else total.counting_since
                cell[[readings.TOTAL, readings.TOTAL_AT, readings.SINCE]] = (
                    total.value,
                    total.time,
                    since,
                )
            if latest := old.latest.get(name):
                cell[[readings.VALUE, readings.VALUE_AT]] = latest.value, latest.time
        return cells.tobytes()


class StoredStream(msgspec.Struct):
    sequence: int
    snapshot: Snapshot


class Head(msgspec.Struct, array_like=True):
    position: tuple[str, str, int, int, int, str] | None
    policy: int
    first_entry: int
    next_entry: int


class Learned(msgspec.Struct, array_like=True, tag="learned"):
    samples: Packed


class Dropped(msgspec.Struct, array_like=True, tag="dropped"):
    stream: str


class FellSilent(msgspec.Struct, array_like=True, tag="silent"):
    stream: str
    episode: _Episode


class Entry(msgspec.Struct, array_like=True):
    policy: int
    now: float
    changes: list[Learned | Dropped | FellSilent]


class ExportedSettings(msgspec.Struct, tag="settings"):
    policy: Policy


class ExportedModel(msgspec.Struct, tag="model"):
    snapshot: Snapshot


class ExportedEnd(msgspec.Struct, tag="end"):
    models: int


class ExportedItem(msgspec.Struct, array_like=True):
    content: ExportedSettings | ExportedModel | ExportedEnd


class _Forwarded(msgspec.Struct, array_like=True, tag="samples"):
    samples: Packed


def parcel(payload: bytes | memoryview) -> packing.Packed:
    """Samples that stopped workers left in the repartition topic. Raises SnapshotError."""
    try:
        (content,) = msgspec.msgpack.decode(payload, type=tuple[_Forwarded])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SnapshotError(f"a command of release 0.1, or damaged samples: {error}") from error
    return content.samples.upgraded()


def settle(
    partition: Partition, silences: list[FellSilent], published: Iterable[bytes]
) -> tuple[list[Alerted], set[tuple[str, Kind]]]:
    """Give each stream the episodes that format 1 left open, and return that for the journal.

    They are those of its snapshot, brought up to date by the journal's `silences` and by the
    alerts that were `published` since. Also returns the streams and kinds that those told of.
    """
    streams, outcome = partition.streams, Outcome()
    found = {stream.name: dict(stream.episodes) for stream in streams.at.values()}
    for name, episode in ((each.stream, each.episode) for each in silences):
        if name in found:
            found[name]["silent"] = episode.upgraded(name, "silent", episode.id)
    told: set[tuple[str, Kind]] = set()
    for value in published:
        with suppress(msgspec.DecodeError, ValueError):
            alert = msgspec.json.decode(value, type=Alert)
            if (episodes := found.get(alert.stream)) is not None:
                _follow(episodes, alert)
                told.add((alert.stream, alert.kind))

    for name, episodes in found.items():
        slot = streams.slot_of[name]
        if silence := episodes.get("silent"):
            # A silence is named after the last sample before it, so any later one has ended it.
            last = streams.hearing.last_heard(slot)
            (sample,) = position_ids([last.partition], [last.offset], [last.part])
            if silence.id != f"{sample}-silent":
                del episodes["silent"]
        incident = min((each.id for each in episodes.values()), default="")
        for kind, each in episodes.items():
            alert = msgspec.structs.replace(each.alert, asset=name, incident=incident)
            episodes[kind] = msgspec.structs.replace(each, alert=alert)
        Episodes(streams, outcome).reconcile(slot, episodes, retired=False)
    return [each for each in outcome.changes if isinstance(each, Alerted)], told


def _follow(episodes: dict[Kind, state.Episode], alert: Alert) -> None:
    if alert.state == "firing":
        started_at = samples.NO_TIME
        if alert.started_at:
            started_at = (datetime.fromisoformat(alert.started_at) - _EPOCH) // timedelta(
                microseconds=1
            )
        episodes[alert.kind] = state.Episode(alert, started_at, ("warning", alert.severity))
    elif alert.kind in episodes and episodes[alert.kind].id == alert.episode:
        del episodes[alert.kind]
