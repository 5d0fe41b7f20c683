"""report.html: one file that holds its data, script and styles, and loads nothing."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import BinaryIO

import numpy as np
from msgspec.structs import asdict
from vffm_model.assets.rounds import LEADS

from vffm_worker.backtest.clocks import Clocks
from vffm_worker.backtest.forecast_scores import ForecastScores
from vffm_worker.backtest.incidents import End, Incident, IncidentLog, Record, among
from vffm_worker.backtest.known import Names
from vffm_worker.backtest.marks import Mark, shown
from vffm_worker.backtest.outlooks import Outlook, Outlooks
from vffm_worker.backtest.peer_groups import groups_of
from vffm_worker.backtest.peer_rounds import PeerRounds
from vffm_worker.backtest.points import POINT, Points
from vffm_worker.backtest.sensitivities import Trials
from vffm_worker.backtest.source import Source
from vffm_worker.backtest.spans import is_of_group
from vffm_worker.backtest.summary import Summary, Tally
from vffm_worker.backtest.traces import Trace, places_at, traces
from vffm_worker.formats.records import Alert, encode
from vffm_worker.formats.samples import NO_TIME
from vffm_worker.pipeline import Outcome, Partition

MOST_PLOTTED = 1000
_SCRIPTS = (
    "format", "time", "outlook", "trace", "axes", "plot", "peers", "panels", "chart", "list",
    "incidents", "streams", "marks", "known", "figures", "scores", "address", "search", "report",
)  # fmt: skip


class Report:
    """Points wait in `spill` until the end, when each stream's length is known."""

    def __init__(
        self,
        partition: Partition,
        tally: Tally,
        trials: Trials,
        spill: BinaryIO,
        rounds: PeerRounds,
    ) -> None:
        self._streams, self._tally, self._trials = partition.streams, tally, trials
        self._spill, self._rounds = spill, rounds
        self._log = IncidentLog()
        self._latest = np.zeros(0, POINT)
        """The last few points, which say where the input ends."""

    def add(self, outcome: Outcome, points: Points) -> None:
        """Call it once the tally has counted the outcome."""
        self._spill.write(points.tobytes())
        self._latest = np.concatenate([self._latest, points[-3:]])[-3:]
        self._rounds.add(outcome.compared)
        of_streams = [alert for alert in outcome.alerts if not is_of_group(alert)]
        places = _places(of_streams, outcome, points, self._tally)
        for alert, place in zip(of_streams, places, strict=True):
            self._log.add(alert, place)
        for alert in filter(is_of_group, outcome.alerts):
            self._log.add(alert, None)

    def render(
        self,
        source: Source,
        summary: Summary,
        clocks: Clocks,
        scores: ForecastScores | None,
        marks: Iterable[Mark],
    ) -> bytes:
        tally, policy = self._tally, self._streams.policy
        self._update_distances()
        incidents = self._log.gravest(self._end(), tally.spans.incidents(), self._members())
        # One incident with very many streams must leave room for the others' leading ones.
        alerting = (name for n in (LEADS, None) for each in incidents for name in each.streams[:n])
        names = list(dict.fromkeys([*alerting, *tally.numbers]))[:MOST_PLOTTED]
        incidents = among(incidents, set(names))
        numbers = [tally.numbers[name] for name in names]
        self._place_late_records(incidents)
        groups, group_of = groups_of(self._streams), self._peer_groups(names)
        details, company = self._details(incidents), self._rounds.of(group_of)
        drawn = traces(self._spill, tally.totals["samples"], numbers, details, company)
        errors = tally.relative_errors()[numbers].tolist()
        counts = Counter((stream, span.critical) for (stream, _), span in tally.spans.items())
        streams = [self._stream(*each, counts) for each in zip(names, errors, drawn, strict=True)]
        outlooks = self._outlooks(names, drawn, clocks)
        for stream, name, outlook in zip(streams, names, outlooks, strict=True):
            stream["target"] = source.other_targets.get(name)
            stream["outlook"] = outlook
            stream["peers"] = groups.get(group_of.get(tally.numbers[name], 0))
            stream["forecasts"] = scores.of_stream(tally.numbers[name]) if scores else None
        known_notes = source.known.notes if source.known else ()
        return _page(
            {
                "title": source.name.encode(errors="replace").decode(),
                "target": source.target if policy.targets is None else None,
                "unit": source.unit,
                "zone": policy.timezone or "UTC",
                "profile": policy.parameters.profile,
                "notes": [*source.notes, *known_notes, *source.doubts(summary)],
                "summary": summary,
                "levels": self._levels(summary),
                "streams": streams,
                "horizons": scores.by_horizon() if scores else [],
                "incidents": incidents,
                "marks": shown(marks, set(names)),
                "known_streams": self._known_streams(source, names),
                "end": max((trace.end for trace in drawn if trace.timed), default=None),
                "last_offset": self._end()[1],
            }
        )

    def _levels(self, summary: Summary) -> list[dict[str, object]]:
        """Each with its pages and its warnings a week."""
        levels = (trial.level for trial in self._trials.results(self._tally.spans))
        return [
            asdict(e) | {"weekly": [*map(summary.a_week, (e.critical, e.episodes - e.critical))]}
            for e in levels
        ]

    def _known_streams(self, source: Source, names: list[str]) -> list[list[int] | None]:
        """For each known incident, the places in `names` of its streams; None if it is of all."""
        if not source.known:
            return []
        matching = Names.of(names, self._streams).matching
        place_of = {name: place for place, name in enumerate(names)}
        return [
            sorted(map(place_of.__getitem__, matching(each.patterns))) if each.patterns else None
            for each in source.known.incidents
        ]

    def _outlooks(
        self, names: list[str], drawn: list[Trace], clocks: Clocks
    ) -> Iterator[Outlook | None]:
        outlooks = Outlooks(self._streams, clocks, len(names))
        for name, trace in zip(names, drawn, strict=True):
            slot = self._streams.slot_of.get(name)
            yield None if slot is None else outlooks.of(slot, self._tally.numbers[name], trace)

    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for name in self._tally.numbers:
            if (slot := self._streams.slot_of.get(name)) is not None:
                members[self._streams.asset_name(slot)].append(name)
        return members

    def _peer_groups(self, names: list[str]) -> dict[int, int]:
        """For those that have peers, their groups' numbers by their own."""
        slots = zip(names, self._streams.lookup(names).tolist(), strict=True)
        groups = self._streams.facts["peers"]
        return {self._tally.numbers[n]: groups.item(s) for n, s in slots if s >= 0 and groups[s]}

    def _place_late_records(self, incidents: list[Incident]) -> None:
        """Those of peers, and withdrawals, may name a sample that had gone to the spill."""
        records: defaultdict[int, list[Record]] = defaultdict(list)
        for episode in (each for incident in incidents for each in incident.episodes):
            if episode.kind == "peer":
                records[self._tally.numbers[episode.stream]] += episode.records
            elif episode.ended and episode.resolution == "withdrawn" and not episode.of_asset:
                records[self._tally.numbers[episode.stream]].append(episode.ended)
        moments = {n: [(each.time, each.offset) for each in some] for n, some in records.items()}
        for stream, places in places_at(self._spill, moments).items():
            for record, place in zip(records[stream], places, strict=True):
                record.place = place

    def _details(self, incidents: list[Incident]) -> list[tuple[int, int]]:
        """The streams and places to plot sample by sample, the gravest first.

        For an asset's episode, they are where it opened in each of its leading streams.
        """
        numbers, moments = self._tally.numbers, defaultdict(list)
        episodes = sorted(
            ((episode, incident) for incident in incidents for episode in incident.episodes),
            key=lambda each: not each[0].critical,
        )
        wanted: list[tuple[int, int | None]] = []
        for episode, incident in episodes:
            if episode.of_asset:
                for name in incident.streams[:LEADS]:
                    moments[numbers[name]].append((episode.fired[0].time, episode.fired[0].offset))
                    wanted.append((numbers[name], None))
            else:
                wanted += [(numbers[episode.stream], record.place) for record in episode.records]
        found = {stream: iter(some) for stream, some in places_at(self._spill, moments).items()}
        return [(n, next(found[n]) if place is None else place) for n, place in wanted]

    def _update_distances(self) -> None:
        """An episode that is still open may have gone much farther since its last alert."""
        for episode in self._log.open.values():
            if (slot := self._streams.slot_of.get(episode.key[0])) is not None:
                for event in self._streams.bank.open_episodes(slot):
                    if event.kind == episode.kind != "limit":  # which is no matter of normal
                        episode.distance = max(episode.distance, event.distance)

    def _end(self) -> End:
        time = np.sort(self._latest["time"])[len(self._latest) // 2]  # One of them may be wrong.
        return None if time == NO_TIME else time / 1000, int(self._latest["offset"][-1])

    def _stream(
        self, name: str, relative_error: float, trace: Trace, counts: Counter[tuple[str, bool]]
    ) -> dict[str, object]:
        """`counts` has the episodes by their stream, and by whether they were critical."""
        totals = self._tally.totals
        slot = self._streams.slot_of.get(name)  # None if it was retired, or gave way to others.
        return {
            "name": name,
            "asset": None if slot is None else self._streams.asset_name(slot),
            "labels": {} if slot is None else self._streams.labels(slot),
            "delays": {} if slot is None else self._streams.delays(slot),
            **dict(
                zip(totals.dtype.names or (), totals[self._tally.numbers[name]].item(), strict=True)
            ),
            "relative_error": relative_error,
            "episodes": counts[name, True] + counts[name, False],
            "critical": counts[name, True],
            "trace": trace,
        }


def _places(alerts: list[Alert], outcome: Outcome, points: Points, tally: Tally) -> list[int]:
    """For each alert, how many samples its stream had before the record that raised it."""
    if not alerts:
        return []
    positions = [
        position
        for run in outcome.predicted
        for position in zip(
            run.samples.partitions.tolist(), run.samples.offsets.tolist(), strict=True
        )
    ]
    row_of = dict(zip(reversed(positions), reversed(range(len(positions))), strict=True))
    rows = [row_of.get((alert.partition, alert.offset), 0) for alert in alerts]
    streams = np.array([tally.numbers[alert.stream] for alert in alerts])
    keys = np.sort(points["stream"] * len(points) + np.arange(len(points)))
    since = np.searchsorted(keys, (streams + 1) * len(points))
    since -= np.searchsorted(keys, streams * len(points) + rows)
    places: list[int] = (tally.totals["samples"][streams] - since).tolist()
    return places


def _page(data: dict[str, object]) -> bytes:
    def read(name: str) -> str:
        return (files(__package__) / "page" / name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in _SCRIPTS)
    page = Template(read("report.html")).substitute(
        style=read("report.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # With no "<" in it, the data cannot end its element, whatever a stream is called.
        data=encode(data).decode().replace("<", "\\u003c"),
    )
    return page.encode()
