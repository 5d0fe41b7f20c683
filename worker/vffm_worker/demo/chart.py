"""Small charts in text. A braille character holds two by four dots, and has one colour."""

from collections.abc import Sequence

from rich.console import Console, ConsoleDimensions
from rich.text import Text

AXIS_WIDTH = 8
SMALLEST = ConsoleDimensions(60, 20)

_BRAILLE = 0x2800
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
_BARS = "▁▂▃▄▅▆"
"""Not the full height, so that rows of them stand apart."""

Values = Sequence[float | None]


def fits(console: Console) -> bool:
    """Whether the terminal can hold the moving views."""
    roomy = console.width >= SMALLEST.width and console.height >= SMALLEST.height
    return console.is_interactive and roomy and not console.options.ascii_only


def one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


class Chart:
    """Takes two values for each column, from the left. What is drawn later lies on top."""

    def __init__(self, columns: int, rows: int, low: float, high: float) -> None:
        self._columns, self._rows, self._low, self._high = columns, rows, low, high
        self._cells: dict[tuple[int, int], tuple[int, str]] = {}

    def line(self, values: Values, style: str) -> None:
        before = None
        for x, y in enumerate(map(self._height, values)):
            if y is not None:
                start = y if before is None else before + (y > before) - (y < before)
                for between in range(min(start, y), max(start, y) + 1):
                    self._dot(x, between, style)
            before = y

    def dots(self, values: Values, style: str) -> None:
        for x, y in enumerate(map(self._height, values)):
            if y is not None:
                self._dot(x, y, style)

    def marks(self, values: Values, style: str) -> None:
        """Each takes a whole character, so draw them last."""
        for x, y in enumerate(map(self._height, values)):
            if y is not None:
                self._cells[y // 4, x // 2] = ord("●"), style

    def render(self, digits: int) -> Text:
        labels = {0: self._high, self._rows - 1: self._low}
        lines = []
        for row in range(self._rows):
            axis = f"{labels[row]:.{digits}f} ┤" if row in labels else "│"
            line = Text.assemble((axis.rjust(AXIS_WIDTH), "dim"))
            for column in range(self._columns):
                character, style = self._cells.get((row, column), (ord(" "), ""))
                line.append(chr(character), style)
            lines.append(line)
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def _height(self, value: float | None) -> int | None:
        """In dots, from the top."""
        if value is None:
            return None
        return round((self._high - value) / (self._high - self._low) * (4 * self._rows - 1))

    def _dot(self, x: int, y: int, style: str) -> None:
        character, _ = self._cells.get((y // 4, x // 2), (_BRAILLE, ""))
        self._cells[y // 4, x // 2] = character | _DOTS[x % 2][y % 4], style


def sparkline(values: Sequence[float], styles: Sequence[str]) -> Text:
    low, high = min(values, default=0), max(values, default=0)
    levels = (round((value - low) / (high - low or 1) * (len(_BARS) - 1)) for value in values)
    return Text.assemble(*zip((_BARS[level] for level in levels), styles, strict=True))
