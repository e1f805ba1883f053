# SPDX-License-Identifier: MIT
"""Draws the run of median length in a file of `triga trace`, as SVG on standard output."""

import argparse
import html
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]

WIDTH, MARGIN, LABELS, ROW, BAR, LETTER = 860, 12, 170, 24, 18, 6.3
COLOURS = {
    "run": "#d0d7de",
    "job": "#9ecbff",
    "op": "#d3e8ff",
    "kernel job": "#ffc680",
    "turn": "#a8e0a8",
}


def escape(text: str) -> str:
    return html.escape("".join(letter if letter.isprintable() else "\ufffd" for letter in text))


def row_of(span: Event) -> str:
    device = span["args"].get("device")
    names = {"run": "the run", "job": f"{device}: jobs", "op": f"{device}: ops"}
    return names.get(span["cat"], f"{device}: {span['cat']}s")


def gather(run: Event, spans: list[Event]) -> dict[str, list[Event]]:
    """The rows of each job's device stand together, the kernel's last."""
    own = [
        span
        for span in spans
        if all(span["args"].get(key) == run["args"][key] for key in ("process", "run"))
    ]
    devices = {span["args"]["job"]: span["args"]["device"] for span in own if span["cat"] == "job"}
    own.sort(key=lambda s: (devices.get(s["args"].get("job"), ""), list(COLOURS).index(s["cat"])))
    rows: dict[str, list[Event]] = {}
    for span in own:
        rows.setdefault(row_of(span), []).append(span)
    return rows


def draw_axis(ms: float, scale: float, bottom: int) -> Iterator[str]:
    unit = 10 ** math.floor(math.log10(ms / 8))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= ms / 8)
    for tick in range(math.ceil(ms / step - 0.3)):
        x = LABELS + tick * step * 1000 * scale
        yield f'<path d="M{x:.1f} {MARGIN}V{bottom}" stroke="#e4e4e4"/>'
        yield f'<text x="{x:.1f}" y="{bottom + 14}" fill="#555">{tick * step:g} ms</text>'


def draw_span(span: Event, x: float, y: int, width: float, alone: bool) -> Iterator[str]:
    box = f'x="{x:.1f}" y="{y}" width="{max(width, 0.5):.1f}" height="{BAR}"'
    yield f'<rect {box} fill="{COLOURS[span["cat"]]}" stroke="#555" stroke-width=".5"/>'
    fits = len(span["name"]) * LETTER + 4 < width
    if fits or alone:
        left = x + 3 + (0 if fits else width)
        yield f'<text x="{left:.1f}" y="{y + 13}">{escape(span["name"])}</text>'


def draw(run: Event, rows: dict[str, list[Event]]) -> Iterator[str]:
    scale = (WIDTH - LABELS - MARGIN) / run["dur"]
    bottom = MARGIN + ROW * len(rows)
    size = f'width="{WIDTH}" height="{bottom + ROW}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    yield f'<rect {size} fill="#fff"/>'
    yield from draw_axis(run["dur"] / 1000, scale, bottom)
    for index, (name, spans) in enumerate(rows.items()):
        y = MARGIN + ROW * index
        yield f'<text x="{MARGIN}" y="{y + 13}">{escape(name)}</text>'
        for span in spans:
            x = LABELS + (span["ts"] - run["ts"]) * scale
            yield from draw_span(span, x, y, span["dur"] * scale, len(spans) == 1)
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    path = parser.parse_args().trace
    try:
        events = json.loads(path.read_bytes())["traceEvents"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"cannot read {path} as a trace: {error}")
    spans = [event for event in events if event.get("cat") in COLOURS]
    runs = sorted((span for span in spans if span["cat"] == "run"), key=lambda run: run["dur"])
    if not runs:
        sys.exit(f"{path} has no run")
    run = runs[(len(runs) - 1) // 2]
    print("\n".join(draw(run, gather(run, spans))))


if __name__ == "__main__":
    main()
