"""The records in which Python and the learner's compiled stages pass values to each other."""

from typing import Annotated

import numpy as np

from vffm_model.learner.sections import NESTED_MODELS, RIVALS, Shape
from vffm_model.numerics.records import Records
from vffm_model.numerics.typed import Array, Record, Whole
from vffm_model.parameters import Parameters


class Settings(Record):
    """The fields of these names in `Parameters` and `Shape`, and their choices as flags."""

    initial_samples: float
    ridge: float
    ridge_band: float
    forgetting_min: float
    forgetting_max: float
    error_memory: float
    error_gain: float
    newborn_samples: Whole
    first_season: Whole
    first_feature: Whole
    feature_columns: Whole
    scaling: Whole
    history: Whole
    seasons: Whole
    blend: Whole
    adaptive_gate: Whole
    paper_gate: Whole
    drift: Whole


class Gauges(Record):
    samples: float
    forgetting: float
    memory: float
    sigma: float
    mae: float
    rmse: float
    naive_mae: float
    outlier_rate: float
    target: float
    prediction: float
    lower: float
    upper: float


class Sample(Record):
    """What the learner's stages tell each other about the sample in hand."""

    target: float  # as given, with the next three
    stamp: float
    utc_offset: float
    turn: float
    time: float  # the time believed
    season_time: float  # the same, where the seasons are
    on_time: float  # its timestamp is not doubted
    base: float  # the model predicts the step from this
    full: float  # the whole model's step h β
    leverage: float  # h R⁻¹ hᵀ
    estimate: float  # base, plus the blend of the nested models' steps
    smooth: float  # the prediction before `rivals` have had their say...
    shown: float  # ...and after
    withheld: float  # what `bounds` took off the estimate
    doubt: float  # variance that missing features and a gap in time add
    unseen: float  # the gap's part of that
    floor: float  # the least σ
    scale: float  # the σ expected now
    spread: float  # scale, widened for leverage and doubt
    band: float  # half-width of the 99% band
    limit: float  # the distance that makes an outlier
    gate_limit: float  # the distance that the gate holds back
    miss: float  # distance from the published prediction
    frozen: float  # a noisy target keeps repeating itself
    resting: float  # any target has repeated itself for a while
    far: float  # beyond the gate's limit
    held: float  # kept out
    changed: float  # accepted as a new regime
    clean: float  # the target as history will have it
    weight: float  # w in eq. 4
    nested: Annotated[Array[float], NESTED_MODELS]  # each nested model's step
    risks: Annotated[Array[float], NESTED_MODELS]
    rivals: Annotated[Array[float], RIVALS]
    case: Whole  # see `rivals`
    upcoming: Whole  # the address of the next sample's stream, or 0 if that is this one


def pack_settings(parameters: Parameters, shape: Shape) -> Records:
    choices = {
        "adaptive_gate": parameters.gate == "adaptive",
        "paper_gate": parameters.gate == "paper",
        "drift": parameters.forgetting_error == "drift",
    }
    values = vars(parameters) | vars(shape) | choices
    return np.array([tuple(values[name] for name in Settings.dtype.names or ())], Settings.dtype)
