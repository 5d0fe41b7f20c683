"""What a partition remembers of an asset and its streams, beside their models. All is stored."""

from math import inf
from typing import Literal

import msgspec
from msgspec.structs import replace

from vffm_worker.formats.records import Alert, Kind, Severity
from vffm_worker.formats.samples import NO_TIME, TARGET, Layout, Pairs
from vffm_worker.pipeline.columns import VACANT, names_of
from vffm_worker.pipeline.modes import Mode, shown
from vffm_worker.pipeline.precedents import Peaks, Precedents
from vffm_worker.pipeline.readings import with_target_last


class Tally(msgspec.Struct, array_like=True, gc=False):
    """What a histogram, or a value that comes in increments, has added up to."""

    time: int
    level: float = 0.0
    histogram: bytes = b""
    counting_since: int | None = None


class Asset(msgspec.Struct, omit_defaults=True):
    """What an asset's streams share."""

    name: str
    columns: Layout
    """The features in the models' order. With several targets, those are among them."""
    labels: Pairs = ()
    modes: dict[str, Mode] = {}
    tallies: dict[str, Tally] = {}
    rows: int = 0
    last_seen: dict[int, int] = {}
    """The value of `rows` when each column last came. Both are kept only for wide assets."""
    swept: int = 0
    """The value of `rows` when columns were last freed."""
    incident: str = ""
    """The latest one."""
    incident_until: int | None = None
    """The time of the sample at which an episode last ended."""


class Episode(msgspec.Struct, frozen=True, omit_defaults=True):
    """An alert that has fired and not yet resolved."""

    alert: Alert
    """The latest, without its labels."""
    started_at: int
    suffixes: tuple[str, ...]
    """How the ids of its alerts so far end."""
    orphaned: bool = False
    """The model does not hold it open, and so will never end it."""
    gap: float = 0.0
    """Of a `peer` episode: the share by which the stream has lately differed from its peers."""
    peaks: Peaks = {}
    first_offset: int = 0
    """Of its first alert. It tells the episode's length, if samples have no times."""
    excused: bool = False
    """It would be critical, but is like one that was dismissed."""

    @property
    def id(self) -> str:
        return self.alert.episode

    @property
    def severity(self) -> Severity:
        return self.alert.severity


class Suspended(msgspec.Struct, frozen=True):
    """An episode that the model holds open, but that readers of the alerts do not."""

    severity: Severity
    started_at: int
    direction: Literal["above", "below"] | None


class Alerting(msgspec.Struct, frozen=True, omit_defaults=True):
    """What readers of the alerts believe of a stream. It is replaced whole, and never changed."""

    episodes: dict[Kind, Episode] = {}
    suspended: dict[Kind, Suspended] = {}
    grace: int = 0
    """Samples until suspended episodes fire and orphaned ones end, unless the model acts first."""
    retired: bool = False
    """The stream has ended, so it is not missed. A further sample brings it back."""
    precedents: Precedents = ()


CALM = Alerting()


class Waiting(msgspec.Struct, array_like=True, gc=False):
    """A sample that was predicted and waits for its label."""

    features: bytes
    time: int
    issued: tuple[float, float, float, float]
    """The published prediction and band, and the last label that was known then."""
    idle: bool = False
    """It was not judged, so its label is not either."""


class Stream(msgspec.Struct, omit_defaults=True):
    name: str
    asset: Asset
    target: str | None = None
    """Its column, if there are several targets."""
    alerting: Alerting = CALM
    waiting: dict[str, Waiting] = {}
    """By sample id, oldest first."""
    waiting_bytes: int = 0
    own_columns: tuple[str, ...] | None = None
    """Its model's features, if an import left them unlike its asset's: see `fitting.py`."""
    accepted_gap: float = 0.0
    """The share by which an operator has said that it may differ from its peers."""

    @property
    def episodes(self) -> dict[Kind, Episode]:
        return self.alerting.episodes

    @property
    def retired(self) -> bool:
        return self.alerting.retired

    @property
    def shared_columns(self) -> tuple[str, ...]:
        return tuple(name for name in names_of(self.asset.columns) if name != self.target)

    @property
    def columns(self) -> tuple[str, ...]:
        """Its model's features, in their order."""
        return self.shared_columns if self.own_columns is None else self.own_columns

    @property
    def features(self) -> list[str]:
        """Their names for a person. A place that was freed has none."""
        return [shown(name, self.asset.modes) for name in self.columns]


class Recency(msgspec.Struct, array_like=True):
    """When a stream was last heard from. In memory, these are the columns of `Streams.recency`."""

    partition: int = 0
    offset: int = 0
    part: int = 0
    time: int = NO_TIME
    processed_at: float = 0.0
    """Wall-clock seconds."""
    patience: float = inf
    """How many seconds of quiet make the stream silent."""
    pause: float = 0.0
    """How long its last silence lasted."""
    first_time: int = NO_TIME
    live: bool = False
    """A sample has come while the worker was up to date, and not only in a backlog."""
    missed: int = -(2**62)
    """How many of its asset's rows have passed since its last sample; negative if not known."""
    longest_gap: int = -1
    """The most that have passed between two of its samples; negative if not known."""
    sparse: bool = False
    """Its producer sends nothing while there is nothing to report, so it is never missed."""


class Snapshot(msgspec.Struct):
    """One stream, whole, with a copy of what it shares with its asset's other streams."""

    stream: Stream
    recency: Recency
    readings: bytes
    """The last values of the asset's counters and joined series: see `readings.py`."""
    model: bytes

    def as_one_of_several(self, target: str) -> "Snapshot":
        """An asset's only stream, as the stream `<asset>/<target>`."""
        was = self.stream.asset
        columns = [VACANT if name == target else name for name in names_of(was.columns)]
        tallies = {target if name == TARGET else name: v for name, v in was.tallies.items()}
        asset = replace(was, columns=(*columns, target), tallies=tallies)
        stream = replace(
            self.stream, name=stream_name(was.name, target), asset=asset, target=target
        )
        readings = with_target_last(self.readings, len(columns))
        return Snapshot(stream, self.recency, readings, self.model)


def stream_name(asset: str, target: str | None) -> str:
    return asset if target is None else f"{asset}/{target}"
