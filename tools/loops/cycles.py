# SPDX-License-Identifier: MIT
"""What llvm-mca expects of an AArch64 loop, with all of its data in the first-level cache."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache

ITERATIONS = 100
# Enough sums to hide the latency of any multiply-add.
PEAK_SUMS = 24


@dataclass(frozen=True)
class Core:
    mca: str
    name: str

    def simulate(self, loop: list[str]) -> subprocess.CompletedProcess[str]:
        source = "".join(re.sub(r"\w+ <.*>$", ".", text) + "\n" for text in loop)
        command = [self.mca, "-mtriple=aarch64", f"-mcpu={self.name}", f"-iterations={ITERATIONS}"]
        return subprocess.run(command, input=source, capture_output=True, text=True)

    def model(self) -> str:
        """LLVM gives many cores another's model. The names of its units tell which."""
        done = self.simulate(["nop"])
        found = re.search(r"^\[[\d.]+\] +- (\w+?)Unit", done.stdout, re.MULTILINE)
        if done.returncode or "not a recognized" in done.stderr:
            raise ValueError(f"{self.mca} has no model of {self.name}")
        return found[1] if found else "unknown"

    def cycles(self, loop: list[str]) -> float | None:
        """For an iteration, or None if the core lacks an instruction."""
        done = self.simulate(loop)
        found = re.search(r"Total Cycles: +(\d+)", done.stdout)
        return int(found[1]) / ITERATIONS if found and "error:" not in done.stderr else None

    def least_cycles(self, multiply_adds: list[str]) -> float:
        """What those would take if the core did nothing else and none waited for another."""
        return sum(issue_cycles(self, re.sub(r"v\d+", "v0", text)) for text in multiply_adds)


@cache
def issue_cycles(core: Core, text: str) -> float:
    stream = [text.replace("v0", f"v{1 + at}", 1) for at in range(PEAK_SUMS)]
    return (core.cycles(stream * 4) or 0) / (4 * PEAK_SUMS)
