"""One of the streams that show an asset's trouble, as pages and commands name it."""

from vffm_worker.formats.records import Signal
from vffm_worker.pipeline.amounts import side_by_side, unit_of


def signal_text(signal: Signal, counters: tuple[str, ...]) -> str:
    """`counters` are patterns for the names that are read as rates."""
    if signal.target is None or signal.normal is None:
        return signal.stream
    target, normal = side_by_side(signal.target, signal.normal, unit_of(signal.stream, counters))
    return f"{signal.stream}: {target} where {normal} is normal"
