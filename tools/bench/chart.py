# SPDX-License-Identifier: MIT
"""Draws each engine's time on each net as a bar, in SVG."""

from html import escape

COLOURS = ["#c2410c", "#64748b", "#0e7490", "#7c3aed", "#15803d", "#a16207"]
WIDTH, LABELS, BARS, BAR, GAP, HEAD = 720, 120, 480, 11, 12, 52


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(title: str, times: dict[str, dict[str, float]]) -> str:
    """`times` is by net and then engine. A net's longest bar has the whole width."""
    engines = list(dict.fromkeys(engine for row in times.values() for engine in row))
    parts, y = [text(8, 18, title, 'font-size="13"')], HEAD
    for index, engine in enumerate(engines):
        x = LABELS + index * 98
        parts += [box(x, 29, 10, 10, COLOURS[index]), text(x + 14, 38, engine)]
    for net, row in times.items():
        parts.append(text(8, y + BAR * len(row) / 2 + 4, net, 'font-size="12"'))
        for engine, taken in row.items():
            length = BARS * taken / max(row.values())
            parts.append(box(LABELS, y, length, BAR - 1, COLOURS[engines.index(engine)]))
            parts.append(text(LABELS + length + 4, y + BAR - 2, f"{taken:.1f}"))
            y += BAR
        y += GAP
    size = f'width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="10"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', box(0, 0, WIDTH, y, "white")]
    return "\n".join([*lines, *parts, "</svg>", ""])
