# SPDX-License-Identifier: MIT
"""TFLite models of several ops or subgraphs."""

import io
import zipfile
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import bool_, complex64, float32, int32

from harness import floats
from tflite_files import (
    TANH,
    Graph,
    Model,
    fixed,
    given,
    i32,
    options,
    result,
    scaled,
    state,
)
from tflite_forms import ANCHORS, CELL, DETECTOR, Form, X, f32, whole
from tflite_schema import pack, table

RESOURCE, INT4 = 13, 17


def function(model: Model, op: str, *constants: np.ndarray) -> int:
    """A subgraph of one op on one float input."""
    graph = Graph(model)
    return graph.give(graph.op(op, given(X), *constants)).index


def branch(truth: bool, constant: bool = False) -> Model:
    model = Model()
    yes, no = function(model, "TANH"), function(model, "TILE", i32([1, 2, 1]))
    settings = options("If", thenSubgraphIndex=yes, elseSubgraphIndex=no)
    condition = (fixed if constant else given)([truth])
    model.main.give(model.main.op("IF", condition, given(X), settings=settings))
    return model


def case(index: int) -> Model:
    model = Model()
    branches = [function(model, op) for op in ("TANH", "ABS", "NEG")]
    settings = options("StablehloCase", branchSubgraphIndices=branches)
    model.main.give(model.main.op("STABLEHLO_CASE", given(i32(index)), given(X), settings=settings))
    return model


def loop(trips: int) -> Model:
    """It multiplies a row by weights that it passes on, and gathers the rows in a growing list."""
    model = Model()
    variables = [given(i32(0)), given(i32(trips)), given(floats(1, 4)), given(floats(4, 4))]
    variables.append(given(floats(1, 4), shapeSignature=[-1, 4]))
    test, body = Graph(model), Graph(model)
    count, limit, *_ = map(test.add, variables)
    test.give(test.op("LESS", count, limit, out=result(bool_)))
    count, limit, row, weights, rows = map(body.add, variables)
    count = body.op("ADD", count, i32(1), settings=options("Add"), out=result(int32))
    row = body.op("FULLY_CONNECTED", row, weights, None, settings=options("FullyConnected"))
    rows = body.op("CONCATENATION", rows, row, settings=options("Concatenation"))
    body.give(count, limit, row, weights, rows)
    settings = options("While", condSubgraphIndex=test.index, bodySubgraphIndex=body.index)
    variables[0], variables[3] = i32(0), floats(4, 4)
    outputs = [result(int32), result(int32), result(), result(), result()]
    count, _, row, _, rows = model.main.many("WHILE", variables, outputs, settings)
    model.main.give(count, row, rows)
    return model


def call(graph: Graph, subgraph: int, x: object) -> int:
    settings = table("StableHLOCompositeOptions", name="test.op", compositeAttributes=[])
    settings.decompositionSubgraphIndex = subgraph
    return graph.op("STABLEHLO_COMPOSITE", x, settings=settings, out=result(float32, *X.shape))


def composites() -> Model:
    model = Model()
    inner, outer = function(model, "SIN"), Graph(model)
    outer.give(outer.op("EXP", call(outer, inner, given(X))))
    model.main.give(call(model.main, inner, call(model.main, outer.index, given(X))))
    return model


def join(model: Model, op: str | None) -> int:
    """A subgraph of two scalars. Without an op it gives the second."""
    graph = Graph(model)
    first, second = graph.add(given(f32(0))), graph.add(given(f32(0)))
    return graph.give(graph.op(op, first, second) if op else second).index


def windows(op: str, first: float) -> Model:
    model = Model()
    settings = options("StablehloReduceWindow", bodySubgraphIndex=join(model, op))
    settings.windowDimensions, settings.windowStrides = [2, 2, 3], [1, 2, 1]
    settings.baseDilations, settings.windowDilations = [1, 2, 1], [1, 1, 2]
    settings.padding = [0, 1, -1, 2, 2, 1]
    x = model.main.op("STABLEHLO_REDUCE_WINDOW", given(X), f32(first), settings=settings)
    model.main.give(x)
    return model


def scatter(op: str | None) -> Model:
    """Some windows overlap, and one sticks out."""
    model = Model()
    settings = options("StablehloScatter", updateComputationSubgraphIndex=join(model, op))
    settings.updateWindowDims, settings.insertedWindowDims = [2, 3], [0]
    settings.scatterDimsToOperandDims, settings.indexVectorDim = [2, 0], 2
    starts = given(np.array([[[0, 1], [1, 1]], [[3, 0], [1, 0]]], np.int64))
    inputs = given(X), starts, given(floats(2, 2, 3, 2))
    x = model.main.op("STABLEHLO_SCATTER", *inputs, settings=settings, out=result(float32, 2, 3, 4))
    model.main.give(x)
    return model


