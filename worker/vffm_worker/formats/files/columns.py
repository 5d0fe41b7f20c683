"""Finds the columns that play a part: the targets, the stream, the tag, the conditions."""

import re
from collections.abc import Sequence

import numpy as np

from vffm_worker.formats.files.names import UNNAMED, folded, matches, pieces, resolve
from vffm_worker.formats.files.rows import FileOptions, Mask, Rows, distinct
from vffm_worker.formats.wire import InputSettings
from vffm_worker.formats.wire.filters import Condition

Conditions = list[tuple[str, Condition]]
"""Each with the name of its column."""

_OF_INFLUX = {"result", "table", "_start", "_stop", "_time", "_value"}
"""InfluxDB's other columns name a series."""


class Columns:
    """With `strict`, a name that is not among the columns is refused; otherwise it is left out."""

    def __init__(
        self, names: Sequence[str], options: FileOptions, settings: InputSettings, *, strict: bool
    ) -> None:
        def find(wanted: str | None, option: str) -> list[str]:
            return resolve(wanted or "", names, f"--{option}" if strict else None)

        def conditions(texts: Sequence[str], option: str) -> Conditions:
            parsed = map(Condition.parse, texts)  # An absent column counts as empty, as on a topic.
            needed = (each for each in parsed if matches(each.field, names) or not each.holds(""))
            return [("".join(find(each.field, option)[:1]), each) for each in needed]

        of_influx = {"_value", "_field"} <= {*names}
        self.target = options.target or ("_value" if of_influx else "target")
        self.tag, self.id = find(settings.tag, "tag")[:1], find(settings.id, "id")[:1]
        self.values = find(settings.value, "value") if settings.tag else find(self.target, "target")
        """The targets, or a long table's column of values."""
        self.named = self.values if settings.tag else named_among(self.target, names)
        """Those of them that no mere pattern stands for."""
        self.where = conditions(settings.where, "where")
        self.good = conditions(settings.good, "good")
        self.time, self.stream = find(options.time, "time"), find(options.stream, "stream")
        if options.stream is None and options.stream_name is None:
            tags = (n for n in names if n not in _OF_INFLUX and not n.startswith(UNNAMED))
            usual = tags if of_influx else (n for n in names if folded(n) == "stream")
            self.stream = [name for name in usual if name not in (*self.tag, *self.named)]
        self.taken = {*self.stream, *self.tag, *self.id, *(name for name, _ in self.good)}
        self.taken |= {"result", "table"} if of_influx else set()
        listed = resolve("*" if options.features is None else options.features, names, None)
        self.measured = dict.fromkeys(self.values if self.tag else listed + self.values)


def named_among(wanted: str, names: Sequence[str]) -> list[str]:
    return [name for piece in pieces(wanted, names) for name in matches(piece, names)]


def passing(rows: Rows, conditions: Conditions) -> Mask:
    passes = np.ones(rows.count, np.bool_)
    for name, condition in conditions:
        texts, index = distinct(rows.text(name))
        plain = (re.sub(r"^(\d+)[.,]0+$", r"\1", text) for (text,) in texts)
        passes &= np.array(list(map(condition.holds, plain)))[index]
    return passes
