# SPDX-License-Identifier: MIT
"""Finds the innermost loops that multiply and add vectors, and fails if one of them spills."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cycles import Core
from listing import Function, innermost_loops, read_functions, successors
from machines import AARCH64
from spills import fixed_accesses, spills

CORES = "cortex-a55,neoverse-n1,neoverse-v2"


@dataclass
class Loop:
    name: str
    function: Function
    code: list[str]
    multiply_adds: list[str]


def find_loops(path: Path) -> Iterator[Loop]:
    for function in read_functions(path):
        for addresses in sorted(innermost_loops(successors(function))):
            code = [function.code[at] for at in addresses]
            if multiply_adds := list(filter(function.machine.multiply_add.match, code)):
                name = f"{path.stem} {function.name}+{addresses[0]:#x}"
                yield Loop(name, function, code, multiply_adds)


def estimate(loop: Loop, core: Core) -> str:
    cycles = core.cycles(loop.code) if loop.function.machine is AARCH64 else None
    return f"{cycles:.1f} {core.least_cycles(loop.multiply_adds) / cycles:4.0%}" if cycles else "-"


def print_table(loops: list[Loop], cores: list[Core]) -> None:
    for core in cores:
        print(f"{core.name}: cycles and share of the peak, by LLVM's model {core.model()}")
    print("frame: vectors to or from fixed places in it. *: has branches; all ways are counted.")
    width = max(len(loop.name) for loop in loops) + 1
    names = "".join(f"{core.name:>13}" for core in cores)
    print(f"{'loop':{width}} length multiply-adds frame{names}")
    for loop in loops:
        branches = sum(bool(loop.function.machine.branch.match(text)) for text in loop.code)
        name = loop.name + "*" * (branches > 1)
        frame = len(fixed_accesses(loop.function, loop.code))
        times = "".join(f"{estimate(loop, core):>13}" for core in cores)
        print(f"{name:{width}} {len(loop.code):6} {len(loop.multiply_adds):13} {frame:5}{times}")


def count_spilling(loops: list[Loop], strict: bool) -> int:
    count = 0
    for loop in loops:
        accesses = fixed_accesses(loop.function, loop.code)
        if faults := accesses if strict else spills(accesses):
            print(f"{loop.name} spills:", *(fault.text for fault in faults), sep="\n    ")
            count += 1
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+", type=Path, help="for x86-64 or AArch64")
    parser.add_argument("--only", default="", metavar="REGEX", help="loops with such a name")
    parser.add_argument("--strict", action="store_true", help="constants in the frame fail too")
    parser.add_argument("--mca", metavar="PROGRAM", help="print a table, with this llvm-mca")
    parser.add_argument("--cores", default=CORES, help="for the table; default: %(default)s")
    options = parser.parse_args()
    try:
        found = [loop for path in options.objects for loop in find_loops(path)]
        loops = [loop for loop in found if re.search(options.only, loop.name)]
        if not loops:
            raise ValueError("found no loop that multiplies and adds vectors")
        if options.mca:
            print_table(loops, [Core(options.mca, name) for name in options.cores.split(",")])
    except (OSError, ValueError, re.error, subprocess.CalledProcessError) as error:
        sys.exit(f"{parser.prog}: {error}")
    spilling = count_spilling(loops, options.strict)
    print(f"{spilling} of {len(loops)} inner loops spill")
    return int(spilling > 0)


if __name__ == "__main__":
    sys.exit(main())
