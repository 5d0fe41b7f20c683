"""Chooses, from the survey, the targets, features and modes, and makes each series' template."""

import re
from collections.abc import Sequence
from math import nan

from vffm_worker.errors import UsageError
from vffm_worker.formats import limits
from vffm_worker.formats.files.columns import named_among
from vffm_worker.formats.files.names import UNNAMED, folded, pieces, resolve
from vffm_worker.formats.files.numbers import decimal_marks
from vffm_worker.formats.files.rows import listing, quote
from vffm_worker.formats.files.series import Templates
from vffm_worker.formats.files.survey import Series, Survey
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.samples import NO_TIME, TARGET, Sample, Treatment
from vffm_worker.formats.wire.filters import wildcards
from vffm_worker.formats.wire.names import asset_of_fields
from vffm_worker.formats.wire.values import check_length

_OWN_FIELD = re.compile(r"(features|modes)\.|features(?=\[\d+\]$)")
_OWN_KEYS = {"timestamp", "target", "stream", "id"}
_QUALITY = re.compile("quality|status|validity|integrity", re.IGNORECASE)
_ROW_NUMBERS = {"#", "No", "No.", "Nr", "Nr.", "RECORD", "id"}
"""A pattern of targets does not stand for these columns."""


class Plan:
    """A wide table's signals are its columns, and a long table's are its tags."""

    def __init__(self, survey: Survey, stream_name: str, *, joined: bool) -> None:
        """With `joined`, several columns name a stream `a,b`, not `host=a,site=b` as on a topic."""
        self.survey, columns, names = survey, survey.columns, list(survey.names)
        self.long = bool(columns.tag)
        is_own = any(map(_OWN_FIELD.match, names)) or {"target"} <= {*names} <= _OWN_KEYS
        self.own_format = is_own and survey.kinds == {"json"} and not self.long
        """The lines are vffm's own samples: each has its own features, and may have an id."""
        self.id = columns.id or (["id"] if self.own_format else [])
        self.modes: list[str] = []
        signals = [*dict.fromkeys(s.tag for s in survey.series if s.tag)] if self.long else names
        self._choose(signals)
        read = columns.values if self.long else self.targets + self.features
        numbers = {name: survey.numbers[name] for name in read}
        self.marks = decimal_marks(numbers, survey.options.decimal, semicolons=";" in survey.kinds)
        tags = {"", *self.targets, *self.features}
        used = {number for series, number in survey.series.items() if series.tag in tags}
        for name, column in numbers.items():
            survey.notes |= dict.fromkeys(column.remarks(quote(name), used))

        self._keyed = bool(survey.options.stream) or any(each.labels for each in survey.series)
        self._by_table = not (self._keyed or survey.options.stream_name) and survey.tables_overlap()
        if self._by_table:
            survey.notes["Its tables cover the same times, so each is a stream of its own."] = None
        self.faults: dict[int, tuple[Reason, str]] = {}
        """The series whose rows are all rejects."""
        self._stream_name, self._joined = stream_name, joined
        self.templates = Templates([None, *map(self._template, survey.series)])

    def plain(self, name: str) -> str:
        """A column's name in a sample."""
        return _OWN_FIELD.sub("", name, 1) if self.own_format else name

    def _choose(self, signals: list[str]) -> None:
        survey, noun = self.survey, "tag" if self.long else "column"
        target, features = survey.columns.target, survey.options.features
        targets, named = resolve(target, signals, "--target", noun), named_among(target, signals)
        self.several = targets != named[:1]
        listed = named_among(features or "", signals)
        if not self.several and targets[0] in listed:
            raise UsageError(f"--features names the target, {quote(named[0])}, which gives it away")
        wanted = signals if features is None else resolve(features, signals, "--features", noun)
        ignored = _matching(survey.settings.ignore, signals).difference(named, listed)
        wanted = [name for name in dict.fromkeys(wanted + targets) if name not in ignored]
        usable = self._tags(wanted, named) if self.long else self._columns(wanted, named, listed)
        self.targets = [name for name in targets if name in usable]
        self.features = [name for name in usable if self.several or name not in targets]
        if not self.targets:
            raise UsageError(f"--target {quote(target)} matches no {noun} of numbers")
        if len(self.features) > limits.FEATURES and not self.own_format:
            raise UsageError(
                f"it has {len(self.features):,} {noun}s of numbers, and the limit is "
                f"{limits.FEATURES}; choose some with --features"
            )
        for name in self.features:
            if len(self.plain(name).encode()) > (most := limits.FEATURE_NAME_BYTES):
                raise UsageError(f"the name {quote(name)} is over {most} bytes")
        # The settings tell one target from several by their number, and by a * among them.
        given = [*map(self.plain, self.targets)] if self.several else [named[0].replace("*", "×")]
        given += pieces(target, signals) if self.several and not self.targets[1:] else []
        self.input = survey.settings.model_copy(update={"target": tuple(given)})
        self._counters = _matching(patterns := survey.settings.counter_patterns, usable)
        if _matching(patterns, ["target"]) and not self.several:
            self._counters.update(self.targets)

    def _tags(self, wanted: list[str], named: list[str]) -> list[str]:
        survey = self.survey
        filled = survey.numbers[survey.columns.values[0]].filled
        numeric = {series.tag for series, number in survey.series.items() if number in filled}
        if lacking := [tag for tag in named if tag not in numeric]:
            raise UsageError(f"the target, {quote(lacking[0])}, has no numbers")
        if not survey.settings.good and (marks := [*filter(_QUALITY.search, survey.names)]):
            survey.notes[f"Every value is taken as good; --good can test {quote(marks[0])}."] = None
        if texts := [tag for tag in wanted if tag not in numeric]:
            survey.notes[f"Left out, with no numbers: {listing(texts)}."] = None
        return [tag for tag in wanted if tag in numeric]

    def _columns(self, wanted: list[str], named: list[str], listed: list[str]) -> list[str]:
        survey, usable, texts, others = self.survey, list[str](), list[str](), list[str]()
        unmeasured = survey.time_like | (_ROW_NUMBERS if self.several else set())
        for name in named:
            if fault := survey.numbers[name].fault():
                raise UsageError(f"the target, {quote(name)}, {fault}")
        for name in filter(survey.numbers.__contains__, wanted):
            column = survey.numbers[name]
            if name in named:
                usable.append(name)
            elif self.own_format:
                is_mode = name.startswith("modes.") or (column.texts and not column.numeric)
                (texts if is_mode else usable).extend([name] if _OWN_FIELD.match(name) else [])
            elif name not in listed and (name.startswith(UNNAMED) or name in unmeasured):
                others += [name] if column.numbers or not name.startswith(UNNAMED) else []
            else:
                is_text = column.texts or column.numbers
                (usable if column.numeric else texts if is_text else others).append(name)
        self.modes = sorted(texts)
        if texts:
            hint = "" if survey.columns.stream else " If one tells streams apart, pass --stream."
            note = f"Text is used only if it has a few recurring values: {listing(texts)}.{hint}"
            survey.notes[note] = None
        if others:
            survey.notes[f"Left out, as no measurements: {listing(others)}."] = None
        return usable

    def _template(self, series: Series) -> Sample | None:
        if series.tag and series.tag not in self.features + self.targets:
            return None
        sample = Sample((self._by_table and series.table) or self._stream_name, 0, 0, NO_TIME)
        try:
            self._name(sample, series)
        except BadSampleError as error:
            self.faults[self.survey.series[series]] = error.reason, error.detail
        one = None if self.several else self.targets[0]
        counted = self._counters & {series.tag} if self.long else self._counters
        counters = tuple(sorted(TARGET if name == one else self.plain(name) for name in counted))
        sample.treatment = Treatment(counters=counters) if counters else None
        if self.long:
            sample.target = 1.0 if series.tag == one else nan
            sample.features = {} if series.tag == one else {series.tag: 1.0}
            max_age, context = self.survey.settings.max_age, series.tag not in self.targets
            sample.treatment = Treatment(counters=counters, max_age=max_age, context=context)
        return sample

    def _name(self, sample: Sample, series: Series) -> None:
        columns, chosen = self.survey.columns, self.survey.options.stream
        labels = dict(series.labels)
        needed = columns.stream if chosen or (self._keyed and not labels) else []
        if empty := [n for n in needed if n not in labels] or ([] if series.tag else columns.tag):
            raise BadSampleError(Reason.NO_STREAM, f"{quote(empty[0])} is empty")
        if labels:
            sample.stream, pairs = asset_of_fields(labels)
            # A column that is found by its name, `stream`, is like a record's key.
            sample.labels = pairs if chosen or columns.stream[1:] else ()
            if self._joined and columns.stream[1:]:
                sample.stream = ",".join(re.sub(r"[,\\]", r"\\\g<0>", labels[n]) for n in needed)
                check_length(sample.stream, limits.STREAM_NAME_BYTES, "the stream's name")


def _matching(patterns: Sequence[str], names: list[str]) -> set[str]:
    """`fields.rpm` is also called `rpm`."""
    fits = wildcards(map(folded, patterns))
    return {name for name in names if fits(folded(name)) or fits(folded(name).rpartition(".")[2])}
