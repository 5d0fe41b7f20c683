"""vffm in each format, beside the bare loop and Quix + River, all in one run."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed import inputs
from benchmarks.speed.contenders import HERE, Contender, started
from benchmarks.speed.figures import GOALS, Table, ratio, spread
from benchmarks.speed.timed_worker import STEPS

_QUIX = ("quixstreams==3.28.1", "river==0.27.0")


def _quix():
    """Quix Streams pins an older confluent-kafka than vffm needs."""
    python = Path(sys.prefix, "quix", "bin", "python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *_QUIX], check=True)
    return python, "-P", HERE / "quix.py"


def _reading(name, **more):
    return {f"input__{key}": value for key, value in ({"format": name} | more).items()}


BARE, OWN, QUIX = "Bare loop", "Own format", "Quix + River"
LINES, TELEGRAF = "Line protocol", "Telegraf's JSON"
GAUGES, COUNTERS, OTLP = "Prometheus gauges", "Prometheus counters", "OTLP gauges"
NO_HOSTS = "Prometheus gauges, no verdicts"
LIMITED, LIMITED_GAUGES = "Own format, with limits", "Prometheus gauges, with limits"
PEERS, NO_PEERS = "10,000 gauges, with peers", "10,000 gauges"
_LIMIT = {"alerts__limit_above": 70}
ONE_ROW, SEPARATE = "20 targets in a row", "20 separate rows"
ROWS, TEXT = "Rows of JSON", "The same with a field of text"
CONTENDERS = {
    BARE: Contender(inputs.own, 500_000, peer=lambda: (sys.executable, HERE / "bare.py")),
    OWN: Contender(inputs.own, 200_000),
    ROWS: Contender(inputs.rows, 200_000, _reading("json", target="power")),
    TEXT: Contender(
        partial(inputs.rows, recipe=("A", "B")), 200_000, _reading("json", target="power")
    ),
    LINES: Contender(inputs.line_protocol, 200_000, _reading("influx", target="power")),
    TELEGRAF: Contender(inputs.telegraf, 200_000, _reading("telegraf", target="power")),
    GAUGES: Contender(inputs.prometheus, 200_000, _reading("prometheus")),
    NO_HOSTS: Contender(inputs.prometheus, 200_000, _reading("prometheus", asset="[]")),
    LIMITED: Contender(inputs.own, 200_000, _LIMIT),
    LIMITED_GAUGES: Contender(inputs.prometheus, 200_000, _reading("prometheus") | _LIMIT),
    NO_PEERS: Contender(inputs.replicas, 300_000, _reading("prometheus"), warm=800_000),
    PEERS: Contender(
        inputs.replicas, 300_000, _reading("prometheus") | {"peers__by": "job"}, warm=800_000
    ),
    COUNTERS: Contender(partial(inputs.prometheus, "kwh_total"), 200_000, _reading("prometheus")),
    OTLP: Contender(inputs.otlp, 200_000, _reading("otlp_proto")),
    ONE_ROW: Contender(partial(inputs.machines, separately=False), 100_000, {"input__target": "*"}),
    SEPARATE: Contender(partial(inputs.machines, separately=True), 100_000),
    QUIX: Contender(inputs.telegraf, 12_000, peer=_quix),
}


class Comparison(NamedTuple):
    measure: str
    goal: str
    above: str
    below: str
    """The result is the rate of `above`, over that of `below`."""


COMPARISONS = {
    "own": [Comparison("Own format's rate, over the bare loop's", "at least 0.4", OWN, BARE)],
    "rows": [
        Comparison("Line protocol's rate, over the own format's", "at least 0.7", LINES, OWN),
        Comparison("Telegraf JSON's rate, over the own format's", "at least 0.7", TELEGRAF, OWN),
    ],
    "text": [Comparison("Cost of a row with text, over a plain row's", "at most 1.2", ROWS, TEXT)],
    "points": [
        Comparison("Prometheus gauges' rate, over the own format's", "at least 1", GAUGES, OWN),
        Comparison("Prometheus counters' rate, over the own format's", "at least 1", COUNTERS, OWN),
        Comparison("OTLP gauges' rate, over the own format's", "at least 1", OTLP, OWN),
    ],
    "verdicts": [
        Comparison("Rate with hosts' verdicts, over that without", "over 0.85", GAUGES, NO_HOSTS)
    ],
    "limits": [
        Comparison("Rate with a limit on every stream: gauges", "over 0.9", LIMITED_GAUGES, GAUGES),
        Comparison("The same, with 8 features", "over 0.9", LIMITED, OWN),
    ],
    "peers": [
        Comparison(
            "Rate with peers in groups of 20, over that without", "over 0.85", PEERS, NO_PEERS
        )
    ],
    "quix": [
        Comparison("Rate on Telegraf's JSON, over Quix + River's", "at least 13", TELEGRAF, QUIX)
    ],
    "targets": [
        Comparison("Cost of a row of 20 targets, over 20 rows'", "at most 0.7", SEPARATE, ONE_ROW)
    ],
}


def compare(address, parts, repeats):
    comparisons = [each for part in parts for each in COMPARISONS[part]]
    names = [name for name in CONTENDERS if any(name in each[2:] for each in comparisons)]
    with ExitStack() as running:
        measures = {}
        for name in names:
            measures[name] = running.enter_context(started(address, CONTENDERS[name]))
            measures[name](2 * inputs.STREAMS if CONTENDERS[name].peer else CONTENDERS[name].warm)
        turns = [[measures[name]() for name in names] for _ in range(repeats)]
    runs = dict(zip(names, zip(*turns, strict=True), strict=True))
    by_cpu = {name: [run.per_cpu_second for run in runs[name]] for name in names}
    yield Table(GOALS, [(m, goal, ratio(by_cpu[a], by_cpu[b])) for m, goal, a, b in comparisons])
    yield Table(
        ("contender", "samples for each CPU-second", "for each second of wall time"),
        [(n, spread(by_cpu[n]), spread([run.per_wall_second for run in runs[n]])) for n in names],
    )
    yield Table(
        ("µs of CPU for each sample", *STEPS),
        [
            (name, *(f"{median(run.steps[step] for run in runs[name]):.1f}" for step in STEPS))
            for name in names
            if not CONTENDERS[name].peer
        ],
    )
