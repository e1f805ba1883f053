# SPDX-License-Identifier: MIT
"""TensorFlow's ops, each with what NumPy makes of its definition."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphdef import Graph, as_array, dtype

SHAPES = ["static", "dynamic", "unknown"]


@dataclass
class Case:
    """The first input that is an array is fed, and the rest are constants."""

    op: str
    inputs: tuple[object, ...]
    attributes: dict[str, object]
    expected: list[np.ndarray]
    needs_rank: bool

    def graph(self, shapes: str) -> tuple[Graph, dict[str, np.ndarray]]:
        graph, inputs = Graph(), list(self.inputs)
        place = next(i for i, each in enumerate(inputs) if isinstance(each, np.ndarray))
        x = as_array(inputs[place])
        declared = {"static": x.shape, "dynamic": [-1] * x.ndim, "unknown": None}[shapes]
        inputs[place] = graph.input("x", declared, x.dtype)
        graph.add(self.op, *inputs, name="y", **self.attributes)
        return graph, {"x": x}


def case(op: str, expected: object, *inputs: object, rank: bool = False, **rest: object) -> Case:
    arrays = [np.asarray(y) for y in (expected if isinstance(expected, list) else [expected])]
    arrays = [y.astype(np.float32) if y.dtype == np.float64 else y for y in arrays]
    return Case(op, inputs, rest, arrays, rank)


def floats(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ints(values: object) -> np.ndarray:
    return np.array(values, np.int32)


X, Y, IMAGE = floats(2, 3, 4), floats(3, 4, seed=1), floats(2, 6, 8, 4)


def elementwise() -> Iterator[Case]:
    unit, large = np.tanh(X), 1.5 + np.abs(X)
    plain = "Abs Ceil Cos Cosh Exp Expm1 Floor Rint Sign Sin Sinh Square Tanh"
    for name in plain.split():
        yield case(name, getattr(np, name.lower())(X), X)
    for name in ["Asin", "Acos", "Atan", "Asinh", "Atanh"]:
        yield case(name, getattr(np, f"arc{name[1:]}")(unit), unit)
    for name in ["Log", "Log1p", "Sqrt", "Reciprocal"]:
        yield case(name, getattr(np, name.lower())(large), large)
    erf = np.vectorize(math.erf)
    yield case("Erf", erf(X), X)
    yield case("Erfc", 1 - erf(X), X)
    yield case("Erfinv", X / 4, erf(X / 4).astype(np.float32))
    yield case("Rsqrt", large**-0.5, large)
    yield case("Relu", X.clip(0), X)
    yield case("Relu6", (5 * X).clip(0, 6), 5 * X)
    yield case("LeakyRelu", np.maximum(X, 0.2 * X), X)
    yield case("Elu", np.where(X < 0, np.expm1(X), X), X)
    yield case("Selu", 1.050701 * np.where(X < 0, 1.6732632 * np.expm1(X), X), X)
    yield case("Softsign", X / (1 + np.abs(X)), X)
    odd = as_array([1, -np.inf, np.nan, 0])
    for name in ["IsFinite", "IsInf", "IsNan"]:
        yield case(name, getattr(np, name.lower())(odd), odd)
    yield case("Invert", ~np.arange(3, dtype=np.uint8), np.arange(3, dtype=np.uint8))
    binaries: dict[str, Callable[..., np.ndarray]] = {
        "AddV2": np.add,
        "Atan2": np.arctan2,
        "Greater": np.greater,
        "LessEqual": np.less_equal,
        "Maximum": np.maximum,
        "NotEqual": np.not_equal,
        "RealDiv": np.divide,
        "SquaredDifference": lambda a, b: (a - b) ** 2,
        "TruncateDiv": lambda a, b: np.trunc(a / b),
    }
    for name, function in binaries.items():
        yield case(name, function(X, Y), X, Y)
    a, b = ints([7, -7, 7, -7, 6, -6]), ints([2, 2, -2, -2, -3, -3])
    yield case("FloorDiv", a // b, a, b)
    yield case("FloorMod", a % b, a, b)
    yield case("TruncateMod", np.fmod(a, b), a, b)
    yield case("DivNoNan", as_array([0.0, 2.0]), as_array([1.0, 4.0]), [0.0, 2.0])
    yield case("Xlogy", as_array([0.0, 2.0]), as_array([0.0, 2.0]), [0.0, math.e])
    yield case("AddN", 3 * X, X, X, X)
    yield case("Cast", (4 * X).astype(np.int32), 4 * X, DstT=dtype("int32"))
    yield case("Select", np.stack([X[0], -X[1]]), np.array([True, False]), X, -X)
    yield case("SelectV2", np.where(Y > 0, X, 2), Y > 0, X, 2.0)


def strided(index: tuple[object, ...]) -> Case:
    lists, masks = [], dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    for bit, part in enumerate(index):
        if isinstance(part, slice):
            lists.append([part.start or 0, part.stop or 0, part.step or 1])
            masks["begin"] |= (part.start is None) << bit
            masks["end"] |= (part.stop is None) << bit
        else:
            lists.append([part, part + 1, 1] if isinstance(part, int) else [0, 0, 1])
            masks[{None: "new_axis", ...: "ellipsis"}.get(part, "shrink_axis")] |= 1 << bit
    attributes = {f"{name}_mask": mask for name, mask in masks.items()}
    return case("StridedSlice", IMAGE[index], IMAGE, *ints(lists).T, **attributes)


def movement() -> Iterator[Case]:
    s = np.s_
    for index in [s[1, 2:-1], s[..., -1], s[:, None, ::-2, 3], s[0, ..., None, 1, 2], s[:, -9::-1]]:
        yield strided(index)
    yield strided(s[-1, 4:1:-1, ..., 1:99:2, None])
    yield case("Slice", X[1:, :2, 1:3], X, [1, 0, 1], [-1, 2, 2])
    yield case("Reshape", X.reshape(4, 6), X, [4, -1])
    yield case("ExpandDims", X[..., None], X, -1)
    yield case("Squeeze", X[:1, 0], X[:1, :1], squeeze_dims=[1])
    yield case("Transpose", X.transpose(2, 0, 1), X, [2, 0, 1])
    yield case("ConcatV2", np.concatenate([X, -X], -1), X, -X, -1)
    yield case("Concat", np.concatenate([X, -X], 1), 1, X, -X)
    yield case("Pack", np.stack([X, -X], -2), X, -X, axis=-2)
    yield case("Unpack", list(X.transpose(1, 0, 2)), X, axis=1, num=3)
    yield case("Split", np.split(X, 2, -1), -1, X, num_split=2)
    yield case("SplitV", np.split(X, [1, 3], 2), X, [1, -1, 1], 2, num_split=3)
    yield case("ReverseV2", X[::-1, :, ::-1], X, [0, -1])
    yield case("Reverse", X[::-1, :, ::-1], X, [True, False, True])
    yield case("Tile", np.tile(X, [2, 1, 3]), X, [2, 1, 3])
    yield case("BroadcastTo", np.broadcast_to(Y, X.shape), Y, X.shape)
    pads = [[0, 1], [2, 0], [1, 3]]
    yield case("PadV2", np.pad(X, pads, constant_values=7), X, pads, 7.0)
    for mode in ["reflect", "symmetric"]:
        yield case("MirrorPad", np.pad(X, pads, mode), X, pads, mode=mode.upper())
    deep = np.concatenate([IMAGE[:, i::2, j::2] for i in range(2) for j in range(2)], -1)
    yield case("SpaceToDepth", deep, IMAGE, block_size=2)
    yield case("DepthToSpace", IMAGE, deep, block_size=2)
    yield case("DepthToSpace", first(IMAGE), first(deep), block_size=2, data_format="NCHW")
    padded = np.pad(IMAGE, [[0, 0], [2, 0], [0, 1], [0, 0]])
    batch = np.concatenate([padded[:, i::2, j::3] for i in range(2) for j in range(3)])
    yield case("SpaceToBatchND", batch, IMAGE, [2, 3], [[2, 0], [0, 1]])
    yield case("BatchToSpaceND", IMAGE, batch, [2, 3], [[2, 0], [0, 1]])


def indexing() -> Iterator[Case]:
    yield case("GatherV2", X[:, [[2, 0]]], X, [[2, 0]], 1)
    each = np.stack([X[0][:, [3, 0]], X[1][:, [1, 1]]])
    yield case("GatherV2", each, X, [[3, 0], [1, 1]], 2, batch_dims=1, rank=True)
    yield case("GatherNd", X[[1, 0], [2, 1]], X, [[1, 2], [0, 1]])
    yield case("ScatterNd", ints([0, 11, 0, 7]), ints([[1], [3], [1]]), [5, 7, 6], [4])
    yield case("SparseToDense", ints([9, 5, 9, 5]), ints([1, 3]), [4], 5, 9, rank=True)
    yield case("Where", np.argwhere(X > 0), X > 0)
    yield case("Unique", [ints([4, 1, 2]), ints([0, 1, 0, 2, 1])], ints([4, 1, 4, 2, 1]))
    yield case("ListDiff", [ints([4, 2]), ints([0, 2])], ints([4, 1, 2]), [1, 9])
    yield case("Roll", np.roll(X, [1, -5], [1, 2]), X, [1, -5], [1, -1])
    yield case("DynamicPartition", [Y[1:2], Y[::2]], Y, [1, 0, 1], num_partitions=2)
    yield case("DynamicStitch", Y, [2, 0], 1, Y[::-2], Y[1])
    yield case("InvertPermutation", ints([1, 2, 0]), ints([2, 0, 1]))
    yield case("OneHot", np.eye(3)[[2, 0]], ints([2, 0]), 3, 1.0, 0.0, rank=True)
    yield case("SegmentMean", np.stack([Y[:2].mean(0), 0 * Y[0], Y[2]]), Y, [0, 0, 2])
    yield case("UnsortedSegmentSum", np.stack([0 * Y[0], Y[0] + Y[2]]), Y, [1, -1, 1], 2)
    yield case("MatrixBandPart", np.triu(np.tril(X, 1)), X, 0, 1)
    yield case("MatrixDiag", Y[:, None] * np.eye(4), Y)
    yield case("Shape", ints(X.shape), X)
    yield case("Rank", ints(3), X)
    yield case("Fill", np.full([2, 3], 1.5), ints([2, 3]), 1.5)
    yield case("Range", ints([7, 5, 3]), ints(7), 2, -2)
    yield case("Range", as_array([0, 0.1, 0.2]), 0.0, as_array(0.3), 0.1)
    for name in ["Sum", "Mean", "Max", "Min", "Prod"]:
        yield case(name, getattr(np, name.lower())(X, (0, 2)), X, [0, -1])
    yield case("Any", (X > 1).any(1, keepdims=True), X > 1, 1, keep_dims=True)
    yield case("ArgMax", ints(X.argmax(1)), X, 1, output_type=dtype("int32"))
    yield case("Cumsum", X.cumsum(1) - X, X, 1, exclusive=True)
    yield case("TopKV2", [-np.sort(-X)[..., :2], ints(np.argsort(-X)[..., :2])], X, 2)
    boxes = as_array([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [2, 2, 3, 3], [5, 5, 6, 6]])
    rest = ([0.5, 0.9, 0.7, 0.1], 3, 0.5, 0.2)
    yield case("NonMaxSuppressionV3", ints([1, 2]), boxes, *rest)
    kept = [ints([1, 2, 0]), ints(2)]
    yield case("NonMaxSuppressionV4", kept, boxes, *rest, pad_to_max_output_size=True)


def first(image: np.ndarray) -> np.ndarray:
    return np.moveaxis(image, -1, 1)


def windows(x: np.ndarray, size: int, stride: int, rate: int = 1, fill: float = 0) -> np.ndarray:
    """[batch, rows, columns, channels, size, size], padded as SAME does."""
    span = (size - 1) * rate + 1
    totals = [max((-(-n // stride) - 1) * stride + span - n, 0) for n in x.shape[1:3]]
    pads = [(0, 0), *[(total // 2, total - total // 2) for total in totals], (0, 0)]
    padded = np.pad(x, pads, constant_values=fill)
    return sliding_window_view(padded, (span, span), (1, 2))[
        :, ::stride, ::stride, :, ::rate, ::rate
    ]


def convolve(x: np.ndarray, weights: np.ndarray, stride: int = 1, rate: int = 1) -> np.ndarray:
    return np.einsum("nhwcij,ijco->nhwo", windows(x, len(weights), stride, rate), weights)


def convolve_back(y: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The transpose of the matrix of a convolution with a stride of 2."""
    size = math.prod(shape[1:])
    matrix = convolve(np.eye(size).reshape(size, *shape[1:]), weights, 2).reshape(size, -1)
    return (y.reshape(len(y), -1) @ matrix.T).reshape(shape)


