# SPDX-License-Identifier: MIT
"""A chain of any number of tanh nodes on [1, 4, 2, 2], in each format.

The last node is written `again` more times, which is a quick way to a file past the limit of nodes.
"""

from collections.abc import Callable, Sequence

import flatbuffers
import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

SHAPE = [1, 4, 2, 2]


def field(number: int, content: bytes) -> bytes:
    head, length = [number << 3 | 2], len(content)
    while length >= 128:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content


def onnx(count: int, again: int) -> bytes:
    """Here every other node adds a constant of its own."""
    nodes = [
        helper.make_node("Add", [f"t{i}", f"c{i}"], [f"t{i + 1}"])
        if i % 2
        else helper.make_node("Tanh", [f"t{i}"], [f"t{i + 1}"])
        for i in range(count)
    ]
    constants = [
        numpy_helper.from_array(np.full(SHAPE, i / count, np.float32), f"c{i}")
        for i in range(1, count, 2)
    ]
    x, y = (helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, SHAPE) for i in (0, count))
    graph = helper.make_graph(nodes, "chain", [x], [y], constants)
    model = ModelProto(ir_version=8, opset_import=[helper.make_opsetid("", 17)])
    body = graph.SerializeToString() + field(1, nodes[-1].SerializeToString()) * again
    return bytes(model.SerializeToString()) + field(7, body)


def attribute(name: bytes, value: bytes) -> bytes:
    """Of a TensorFlow node."""
    return field(5, field(1, name) + field(2, value))


def tensorflow(count: int, again: int) -> bytes:
    float32 = b"\x30\x01"
    shape = field(7, b"".join(field(2, bytes([8, length])) for length in SHAPE))
    first = field(1, b"t0") + field(2, b"Placeholder")
    nodes = [first + attribute(b"dtype", float32) + attribute(b"shape", shape)]
    rest = attribute(b"T", float32)
    for i in range(count):
        nodes.append(field(1, b"t%d" % (i + 1)) + field(2, b"Tanh") + field(3, b"t%d" % i) + rest)
    return b"".join(field(1, node) for node in nodes) + field(1, nodes[-1]) * again


def caffe(count: int, again: int) -> bytes:
    lines = ['input: "t0"', *(f"input_dim: {length}" for length in SHAPE)]
    for i in range(count):
        lines.append(f'layer {{ name: "n{i}" type: "TanH" bottom: "t{i}" top: "t{i + 1}" }}')
    return "\n".join(lines + lines[-1:] * again).encode()


def ncnn(count: int, again: int) -> bytes:
    lines = ["7767517", f"{count + again + 1} {count + 1}", "Input t0 0 1 t0 0=2 1=2 2=4"]
    lines += [f"TanH n{i} 1 1 t{i} t{i + 1}" for i in range(count)]
    return "\n".join([*lines, *lines[-1:] * again, ""]).encode()


def tnn(count: int, again: int) -> bytes:
    blobs = " ".join(f"t{i}" for i in range(count + 1))
    lines = [f"1 {count + 1} 1 4206624770", "t0 1 4 2 2", blobs, f"t{count}", f" {count + again}"]
    lines += [f"Tanh n{i} 1 1 t{i} t{i + 1}" for i in range(count)]
    return "".join(f'"{line} ,"\n' for line in lines + lines[-1:] * again).encode()


class Flat:
    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()

    def text(self, text: str) -> int:
        return int(self.builder.CreateString(text))

    def ints(self, numbers: Sequence[int]) -> int:
        return int(self.builder.CreateNumpyVector(np.array(numbers, np.int32)))

    def vector(self, offsets: Sequence[int]) -> int:
        """The builder counts from the end, and an element is the distance to its target."""
        self.builder.Prep(4, 0)
        places = self.builder.Offset() + 4 * np.arange(len(offsets), 0, -1)
        return int(self.builder.CreateNumpyVector((places - offsets).astype(np.uint32)))

    def table(self, offsets: dict[int, int], numbers: dict[int, int] | None = None) -> int:
        """Both are by slot. A small number serves for a field of any width."""
        self.builder.StartObject(8)
        for slot, offset in offsets.items():
            self.builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            self.builder.PrependInt32Slot(slot, number, -1)
        return int(self.builder.EndObject())

    def finish(self, root: int, identifier: bytes | None = None) -> bytes:
        self.builder.Finish(root, identifier)
        return bytes(self.builder.Output())


def tflite(count: int, again: int) -> bytes:
    flat, tanh = Flat(), 28
    shape = flat.ints(SHAPE)
    tensors = [flat.table({0: shape, 3: flat.text(f"t{i}")}) for i in range(count + 1)]
    ops = [flat.table({1: flat.ints([i]), 2: flat.ints([i + 1])}) for i in range(count)]
    ops += ops[-1:] * again
    parts = [flat.vector(tensors), flat.ints([0]), flat.ints([count]), flat.vector(ops)]
    graphs = flat.vector([flat.table(dict(enumerate(parts)))])
    codes = flat.vector([flat.table({}, {0: tanh, 3: tanh})])
    buffers = flat.vector([flat.table({})])
    return flat.finish(flat.table({1: codes, 2: graphs, 4: buffers}, {0: 3}), b"TFL3")


def mnn(count: int, again: int) -> bytes:
    flat, input_op, input_parameter, tanh = Flat(), 34, 21, 95
    names = [flat.text(f"t{i}") for i in range(count + 1)]
    first = {2: flat.table({0: flat.ints(SHAPE)}), 3: names[0], 4: flat.ints([0])}
    ops = [flat.table(first, {1: input_parameter, 5: input_op})]
    for i in range(count):
        ops.append(
            flat.table({0: flat.ints([i]), 3: names[i + 1], 4: flat.ints([i + 1])}, {5: tanh})
        )
    ops += ops[-1:] * again
    return flat.finish(flat.table({3: flat.vector(ops), 7: flat.vector(names)}))


CHAINS: dict[str, Callable[[int, int], bytes]] = {
    write.__name__: write for write in (onnx, tflite, tensorflow, caffe, mnn, ncnn, tnn)
}
