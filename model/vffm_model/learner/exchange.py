"""The records in which Python and the learner's compiled stages pass values to each other."""

import numpy as np

from vffm_model.learner.sections import NESTED_MODELS, RIVALS, Shape
from vffm_model.numerics.records import NUMBER, Records, record
from vffm_model.parameters import Parameters

_NUMBERS = "initial_samples ridge ridge_band forgetting_min forgetting_max error_memory error_gain"
_SIZES = "newborn_samples first_season first_feature feature_columns"
_SWITCHES = "scaling history seasons blend adaptive_gate paper_gate drift"

SETTINGS = record(_NUMBERS, **dict.fromkeys(f"{_SIZES} {_SWITCHES}".split(), "<i8"))
GAUGES = record(
    "samples forgetting memory sigma mae rmse naive_mae outlier_rate target prediction lower upper"
)

# What the learner's stages tell each other about the sample in hand.
SAMPLE = record(
    " ".join(
        (
            "target stamp utc_offset",  # as given
            "time season_time",  # the time believed, and the same where the seasons are
            "on_time",  # its timestamp is not doubted
            "base",  # the model predicts the step from this
            "full leverage",  # the whole model's step h β, and h R⁻¹ hᵀ
            "estimate",  # base, plus the blend of the nested models' steps
            "smooth shown",  # the prediction before and after `rivals` have had their say
            "withheld",  # what `bounds` took off the estimate
            "doubt unseen",  # variance that missing features and a gap in time add; the gap's part
            "floor scale",  # the least σ, and the σ expected now
            "spread",  # scale, widened for leverage and doubt
            "band limit",  # half-width of the 99% band, and the distance that makes an outlier
            "gate_limit",  # the distance that the gate holds back
            "miss",  # distance from the published prediction
            "frozen",  # a noisy target keeps repeating itself
            "resting",  # any target has repeated itself for a while
            "far held changed",  # beyond the gate's limit; kept out; accepted as a new regime
            "clean weight",  # the target as history will have it, and w in eq. 4
        )
    ),
    nested=(NUMBER, NESTED_MODELS),  # each nested model's step
    risks=(NUMBER, NESTED_MODELS),
    rivals=(NUMBER, RIVALS),
    case="<i8",  # see `rivals`
    upcoming="<i8",  # the address of the next sample's stream, or 0 if that is this one
)


def pack_settings(parameters: Parameters, shape: Shape) -> Records:
    numbers = [getattr(parameters, name) for name in _NUMBERS.split()]
    sizes = [getattr(shape, name) for name in _SIZES.split()]
    switches = [
        parameters.scaling,
        parameters.history,
        parameters.seasons,
        parameters.blend,
        parameters.gate == "adaptive",
        parameters.gate == "paper",
        parameters.forgetting_error == "drift",
    ]
    return np.array([(*numbers, *sizes, *switches)], SETTINGS)
