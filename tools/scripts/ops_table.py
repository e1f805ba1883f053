# SPDX-License-Identifier: MIT
"""Prints Documentation/ops.md: ops_table.py TOP BUILD.

A format's ops come from its importer, and a backend's from the table by which it dispatches.
"""

import ctypes
import itertools
import re
import sys
from pathlib import Path

FORMATS = {
    "onnx": "ONNX",
    "tflite": "TFLite",
    "tensorflow": "TensorFlow",
    "caffe": "Caffe",
    "mnn": "MNN",
    "ncnn": "ncnn",
    "tnn": "TNN",
}
PRIMITIVES = "userspace/ir/ops/table.c"
BACKENDS = {
    "`cpu`, `reference`": PRIMITIVES,
    "`cpu`, with tuned kernels": "backends/cpu/ops/table.c",
    "`vulkan`, `opencl`, `gles`": "backends/gpu/ops/table.c",
    "`npu`, `npu-sim`": "backends/refnpu/compiler/compile.c",
    "`openvino`": "backends/openvino/translate.c",
}
HEAD = """\
# Supported ops

`make ops-table` writes this page from the code.

An importer turns its format's ops into the primitives of `<triga/ops.h>`, which a `.triga` file
holds and a backend runs. So every op of a format runs on every backend: where a backend lacks a
primitive, or declines one form or type of it, the node goes to the CPU. `triga plan` shows which do
and why. The forms of an op that are refused are on its [format's page](formats.md).

| | name | ops | which |
|---|---|---|---|"""


class Importer(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("abi", ctypes.c_uint32),
        ("reserved", ctypes.c_uint32),
        ("name", ctypes.c_char_p),
        ("recognise", ctypes.c_void_p),
        ("import", ctypes.c_void_p),
        ("op_name", ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_size_t)),
    ]


def format_ops(plugin: Path) -> set[str]:
    entry = ctypes.CDLL(str(plugin)).triga_importer_entry
    entry.restype = ctypes.POINTER(Importer)
    op_name = entry().contents.op_name
    if not op_name:
        sys.exit(f"{plugin} does not list its ops")
    return {name.decode() for name in itertools.takewhile(bool, map(op_name, itertools.count()))}


def backend_ops(source: Path) -> set[str]:
    names = re.findall(r"\[TRIGA_OP_(\w+)\] =", source.read_text())
    if not names:
        sys.exit(f"{source} has no table of ops")
    # A program is for one device, and no table has a kernel for it.
    return {name.lower() for name in names} - {"program"}


def row(kind: str, name: str, ops: set[str]) -> str:
    listed = " ".join(f"`{op}`" for op in sorted(ops, key=lambda op: (op.lower(), op)))
    return f"| {kind} | {name} | {len(ops)} | {listed} |"


def page(top: Path, build: Path) -> str:
    found = {source.parent.name for source in top.glob("userspace/import/*/*.c")} - {"common"}
    lines = [HEAD]
    for name in sorted(found, key=list(FORMATS).index):
        plugin = build.absolute() / f"lib/triga/import-{name}.so"
        lines.append(row("format", FORMATS[name], format_ops(plugin)))
    lines += [row("backend", name, backend_ops(top / path)) for name, path in BACKENDS.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page(Path(sys.argv[1]), Path(sys.argv[2])))
