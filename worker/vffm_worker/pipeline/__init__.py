"""One partition: samples in; predictions, alerts and state changes out.

Nothing here does I/O or reads a clock, and no result depends on how samples fall into batches.

An *asset* is what a sample names: a machine, a host, a series. It has a *stream* for each target,
and each stream has a model. `partition.py` shows the whole path of a sample.
"""

from vffm_worker.pipeline.outcome import Outcome, Predicted
from vffm_worker.pipeline.partition import Partition
from vffm_worker.pipeline.policy import Capacity, Policy
from vffm_worker.pipeline.selector import Selector

__all__ = ["Capacity", "Outcome", "Partition", "Policy", "Predicted", "Selector"]
