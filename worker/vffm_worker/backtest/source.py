"""Where a backtest's samples come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vffm_worker.backtest.known import Known
from vffm_worker.backtest.summary import Summary
from vffm_worker.pipeline.mutes import Mutings


class Source(NamedTuple):
    name: str
    target: str = "target"
    notes: Sequence[str] = ()
    """What was assumed in reading it."""
    path: Path | None = None
    """A file that must not be overwritten."""
    reordered: bool = False
    """The samples come in order of time, which is not the order of the file's rows."""
    swept: frozenset[str] = frozenset()
    """Targets that the settings list, though only a pattern chose them."""
    other_targets: Mapping[str, str] = {}
    """By stream, what it measures if that is not `target`."""
    known: Known | None = None
    """Past incidents, to check the pages against."""
    events: Mutings = ()
    dismissed: frozenset[str] = frozenset()
    """Episodes and incidents that were no fault."""

    @property
    def unit(self) -> str:
        """What an offset is called."""
        return "data row" if self.path else "offset"

    def doubts(self, summary: Summary) -> list[str]:
        """What the run showed to be amiss with the input."""
        doubts = self._disorder(summary) + (summary.peers.doubts() if summary.peers else [])
        return doubts + (summary.known.doubts if summary.known else [])

    def _disorder(self, summary: Summary) -> list[str]:
        if not summary.out_of_order:
            return []
        doubt = (
            f"In {summary.out_of_order:,} of {summary.samples:,} samples, the time repeats or "
            "precedes the stream's previous one."
        )
        advice = " If the file mixes several series, pass --stream; otherwise sort it by time."
        return [doubt + advice if self.path else doubt]
