# SPDX-License-Identifier: MIT
"""Measures a training step beside PyTorch's."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from racing import cpu_name, positive
from training_nets import TASKS

WORKER = Path(__file__).with_name("training_worker.py")
TOLERANCE = 1e-3

# Else glibc gives large tensors back to the kernel, and each step faults their pages in again.
KEPT_HEAP = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}

LEGEND = """\
The median step in ms, with the update, and how far the process grew after its imports, in MiB.
The ratios are PyTorch's best over Triga's, so above 1 is Triga's lead."""


@dataclass
class Entrant:
    title: str
    flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    mib: float = math.inf

    @property
    def ms(self) -> float:
        return statistics.median(self.times)

    def run(self, python: str, arguments: list[str]) -> None:
        command = [python, "-B", str(WORKER), *arguments, *self.flags]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | self.environment
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)}: exit status {done.returncode}\n{done.stderr}")
        report = json.loads(done.stdout)
        self.losses, self.mib = report["losses"], min(self.mib, report["mib"])
        self.times += report["ms"]


def race(net: str, options: argparse.Namespace) -> None:
    ours = Entrant("Triga")
    theirs = [
        Entrant(f"PyTorch, {name}{heap}", ["--torch", layout], environment)
        for name, layout in (("NHWC", "channels_last"), ("NCHW", "contiguous_format"))
        for heap, environment in (("", {}), (", heap kept", KEPT_HEAP))
    ]
    batch = options.batch or TASKS[net].batch
    arguments = [net, "--threads", str(options.threads), "--batch", str(batch)]
    for _ in range(options.rounds):
        ours.run(sys.executable, arguments)
        for entrant in theirs:
            entrant.run(options.torch_python, arguments)
    print(f"\n{f'{net}, batch {batch}':30}{'ms':>9}{'MiB':>7}   first losses")
    for entrant in (ours, *theirs):
        losses = " ".join(f"{loss:.4f}" for loss in entrant.losses)
        print(f"  {entrant.title:28}{entrant.ms:9.2f}{entrant.mib:7.0f}   {losses}")
        pairs = zip(entrant.losses, ours.losses, strict=True)
        if not all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in pairs):
            sys.exit(f"{net}: the losses differ")
    speed = min(entrant.ms for entrant in theirs) / ours.ms
    memory = min(entrant.mib for entrant in theirs) / ours.mib
    print(f"  {'ratio':28}{speed:9.2f}{memory:7.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--nets", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--threads", type=positive, default=min(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--batch", type=positive, help="default: each net's own")
    parser.add_argument("--rounds", type=positive, default=2, help="processes for each engine")
    options = parser.parse_args()
    print(f"{cpu_name()}; threads: {options.threads}\n{LEGEND}")
    for net in options.nets:
        race(net, options)


if __name__ == "__main__":
    main()
