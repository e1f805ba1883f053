# SPDX-License-Identifier: MIT
"""Gets each peer ready for a model: a file that it reads, right answers, and its best setting."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engines import PEERS, Array
from racing import TOLERANCE, Engine, agree

HERE = Path(__file__).parent
REFERENCE = "onnxruntime"  # if it differs from Triga, no figure counts
TRIAL_RUNS = 5
TIMEOUT_S = 900


class Unfit(Exception):
    """Why a peer cannot take part."""


class Entrant(NamedTuple):
    engine: Engine
    case: list[object]

    def bench(self, threads: int, runs: int) -> dict[str, float]:
        flags = ["--threads", threads, "--runs", runs, "--json"]
        return dict(json.loads(self.engine.call("bench", *self.case, *flags)))


def run_quietly(*command: object) -> None:
    words = [sys.executable, "-B", *map(str, command)]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise Unfit(f"it takes over {TIMEOUT_S} s") from error
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise Unfit(lines[-1][:90] if lines else f"exit status {done.returncode}")


def has_answer(ours: Array, theirs: list[Array]) -> bool:
    """Converters drop axes of length 1, and put outputs in orders of their own."""
    allowed = TOLERANCE * np.abs(ours).max()
    alike = (other for other in theirs if other.size == ours.size)
    return any(np.abs(other.ravel() - ours.ravel()).max() <= allowed for other in alike)


class Field:
    """All engines on one model, with seeded inputs."""

    def __init__(self, triga: Engine, model: Path, folder: Path) -> None:
        self.model, self.folder = model, folder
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
        target, inputs = folder / f"model{suffixes[0]}", self.inputs
        sides = [
            [f"--{side}", *(port["name"] for port in self.ports[side])]
            for side in ("inputs", "outputs")
        ]
        run_quietly(HERE / "convert.py", self.model, target, *sides[0], *sides[1])
        if target.suffix == ".tflite":
            inputs = [x.transpose(0, 2, 3, 1) if x.ndim == 4 else x for x in inputs]
        return self.write_case(target, inputs, folder)

    def enter(self, name: str) -> list[Entrant]:
        """The peer at each of its settings that gives Triga's answers."""
        case, entrants = self.case_for(name), []
        for index, setting in enumerate(PEERS[name].settings):
            out, flags = self.folder / name / f"out{index}", ["--setting", setting]
            run_quietly(HERE / "peers.py", name, "run", *case, *flags, "--threads", 1, "-o", out)
            theirs = [np.load(file) for file in sorted(out.iterdir())]
            if name == REFERENCE and not agree(self.answers, theirs):
                sys.exit(f"{self.model}: the outputs of triga and {name} differ")
            if all(has_answer(answer, theirs) for answer in self.answers):
                command = [sys.executable, "-B", str(HERE / "peers.py"), name]
                entrants.append(Entrant(Engine(name, command, flags), case))
        if not entrants:
            raise Unfit("its outputs differ from Triga's")
        return entrants


def fastest(entrants: list[Entrant], threads: int) -> Entrant:
    if len(entrants) == 1:
        return entrants[0]
    return min(entrants, key=lambda entrant: entrant.bench(threads, TRIAL_RUNS)["min_ms"])
