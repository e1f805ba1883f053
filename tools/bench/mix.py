# SPDX-License-Identifier: MIT
"""Measures sets of devices beside their single devices, in turns."""

import argparse
import itertools
import json
import os
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen
from typing import Any

from nets import NETS
from racing import Engine, cpu_name, positive, write_net

OVERLAP_NETS = ["resnet50", "googlenet"]
IN_FLIGHT = 4
SET_WIDTH = 41
HOPELESS = 2  # times the fastest device of a set: such a device is no rival of the set
BOUND = 1.05
MOST_ROUNDS = 100


class Trial:
    """One net. The plans' verdicts are cached, so each turn on a set runs the same plan."""

    def __init__(self, options: argparse.Namespace, net: str, folder: Path) -> None:
        self.triga = Engine("triga", [f"{options.build}/bin/triga"], ["--json"])
        self.options = options
        self.net = net
        self.folder = folder

    @cached_property
    def case(self) -> list[object]:
        return write_net(self.net, self.folder)

    def call(self, command: str, devices: str, *flags: object) -> Any:
        return json.loads(self.triga.call(command, *self.case, "--devices", devices, *flags))

    def shares(self, devices: str, *flags: object) -> str:
        used = self.call("plan", devices, *flags)["devices"]
        total = sum(device["flops"] for device in used)
        return ", ".join(f"{it['name']} {it['flops'] / total:.0%}" for it in used if it["nodes"])

    def race(self, lists: list[str], key: str, runs: int, *flags: object) -> dict[str, list[float]]:
        figures: dict[str, list[float]] = {devices: [] for devices in lists}
        order = list(figures)
        for _ in range(self.options.rounds):
            for devices in order:
                figures[devices].append(self.call("bench", devices, "--runs", runs, *flags)[key])
            order.reverse()
        return figures

    def throughput(self) -> None:
        pair, flags = "cpu,npu-sim", ["--threads", 1, "--in-flight", IN_FLIGHT]
        shares = self.shares(pair, "--threads", 1, "--goal", "throughput")
        lists = ["cpu", "npu-sim", pair]
        figures = self.race(lists, "frames_per_s", 3 * self.options.runs, *flags)
        cpu, npu, both = map(max, figures.values())
        print(f"{self.net:14}{cpu:9.1f}{npu:9.1f}{both:9.1f}{both / (cpu + npu):12.0%}  {shares}")

    def latency(self, pair: str) -> None:
        shares = self.shares(pair)
        figures = self.race([*pair.split(","), pair], "min_ms", self.options.runs)
        *alone, both = map(min, figures.values())
        print(f"{self.net:14}{min(alone):9.1f}{both:9.1f}{min(alone) / both:11.2f}x  {shares}")

    def rounds(self, first: str, second: str) -> list[list[float]]:
        """Pairs of times, until it is clear on which side of the bound their ratio lies."""
        command = [f"{self.options.build}/tests/mix/bench_pair", str(self.case[0]), first, second]
        pairs: list[list[float]] = []
        with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as pair:
            assert pair.stdin and pair.stdout
            while len(pairs) < MOST_ROUNDS and not is_settled(pairs):
                print(file=pair.stdin, flush=True)
                pairs.append([float(ms) for ms in pair.stdout.readline().split()])
                if not pairs[-1]:
                    sys.exit(f"{self.net} failed on {first} or {second}")
        return pairs

    def choice(self, devices: str, rivals: list[str]) -> float:
        """Prints and returns the set's time over that of the rival that makes it look worst."""
        shares = self.shares(devices)
        races = {rival: self.rounds(rival, devices) for rival in rivals}
        best = max(races, key=lambda rival: ratio_of(races[rival]))
        alone, chosen = map(median, zip(*races[best], strict=True))
        print(f"{self.net:14}{devices:{SET_WIDTH}}{best:9}{alone:8.1f}{chosen:8.1f}", end="")
        print(f"{ratio_of(races[best]):7.2f}{len(races[best]):7}  {shares}", flush=True)
        return ratio_of(races[best])

    def choices(self, sets: list[str]) -> list[float]:
        names = list(dict.fromkeys(name for devices in sets for name in devices.split(",")))
        alone = {name: self.call("bench", name, "--runs", 5)["min_ms"] for name in names}

        def rivals(members: list[str]) -> list[str]:
            least = min(alone[name] for name in members)
            return [name for name in members if alone[name] < HOPELESS * least]

        return [self.choice(devices, rivals(devices.split(","))) for devices in sets]