def interpolate(x: np.ndarray, axis: int, places: np.ndarray) -> np.ndarray:
    return np.apply_along_axis(lambda row: np.interp(places, range(len(row)), row), axis, x)


def layers() -> Iterator[Case]:
    weights, two = floats(3, 3, 4, 2), {"strides": [1, 2, 2, 1], "padding": "SAME"}
    halved = convolve(IMAGE, weights, 2).astype(np.float32)
    yield case("Conv2D", halved, IMAGE, weights, **two)
    channels_first = {"strides": [1, 1, 2, 2], "padding": "SAME", "data_format": "NCHW"}
    yield case("Conv2D", first(halved), first(IMAGE), weights, **channels_first)
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 2, 2, 2, 0, 0]}
    dilated = {"strides": [1] * 4, "dilations": [1, 2, 2, 1], **explicit}
    yield case("Conv2D", convolve(IMAGE, weights, 1, 2), IMAGE, weights, **dilated)
    each = np.einsum("nhwcij,ijcm->nhwcm", windows(IMAGE, 3, 2), weights).reshape(2, 3, 4, 8)
    yield case("DepthwiseConv2dNative", each, IMAGE, weights, **two)
    for shape in [(2, 6, 8, 4), (2, 5, 7, 4)]:
        back = convolve_back(halved, weights, shape)
        yield case("Conv2DBackpropInput", back, shape, weights.tolist(), halved, **two)
    taps, pool = windows(IMAGE, 3, 2, fill=np.nan), {"ksize": [1, 3, 3, 1], **two}
    yield case("MaxPool", np.nanmax(taps, (4, 5)), IMAGE, **pool)
    yield case("AvgPool", np.nanmean(taps, (4, 5)), IMAGE, **pool)
    patches = np.moveaxis(windows(IMAGE, 3, 2), 3, 5).reshape(2, 3, 4, 36)
    yield case("ExtractImagePatches", patches, IMAGE, ksizes=[1, 3, 3, 1], rates=[1] * 4, **two)
    yield case("MatMul", Y.T @ Y, Y, Y.T, transpose_a=True, transpose_b=True)
    yield case("BatchMatMulV2", X @ Y.T, X, Y, adj_y=True)
    yield case("Einsum", np.einsum("abc,dc->dab", X, Y), X, Y, equation="abc,dc->dab", rank=True)
    yield case("BiasAdd", X + Y[:, :1], X, Y[:, 0], data_format="NCHW", rank=True)
    yield case("Softmax", np.exp(X) / np.exp(X).sum(-1, keepdims=True), X)
    scale, bias, mean, variance = (*Y, np.abs(Y[0]))
    given = (scale, bias, mean, variance)
    normal = (IMAGE - mean) / np.sqrt(variance + 1e-4) * scale + bias
    yield case("FusedBatchNormV3", normal, IMAGE, *given, is_training=False)
    normal = (IMAGE - IMAGE.mean((0, 1, 2))) / np.sqrt(IMAGE.var((0, 1, 2)) + 1e-4) * scale + bias
    yield case("FusedBatchNorm", first(normal), first(IMAGE), *given, data_format="NCHW")
    near = np.abs(np.arange(4)[:, None] - np.arange(4)) <= 1
    yield case("LRN", IMAGE / np.sqrt(1 + IMAGE**2 @ near), IMAGE, depth_radius=1)
    for flags, places in [
        ({}, np.arange(9) * 6 / 9),
        ({"align_corners": True}, np.linspace(0, 5, 9)),
        ({"half_pixel_centers": True}, (np.arange(9) + 0.5) * 6 / 9 - 0.5),
    ]:
        yield case("ResizeBilinear", interpolate(IMAGE, 1, places), IMAGE, [9, 8], **flags)
        nearest = IMAGE[:, (places + (0.5 if flags else 0) + 1e-6).astype(int)]
        yield case("ResizeNearestNeighbor", nearest, IMAGE, [9, 8], **flags)
    yield case("ResizeArea", IMAGE.reshape(2, 3, 2, 2, 4, 4).mean((2, 4)), IMAGE, [3, 2])
    crop = interpolate(interpolate(IMAGE[1:], 1, np.linspace(1, 4, 3)), 2, np.linspace(0, 3.5, 2))
    yield case("CropAndResize", crop, IMAGE, [[0.2, 0, 0.8, 0.5]], [1], [3, 2])
    box = {"kernel_type": "box", "antialias": True}
    means = IMAGE.reshape(2, 3, 2, 2, 4, 4).mean((2, 4))
    yield case("ScaleAndTranslate", means, IMAGE, [3, 2], [0.5, 0.25], [0.0, 0.0], **box)
    grown = np.nanmax(taps + np.moveaxis(weights[..., 0], 2, 0), (4, 5))
    yield case("Dilation2D", grown, IMAGE, weights[..., 0], rates=[1] * 4, **two)
    steps = np.floor(X.clip(-1, 2) * 5 + 0.5) / 5
    yield case("FakeQuantWithMinMaxVars", steps, X, -1.05, 1.95, num_bits=4)
    stored = np.array([0, 7, 255], np.uint8)
    yield case("Dequantize", stored / 10 - 1, stored, -1.02, 24.48, mode="MIN_FIRST")
    sound = floats(40, 2)
    frames = sliding_window_view(sound.T, 12, 1)[:, ::5] * np.hanning(13)[:12]
    yield case("AudioSpectrogram", abs(np.fft.rfft(frames, 16)), sound, window_size=12, stride=5)


