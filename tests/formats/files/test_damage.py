"""However a file is damaged, it is refused with a message, or each of its rows is accounted for."""

import json
import random
from contextlib import suppress

import pytest
from vffm_worker.errors import UsageError

from tests.formats.files.test_exports import SHAPES, workbook
from tests.formats.files.test_json_lines import DOCUMENTS, ROWS, lines
from tests.formats.files.test_prometheus import FLOW, RPM, answer

TEXTS = [
    *SHAPES.values(),
    *map(json.dumps, DOCUMENTS.values()),
    lines(*ROWS, {"features": {"a": 1}, "id": "x", "y": 2}),
    answer((FLOW, [1, 2]), (RPM, [3, 4])),
    "Date;Time;tag;y\n" + "".join(f"1{n}.03.26;{n}00;{'yz'[n % 2]};{n},5 kW\n" for n in range(9)),
]
SCRAPS = [
    *',;\t"\n\r\0#-+:/.e09 {}[]\\é*|',
    "1e999",
    "99999999999999999999",
    "y",
    "null",
    "\n\n",
    "UTC+99",
]
OPTIONS = [
    {},
    {},
    {"target": "*"},
    {"timezone": "Europe/Paris"},
    {"tag": "tag", "value": "y"},
    {"id": "x"},
]


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *SCRAPS]) + text[at + rng.choice([0, 0, 1, 5, 40]) :]
    return text


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text(read, seed):
    rng, rows = random.Random(seed), 0
    for _ in range(60):
        with suppress(UsageError):
            rows += len(read(damaged(rng.choice(TEXTS), rng), **rng.choice(OPTIONS)).rows)
    assert rows > 60


def test_a_damaged_workbook_is_refused(refusal):
    content = workbook(Data=[["y"], *([n / 7] for n in range(99))])
    start = content.rindex(b"sheet2.xml", 0, content.index(b"PK\1\2")) + 60
    assert "workbook" in refusal(content[:start] + bytes(99) + content[start + 99 :])
