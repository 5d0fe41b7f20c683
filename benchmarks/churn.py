"""A worker's memory while streams keep coming and going, on real Kafka.

Each wave brings new names, and its streams expire before the next. Memory must level off: the
second half of the waves may add only a little, for each of its streams, to the peak of the first.
Resident memory also wanders by tens of megabytes with no trend. So a short run that seems to rise
goes on to four times the length, where a leak has grown and the wandering has not.
"""

import numpy as np

from benchmarks import rig, watch
from tests.formats.wire import producers
from tests.integration.cluster import wait_for

FEW_WAVES, MOST_WAVES, STREAMS, SAMPLES = 24, 96, 5000, 10
MOST_BYTES_A_STREAM = 175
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


def is_level(resident):
    half = len(resident) // 2
    return max(resident) - max(resident[:half]) <= MOST_BYTES_A_STREAM * STREAMS * half


def measure(address, records, settings):
    """The worker's resident bytes after each wave."""
    with rig.application(address, limits__expire_after=1, **settings) as app:
        worker, sent, found = app.start(), 0, []
        worker.wait_for_event("assigned")
        for wave in range(MOST_WAVES):
            if wave == FEW_WAVES and is_level(found):
                break
            pairs = [pair for step in range(SAMPLES) for pair in records(wave, step)]
            app.send(pairs)
            sent += len(pairs)
            wait_for(lambda: app.committed(app.topic("samples")) == sent, "the wave")  # noqa: B023
            wait_for(lambda: not worker.metric(_WARMING), "its streams to expire")
            found.append(watch.resident_bytes([worker]))
    return found


def main(address, wanted):
    print("| churn | streams | peak MB in each quarter |\n|---|---|---|")
    passed = True
    for name in wanted:
        found = measure(address, *CASES[name])
        passed &= (level := is_level(found))
        peaks = ", ".join(f"{max(quarter) / 2**20:.0f}" for quarter in np.split(np.array(found), 4))
        verdict = "" if level else " **STILL RISING**"
        print(f"| {name} | {len(found) * STREAMS:,} | {peaks}{verdict} |", flush=True)
    return passed


if __name__ == "__main__":
    rig.run_cases(main, CASES)
