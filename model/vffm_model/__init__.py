"""VFF-M-OSELM: robust online regression for many streams. Arrays in, arrays out, no I/O."""

from vffm_model.bank import Bank
from vffm_model.compiling import compile_kernel
from vffm_model.envelope import NewerFormatError, SnapshotError
from vffm_model.estimator import VFFMOSELM, Step
from vffm_model.learner.hidden import hidden_weights
from vffm_model.parameters import MAX_FEATURES, Parameters
from vffm_model.rule import AlertRule, Duty, Limits, Sensor
from vffm_model.steps import Cause, Event, Forecast, Steps

__all__ = [
    "MAX_FEATURES",
    "VFFMOSELM",
    "AlertRule",
    "Bank",
    "Cause",
    "Duty",
    "Event",
    "Forecast",
    "Limits",
    "NewerFormatError",
    "Parameters",
    "Sensor",
    "SnapshotError",
    "Step",
    "Steps",
    "compile_kernel",
    "hidden_weights",
]
