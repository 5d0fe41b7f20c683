"""The page that lists the parameters tells the truth."""

import json
import re
from pathlib import Path

from vffm_model import Parameters

PAGE = Path(__file__).parents[2] / "docs" / "model.md"


def test_every_parameter_has_its_defaults_and_says_whether_it_is_shape():
    rows = re.findall(r"^\| `(\w+)` \| `(\S+)` \| `(\S+)` \|( yes)? \|", PAGE.read_text(), re.M)
    listed = {name: (json.loads(a), json.loads(b), bool(shape)) for name, a, b, shape in rows}
    adaptive, paper = Parameters.of(), Parameters.of("paper")
    assert listed == {
        name: (value, getattr(paper, name), name in paper.shape)
        for name, value in vars(adaptive).items()
        if name != "profile"
    }
