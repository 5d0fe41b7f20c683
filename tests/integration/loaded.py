"""Importing this loads what a worker needs, and its compiled model. See `forking.py`."""

import gc
import os
from importlib import import_module

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `vffm` does; threads do not survive a fork
for name in ("cli", "cli.compiling", "kafka.worker", "monitoring", "paging", "settings"):
    import_module(f"vffm_worker.{name}")
import_module("vffm_model.compiling").compile_kernel()
gc.freeze()
