"""How often Python looks for cycles."""

import gc


def collect_seldom() -> None:
    """A batch's objects are freed by reference counting, so looking among them is waste."""
    gc.set_threshold(200_000)