def counting() -> Iterator[Case]:
    a, shifts = ints([7, -7, 100, 1, 7]), ints([0, 1, 31, 30, 2])
    yield case("LeftShift", a << shifts, a, shifts)
    yield case("RightShift", a >> shifts, a, shifts)
    yield case("Cumprod", X.cumprod(1), X, 1)
    yield case("UniqueWithCounts", [a[:4], ints([0, 1, 2, 3, 0]), ints([2, 1, 1, 1])], a)
    yield case("MatrixDiagPart", X.diagonal(0, 1, 2), X)
    yield case("Bucketize", ints(np.digitize(X, [-1, 0.5])), X, boundaries=[-1.0, 0.5])
    yield case("UpperBound", ints([[5, 0, 4]]), np.sort(a)[None], [[100, -8, 7]])
    yield case("Bincount", ints(np.bincount(abs(a), shifts)[:8]), abs(a), 8, shifts)
    labels, chances = [2, 0, 3], np.exp(Y) / np.exp(Y).sum(1, keepdims=True)
    loss = -np.log(chances[range(3), labels])
    yield case("SparseSoftmaxCrossEntropyWithLogits", loss, Y, labels)
    yield case("InTopKV2", np.sort(Y)[:, -2] <= Y[range(3), labels], Y, labels, 2)
    boxes = as_array([[0, 0, 1, 1], [0, 0.5, 1, 1.5], [2, 2, 3, 3]])
    lowered = [ints([1, 2, 0]), as_array([0.9, 0.7, 0.8 * math.exp(-2 / 9)]), ints(3)]
    yield case("NonMaxSuppressionV5", lowered, boxes, [0.8, 0.9, 0.7], 5, 1.0, 0.1, 0.25)


