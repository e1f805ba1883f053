# SPDX-License-Identifier: MIT
"""The functions of an object file, as objdump lists them, and their innermost loops."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from machines import MACHINES, Machine

ELF_MACHINE_BYTES = slice(18, 20)

Edges = dict[int, list[int]]


@dataclass
class Function:
    """Its instructions are by address, in order."""

    name: str
    machine: Machine
    code: dict[int, str]


def read_functions(path: Path) -> list[Function]:
    content = path.read_bytes()
    machine = MACHINES.get(int.from_bytes(content[ELF_MACHINE_BYTES], "little"))
    if not content.startswith(b"\x7fELF") or not machine:
        raise ValueError(f"{path} is not an object file for x86-64 or AArch64")
    command = [f"{machine.triple}-objdump", "--disassemble", "--no-show-raw-insn", str(path)]
    functions = []
    for line in subprocess.check_output(command, text=True).splitlines():
        if label := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
            functions.append(Function(label[1], machine, {}))
        elif found := re.fullmatch(r" *([0-9a-f]+):\t(.*?)(\s+(//|# ).*)?", line):
            functions[-1].code[int(found[1], 16)] = " ".join(found[2].split())
    return functions


def branch_target(text: str) -> int | None:
    found = re.search(r"\b([0-9a-f]+) <.*>$", text)
    return int(found[1], 16) if found else None


def successors(function: Function) -> Edges:
    edges: Edges = {}
    addresses = list(function.code)
    for at, following in zip(addresses, [*addresses[1:], None], strict=True):
        text = function.code[at]
        ways = [None if function.machine.no_way_on.match(text) else following]
        ways.append(branch_target(text) if function.machine.branch.match(text) else None)
        edges[at] = [way for way in ways if way is not None and way in function.code]
    return edges


def finishing_order(edges: Edges, start: int, seen: set[int]) -> list[int]:
    """A depth-first walk over what is not yet seen."""
    if start in seen:
        return []
    seen.add(start)
    order, path = [], [(start, iter(edges[start]))]
    while path:
        way = next((way for way in path[-1][1] if way not in seen), None)
        if way is None:
            order.append(path.pop()[0])
        else:
            seen.add(way)
            path.append((way, iter(edges[way])))
    return order


def cycles(edges: Edges) -> Iterator[list[int]]:
    """Kosaraju's strongly connected components. Each ends with the place where it is entered."""
    backward: Edges = {at: [] for at in edges}
    for at, ways in edges.items():
        for way in ways:
            backward[way].append(at)
    seen: set[int] = set()
    order = [at for start in edges for at in finishing_order(edges, start, seen)]
    seen = set()
    for start in reversed(order):
        if len(component := finishing_order(backward, start, seen)) > 1:
            yield component


def innermost_loops(edges: Edges) -> Iterator[list[int]]:
    """The addresses of each. The cycles that a loop has without its entry are the loops in it."""
    for *body, entry in cycles(edges):
        inside = set(body)
        rest = {at: [way for way in edges[at] if way in inside] for at in sorted(body)}
        yield from list(innermost_loops(rest)) or [sorted([entry, *body])]
