"""Medians as Markdown tables, and the chart of the burst."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple


class Figure(NamedTuple):
    work: str
    subject: str
    value: float
    unit: str


def medians(figures: Iterable[Figure]) -> list[Figure]:
    values = defaultdict(list)
    for work, subject, value, unit in figures:
        values[work, subject, unit].append(value)
    return [Figure(work, subject, median(found), unit) for (work, subject, unit), found in values.items()]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def tables(figures: list[Figure]) -> str:
    """Works that measure the same subjects become the columns of one table."""
    by_work: dict[str, dict[str, str]] = defaultdict(dict)
    for work, subject, value, unit in figures:
        by_work[work][subject] = f"{rounded(value)} {unit}".strip()
    by_subjects = defaultdict(list)
    for work, cells in by_work.items():
        by_subjects[tuple(cells)].append(work)
    lines = []
    for subjects, works in by_subjects.items():
        lines += ["", f"| | {' | '.join(works)} |", "|---|" + "---:|" * len(works)]
        lines += [
            f"| {subject} | {' | '.join(by_work[work][subject] for work in works)} |" for subject in subjects
        ]
    return "\n".join(lines)


def chart(figures: list[Figure]) -> str:
    """An SVG bar chart of figures that share their work and unit."""
    rows, longest = sorted(figures, key=lambda row: -row.value), max(row.value for row in figures)
    parts = [f'<text x="12" y="24" font-weight="bold">{rows[0].work}: runs {rows[0].unit}</text>']
    for index, row in enumerate(rows):
        top, width = 42 + 30 * index, 380 * row.value / longest
        colour = "#2563eb" if row.subject.startswith("Cronsite") else "#94a3b8"
        parts += [
            f'<text x="170" y="{top + 16}" text-anchor="end">{row.subject}</text>',
            f'<rect x="180" y="{top}" width="{width:.0f}" height="22" fill="{colour}"/>',
            f'<text x="{188 + width:.0f}" y="{top + 16}">{rounded(row.value)}</text>',
        ]
    size = f'width="640" height="{50 + 30 * len(rows)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
