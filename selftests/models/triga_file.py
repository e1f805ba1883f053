# SPDX-License-Identifier: MIT
"""Writes .triga files of version 1 from the specification alone, with none of the library.

Stored files must open for ever, so nothing here may change with the library.
"""

import struct

import numpy as np

TEXTS, WORDS, MODEL, VALUES, NODES, ORIGINS, BLOBS, METADATA = range(8)
COMPILED = 1 << 31 | 8
PACKED = 1 << 30
RECORD_SIZES = [1, 4, 8, 32, 20, 12, 24, 8]
TYPES = {"float32": 1, "float16": 2, "int8": 5, "uint8": 6, "int32": 9, "int64": 11, "bool": 13}
P1, P2, P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
P4, P5, MASK = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5, 2**64 - 1


def rotate(word, bits):
    word &= MASK
    return (word << bits | word >> 64 - bits) & MASK


def step(lane, word):
    return rotate(lane + word * P2, 31) * P1 & MASK


def xxh64(data):
    """Only for whole words of 8 bytes, which is all that the format needs."""
    total, whole = P5, len(data) // 32 * 32
    if whole:
        lanes = [P1 + P2, P2, 0, -P1]
        for stripe in struct.iter_unpack("<4Q", data[:whole]):
            lanes = list(map(step, lanes, stripe))
        total = sum(map(rotate, lanes, (1, 7, 12, 18)))
        for lane in lanes:
            total = (total ^ step(0, lane)) * P1 + P4
    total = total + len(data) & MASK
    for (word,) in struct.iter_unpack("<Q", data[whole:]):
        total = rotate(total ^ step(0, word), 27) * P1 + P4 & MASK
    total = (total ^ total >> 33) * P2 & MASK
    total = (total ^ total >> 29) * P3 & MASK
    return total ^ total >> 32


def padded(data):
    return data + bytes(-len(data) % 64)


def words(*numbers):
    return b"".join(
        struct.pack("<f", n) if isinstance(n, float) else struct.pack("<I", n & 2**32 - 1)
        for n in numbers
    )


def packed(data):
    out = bytearray()
    for (word,) in struct.iter_unpack("<I", data):
        parts = [word >> shift & 127 for shift in range(0, max(word.bit_length(), 1), 7)]
        out.extend([*(part | 128 for part in parts[:-1]), parts[-1]])
    return bytes(out)


class File:
    """Each kind has a list of records, which a test may tamper with before it calls bytes()."""

    def __init__(self):
        self.records = {kind: [] for kind in range(8)}
        self.records[TEXTS].append(b"\0")
        self.records[WORDS].append(words(0))
        self.sizes = dict(enumerate(RECORD_SIZES))
        self.blobs = []
        self.forms = []
        self.version = 1
        self.packers = {}

    def add(self, kind, *fields):
        self.records[kind].append(words(*fields))
        return len(self.records[kind])

    def text(self, text):
        index = len(self.records[TEXTS]) if text else 0
        self.records[TEXTS] += [bytes([byte]) for byte in text.encode() + b"\0"] if text else []
        return index

    def list(self, numbers):
        index = len(self.records[WORDS]) if numbers else 0
        self.records[WORDS] += map(words, [len(numbers), *numbers]) if numbers else []
        return index

    def dims(self, shape):
        return self.list([half for length in shape for half in (length, length >> 32)])

    def input(self, name, dtype, shape, layout=0, usual=()):
        """A dynamic dimension is its name, and a shape of None has any rank."""
        dims = self.dims([-1 if isinstance(dim, str) else dim for dim in shape or []])
        names = self.list([self.text(dim) if isinstance(dim, str) else 0 for dim in shape or []])
        kind = 3 if shape is None else 2
        label = [self.text(name), layout, names, self.dims(usual)]
        return self.add(VALUES, kind, TYPES[dtype], dims, 0, *label)

    def constant(self, array):
        array = np.asarray(array)
        self.blobs.append(array.tobytes())
        dims = self.dims(array.shape)
        return self.add(VALUES, 1, TYPES[array.dtype.name], dims, len(self.blobs) - 1, 0, 0, 0, 0)

    def listed_constant(self, array):
        data = np.frombuffer(array.tobytes() + bytes(-array.nbytes % 4), np.uint32).tolist()
        dims = self.dims(array.shape)
        return self.add(VALUES, 4, TYPES[array.dtype.name], dims, self.list(data), 0, 0, 0, 0)

    def node(self, op, inputs, attributes=(), names=("",), origin=("", "Op")):
        """An input is a value's number, or else becomes a constant. Returns the first result."""
        inputs = [each if isinstance(each, int) else self.constant(each) for each in inputs]
        number = len(self.records[ORIGINS])
        self.add(ORIGINS, self.text(origin[0]), self.text(origin[1]), number)
        self.add(NODES, op, self.list(attributes), self.list(inputs), len(names), number)
        return min(self.add(VALUES, 0, 0, 0, 0, self.text(name), 0, 0, 0) for name in names)

    def finish(self, outputs, layout=1, metadata=()):
        self.add(MODEL, layout, self.list(outputs))
        for key, text in metadata:
            self.add(METADATA, self.text(key), self.text(text))
        return self

    def __bytes__(self):
        start = len(padded(bytes(32 + 32 * len(self.records))))
        body = bytearray()

        def extent(data):
            record = struct.pack("<3Q", start + len(body), len(data), xxh64(padded(data)))
            body.extend(padded(data))
            return record

        def section(kind, data):
            if kind in self.packers:
                return words(kind | PACKED, self.sizes[kind]) + extent(self.packers[kind](data))
            return words(kind, self.sizes[kind]) + extent(data)

        records = {**self.records, BLOBS: list(map(extent, self.blobs))}
        if self.forms:
            records[COMPILED] = list(map(extent, self.forms))
        table = b"".join(section(kind, b"".join(rows)) for kind, rows in records.items())
        header = struct.pack("<2IQ", self.version, len(records), start + len(body))
        checked = padded(bytes(16) + header + table)[16:]
        return b"\x89TRIGA\r\n" + struct.pack("<Q", xxh64(checked)) + checked + body


