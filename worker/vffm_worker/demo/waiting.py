"""What the demo shows until its worker is ready: the pumps' readings, and how the start is going.

With nothing cached, the model has to be compiled first, and cannot predict meanwhile.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from math import floor
from pkgutil import walk_packages
from time import monotonic

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from vffm_worker.demo import plant
from vffm_worker.demo.chart import AXIS_WIDTH, Chart, fits, one_line

_STEPS_A_SECOND = 8
_FRAMES_A_SECOND = 4
"""Few, as each frame takes time from the compiler."""
_CAPTION_SECONDS = 7
_CAPTIONS = (
    "These are one simulated pump's readings. No model is running yet.",
    "Its power follows its speed and flow, so no fixed limit would fit it.",
    "vffm will learn what it should read at each speed and flow: its normal.",
    "Then a meter will glitch, a pump will clog, and a bearing will wear.",
    "An alert opens when a pump leaves its normal, and ends when it is back.",
    "A filter will near its limit, and be warned of in time to change it.",
)


@contextmanager
def waiting(console: Console) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with what is being done. The view moves on a thread of its own."""
    if not fits(console):
        yield console.print
        return
    began, doing, spinner = monotonic(), [""], Spinner("dots", style="cyan")

    def frame() -> RenderableType:
        seconds = monotonic() - began
        spinner.update(text=one_line(Text(f"{seconds:.0f} s  {doing[-1]}")))
        return Group(preview(seconds, console.width), "", spinner)

    with Live(
        console=console, get_renderable=frame, refresh_per_second=_FRAMES_A_SECOND, transient=True
    ):
        yield doing.append


def load_model(announce: Callable[[str], None]) -> None:
    """Load the compiled model, or compile it and say how far that has come."""
    announce("Loading the model.")
    import vffm_model.learner
    from numba.core import event
    from numba.extending import is_jitted

    # The learner takes longest, and other processes compile the rest meanwhile.
    found = walk_packages(vffm_model.learner.__path__, "vffm_model.learner.")
    members = (each for module in found for each in vars(import_module(module.name)).values())
    # A function that is inlined is never compiled by itself.
    functions = {f for f in members if is_jitted(f) and f.targetoptions.get("inline") != "always"}

    class Progress(event.Listener):
        told: int | None = None

        def on_start(self, _: event.Event) -> None:
            tenths = 10 * sum(bool(each.signatures) for each in functions) // len(functions)
            if tenths != self.told:
                self.told = tenths
                announce(f"Compiling the model, this once: {10 * tenths}% done.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Progress()):
        vffm_model.compile_kernel()


def preview(seconds: float, width: int) -> RenderableType:
    """A healthy pump's readings, scrolling by."""
    columns, last = min(width, 120) - AXIS_WIDTH, floor(seconds * _STEPS_A_SECOND)
    powers = [plant.power(0, step) for step in range(last - 2 * columns, last)]
    chart = Chart(columns, 8, 27, 42)
    chart.line(powers, "default")
    caption = _CAPTIONS[floor(seconds / _CAPTION_SECONDS) % len(_CAPTIONS)]
    return Group(
        Text.assemble((" vffm ", "bold reverse cyan"), f" {plant.PUMPS[0]} {plant.TARGET}"),
        chart.render(digits=0),
        Text(caption, "dim"),
    )