def recurrent() -> Iterator[Case]:
    steps, weights, bias = floats(3, 3, 2), floats(6, 16), floats(16)
    memory, state, states = Y, -Y, []
    for x in steps:
        sums = np.split(np.hstack([x, state]) @ weights + bias, 4, 1)
        gate, forget, _, output = (1 / (1 + np.exp(-each)) for each in sums)
        memory = forget * memory + gate * np.tanh(sums[2])
        state = output * np.tanh(memory)
        states.append(state)
    yield case("BlockLSTMV2", np.stack([*states[:2], 0 * Y]), 2, steps, Y, -Y, weights, *Y, bias)


def fused() -> Iterator[Case]:
    weights, (scale, bias, mean) = floats(3, 3, 4, 4), Y
    window = {"strides": [1] * 4, "padding": "SAME"}
    y, ops = convolve(IMAGE, weights), {"fused_ops": ["BiasAdd", "Add", "Relu6"], "num_args": 2}
    yield case(
        "_FusedConv2D", (y + bias + IMAGE).clip(0, 6), IMAGE, weights, bias, IMAGE, **window, **ops
    )
    y = (y - mean) / np.sqrt(abs(scale) + 0.1) * scale + bias
    ops = {"fused_ops": ["FusedBatchNorm", "LeakyRelu"], "epsilon": 0.1, "leakyrelu_alpha": 0.3}
    given = (first(IMAGE), weights, scale, bias, mean, abs(scale))
    yield case(
        "_FusedConv2D", first(np.maximum(y, 0.3 * y)), *given, data_format="NCHW", **window, **ops
    )
    y = np.einsum("nhwcij,ijc->nhwc", windows(IMAGE, 3, 1), weights[..., 0]) + bias
    given, ops = (IMAGE, weights[..., :1], bias), {"fused_ops": ["BiasAdd", "Relu"]}
    yield case("_FusedDepthwiseConv2dNative", y.clip(0), *given, **window, **ops)
    y = Y.T @ Y + bias
    for name, expected in [
        ("Elu", np.where(y < 0, np.expm1(y), y)),
        ("Tanh", np.tanh(y)),
        ("Sigmoid", 1 / (1 + np.exp(-y))),
        ("GeluExact", y / 2 * (1 + np.vectorize(math.erf)(y / 2**0.5))),
        ("GeluApproximate", y / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (y + 0.044715 * y**3)))),
    ]:
        yield case(
            "_FusedMatMul", expected, Y, Y, bias, transpose_a=True, fused_ops=["BiasAdd", name]
        )


