"""Measurements as Markdown tables. Repeated ones are a median, with the least and the greatest."""

from statistics import median
from typing import NamedTuple

GOALS = ("measure", "goal", "result")


class Table(NamedTuple):
    header: tuple
    rows: list

    def __str__(self):
        rule = "|---" * len(self.header) + "|"
        return "\n".join([_line(self.header), rule, *map(_line, self.rows)])


def spread(values, form=",.0f"):
    return f"{median(values):{form}} ({min(values):{form}}–{max(values):{form}})"


def ratio(ours, theirs):
    """Of runs that were made one after the other."""
    return spread([a / b for a, b in zip(ours, theirs, strict=True)], ".2f")


def merged(tables):
    """One table for each header."""
    rows = {}
    for table in tables:
        rows.setdefault(table.header, []).extend(table.rows)
    return [Table(*each) for each in rows.items()]


def updated(page, tables):
    """The Markdown page with these rows in place of those with the same header and first cell."""
    fresh = {(_line(t.header), row[0]): _line(row) for t in tables for row in t.rows}
    lines, header = [], None
    for line in page.split("\n"):
        header = (header or line) if line.startswith("|") else None
        first_cell = line.removeprefix("| ").partition(" |")[0]
        lines.append(fresh.get((header, first_cell), line))
    return "\n".join(lines)


def _line(cells):
    return "| " + " | ".join(cells) + " |"
