"""One detector's figures on each kind of data, as cells of a table."""

from collections import Counter

import numpy as np

from benchmarks.alerts import datasets, scoring

HEALTHY_ROWS = {"chemical": 500, "pump": 400}  # at the start of each run, and not scored
ENGINE_HEALTHY_ROWS = 50

SERVICES = "F1", "pages that are true", "incidents paged", "healthy time in alert", "NAB"
PLANTS = "chemical plant", "pump rig", "engines"


def services(detect, folder, half):
    scores, pages, in_alert = [], Counter(), []
    for suite in sorted((folder / "metrics").iterdir()):
        counts = Counter()
        for table in datasets.labelled(suite)[half]:
            alarms = detect(table.values[:, 0], table.times)
            found, healthy = scoring.incidents(table.faulty, alarms.opened)
            counts += found
            pages += scoring.incidents(table.faulty, alarms.paged)[0]
            in_alert.append(alarms.is_open[healthy].mean())
        scores.append(scoring.f1(counts))
    nab = [
        scoring.nab(table.faulty, detect(table.values[:, 0], table.times).paged)
        for table in datasets.nab(folder / "nab")[half]
    ]
    return [
        f"{np.mean(scores):.2f}",
        f"{pages['caught'] / (pages['caught'] + pages['false']):.0%}",
        f"{pages['caught'] / pages['incidents']:.0%}",
        f"{np.mean(in_alert):.1%}",
        f"{scoring.nab_score(nab):.0f}",
    ]


def plants(detect, folder, half):
    cells = [_machine(detect, folder / "plants" / name, half) for name in HEALTHY_ROWS]
    engines = datasets.engines(folder / "plants" / "engines.parquet")[half]
    alarms = [detect(engine, healthy=ENGINE_HEALTHY_ROWS).is_open for engine in engines]
    warned = np.mean([is_open[-20:].all() for is_open in alarms])
    early = np.mean([is_open[:-150].any() for is_open in alarms])
    return [*cells, f"{warned:.0%} / {early:.0%}"]


def _machine(detect, folder, half):
    """Each sensor is judged from the others, and the machine is in alert if any sensor is."""
    healthy, in_alert, faulty = HEALTHY_ROWS[folder.name], [], []
    for table in datasets.labelled(folder)[half]:
        sensors = (
            detect(table.values[:, k], table.times, np.delete(table.values, k, 1), healthy).is_open
            for k in range(table.values.shape[1])
        )
        in_alert.append(np.any(list(sensors), axis=0)[healthy:])
        faulty.append(table.faulty[healthy:])
    in_alert, faulty = np.concatenate(in_alert), np.concatenate(faulty)
    return f"{in_alert[faulty].mean():.0%} / {in_alert[~faulty].mean():.0%}"