def round_trips() -> Iterator[Case]:
    """Three bits hold -4 to 3, or 0 to 7. In each case the steps are 1 or 0.5."""
    x, name = as_array([-6, -1.5, 0.5, 1.25, 2.5, 9]), "QuantizeAndDequantize"
    given = {"num_bits": 3, "range_given": True}
    yield case(f"{name}V2", as_array([-4.0, -2, 0, 1, 2, 3]), x, -4.0, 1.0, **given)
    up = as_array([-3.0, -1, 1, 1, 3, 3])
    yield case(f"{name}V4", up, x, -1.0, 3.0, round_mode="HALF_UP", narrow_range=True, **given)
    yield case(f"{name}V3", as_array([0, 0, 0.5, 1, 2.5, 3.5]), x, -1.0, 3.5, 3, signed_input=False)
    x, y = as_array([[-4, 1.4], [0.7, 1.5], [0, 0]]), as_array([[-4, 1], [0.5, 1.5], [0, 0]])
    yield case(f"{name}V2", np.rint(x), x, 0.0, 0.0, num_bits=3)
    yield case(f"{name}V4", y, x, [0.0] * 3, [0.0] * 3, num_bits=3, axis=0, rank=True)
    yield case(f"{name}V3", y, x, [-4.0, -1, 0], [1, 1.5, 0], 3, axis=0, rank=True)


CASES = [*elementwise(), *movement(), *indexing(), *layers(), *counting(), *recurrent()]
CASES += [*fused(), *round_trips()]
