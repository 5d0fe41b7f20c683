"""`vffm run`."""

import faulthandler
import logging
import os
import socket
import sys

from vffm_worker.cli.options import Config
from vffm_worker.cli.stopping import on_stop, stop_flag


def run(config: Config = None) -> None:
    """Run the worker until SIGTERM or SIGINT."""
    # Until the worker exists there is nothing to commit.
    on_stop(sys.exit)
    # A crash in native code would otherwise leave no word in the log.
    faulthandler.enable()

    from vffm_worker.cli.compiling import compile_unless
    from vffm_worker.kafka import clients, topics
    from vffm_worker.kafka.worker import Worker
    from vffm_worker.monitoring import Monitor, logs, serve
    from vffm_worker.paging import deliver
    from vffm_worker.settings import load_settings

    settings = load_settings(config)
    logs.configure(settings.log.level, as_json=settings.log.is_json(sys.stderr.isatty()))
    monitor = Monitor(settings.metrics)
    with serve(monitor, settings.http) as port, deliver(monitor, settings):
        admin = clients.connect(settings)
        topology = topics.prepare(admin, settings)
        for warning in topology.warnings:
            logs.log(logging.WARNING, "too_few_replicas", warning)
        worker = Worker(settings, topology, admin, monitor, f"{socket.gethostname()}-{port}")
        is_stopping, monitor.status.compiling = stop_flag(), True
        logs.log(
            logging.INFO,
            "started",
            "the worker is starting",
            application_id=settings.application_id,
            topic=settings.topics.samples,
            partitions=topology.partition_count,
            http_port=port,
        )
        is_compiled, monitor.status.compiling = compile_unless(is_stopping), False
        on_stop(worker.stop)
        if not is_stopping():
            worker.run()
    logs.log(logging.INFO, "stopped", "the worker has stopped")
    if not is_compiled:
        os._exit(0)
