"""Compiles the kernels, or loads them from Numba's cache, before they are needed.

Numba compiles on one core. But the cache is shared, so other processes can fill it meanwhile:
each of `PARTS` compiles a part that does not need the learner.
"""

import numpy as np

from vffm_model.assets import rounds
from vffm_model.assets.verdict import Round
from vffm_model.bank import Bank
from vffm_model.batch import Batch
from vffm_model.judge import Judge
from vffm_model.learner.reading import Readings
from vffm_model.parameters import Parameters
from vffm_model.rule import AlertRule, Duty, Limits, Role
from vffm_model.state.store import Store


def compile_kernel() -> None:
    """All of them, in this process."""
    bank = Bank(Parameters())
    slots = [bank.add(1)]
    bank.set_rule(slots[0], AlertRule(), Role("member"), Limits(above=1))
    bank.describe(slots[0], duty=Duty(stops=True))
    bank.step(slots, [[0.0]], [0.0], [0.0])
    bank.gauges(slots)
    bank.persistence(slots)
    bank.clear_feature(slots[0], 0)
    bank.accept(slots[0])
    _compile_groups()


def is_cached() -> bool:
    """Whether what one process compiles can reach another."""
    return getattr(getattr(rounds.take, "stats", None), "cache_path", None) is not None


def _compile_judge() -> None:
    judge = Judge(1)
    store = Store(judge.sections)
    batch = Batch.admitted(store, [store.add(0)], np.empty((1, 0)), [np.nan], [0.0])
    judge.step(store, batch, Readings.blank(batch.features.shape))


def _compile_groups() -> None:
    bank = Bank(Parameters())
    asset = bank.add(0)
    bank.set_rule(asset, AlertRule(), Role("asset"))
    bank.step_assets([asset], np.zeros(1, Round.dtype), [0.0])
    rounds.compile_kernel()


PARTS = {"judge": _compile_judge, "groups": _compile_groups}
