# SPDX-License-Identifier: MIT
"""Times the zoo's ONNX models in Triga and in ONNX Runtime, in turns, in one process."""

import argparse
import os
import sys
import time
from collections.abc import Callable

import conftest  # noqa: F401 (it puts the shared helpers on the path)
from onnx_models import CASES, model_file, peer, triga

TARGET = 1.25
PAUSE_S = 0.1  # for the threads of the other engine to stop spinning


def race(name: str, threads: int, rounds: int, clock: Callable[[], float]) -> list[float]:
    """The fastest run of Triga and of the peer, in milliseconds."""
    model, play = model_file(name), CASES[name].player()
    times: list[list[float]] = [[], []]
    with triga(model, threads) as ours, peer(model, threads) as theirs:
        for _ in range(rounds):
            for engine, taken in zip([ours, theirs], times, strict=True):
                time.sleep(PAUSE_S)
                for _ in range(2):
                    start = clock()
                    play(engine)
                    taken.append(1e3 * (clock() - start))
    return [min(taken) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--threads", type=int, default=min(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--rounds", type=int, default=4, help="turns of each engine, of two runs")
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time on one thread, for a busy machine"
    )
    options = parser.parse_args()
    threads, clock = (
        (1, time.thread_time) if options.cpu_time else (options.threads, time.monotonic)
    )

    print(f"The fastest run in ms, with --threads {threads}. A ratio below 1 has Triga ahead.\n")
    print(f"{'model':20}{'Triga':>10}{'ONNX Runtime':>14}{'ratio':>8}")
    slow = []
    for name in options.models:
        ours, theirs = race(name, threads, max(options.rounds, 1), clock)
        print(f"{name:20}{ours:10.2f}{theirs:14.2f}{ours / theirs:8.2f}", flush=True)
        slow += [name] * (ours > TARGET * theirs)
    if slow:
        sys.exit(f"Over {TARGET} times ONNX Runtime's time: {', '.join(slow)}")


if __name__ == "__main__":
    main()
