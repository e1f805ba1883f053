# SPDX-License-Identifier: MIT
"""Measures what tracing costs, on and off, beside a process that cannot be traced."""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from nets import NETS
from racing import Engine, cpu_name, positive, write_net

LEGEND = """\
Frame times over those with TRIGA_TRACE=off in the same round: the median of the rounds, and their
quartiles. "again" repeats that baseline, and so shows the noise. "off" is a process that a tracer
could attach to. "on" runs under triga trace, which shares the cores."""


def list_modes(triga: str, trace: Path) -> list[Engine]:
    refusing = ["env", "TRIGA_TRACE=off", triga]
    return [
        Engine("baseline", refusing, []),
        Engine("again", refusing, []),
        Engine("off", ["env", "-u", "TRIGA_TRACE", triga], []),
        Engine("on", [triga, "trace", "-o", str(trace), "--", triga], []),
    ]


def time_frames(mode: Engine, arguments: list[object]) -> tuple[float, float]:
    """The median and the mean. A trace's summary follows the report."""
    report, _ = json.JSONDecoder().raw_decode(mode.call("bench", *arguments, "--json"))
    return report["median_ms"], 1000 / report["frames_per_s"]


def spread(ratios: list[float]) -> str:
    low, middle, high = statistics.quantiles(ratios * 2, method="inclusive")
    return f"{middle:.3f} ({low:.3f} to {high:.3f})"


def race(modes: list[Engine], arguments: list[object], rounds: int) -> None:
    times: dict[str, list[tuple[float, float]]] = {mode.name: [] for mode in modes}
    for turn in range(rounds):
        first = turn % len(modes)
        for mode in modes[first:] + modes[:first]:
            times[mode.name].append(time_frames(mode, arguments))
    for name, figures in times.items():
        pairs = list(zip(figures, times["baseline"], strict=True))
        medians, means = (spread([own[i] / base[i] for own, base in pairs]) for i in (0, 1))
        ms = statistics.median(median for median, _ in figures)
        print(f"  {name:10}{ms:8.2f}{medians:>26}{means:>26}", flush=True)


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("--net", choices=NETS, default="mobilenet_v2")
    parser.add_argument("--devices", default="cpu")
    parser.add_argument("--threads", nargs="+", type=positive, default=sorted({1, min(2, cores)}))
    parser.add_argument("--rounds", type=positive, default=24, help="turns of each mode")
    parser.add_argument("--runs", type=positive, default=50, help="timed runs in a turn")
    options = parser.parse_args()
    print(f"{cpu_name()}; {options.net} on {options.devices}\n{LEGEND}")
    with tempfile.TemporaryDirectory() as folder:
        case = [*write_net(options.net, Path(folder)), "--devices", options.devices]
        modes = list_modes(options.triga, Path(folder, "trace.json"))
        for threads in options.threads:
            print(f"\n{f'threads: {threads}':12}{'ms':>8}{'median frame':>26}{'mean frame':>26}")
            race(modes, [*case, "--threads", threads, "--runs", options.runs], options.rounds)


if __name__ == "__main__":
    main()