def variables() -> Model:
    def handle(graph: Graph, name: str) -> int:
        settings = options("VarHandle", container="", sharedName=name)
        return graph.op("VAR_HANDLE", settings=settings, out=result(type=RESOURCE))

    model = Model()
    main, start = model.main, Graph(model)
    for name, first in [("a", X * 2), ("b", -X)]:
        start.many("ASSIGN_VARIABLE", [handle(start, name), first], [])
    main.many("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.index))
    a, b = handle(main, "a"), handle(main, "b")
    total = main.op("ADD", main.op("READ_VARIABLE", a), given(X), settings=options("Add"))
    before = main.op("READ_VARIABLE", b)
    main.many("ASSIGN_VARIABLE", [b, total], [])
    main.give(before, main.op("READ_VARIABLE", b))
    return model


def shared_state() -> Model:
    model = Model()
    main, settings = model.main, options("RNN", fusedActivationFunction=TANH)
    cell = [main.add(tensor) for tensor in CELL]
    main.op("RNN", given(floats(2, 5)), *cell, settings=settings)
    main.give(main.op("RNN", given(floats(2, 5, seed=1)), *cell, settings=settings))
    return model


def remembering_filters() -> Model:
    model = Model()
    main, settings = model.main, options("SVDF", rank=2)
    layer = [main.add(tensor) for tensor in (floats(6, 5), floats(6, 4), None, state(2, 24))]
    steps = [given(floats(2, 5, seed=seed)) for seed in range(3)]
    main.give(*[main.op("SVDF", step, *layer, settings=settings) for step in steps])
    return model


def fourier(lengths: list[int]) -> Model:
    model = Model()
    main = model.main
    z = main.op("RFFT2D", given(floats(2, 3, 12)), i32(lengths), out=result(complex64))
    z = main.op("RESHAPE", z, i32([2, -1]), out=result(complex64))
    main.give(*[main.op(op, z) for op in ("REAL", "IMAG", "COMPLEX_ABS")])
    return model


def half_weights() -> Model:
    model = Model()
    main = model.main
    weights = main.op("DEQUANTIZE", floats(80, 64).astype(np.float16), out=result(float32, 80, 64))
    settings = options("FullyConnected")
    main.give(main.op("FULLY_CONNECTED", given(floats(2, 64)), weights, None, settings=settings))
    return model


def level(size: int = 0, segments: object = None, indices: object = None, kind: int = 1) -> object:
    if segments is None:
        return table("DimensionMetadata", denseSize=size)
    made = table("DimensionMetadata", format=1, arraySegmentsType=kind, arrayIndicesType=kind)
    vector = ["Int32Vector", "Uint16Vector", "Uint8Vector"][kind - 1]
    made.arraySegments, made.arrayIndices = (table(vector, values=v) for v in (segments, indices))
    return made


def sparse(levels: list, order: list[int], blocks: list[int], count: int) -> Model:
    model = Model()
    layout = table("SparsityParameters", traversalOrder=order, blockMap=blocks, dimMetadata=levels)
    dense = model.main.op("DENSIFY", fixed(floats(count), shape=[4, 6], sparsity=layout))
    model.main.give(model.main.op("ADD", given(floats(4, 6)), dense, settings=options("Add")))
    return model


def blockwise_table() -> Model:
    model = Model()
    main = model.main
    scales = main.add(floats(4, 2).astype(np.float16))
    parameters = table("QuantizationParameters", detailsType=2)
    parameters.details = table("BlockwiseQuantization", scales=scales, zeroPoints=-1, blockSize=32)
    rows = fixed(whole(np.uint8, 4, 32), type=INT4, shape=[4, 64], quantization=parameters)
    main.give(main.op("EMBEDDING_LOOKUP", given(i32([3, 1])), rows))
    return model


def float_ends() -> Model:
    """A quantised middle, whose rounding shows in the result."""
    model = Model()
    main, steps = model.main, scaled(0.25, -5)
    x = main.op("QUANTIZE", given(X), out=result(np.int8, **steps))
    x = main.op("RESHAPE", x, i32([-1]), out=result(np.int8, **steps))
    x = main.op("RELU6", x, out=result(np.int8, **steps))
    main.give(main.op("DEQUANTIZE", x))
    return model


def shape_arithmetic() -> Model:
    """What converters make of a flatten with a dynamic batch."""
    model = Model()
    main, whole_number = model.main, result(int32)
    x = main.add(given(X, shapeSignature=[-1, 3, 4]))
    shape = main.op("SHAPE", x, settings=options("Shape", outType=2), out=whole_number)
    first = [i32([0]), i32([1]), i32([1])]
    settings = options("StridedSlice", shrinkAxisMask=1)
    batch = main.op("STRIDED_SLICE", shape, *first, settings=settings, out=whole_number)
    settings = options("Pack", valuesCount=2)
    flat = main.op(
        "RESHAPE", x, main.op("PACK", batch, i32(12), settings=settings, out=whole_number)
    )
    settings = options("FullyConnected")
    main.give(main.op("FULLY_CONNECTED", flat, floats(5, 12), f32([1] * 5), settings=settings))
    return model


def detector(settings: object = DETECTOR) -> Model:
    inputs = (given(floats(1, 40, 4)), given(floats(1, 40, 3)), ANCHORS)
    return Form("TFLite_Detection_PostProcess", inputs, [result()] * 4, settings).model()


def described(compression: int = zipfile.ZIP_STORED) -> bytes:
    """A classifier with a flatbuffer of metadata, and its labels in an archive at its end."""
    model = Model()
    pixels = given(whole(np.uint8, 1, 3), name="pixels", **scaled(0.5, 128))
    model.main.give(model.main.op("DEQUANTIZE", pixels))
    numbers = table("Normalization", mean=[127.5], std=[1, 2, 0.25])
    steps = [table("ProcessUnit", optionsType=1, options=numbers)]
    kinds = {"readme.txt": 1, "en.txt": 2, "fr.txt": 2}
    files = [table("AssociatedFile", name=name, type=kind) for name, kind in kinds.items()]
    subgraph = table("SubGraphMetadata", inputs=[table("TensorMetadata", processUnits=steps)])
    subgraph.outputs = [table("TensorMetadata", associatedFiles=files)]
    about = table("ModelMetadata", name="Pets", subgraphs=[subgraph], license="MIT")
    notes = {"min_runtime_version": b"1.5.0\0\0\0", "TFLITE_METADATA": pack(about, b"M001")}
    model.table.description = "A converter"
    model.table.metadata = [
        table("Metadata", name=name, buffer=model.buffer(data)) for name, data in notes.items()
    ]
    file = io.BytesIO(bytes(model))
    with zipfile.ZipFile(file, "a", compression) as archive:
        archive.writestr("fr.txt", "chat\nchien\npoisson\n")
        archive.writestr("en.txt", "cat\r\ndog\r\ngold fish\r\n")
    return file.getvalue()


ROWS = [level(4), level(0, [0, 2, 2, 3, 5], [0, 5, 3, 1, 2])]
BLOCKS = [level(2), level(0, [0, 1, 3], [1, 0, 1], 3), level(2), level(3)]
BOTH = [level(0, [0, 2], [1, 3], 2), level(0, [0, 1, 3], [4, 0, 2], 2)]

GRAPHS: dict[str, Callable[[], Model]] = {
    "then": partial(branch, True),
    "else": partial(branch, False),
    "constant condition": partial(branch, False, True),
    **{f"case {index}": partial(case, index) for index in (-1, 0, 1, 7)},
    **{f"{trips} trips": partial(loop, trips) for trips in (0, 1, 4)},
    "composites": composites,
    "sums of windows": partial(windows, "STABLEHLO_ADD", 0.25),
    "maxima of windows": partial(windows, "STABLEHLO_MAXIMUM", -np.inf),
    "scatter": partial(scatter, None),
    "scatter of sums": partial(scatter, "STABLEHLO_ADD"),
    "scatter of minima": partial(scatter, "STABLEHLO_MINIMUM"),
    "variables": variables,
    "shared state": shared_state,
    "remembering filters": remembering_filters,
    "fourier of rows": partial(fourier, [1, 16]),
    "fourier of planes": partial(fourier, [4, 8]),
    "half weights": half_weights,
    "sparse rows": partial(sparse, ROWS, [0, 1], [], 5),
    "sparse blocks": partial(sparse, BLOCKS, [0, 1, 2, 3], [0, 1], 18),
    "sparse twice": partial(sparse, BOTH, [0, 1], [], 3),
    "blockwise table": blockwise_table,
    "detector": detector,
    "float ends": float_ends,
    "shape arithmetic": shape_arithmetic,
}
