"""The refused rows of a batch."""

from collections.abc import Callable, Iterator
from typing import Any

from vffm_worker.formats.rejects import BadSampleError
from vffm_worker.formats.wire.json_text import NOT_QUICK

Careful = Callable[[int], Any]
"""Reads one row's value, or raises BadSampleError."""


class Faults:
    def __init__(self, rows: int) -> None:
        self.of_row: dict[int, BadSampleError | None] = {}
        """The first fault of each; None for a tombstone."""
        self._rows = rows

    def attempt(self, row: int, carefully: Careful, stand_in: Any) -> Any:
        try:
            return carefully(row)
        except BadSampleError as error:
            self.of_row.setdefault(row, error.with_traceback(None))
            return stand_in

    def column(self, quickly: Iterator[Any], carefully: Careful, stand_in: Any) -> list[Any]:
        """The values of the `map` object `quickly`; where it raises, `carefully` decides."""
        column: list[Any] = []
        while len(column) < self._rows:
            try:
                column.extend(quickly)
            except (BadSampleError, *NOT_QUICK):
                column.append(self.attempt(len(column), carefully, stand_in))
        return column

    def careful_column(self, carefully: Careful, stand_in: Any) -> list[Any]:
        return self.column(map(carefully, range(self._rows)), carefully, stand_in)
