"""A worker's memory while streams keep coming and going, on real Kafka.

Each wave brings new names, and its streams expire before the next. Memory must level off: the
second half of the waves may add only a little to the peak of the first.
"""

from benchmarks import rig, watch
from tests.formats.wire import producers
from tests.integration.cluster import wait_for

WAVES, STREAMS, SAMPLES = 24, 5000, 10
MOST_GROWTH_MB = 10
_COLUMNS = 10
_WARMING = 'vffm_streams{status="warming"}'


def samples(wave, step):
    for number in range(STREAMS):
        name = f"pod-{wave}-{number}"
        yield name, {"target": step % 3, "features": {"load": step}, "labels": {"pod": name}}


def series(wave, step):
    for number in range(STREAMS):
        name = f"pod-{wave}-{number}"
        yield name, producers.prometheus("load", step % 3, at=wave * SAMPLES + step, pod=name)


def rows(wave, step):
    """The same assets come back with other columns."""
    for asset in range(STREAMS // _COLUMNS):
        columns = {f"pod-{wave}-{asset}-{n}": step % 3 for n in range(_COLUMNS)}
        yield f"host-{asset}", columns


CASES = {
    "New assets, in vffm's format": (samples, {}),
    "New series, from Prometheus": (series, {"input__format": "prometheus"}),
    "New columns, with `*`": (rows, {"input__format": "json", "input__target": "*"}),
}


def measure(address, records, settings):
    """The worker's resident megabytes after each wave."""
    with rig.application(address, limits__expire_after=1, **settings) as app:
        worker, sent, found = app.start(), 0, []
        worker.wait_for_event("assigned")
        for wave in range(WAVES):
            pairs = [pair for step in range(SAMPLES) for pair in records(wave, step)]
            app.send(pairs)
            sent += len(pairs)
            wait_for(lambda: app.committed(app.topic("samples")) == sent, "the wave")  # noqa: B023
            wait_for(lambda: not worker.metric(_WARMING), "its streams to expire")
            found.append(watch.resident_bytes([worker]) / 2**20)
    return found


def main(address, wanted):
    quarters = [WAVES * n // 4 for n in range(1, 5)]
    heads = (f"peak MB by {waves * STREAMS:,} streams" for waves in quarters)
    print(f"| churn | {' | '.join(heads)} |\n|---|---|---|---|---|")
    passed = True
    for name in wanted:
        found = measure(address, *CASES[name])
        peaks = [max(found[:waves]) for waves in quarters]
        passed &= (level := peaks[3] - peaks[1] <= MOST_GROWTH_MB)
        cells = " | ".join(f"{peak:.0f}" for peak in peaks)
        print(f"| {name} | {cells}{'' if level else ' **STILL RISING**'} |", flush=True)
    return passed


if __name__ == "__main__":
    rig.run_cases(main, CASES)
