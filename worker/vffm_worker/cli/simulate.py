"""`vffm simulate`."""

import sys
from datetime import datetime

from vffm_worker.cli.options import Config
from vffm_worker.cli.stopping import on_stop, stop_flag
from vffm_worker.errors import UsageError


def simulate(config: Config = None) -> None:
    """Publish the demo's pumps to the samples topic, until SIGTERM or SIGINT."""
    on_stop(sys.exit)

    from vffm_worker.demo.feeder import Feeder
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    if settings.input.format != "vffm":
        raise UsageError(f"the pumps speak vffm's own format, not {settings.input.format}")
    feeder = Feeder(settings)
    stopped = stop_flag()
    feeder.run(stopped, lambda line: print(f"{datetime.now():%H:%M:%S} {line}", flush=True))
    print(f"Sent {feeder.delivered:,} samples.")
