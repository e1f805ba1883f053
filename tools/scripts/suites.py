# SPDX-License-Identifier: MIT
"""Runs one test program and counts its results, taking nothing on trust."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

TIMEOUT_S = 900


@dataclass
class Result:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    log: str = ""

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"

    def add(self, other: "Result") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped

    def condemn(self, reason: str) -> None:
        """Fails the suite as a whole, if no test of it has failed."""
        self.failed = max(self.failed, 1)
        self.log += f"\n{reason}\n"


@dataclass
class Process:
    """A finished program. Its fault is empty if it ended well."""

    output: str
    fault: str


def execute(command: Sequence[str], env: Mapping[str, str], timeout: float) -> Process:
    # A file, unlike a pipe, cannot be held open by a child that outlives the test.
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as cache:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "TRIGA_CACHE_DIR": cache, **env},
                start_new_session=True,
            )
        except OSError as error:
            return Process("", f"could not start: {error}")
        fault = wait(child, timeout)
        log.seek(0)
        return Process(log.read().decode(errors="replace"), fault)


running: set[subprocess.Popen[bytes]] = set()


def kill(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def kill_running() -> None:
    """Tests run in sessions of their own, so the terminal's interrupt does not reach them."""
    for child in list(running):
        kill(child)


def wait(child: subprocess.Popen[bytes], timeout: float) -> str:
    running.add(child)
    try:
        status = child.wait(timeout)
    except subprocess.TimeoutExpired:
        kill(child)
        child.wait()
        return f"timed out after {timeout:g} s"
    finally:
        running.discard(child)
    if status < 0:
        return f"killed: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else ""


def judge(result: Result, process: Process) -> Result:
    if process.fault:
        result.condemn(process.fault)
    elif re.search(r"(ERROR|WARNING): \w+Sanitizer|:\d+: runtime error: ", process.output):
        result.condemn("a sanitizer reported a fault")  # in a child, whose status was lost
    elif not result.passed + result.failed + result.skipped:
        result.condemn("no test ran")
    if result.skipped and os.environ.get("CI") == "true":
        result.failed += result.skipped
        result.skipped = 0
        result.log += "\nwith CI=true a skipped test fails\n"
    return result


def run_tap(command: Sequence[str], env: Mapping[str, str], timeout: float = TIMEOUT_S) -> Result:
    """Runs a program that prints TAP, as cmocka's do when asked: a plan for each group."""
    process = execute(command, {"CMOCKA_MESSAGE_OUTPUT": "TAP", **env}, timeout)
    result = Result()
    planned = 0
    for line in process.output.splitlines():
        if plan := re.match(r"1\.\.(\d+)", line):
            planned += int(plan[1])
        elif re.match(r"(not )?ok\b.*# *(?i:skip)", line):
            result.skipped += 1
        elif re.match(r"not ok\b", line):
            result.failed += 1
        elif re.match(r"ok\b", line):
            result.passed += 1
            continue
        result.log += line + "\n"
    reported = result.passed + result.failed + result.skipped
    if reported != planned:
        result.condemn(f"{planned} tests were planned, but {reported} reported")
    return judge(result, process)


def run_pytest(folder: Path, env: Mapping[str, str], timeout: float = TIMEOUT_S) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        options = ["-q", "-ra", f"--junit-xml={report}", f"--basetemp={scratch}/tmp"]
        process = execute([sys.executable, "-m", "pytest", *options, str(folder)], env, timeout)
        cases = ElementTree.parse(report).findall(".//testcase") if report.exists() else []
    result = Result(log=process.output)
    for case in cases:
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            result.failed += 1
        elif "skipped" in outcomes:
            result.skipped += 1
        else:
            result.passed += 1
    return judge(result, process)