def ramp(*shape):
    """Eighths from -1 to 1, which are the same in any version of NumPy."""
    return ((np.arange(np.prod(shape)) * 7 % 17 - 8) / 8).astype(np.float32).reshape(shape)


def ints(*numbers):
    return np.array(numbers, np.int64)


def image_net():
    """Convolution and ReLU, max pool, mean, product with float16 weights, softmax, top 2."""
    file = File()
    x = file.input("image", "float32", ["batch", 5, 5, 3])
    window = [0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0]
    relu = [1, 0.0, float("inf")]
    inputs = [x, ramp(80, 3, 3, 3), ramp(80)]
    x = file.node(20, inputs, [1, *window, *relu], ["features"], ("stem", "Convolution"))
    x = file.node(18, [x], [0, 0, 2, 2, 0, 0, 2, 2])
    x = file.node(15, [x, ints(1, 2)], [1])
    weights = file.node(12, [ramp(4, 80).astype(np.float16)], [1])
    x = file.node(25, [file.node(19, [x, weights], [1])], [1], ["scores"])
    top = file.node(17, [x, ints(2)], [-1], ["best", "classes"])
    return file.finish([x, top, top + 1], layout=2, metadata=[("author", "Zoë"), ("empty", "")])


def packed_net():
    """y is x times a long constant, plus a listed one of bytes."""
    file = File()
    x = file.node(10, [file.input("x", "float32", ["n", 1]), ramp(201)], [3])
    small = file.node(12, [file.listed_constant(np.arange(-100, 101, dtype=np.int8))], [1])
    file.packers = dict.fromkeys(range(WORDS, 8), packed)
    return file.finish([file.node(10, [x, small], [1], ["y"])])


def negation():
    file = File()
    return file.finish([file.node(9, [file.input("x", "float32", [2])], [20], ["y"])])


def compiled_form(length=2, result="y"):
    """Of negation(), for a device that does not exist."""
    file = File()
    x = file.input("x", "float32", [length])
    names = np.frombuffer(b"unknown".ljust(32, b"\0") + b"chip".ljust(32, b"\0"), "<u4").tolist()
    inputs = [np.arange(9, dtype=np.uint8), ints(length), x]
    y = file.node(50, inputs, [*names, 0, TYPES["float32"]], [result])
    return file.finish([y], metadata=[("target", "mark 2"), ("precision", "high")])


def carrying(*forms):
    file = negation()
    file.forms = list(map(bytes, forms))
    file.records[COMPILED], file.sizes[COMPILED] = [], 24
    return file


def flow_net():
    """y is x doubled n times, and negated if flip."""
    file = File()
    x = file.input("x", "float32", None)
    n, flip = file.input("n", "int64", []), file.input("flip", "bool", [])
    zero = file.constant(np.int64(0))
    loop = file.node(38, [file.node(10, [zero, n], [12])])
    count, carried = file.node(39, [zero]), file.node(39, [x])
    counted = file.node(10, [count, np.int64(1)], [1])
    nexts = [file.node(40, [count, counted])]
    nexts.append(file.node(40, [carried, file.node(10, [carried, np.float32(2)], [3])]))
    end = file.node(41, [loop, file.node(10, [counted, n], [12]), *nexts])
    x = file.node(42, [end, carried])
    branch = file.node(35, [flip])
    negated = file.node(9, [x], [20])
    end = file.node(37, [file.node(36, [branch])])
    return file.finish([file.node(42, [end, negated, x], names=["y"])])
