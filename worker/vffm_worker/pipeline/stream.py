"""The former name of `state.py`."""

from vffm_worker.pipeline.state import Snapshot, Stream

__all__ = ["Snapshot", "Stream"]
