"""p95 reply time against load, as SVG. The loads differ tenfold, so their axis is logarithmic."""

from collections.abc import Iterator, Mapping
from math import log

from benchmarks.speed.figures import ALLOWED_MS, Load

_WIDTH, _HEIGHT = 640, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 616, 48, 290
_MOST_MS = 600  # anything slower is drawn at the top
_CALLS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
_COLOURS = {"kinline": "#0b6fa4", "pipecat": "#c2570c"}


def svg(ladders: Mapping[str, list[Load]]) -> str:
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="12">',
        "<title>p95 reply time beyond the wait, against calls at once</title>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        *_axes(),
        *(shape for system, loads in ladders.items() if loads for shape in _curve(system, loads)),
        "</svg>\n",
    ]
    return "\n".join(shapes)


def _axes() -> Iterator[str]:
    yield _text(12, 22, "p95 reply beyond the wait, ms. Hollow points failed.", "start")
    yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 38, "Calls at once on one process")
    for ms in range(0, _MOST_MS + 1, 100):
        stroke = 'stroke="#555" stroke-dasharray="5 4"' if ms == ALLOWED_MS else 'stroke="#ddd"'
        yield f'<path d="M{_LEFT} {_y(ms)}H{_RIGHT}" {stroke}/>'
        yield _text(_LEFT - 8, _y(ms) + 4, f"{ms}{'+' * (ms == _MOST_MS)}", "end")
    yield _text(_LEFT + 4, _y(ALLOWED_MS) - 5, "limit", "start")
    for calls in _CALLS:
        yield _text(_x(calls), _BOTTOM + 18, str(calls))


def _curve(system: str, loads: list[Load]) -> Iterator[str]:
    colour = _COLOURS[system]
    points = [(_x(load.calls), _y(load.beyond_wait_ms)) for load in loads]
    path = " ".join(f"{x},{y}" for x, y in points)
    yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
    for load, (x, y) in zip(loads, points, strict=True):
        fill = colour if load.is_within() else "white"
        yield f'<circle cx="{x}" cy="{y}" r="4" fill="{fill}" stroke="{colour}" stroke-width="2"/>'
    legend_x = _RIGHT - 70 * list(_COLOURS).index(system)
    yield _text(legend_x, 22, f"● {system.capitalize()}", "end", colour)


def _x(calls: int) -> int:
    return round(_LEFT + (_RIGHT - _LEFT) * min(log(calls, _CALLS[-1]), 1))


def _y(ms: float) -> int:
    return round(_BOTTOM - (_BOTTOM - _TOP) * min(max(ms / _MOST_MS, 0), 1))


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'
