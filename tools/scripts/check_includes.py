# SPDX-License-Identifier: MIT
"""Checks that includes point one way. Its argument is the top of the tree."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP_FOLDERS = ["uapi", "kmod", "firmware", "userspace", "backends", "tools", "selftests"]
PUBLIC = "userspace/include"
# Each layer sees those before it.
LAYERS = ["trace", "base", "ir", "passes", "sched", "runtime"]
CORE = [PUBLIC, *(f"userspace/{name}" for name in LAYERS)]
# The parts in each of these folders also see their common one.
COMMON = {
    "userspace/import": "userspace/import/common",
    "backends": "backends/common",
    "selftests": "selftests/common",
}
# All that these parts see besides themselves.
KERNEL_SIDE = {
    "uapi": [],
    "kmod/include": ["uapi"],
    "kmod/core": ["uapi", "kmod/include"],
    "kmod/gpuq": ["uapi", "kmod/include", "kmod/core"],
    "kmod/mock": ["uapi", "kmod/include"],
    "kmod/exporter": ["kmod/core"],
    "kmod/template": ["uapi", "kmod/include"],
    "kmod/softnpu": ["kmod/template"],
    "kmod/refnpu": ["uapi", "kmod/include"],
    "firmware/refnpu": ["uapi"],
    "firmware/sim": ["uapi", "firmware/refnpu"],
}
# What these parts see in addition.
ALSO = {
    "backends/gles": ["backends/gpu"],
    "backends/gpu": ["uapi"],
    "backends/opencl": ["backends/gpu"],
    "backends/vulkan": ["backends/gpu"],
    "backends/refnpu": ["uapi", "firmware/sim"],
    "backends/template_npu": ["uapi", "kmod/template"],
    "selftests/fuzz": ["selftests/refnpu"],
    "selftests/gpu": ["backends/gpu"],
    "selftests/kmod": ["uapi", "kmod/template", "selftests/gpu", "selftests/refnpu"],
    "selftests/profiler": ["tools/profiler"],
    "selftests/refnpu": ["uapi", "firmware/sim", "kmod/refnpu"],
    "selftests/train": ["userspace/common", "userspace/train"],
    "tools/cli": ["userspace/common"],
    "userspace/quant": ["userspace/common"],
    "userspace/train": ["userspace/common"],
    "tools/profiler": ["userspace/trace", "tools/cli"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def part_of(file: Path) -> str:
    depth = 3 if file.is_relative_to("userspace/import") else 2
    return "/".join(file.parent.parts[:depth])


def visible_parts(file: Path) -> list[str]:
    part = part_of(file)
    if part in KERNEL_SIDE:
        return [*KERNEL_SIDE[part], part]
    if part in CORE:
        return CORE[: CORE.index(part) + 1]
    common = [shared for family, shared in COMMON.items() if file.is_relative_to(family)]
    core = CORE if file.match("selftests/unit/internal_*") else [PUBLIC]
    return [*core, *common, *ALSO.get(part, []), part]


def candidates(file: Path, name: str, quoted: bool, tree: set[Path]) -> list[Path]:
    """The files of the tree that an include can mean, whatever the compiler's search path."""
    beside = Path(os.path.normpath(file.parent / name))
    if quoted and beside in tree:
        return [beside]
    if not quoted and "/" not in name:
        return []  # <sched.h> is the system's, even if we have one of that name
    if not quoted and name.startswith("linux/"):
        return []  # the firmware has a stand-in for one of these
    tail = tuple(step for step in Path(os.path.normpath(name)).parts if step != "..")
    return sorted(other for other in tree if other.parts[-len(tail) :] == tail)


def violations(top: Path) -> Iterator[str]:
    files = (file for name in TOP_FOLDERS for file in (top / name).rglob("*"))
    tree = {file.relative_to(top) for file in files if file.suffix in {".c", ".cl", ".h"}}
    for file in sorted(tree):
        visible = visible_parts(file)
        for number, line in enumerate((top / file).read_text("utf-8").splitlines(), 1):
            if not (include := INCLUDE.match(line)):
                continue
            found = candidates(file, include[2], include[1] == '"', tree)
            if found and not any(part_of(other) in visible for other in found):
                yield f"{file}:{number}: includes {found[0]}, but sees only {', '.join(visible)}"


def main() -> int:
    faults = list(violations(Path(sys.argv[1])))
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
