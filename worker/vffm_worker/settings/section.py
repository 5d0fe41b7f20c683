"""What every section of the settings shares."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def listed(given: Any) -> Any:
    """A variable has a list with commas, or as JSON."""
    if isinstance(given, str):
        text = given.strip()
        return json.loads(text) if text.startswith("[") else text.split(",") if text else []
    return [given] if isinstance(given, int | float) else given
