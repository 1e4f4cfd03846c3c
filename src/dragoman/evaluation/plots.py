"""Plots as inline SVG. Their colours are classes, which the page's style sheet defines."""

import math
from collections.abc import Sequence
from html import escape

# The size of a plot, and the edges of the area that its data is drawn in.
_WIDTH, _HEIGHT = 520, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 508, 20, 206

# The class that colours a series, and its value for each label.
BarSeries = tuple[str, Sequence[float]]
# The class that colours a line, and its points.
LineSeries = tuple[str, Sequence[tuple[float, float]]]


class _Axis:
    """A scale from one round number to another, which includes 0 and all the values."""

    def __init__(self, values: Sequence[float], start: float, end: float, least: float) -> None:
        low, high = min([0, *values]), max([0, *values])
        rough = max(high - low, least) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(each * power for each in (1, 2, 5, 10, 20) if each * power >= rough)
        first = math.floor(low / step)
        self.ticks: list[float] = [
            each * step for each in range(first, max(math.ceil(high / step), first + 1) + 1)
        ]
        self._start, self._end = start, end

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + share * (self._end - self._start), 1)


def columns(
    description: str, labels: Sequence[str], series: Sequence[BarSeries], caption: str, figure: str = ".1f"
) -> str:
    """A group of columns for each label. `figure` formats the values, which are written if there is room."""
    axis = _Axis([1.08 * value for _, values in series for value in values], _BOTTOM, _TOP, least=5)
    slot = (_RIGHT - _LEFT) / max(len(labels), 1)
    width = min(0.8 * slot / max(len(series), 1), 44)
    written = [format(value, figure) for _, values in series for value in values]
    has_room = all(6 * len(each) <= width for each in written)
    parts = [_grid(axis)]
    for index, label in enumerate(labels):
        middle = _LEFT + (index + 0.5) * slot
        parts.append(_text(middle, _BOTTOM + 17, label))
        for number, (colour, values) in enumerate(series):
            left, value = middle + (number - len(series) / 2) * width, values[index]
            top, bottom = sorted([axis.place(0), axis.place(value)])
            parts.append(
                f'<rect class="{colour}" x="{left + 0.04 * width:.1f}" y="{top}" width="{0.92 * width:.1f}" '
                f'height="{bottom - top:.1f}" rx="2"><title>{value:{figure}}</title></rect>'
            )
            if has_room:
                parts.append(_text(left + width / 2, top - 4, format(value, figure), "value"))
    return _svg(description, caption, parts)


def lines(description: str, curves: Sequence[LineSeries], caption: str) -> str:
    across = _Axis([x for _, points in curves for x, _ in points], _LEFT, _RIGHT, least=0.01)
    up = _Axis([y for _, points in curves for _, y in points], _BOTTOM, _TOP, least=0.01)
    parts = [_grid(up), *(_text(across.place(tick), _BOTTOM + 17, f"{tick:,g}") for tick in across.ticks)]
    for colour, points in curves:
        places = [(across.place(x), up.place(y)) for x, y in points]
        parts.append(f'<polyline class="{colour}" points="{" ".join(f"{x},{y}" for x, y in places)}"/>')
        if len(places) <= 40:
            parts += [f'<circle class="{colour}" cx="{x}" cy="{y}" r="3"/>' for x, y in places]
    return _svg(description, caption, parts)


def _grid(axis: _Axis) -> str:
    return "".join(
        f'<path class="{"grid" if tick else "zero"}" d="M{_LEFT} {axis.place(tick)}H{_RIGHT}"/>'
        + _text(_LEFT - 7, axis.place(tick) + 4, f"{tick:,g}", "tick")
        for tick in axis.ticks
    )


def _text(x: float, y: float, text: str, kind: str = "label") -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}">{escape(text)}</text>'


def _svg(description: str, caption: str, parts: Sequence[str]) -> str:
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(description)}">'
        f"{''.join(parts)}{_text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, caption)}</svg>"
    )
