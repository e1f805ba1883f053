# SPDX-License-Identifier: MIT
"""Holds headers and libraries against the recorded ABI, or adds what is new to the record."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from abi_facts import TARGETS, Facts, UnreadableError, header_facts, library_facts

HEADING = """\
# What programs rely on. `make lint` checks it, and `make abi` adds to it; see development.md.
# Sizes and offsets are in bytes, for x86-64/ARMv7/i386 where these differ.
"""
RESERVED = re.compile(r"^member .*\.(reserved|pad)\d*$")


def numbers(value: str) -> list[list[int]]:
    """A struct's size, or where a member starts and ends, for each target."""
    each = [[int(n) for n in part.split("..")] for part in value.split()[0].split("/")]
    return each * (len(TARGETS) // len(each))


def struct_of(member: str) -> str:
    return "struct " + member.split()[1].partition(".")[0]


def has_grown(key: str, old: str, new: str) -> bool:
    if not (key.startswith("struct ") and old.endswith("grows") and new.endswith("grows")):
        return False
    return all(now >= before for before, now in zip(numbers(old), numbers(new), strict=True))


def has_room(member: str, value: str, record: Facts) -> bool:
    """Old programs zero only reserved members, and what is past their size: not the padding."""
    struct = struct_of(member)
    free = [
        numbers(old)
        for key, old in record.items()
        if RESERVED.match(key) and struct_of(key) == struct
    ]
    for target, (start, end) in enumerate(numbers(value)):
        reserved = {byte for span in free for byte in range(*span[target])}
        size = numbers(record[struct])[target][0]
        # An array without a length has no bytes, but starts at one.
        if not reserved.issuperset(range(start, min(max(end, start + 1), size))):
            return False
    return True


def breaks(record: Facts, facts: Facts) -> Iterator[str]:
    for key, old in record.items():
        new = facts.get(key)
        if RESERVED.match(key) or new == old:
            continue
        if new is None:
            yield f"{key} is gone"
        elif not has_grown(key, old, new):
            yield f"{key} was {old}, and is {new}"
    for key, value in facts.items():
        if key.startswith("struct drm_") and "/" in value.split()[0]:
            yield f"{key} differs between 32-bit and 64-bit processes: {value}"
        if not key.startswith("member "):
            continue
        if key.startswith("member drm_") and "/" in value.split()[0]:
            yield f"{key} differs between 32-bit and 64-bit processes: {value}"
        is_new = record.get(key) != value if RESERVED.match(key) else key not in record
        if is_new and struct_of(key) in record and not has_room(key, value, record):
            yield f"{key} lies neither in a reserved member nor past the recorded size: {value}"


def read_record(path: Path) -> Facts:
    facts = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        key, colon, value = line.partition(": ")
        if line and not line.startswith("#"):
            if not (colon and value):
                raise UnreadableError(f'{path}:{number}: this is not "KIND NAME: FACT"')
            facts[key] = value
    return facts


def write_record(path: Path, facts: Facts) -> None:
    ordered = sorted(facts, key=lambda key: key.split()[::-1])
    draft = path.with_suffix(".new")
    draft.write_text(HEADING + "".join(f"{key}: {facts[key]}\n" for key in ordered))
    draft.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="headers and shared libraries")
    parser.add_argument("-I", dest="folders", action="append", default=[], help="as the compiler's")
    parser.add_argument("--add", action="store_true", help="record what is new, if nothing breaks")
    args = parser.parse_args()
    try:
        record = read_record(args.record)
        facts = header_facts([file for file in args.files if file.suffix == ".h"], args.folders)
        for library in (file for file in args.files if file.suffix != ".h"):
            facts |= library_facts(library)
    except (OSError, UnreadableError) as error:
        print(f"abi: {error}", file=sys.stderr)
        return 2
    faults = list(breaks(record, facts))
    if not faults and args.add:
        write_record(args.record, facts)
    elif not faults:
        unrecorded = sorted({key for key, _ in facts.items() ^ record.items()})
        faults = [f'{key} is not recorded as it is: run "make abi"' for key in unrecorded]
    for fault in faults:
        print(f"{args.record}: {fault}", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
