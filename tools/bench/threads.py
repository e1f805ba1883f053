# SPDX-License-Identifier: MIT
"""Measures what a second thread gains, and what more threads than free cores lose."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from entrants import Entrant, Figures, race_parser, take_turns, triga_on_cpu
from nets import NETS
from racing import cpu_name, write_net

LEGEND = """\
"Speed-up" is the time of one thread over that of the row, and "over best" is the time of the row
over that of the best thread count, both in the same scene."""
ROW = "{:13} {:18} {:>7}" + "  {:>10} {:>8} {:>9}" * 2
KEYS = {"min_ms": "fastest ms", "median_ms": "median ms"}


class Scene(NamedTuple):
    cores: int
    threads: list[int]
    is_busy: bool = False  # another process wants one of the cores all the time


SCENES = {
    "two cores": Scene(2, [1, 2, 3, 4, 8]),
    "one core": Scene(1, [1, 2]),
    "two cores, 1 busy": Scene(2, [1, 2], is_busy=True),
}


@contextlib.contextmanager
def busy_process(prefix: list[str]) -> Iterator[None]:
    """It also ends by itself if this process is killed."""
    program = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100000))"
    with subprocess.Popen([*prefix, sys.executable, "-c", program]) as process:
        try:
            yield
        finally:
            process.kill()


def measure(case: list[object], scene: Scene, options: argparse.Namespace) -> list[Figures]:
    cores = sorted(os.sched_getaffinity(0))[: scene.cores]
    prefix = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    triga = triga_on_cpu(options.build)
    entrant = Entrant(triga._replace(command=prefix + triga.command), case)
    with busy_process(prefix) if scene.is_busy else contextlib.nullcontext():
        return take_turns([(entrant, it) for it in scene.threads], options.rounds, options.runs)


def cells_of(own: Figures, scene: list[Figures]) -> Iterator[str]:
    for key in KEYS:
        yield f"{own[key]:.2f}"
        yield f"{scene[0][key] / own[key]:.2f}x"
        yield f"{own[key] / min(other[key] for other in scene):.2f}x"


def main() -> None:
    parser = race_parser(__doc__)
    parser.add_argument("--nets", nargs="+", choices=NETS, default=list(NETS))
    options = parser.parse_args()
    print(f"{cpu_name()}\n{LEGEND}")
    if len(os.sched_getaffinity(0)) < 2:
        print("Only one core is usable, so no scene has two.")
    titles = [title for time in KEYS.values() for title in (time, "speed-up", "over best")]
    print(f"\n{ROW.format('net', 'scene', 'threads', *titles)}")
    for net in options.nets:
        with tempfile.TemporaryDirectory() as folder:
            case = write_net(net, Path(folder))
            for name, scene in SCENES.items():
                figures = measure(case, scene, options)
                for threads, own in zip(scene.threads, figures, strict=True):
                    print(ROW.format(net, name, threads, *cells_of(own, figures)), flush=True)


if __name__ == "__main__":
    main()
