# SPDX-License-Identifier: MIT
"""An engine in a process of its own, so that engines share no driver state and no crash."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engines import Array

PROCESSES = multiprocessing.get_context("forkserver")
TURN_S = 0.5  # a turn ends after the run that passes this
CONTENDER = 1.25  # a setting stays in the race while within this factor of the best


class Case(NamedTuple):
    """A model with one input and one output. Its other files lie beside it."""

    model: Path
    half: bool

    def array(self, role: str) -> Array:
        array: Array = np.load(self.model.with_suffix(f".{role}.npy"))
        return array

    def error(self, output: Array) -> float:
        """As a share of the expected output's largest magnitude."""
        expected = self.array("expected")
        if output.size != expected.size:
            return float("inf")
        return float(np.abs(output.ravel() - expected.ravel()).max() / np.abs(expected).max())

    @property
    def tolerance(self) -> float:
        return 2e-2 if self.half else 3e-4


class Setting(NamedTuple):
    """One way to run a case. A frame uploads the input, runs, and reads the output back."""

    name: str
    frame: Callable[[], Array]
    device_ms: Callable[[], float] | None = None  # runs, and gives the time by its own clock

    def milliseconds(self) -> float:
        if self.device_ms:
            return self.device_ms()
        start = time.perf_counter()
        self.frame()
        return 1e3 * (time.perf_counter() - start)


Opener = Callable[[Case], list[Setting]]


class EngineError(Exception):
    pass


class Race:
    """Times those of an engine's settings that give the right answer."""

    def __init__(self, opener: Opener, case: Case) -> None:
        settings = opener(case)
        self.errors = {setting.name: case.error(setting.frame()) for setting in settings}
        self.settings = [s for s in settings if self.errors[s.name] <= case.tolerance]
        self.times: dict[str, list[float]] = {setting.name: [] for setting in self.settings}
        if not self.settings:
            error = min(self.errors.values())
            raise EngineError(f"its output differs from ONNX Runtime's by {error:.1e}")

    def turn(self, runs: int) -> dict[str, Any]:
        for setting in self.settings:
            deadline = time.monotonic() + TURN_S
            for _ in range(runs):
                self.times[setting.name].append(setting.milliseconds())
                if time.monotonic() > deadline:
                    break
        fastest = {name: min(times) for name, times in self.times.items()}
        best = min(fastest, key=lambda name: fastest[name])
        self.settings = [s for s in self.settings if fastest[s.name] <= CONTENDER * fastest[best]]
        return {
            "setting": best,
            "min_ms": fastest[best],
            "median_ms": float(np.median(self.times[best])),
            "runs": len(self.times[best]),
            "error": self.errors[best],
            "min_ms_by_setting": fastest,
            "wrong_settings": [name for name in self.errors if name not in self.times],
        }


def serve(pipe: Connection, log: str, opener: Opener, case: Case) -> None:
    os.dup2(os.open(log, os.O_WRONLY), sys.stderr.fileno())
    try:
        start = time.monotonic()
        race = Race(opener, case)
        pipe.send({"prepare_s": time.monotonic() - start})
        while True:
            pipe.send(race.turn(pipe.recv()))
    except (EngineError, ImportError, OSError) as error:
        pipe.send(str(error))


class Worker:
    """Starts to prepare at once. What its process prints is shown only if it dies."""

    def __init__(self, name: str, opener: Opener, case: Case) -> None:
        self.name = name
        self.figures: dict[str, Any] = {}
        self.failure = ""
        self.log = tempfile.NamedTemporaryFile("r", dir=case.model.parent)  # noqa: SIM115
        self.pipe, theirs = PROCESSES.Pipe()
        arguments = (theirs, self.log.name, opener, case)
        self.process = PROCESSES.Process(target=serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def wait_until_ready(self, timeout_s: float) -> None:
        if not self.figures:
            self.receive(timeout_s)

    def take_turn(self, runs: int, timeout_s: float) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.pipe.send(runs)
        self.receive(timeout_s)

    def receive(self, timeout_s: float) -> None:
        if self.failure:
            return
        try:
            reply = self.pipe.recv() if self.pipe.poll(timeout_s) else "it takes too long"
        except (EOFError, OSError):
            self.process.join()
            last_words = "".join(self.log.readlines()[-1:]).strip()
            reply = f"it ended with status {self.process.exitcode}: {last_words}"
        if isinstance(reply, str):
            self.failure = f"{self.name} failed: {reply}"
            self.process.kill()
        else:
            self.figures |= reply

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.log.close()