def ratio_of(pairs: list[list[float]]) -> float:
    return median(second / first for first, second in pairs)


def is_settled(pairs: list[list[float]]) -> bool:
    """A sign test: the rounds on one side of the bound lead by three standard deviations."""
    lead = sum(1 if second > BOUND * first else -1 for first, second in pairs)
    return len(pairs) > 0 and lead * lead >= 9 * len(pairs)


def choose_sets(options: argparse.Namespace, clusters: list[str]) -> list[str]:
    if options.sets and options.sets != ["all"]:
        return list(options.sets)
    triga = Engine("triga", [f"{options.build}/bin/triga"], ["--json"])
    found = json.loads(triga.call("devices"))["devices"]
    names = [device["name"] for device in found if device["name"] != "reference"]
    if options.sets:
        sizes = range(2, len(names) + 1)
        sets = [group for size in sizes for group in itertools.combinations(names, size)]
    else:
        others = [name for name in ["npu-sim", "vulkan"] if name in names]
        sets = [("cpu", name) for name in others] + [("cpu", *others)]
    return list(dict.fromkeys(",".join(group) for group in [clusters, *sets] if len(group) > 1))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    parts = ["plans", "planning", "throughput", "latency", "choices"]
    add("--build", default="build", help="the build folder to measure")
    add("--parts", nargs="+", choices=parts, default=parts, help="which tables to print")
    add("--nets", nargs="+", choices=NETS, help="default: two large ones; for the choices, all")
    add("--sets", nargs="+", metavar="LIST", help="for the choices; `all` is slow")
    add("--cache", metavar="DIR", help="keep programs and verdicts there; default: start afresh")
    add("--rounds", type=positive, default=15, help="turns, for throughput and latency")
    add("--runs", type=positive, default=10, help="timed runs in a turn")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cores = sorted(os.sched_getaffinity(0))
    clusters = [f"cpu@{core}" for core in cores[:2]]
    print(f"{cpu_name()}, {len(cores)} cores, which the CPU, simulators and software GPUs share.")
    puppets = Engine("bench_plans", [f"{options.build}/tests/mix/bench_plans"], [])
    for part in ["plans", "planning"]:
        if part in options.parts:
            print(f"\n{puppets.call(part)}", end="", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIGA_CACHE_DIR"] = options.cache or f"{folder}/cache"
        trials = {net: Trial(options, net, Path(folder)) for net in options.nets or NETS}
        large = [trials[net] for net in options.nets or OVERLAP_NETS]
        if "throughput" in options.parts:
            print(f"\nFrames a second, with one thread for each device and {IN_FLIGHT} in flight.")
            print(f"{'net':14}{'cpu':>9}{'npu-sim':>9}{'both':>9}{'of the sum':>12}  FLOPs")
            for trial in large:
                trial.throughput()
        if "latency" in options.parts and len(clusters) > 1:
            print("\nOne frame on CPU devices of one core each, in ms.")
            print(f"{'net':14}{'one':>9}{'two':>9}{'speed-up':>12}  FLOPs")
            for trial in large:
                trial.latency(",".join(clusters))
        if "choices" in options.parts:
            sets = choose_sets(options, clusters)
            print("\nOne frame on a set's best single device, and by its chosen plan, in ms.")
            print(f"{'net':14}{'set':{SET_WIDTH}}{'best':9}", end="")
            print(f"{'alone':>8}{'chosen':>8}{'ratio':>7}{'rounds':>7}  FLOPs")
            ratios = [ratio for trial in trials.values() for ratio in trial.choices(sets)]
            print(f"The worst ratio is {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
