# SPDX-License-Identifier: MIT
"""Races the engines on a model, each with a file that it reads and at its best right setting."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engines import PEERS, Array
from racing import TOLERANCE, Engine, agree, positive

HERE = Path(__file__).parent
REFERENCE = "onnxruntime"  # if it differs from Triga, no figure counts
# For the other peers, once that one has confirmed Triga. MNN is off by 3e-3 on ViT.
WIDE_TOLERANCE = 5e-3
TRIAL_RUNS = 5
TIMEOUT_S = 900
TURN_FLOPS = 250e9  # a large model gets fewer runs, so that a turn has about this much
FEWEST_RUNS = 3

# By their keys in the JSON of `triga bench`.
OVER_ROUNDS: dict[str, Callable[[Iterable[float]], float]] = {
    "min_ms": min,
    "median_ms": statistics.median,
    "first_result_ms": min,
    "peak_rss_mib": max,
}

Figures = dict[str, float]
Race = dict[str, Figures]  # by engine, from Triga on


class Unfit(Exception):
    """Why a peer cannot take part."""


class Entrant(NamedTuple):
    engine: Engine
    case: list[object]

    def bench(self, threads: int, runs: int) -> Figures:
        flags = ["--threads", threads, "--runs", runs, "--json"]
        return dict(json.loads(self.engine.call("bench", *self.case, *flags)))


def race_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", default="build", help="the build folder to measure")
    parser.add_argument("--rounds", type=positive, default=3, help="turns of each entrant")
    parser.add_argument("--runs", type=positive, default=25, help="timed runs in a turn")
    return parser


def triga_on_cpu(build: str, *flags: str) -> Engine:
    os.environ["TRIGA_CACHE_DIR"] = os.devnull
    return Engine("triga", [f"{build}/bin/triga"], ["--devices", "cpu", *flags])


def one_and_two() -> list[int]:
    """The thread counts to measure, as far as there are cores."""
    return sorted({1, min(2, len(os.sched_getaffinity(0)))})


def take_turns(entrants: list[tuple[Entrant, int]], rounds: int, runs: int) -> list[Figures]:
    """Each entrant comes with its thread count."""
    turns = [[it.bench(threads, runs) for it, threads in entrants] for _ in range(rounds)]
    return [
        {key: over(turn[key] for turn in own) for key, over in OVER_ROUNDS.items()}
        for own in zip(*turns, strict=True)
    ]


def run_quietly(*command: object) -> None:
    words = [sys.executable, "-B", *map(str, command)]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise Unfit(f"it takes over {TIMEOUT_S} s") from error
    if done.returncode < 0:
        raise Unfit(f"it crashes, with signal {-done.returncode}")
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise Unfit(lines[-1][:90] if lines else f"exit status {done.returncode}")


class Field:
    """All engines on one model, with seeded inputs. `originals` are some peers' own files of it."""

    def __init__(
        self, triga: Engine, model: Path, folder: Path, originals: Mapping[str, Path] = {}
    ) -> None:
        self.model, self.folder, self.originals = model, folder, originals
        self.peers: list[list[Entrant]] = []
        self.ports: Any = json.loads(triga._replace(flags=[]).call("inspect", model, "--json"))
        shapes = [port["shape"] for port in self.ports["inputs"]]
        if not all(shape and all(isinstance(dim, int) for dim in shape) for shape in shapes):
            sys.exit(f"{model}: the shapes of its inputs must be fixed")
        random = np.random.default_rng(1)
        self.inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
        self.ours = Entrant(triga, self.write_case(model, self.inputs, folder))
        self.answers = triga.outputs(self.ours.case)
        self.flops = sum(
            device["flops"]
            for device in json.loads(triga.call("plan", *self.ours.case, "--json"))["devices"]
        )

    @staticmethod
    def write_case(model: Path, inputs: list[Array], folder: Path) -> list[object]:
        case: list[object] = [model]
        for index, array in enumerate(inputs):
            np.save(folder / f"input{index}.npy", np.ascontiguousarray(array))
            case += ["-i", folder / f"input{index}.npy"]
        return case

    def case_for(self, name: str) -> list[object]:
        folder, suffixes = self.folder / name, PEERS[name].reads
        folder.mkdir()
        if self.model.suffix in suffixes and name != "mnn":
            return self.ours.case
        target, inputs = self.originals.get(name, folder / f"model{suffixes[0]}"), self.inputs
        sides = [
            [f"--{side}", *(port["name"] for port in self.ports[side])]
            for side in ("inputs", "outputs")
        ]
        if name not in self.originals:
            run_quietly(HERE / "convert.py", self.model, target, *sides[0], *sides[1])
        if target.suffix == ".tflite":
            inputs = [x.transpose(0, 2, 3, 1) if x.ndim == 4 else x for x in inputs]
        return self.write_case(target, inputs, folder)

    def enter(self, name: str) -> list[Entrant]:
        """The peer at each of its settings that gives Triga's answers."""
        case, entrants = self.case_for(name), []
        is_confirmed = any(peer[0].engine.name == REFERENCE for peer in self.peers)
        tolerance = WIDE_TOLERANCE if is_confirmed else TOLERANCE
        for index, setting in enumerate(PEERS[name].settings):
            out, flags = self.folder / name / f"out{index}", ["--setting", setting]
            run_quietly(HERE / "peers.py", name, "run", *case, *flags, "--threads", 1, "-o", out)
            theirs = [np.load(file) for file in sorted(out.iterdir())]
            if name == REFERENCE and not agree(self.answers, theirs):
                sys.exit(f"{self.model}: the outputs of triga and {name} differ")
            if agree(self.answers, theirs, converted=True, tolerance=tolerance):
                command = [sys.executable, "-B", str(HERE / "peers.py"), name]
                entrants.append(Entrant(Engine(name, command, flags), case))
        if not entrants:
            raise Unfit("its outputs differ from Triga's")
        return entrants

    def invite(self, names: list[str]) -> dict[str, Unfit]:
        """Enters these peers, and returns those that are left out."""
        left_out = {}
        for name in names:
            try:
                self.peers.append(self.enter(name))
            except Unfit as reason:
                left_out[name] = reason
        if not self.peers:
            sys.exit(f"{self.model}: no peer confirms Triga's outputs: {left_out}")
        return left_out

    def race(self, threads: int, rounds: int, runs: int) -> Race:
        runs = min(runs, max(FEWEST_RUNS, int(TURN_FLOPS / max(self.flops, 1))))
        entrants = [self.ours, *(fastest(it, threads, min(runs, TRIAL_RUNS)) for it in self.peers)]
        figures = take_turns([(it, threads) for it in entrants], rounds, runs)
        return {it.engine.name: own for it, own in zip(entrants, figures, strict=True)}


def fastest(entrants: list[Entrant], threads: int, runs: int) -> Entrant:
    if len(entrants) == 1:
        return entrants[0]
    return min(entrants, key=lambda entrant: entrant.bench(threads, runs)["min_ms"])
