"""What a user may set of the learner."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

Profile = Literal["adaptive", "paper"]
Gate = Literal["adaptive", "paper", "off"]
ForgettingError = Literal["drift", "relative"]

MAX_FEATURES = 128

_PAPER: dict[str, Any] = {
    "nodes": 100,
    "initial_samples": 200,
    "scaling": False,
    "history": False,
    "seasons": False,
    "blend": False,
    "ridge": 1e-8,
    "gate": "paper",
    "forgetting_error": "relative",
    "forgetting_max": 1.0,
    "error_gain": 0.08,
}
_SHAPE = ("nodes", "seed", "scaling", "history", "seasons", "gate")


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The model's settings. Build them with `Parameters.of`, which applies a profile's defaults.

    R-OSELM is `of("paper", gate="off", forgetting_min=1)`, and FF-OSELM is
    `of("paper", gate="off", forgetting_min=0.98, forgetting_max=0.98)`.
    """

    profile: Profile = "adaptive"
    nodes: int = 24
    """Hidden nodes."""
    seed: int = 0
    """Chooses the hidden layer's weights."""
    initial_samples: int = 50
    """Labelled samples that a stream learns before it publishes predictions."""
    scaling: bool = True
    """Standardise the inputs, and link them straight to the output as well."""
    history: bool = True
    """Use the target's recent values and the features' steps as inputs."""
    seasons: bool = True
    """Learn hourly, daily and weekly patterns from the timestamps."""
    blend: bool = True
    """Lean on fewer of the inputs, down to the last value alone, while that predicts better."""
    ridge: float = 0.1
    """δ in eq. 1."""
    ridge_band: float = 1.5
    """The factor by which the ridge may stray from δ. 1 is the exact, O(n³) recursion."""
    gate: Gate = "adaptive"
    """How outliers are kept from being learned."""
    error_window: int = 10
    """L in eq. 14, for the paper's gate."""
    forgetting_error: ForgettingError = "drift"
    """What drives eq. 15: evidence that the weights are out of date, or the paper's |ε / y|."""
    forgetting_min: float = 0.8
    """λ₋ in eq. 16."""
    forgetting_max: float = 0.997
    """λ₊ in eq. 16."""
    error_memory: float = 0.9
    """μ₁ in eq. 15."""
    error_gain: float = 0.015
    """μ₂ in eq. 15."""

    @classmethod
    def of(cls, profile: Profile = "adaptive", **overrides: Any) -> Self:
        """A profile's parameters, with any of them overridden."""
        defaults = _PAPER if profile == "paper" else {}
        return cls(profile=profile, **(defaults | overrides))

    def __post_init__(self) -> None:
        check_choice(self, "profile", get_args(Profile))
        check_choice(self, "gate", get_args(Gate))
        check_choice(self, "forgetting_error", get_args(ForgettingError))
        for name in ("scaling", "history", "seasons", "blend"):
            check_choice(self, name, (True, False))
        check_number(self, "nodes", 0 if self.scaling else 1, 200, whole=True)
        check_number(self, "seed", 0, 2**32 - 1, whole=True)
        check_number(self, "initial_samples", 10, 10**6, whole=True)
        check_number(self, "error_window", 2, 100, whole=True)
        check_number(self, "ridge", 1e-12, 1e6)
        check_number(self, "ridge_band", 1, 10)
        check_number(self, "forgetting_max", 0.5, 1)
        check_number(self, "forgetting_min", 0.5, self.forgetting_max)
        check_number(self, "error_memory", 0, 1)
        check_number(self, "error_gain", 0, 1)
        if self.history and not self.scaling:
            raise ValueError("history needs scaling to be on")
        for name in ("seasons", "blend"):
            if getattr(self, name) and not self.history:
                raise ValueError(f"{name} needs history to be on")

    @property
    def shape(self) -> dict[str, Any]:
        """The fields that give stored state its shape or meaning. The others may change freely."""
        names = _SHAPE if self.gate == "adaptive" else (*_SHAPE, "error_window")
        return {name: getattr(self, name) for name in names}


def check_choice(owner: object, name: str, choices: tuple[object, ...]) -> None:
    value = getattr(owner, name)
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_number(owner: object, name: str, low: float, high: float, whole: bool = False) -> None:
    value = getattr(owner, name)
    kinds = int if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {kind} {limits}, not {value!r}")
