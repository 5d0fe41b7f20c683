import json
import re
from itertools import product

import pytest

from deploy.grafana import build

each_dashboard = pytest.mark.parametrize(
    "board", build.dashboards(), ids=lambda board: board["uid"]
)


def test_the_files_are_what_the_script_writes():
    stored = {path: path.read_text("utf-8") for path in build.FOLDER.iterdir()}
    assert stored == build.files(), "run `make monitoring`"


@each_dashboard
def test_panels_tile_the_page(board):
    cells = [
        cell
        for at in (panel["gridPos"] for panel in board["panels"])
        for cell in product(range(at["y"], at["y"] + at["h"]), range(at["x"], at["x"] + at["w"]))
    ]
    assert sorted(cells) == list(product(range(len(cells) // 24), range(24)))


@each_dashboard
def test_panels_say_how_to_read_them_and_keep_to_one_application(board):
    for panel in board["panels"]:
        assert panel["description"].endswith(".")
        for target in panel["targets"]:
            assert not re.search(
                r'\b(vffm|process)_(?!incident)\w++(?!\{job="\$job")', target["expr"]
            )


@each_dashboard
def test_every_variable_is_defined(board):
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(board)))
    assert used == {variable["name"] for variable in board["templating"]["list"]}
