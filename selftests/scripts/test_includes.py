# SPDX-License-Identifier: MIT
"""The include-direction check, on small trees of its own."""

import subprocess
import sys

import pytest

import check_includes

HEADERS = [
    "userspace/include/triga/graph.h",
    "userspace/base/util.h",
    "userspace/ir/graph.h",
    "userspace/passes/passes.h",
    "userspace/sched/sched.h",
    "userspace/runtime/session.h",
    "userspace/import/common/wire.h",
    "userspace/import/onnx/onnx.h",
    "backends/common/steps.h",
    "backends/cpu/cpu.h",
    "backends/cpu/kernels/vector.h",
    "tools/cli/cli.h",
    "selftests/common/nets.h",
]


def plant(top, file, include):
    for name in [*HEADERS, file]:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    (top / file).write_text(f"/* A file. */\n{include}\n")


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("userspace/runtime/a.c", '#include "sched/sched.h"'),
        ("userspace/runtime/a.c", '#include "base/util.h"'),
        ("userspace/ir/ops/a.c", '#include "../graph.h"'),
        ("userspace/base/a.c", "#include <triga/graph.h>"),
        ("userspace/base/a.c", "#include <sched.h>"),
        ("userspace/import/onnx/a.c", '#include "common/wire.h"'),
        ("backends/cpu/kernels/a.c", '#include "cpu.h"'),
        ("backends/cpu/a.c", '#include "../common/steps.h"'),
        ("tools/cli/a.c", '#include "cli.h"'),
        ("selftests/unit/test_a.c", '#include "nets.h"'),
        ("selftests/unit/internal_a.c", '#include "runtime/session.h"'),
    ],
)
def test_allows(tmp_path, file, include):
    plant(tmp_path, file, include)
    assert list(check_includes.violations(tmp_path)) == []


@pytest.mark.parametrize(
    ("file", "include", "header"),
    [
        ("userspace/include/triga/a.h", '#include "base/util.h"', "userspace/base/util.h"),
        ("userspace/base/a.c", '#include "ir/graph.h"', "userspace/ir/graph.h"),
        ("userspace/base/a.h", " # include <ir/graph.h>", "userspace/ir/graph.h"),
        ("userspace/ir/ops/a.c", '#include "../../passes/passes.h"', "userspace/passes/passes.h"),
        ("userspace/passes/a.c", '#include "sched.h"', "userspace/sched/sched.h"),
        ("userspace/sched/a.c", '#include "runtime/session.h"', "userspace/runtime/session.h"),
        ("userspace/runtime/a.c", '#include "../../backends/cpu/cpu.h"', "backends/cpu/cpu.h"),
        ("userspace/import/onnx/a.c", '#include "base/util.h"', "userspace/base/util.h"),
        ("userspace/import/common/a.c", '#include "onnx/onnx.h"', "userspace/import/onnx/onnx.h"),
        ("backends/cpu/a.c", "#include <triga/../../ir/graph.h>", "userspace/ir/graph.h"),
        ("backends/other/a.c", '#include "../cpu/cpu.h"', "backends/cpu/cpu.h"),
        ("backends/gpu/kernels/a.cl", '#include "vector.h"', "backends/cpu/kernels/vector.h"),
        ("tools/examples/a.c", '#include "cli/cli.h"', "tools/cli/cli.h"),
        ("selftests/unit/test_a.c", '#include "base/util.h"', "userspace/base/util.h"),
    ],
)
def test_refuses(tmp_path, file, include, header):
    plant(tmp_path, file, include)
    command = [sys.executable, check_includes.__file__, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{file}:2: includes {header},")
