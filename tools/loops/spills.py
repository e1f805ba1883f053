# SPDX-License-Identifier: MIT
"""What a loop keeps in its stack frame.

A local array is walked: its address has an index, or is a pointer that moves. What the compiler
had no register for lies at a fixed place. If the loop both writes and reads that place, it spills.
If it only reads it, that is a constant, which costs a load as any other operand in memory does;
if it only writes it, that is a result.
"""

from dataclasses import dataclass

from listing import Function


@dataclass
class Access:
    text: str
    is_store: bool
    place: set[tuple[str, int]]  # its bytes, from the stack or the frame pointer


def fixed_accesses(function: Function, loop: list[str]) -> list[Access]:
    """The loop's moves of vectors to and from fixed places in the frame."""
    machine = function.machine
    pointers = {"sp": ("sp", 0)}
    prologue, register = machine.frame_pointer
    if prologue in function.code.values():
        pointers[register] = (register, 0)
    accesses = []
    for text in loop:
        found = machine.vector_access.match(text) or machine.copy.match(text)
        if found and found["base"] in pointers:
            root, start = pointers[found["base"]]
            start += int(found["offset"] or "0", 0)
            if found.re is machine.copy:
                pointers[found["to"]] = (root, start)
                continue
            width = next(size for mark, size in machine.widths.items() if mark in text)
            place = {(root, start + byte) for byte in range(width)}
            accesses.append(Access(text, bool(machine.store.match(text)), place))
        elif (written := machine.write.match(text)) and written["to"] != "sp":
            pointers.pop(written["to"], None)
    return accesses


def spills(accesses: list[Access]) -> list[Access]:
    return [
        access
        for access in accesses
        if any(
            access.place & other.place for other in accesses if other.is_store != access.is_store
        )
    ]
