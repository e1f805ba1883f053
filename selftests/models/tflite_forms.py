# SPDX-License-Identifier: MIT
"""TFLite models of one op each, in the forms in which importers go wrong."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy import bool_, float32, int8, int16, int32, int64, uint8

from harness import floats
from tflite_files import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    TANH,
    VALID,
    Model,
    Tensor,
    fixed,
    given,
    i32,
    options,
    result,
    scaled,
    state,
)


@dataclass
class Form:
    """steps: by how many a quantised result may differ. static: it needs its inputs' shapes."""

    op: str
    inputs: tuple
    outputs: list
    settings: object = None
    tolerance: float = 2e-5
    steps: int = 0
    static: bool = False
    version: int = 1

    def model(self, dynamic: bool = False) -> Model:
        model = Model(dynamic and not self.static)
        outputs = model.main.many(self.op, self.inputs, self.outputs, self.settings, self.version)
        model.main.give(*outputs)
        return model


FORMS: list[Form] = []


def form(op: str, *inputs: object, out: object = float32, o: object = None, **rest: object) -> None:
    """A first input that is an array is given at run time, and further ones are constants."""
    first = given(inputs[0]) if isinstance(inputs[0], np.ndarray) else inputs[0]
    outputs = out if isinstance(out, list) else [out]
    outputs = [item if isinstance(item, Tensor) else result(item) for item in outputs]
    FORMS.append(Form(op, (first, *inputs[1:]), outputs, o, **rest))


def whole(dtype: type, *shape: int, low: int | None = None, high: int | None = None) -> np.ndarray:
    limits = np.iinfo(dtype)
    low, high = limits.min + 1 if low is None else low, limits.max if high is None else high
    return np.random.default_rng(shape).integers(low, high, shape, dtype, endpoint=True)


def f32(values: object) -> np.ndarray:
    return np.array(values, float32)


X = floats(2, 3, 4) * 3
ROW = floats(3, 1, seed=1)
IMAGE = floats(2, 7, 8, 4)
N = whole(int32, 2, 3, 4, low=-9, high=9)
DIVISORS = i32([3, -2, 5, -7])
TRUTH = X > 0

# Elements

for op in """ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1
RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE""".split():  # noqa: SIM905
    form(op, X)
for op in ["LOG", "RSQRT", "SQRT"]:
    form(op, abs(X))
for op in ["ABS", "NEG", "SIGN"]:
    form(op, N, out=int32)
form("ROUND", f32([-2.5, -0.5, 0.5, 1.5, 2.4]))
form("LEAKY_RELU", X, o=options("LeakyRelu", alpha=1.5))
for approximate in (False, True):
    form("GELU", X, o=options("Gelu", approximate=approximate))
for op, activation in [("Add", RELU), ("Sub", RELU6), ("Mul", RELU_N1_TO_1), ("Div", RELU6)]:
    settings = options(op, fusedActivationFunction=activation)
    form(op.upper(), X, given(ROW), o=settings)
    form(op.upper(), N, DIVISORS, out=int32, o=settings)
for op in ["FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]:
    form(op, X, given(ROW))
    form(op, N, DIVISORS, out=int32)
for op in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
    form(op, N, DIVISORS, out=bool_)
for op in ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"]:
    form(f"STABLEHLO_{op}", X, given(X[::-1]))
form("STABLEHLO_AND", N, N[::-1], out=int32)
form("BITWISE_XOR", N, DIVISORS, out=int32)
form("RIGHT_SHIFT", N * 1001, i32([0, 3, 40, -1]), out=int32)
form("LOGICAL_AND", TRUTH, ROW > 0, out=bool_)
form("LOGICAL_OR", TRUTH, ROW > 0, out=bool_)
form("LOGICAL_NOT", TRUTH, out=bool_)
form("POW", abs(X), ROW)
form("POW", N, i32(3), out=int32)
form("PRELU", IMAGE, floats(1, 1, 4))
form("ATAN2", X, given(X[::-1]))
form("ADD_N", X, given(X * 2), X)
form("SELECT", np.array([True, False]), given(X), -X)
form("SELECT", TRUTH, given(X), -X)
form("SELECT_V2", ROW > 0, given(X), f32(7))
form("SELECT", np.array([False]), given(f32(2)), f32(7))
form("SELECT_V2", np.array([True]), f32([2]), f32(7), out=result(float32, 1, 1), static=True)
for dtype in (int32, int64, bool_):
    form("CAST", X, out=dtype)
form("CAST", given(whole(uint8, 5), **scaled(0.5, 3)))
form("BITCAST", X, out=int32)
form("BITCAST", N, out=int16)
form("BUCKETIZE", X.round(), out=int32, o=options("Bucketize", boundaries=[-2, 0, 0.5, 3]))
form("FAKE_QUANT", X, o=options("FakeQuant", min=-1.3, max=4, numBits=6))
form("DEQUANTIZE", X.astype(np.float16))

# Windows

for padding, stride, dilation in [(SAME, 2, 1), (VALID, 2, 1), (SAME, 1, 2), (VALID, 1, 3)]:
    window = {"padding": padding, "strideH": stride, "strideW": 3 if stride > 1 else 1}
    dilated = {**window, "dilationHFactor": dilation, "fusedActivationFunction": RELU6}
    form("CONV_2D", IMAGE, floats(5, 3, 2, 4), floats(5), o=options("Conv2D", **dilated))
    settings = options("DepthwiseConv2D", depthMultiplier=2, **dilated)
    form("DEPTHWISE_CONV_2D", IMAGE, floats(1, 3, 2, 8), floats(8), o=settings)
    settings = options("Conv3D", strideD=2, **dilated)
    form("CONV_3D", floats(1, 5, 7, 8, 2), floats(2, 3, 2, 2, 3), floats(3), o=settings)
    if dilation == 1:
        for op in ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]:
            pool = {"filterHeight": 3, "filterWidth": 4, "fusedActivationFunction": RELU_N1_TO_1}
            form(op, IMAGE, o=options("Pool2D", **window, **pool))
UNIT = {"strideH": 1, "strideW": 1}
form("CONV_2D", IMAGE, floats(6, 3, 3, 2), floats(6), o=options("Conv2D", **UNIT))
form("CONV_2D", IMAGE, given(floats(2, 1, 1, 4)), floats(2), o=options("Conv2D", **UNIT))
for padding, shape in [(SAME, [14, 24]), (SAME, [13, 22]), (VALID, [15, 23]), (VALID, [16, 25])]:
    window = {"padding": padding, "strideH": 2, "strideW": 3}
    settings = options("TransposeConv", fusedActivationFunction=RELU, **window)
    inputs = [fixed(i32([2, *shape, 3])), floats(3, 3, 2, 4), given(IMAGE), floats(3)]
    form("TRANSPOSE_CONV", *inputs, o=settings, version=4)
settings = options("TransposeConv", strideH=2, strideW=2)
form("TRANSPOSE_CONV", i32([2, 14, 16, 3]), floats(3, 4, 4, 4), given(IMAGE), o=settings)
inputs = [fixed(i32([1, 4, 3, 7, 3])), floats(2, 3, 3, 3, 2), given(floats(1, 2, 3, 4, 2))]
form("CONV_3D_TRANSPOSE", *inputs, floats(3), o=options("Conv3D", strideD=2, strideH=1, strideW=2))
for (corners, half), size in product([(0, 0), (1, 0), (0, 1)], [[14, 5], [3, 19]]):
    grid = {"alignCorners": corners, "halfPixelCenters": half}
    form("RESIZE_BILINEAR", IMAGE, i32(size), o=options("ResizeBilinear", **grid))
    form("RESIZE_NEAREST_NEIGHBOR", IMAGE, i32(size), o=options("ResizeNearestNeighbor", **grid))

# Products and reductions

for keep in (False, True):
    settings = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=RELU)
    form("FULLY_CONNECTED", X, floats(5, 4), floats(5), o=settings)
    form("FULLY_CONNECTED", floats(4), floats(5, 4), None, o=settings)
form("FULLY_CONNECTED", X, given(floats(5, 12)), None, o=options("FullyConnected"))
form("BATCH_MATMUL", X, floats(4, 5), o=options("BatchMatMul"))
form("BATCH_MATMUL", X, given(floats(3, 1, 5, 3)), o=options("BatchMatMul", adjX=1, adjY=1))
form("MATRIX_DIAG", X)
form("MATRIX_SET_DIAG", X, floats(2, 3))
for op in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
    form(op, X, i32([2, -1, 0]), o=options("Reducer", keepDims=True))
    form(op, N, i32(1), out=int32, o=options("Reducer"))
form("SUM", X, i32([]), o=options("Reducer"))
form("SUM", X, given(i32([1])), o=options("Reducer"))
for keep in (False, True):
    form("SUM", X, given(i32([2, -1, 0, 2])), o=options("Reducer", keepDims=keep))
form("SUM", f32(3), given(i32([0])), o=options("Reducer"))
for op in ["REDUCE_ANY", "REDUCE_ALL"]:
    form(op, TRUTH, i32([0]), out=bool_, o=options("Reducer"))
form("ARG_MAX", N // 5, i32(-1), out=int32, o=options("ArgMax", outputType=2))
form("ARG_MIN", X, i32([1]), out=int64, o=options("ArgMin", outputType=4))
form("CUMSUM", X, i32(1), o=options("Cumsum", exclusive=True))
form("CUMSUM", X, i32(-1), o=options("Cumsum", reverse=True))
form("TOPK_V2", N // 3, i32(3), out=[int32, int32])
form("SOFTMAX", X, o=options("Softmax", beta=0.3))
form("L2_NORMALIZATION", f32([[3, 4], [0, 0], [1e-8, 0]]), o=options("L2Norm"))
settings = options("LocalResponseNormalization", radius=1, bias=2, alpha=0.5, beta=0.7)
form("LOCAL_RESPONSE_NORMALIZATION", IMAGE, o=settings)
form("SEGMENT_SUM", floats(4, 3), given(i32([0, 0, 1, 2])))
for op in ["SUM", "PROD", "MAX", "MIN"]:
    form(f"UNSORTED_SEGMENT_{op}", floats(5, 3), given(i32([2, 0, -1, 2, 3])), i32(4))
BOX = [np.array(part, int64) for part in ([1, 2, 2], [1, 1, 2], [1, 2, 1])]
for function in range(1, 7):
    x, first = (X, f32(0.5)) if function < 5 else (TRUTH, np.array(function == 5))
    settings = options("ReduceWindow", reduceFunction=function)
    form("REDUCE_WINDOW", x, first, *BOX, out=x.dtype, o=settings)

# Generators

form("SHAPE", X, out=int64, o=options("Shape", outType=4))
form("RANK", X, out=int32)
form("FILL", i32([2, 3]), f32(1.5), static=True)
form("RANGE", i32(9), i32(-2), given(i32(-3)), out=int32)
form("RANGE", f32(0.5), f32(3), f32(0.75))
form("RANGE", f32(1), f32(1.6), f32(0.2))
form("BROADCAST_ARGS", i32([2, 1, 4]), i32([3, 1]), out=int32, static=True)
for axis in (-1, 0):
    form("ONE_HOT", i32([[0, 3], [-1, 4]]), i32(4), f32(5), f32(-1), o=options("OneHot", axis=axis))

# Movement

form("RESHAPE", X, i32([4, -1]))
form("RESHAPE", X, given(i32([4, -1])), static=True)
form("RESHAPE", X, o=options("Reshape", newShape=[-1, 6]))
form("RESHAPE", f32([3]), o=options("Reshape", newShape=[0]))
form("SQUEEZE", floats(1, 3, 1, 1), o=options("Squeeze", squeezeDims=[-1, 0, 3]))
form("SQUEEZE", floats(1, 3, 1), o=options("Squeeze"))
form("EXPAND_DIMS", X, i32(-2))
form("BROADCAST_TO", ROW, i32([2, 3, 4]), version=2)
form("TILE", X, i32([2, 1, 3]))
form("TRANSPOSE", X, i32([2, 0, -2]))
form("REVERSE_V2", X, i32([1]))
form("SLICE", X, i32([1, 0, 1]), i32([1, -1, 2]))
form("SLICE", X, given(i32([1, 0, 1])), i32([1, -1, 2]), static=True)
for masks in [
    {},
    {"beginMask": 5, "endMask": 2},
    {"shrinkAxisMask": 2},
    {"ellipsisMask": 1, "newAxisMask": 2},
]:
    bounds = [i32([0, -1, 3]), i32([5, 0, 0]), i32([1, 1 if "shrinkAxisMask" in masks else -1, -2])]
    form("STRIDED_SLICE", X, *bounds, o=options("StridedSlice", **masks))
bounds = [i32([1, 1, 1]), i32([1, 2, 2]), i32([1, 1, 1])]
form("STRIDED_SLICE", X, *bounds, o=options("StridedSlice", offset=True))
bounds[1] = i32([2, 2, 2])
form("STRIDED_SLICE", X, *bounds, o=options("StridedSlice", shrinkAxisMask=6, beginMask=2))
bounds = [i32([-1, 1, -3]), i32([1, 2, 2]), i32([1, 1, 1])]
form("STRIDED_SLICE", X, *bounds, o=options("StridedSlice", offset=True, beginMask=2))
form("CONCATENATION", X, floats(2, 1, 4), given(X), o=options("Concatenation", axis=-2))
form("PACK", X, -X, o=options("Pack", valuesCount=2, axis=-1))
form("UNPACK", X, out=[float32] * 3, o=options("Unpack", num=3, axis=1))
form("SPLIT", fixed(i32(-1)), given(X), out=[float32] * 2, o=options("Split", numSplits=2))
form("SPLIT_V", X, i32([1, -1]), i32(2), out=[float32] * 2, o=options("SplitV", numSplits=2))
PADS = i32([[0, 1], [2, 0], [1, 3]])
form("PAD", X, PADS)
form("PADV2", X, PADS, f32(-4))
for mode in (0, 1):
    form("MIRROR_PAD", X, PADS, o=options("MirrorPad", mode=mode))
form("DILATE", X, i32([1, 3, 2]), f32(9))
edges = {"edgePaddingLow": [0, 2, -1], "edgePaddingHigh": [1, 0, 1], "interiorPadding": [0, 1, 2]}
form("STABLEHLO_PAD", X, f32(9), o=options("StablehloPad", **edges))
form("SPACE_TO_BATCH_ND", IMAGE, i32([2, 3]), i32([[1, 0], [2, 2]]))
form("BATCH_TO_SPACE_ND", floats(12, 2, 3, 2), i32([2, 3]), i32([[1, 0], [2, 2]]))
form("SPACE_TO_DEPTH", floats(1, 4, 6, 3), o=options("SpaceToDepth", blockSize=2))
form("DEPTH_TO_SPACE", floats(1, 2, 3, 8), o=options("DepthToSpace", blockSize=2))

# Indices

form("GATHER", X, given(i32([[2, 0], [1, 1]])), o=options("Gather", axis=-1))
form("GATHER", X, given(i32([[2, 0], [1, 1]])), o=options("Gather", axis=2, batchDims=1))
form("GATHER_ND", X, given(i32([[1, 2], [0, 0]])))
form("EMBEDDING_LOOKUP", i32([1, 0, 1]), X)
form("SCATTER_ND", i32([[1], [3], [1]]), given(floats(3, 2)), i32([4, 2]), static=True)
settings = options("SparseToDense")
form("SPARSE_TO_DENSE", i32([[0, 1], [2, 0]]), i32([3, 2]), f32([5, 6]), f32(-1), o=settings)
form("WHERE", TRUTH, out=int64)
form("UNIQUE", N.ravel(), out=[int32, int32], o=options("Unique"))
form("REVERSE_SEQUENCE", X, i32([3, 2]), o=options("ReverseSequence", seqDim=2))
for update, start in [((2, 1, 4), [0, 1, 0]), ((1, 2, 2), [5, -1, 3]), ((2, 3, 4), [1, 1, 1])]:
    form("DYNAMIC_UPDATE_SLICE", X, given(floats(*update, seed=2)), given(i32(start)), static=True)
slices = {"offsetDims": [2, 3], "collapsedSliceDims": [0], "startIndexMap": [0, 2]}
settings = options("StablehloGather", indexVectorDim=2, sliceSizes=[1, 3, 2], **slices)
starts = given(i32([[[0, 1], [1, 9]], [[1, 0], [0, 2]]]))
form("STABLEHLO_GATHER", X, starts, out=result(float32, 2, 2, 3, 2), o=settings, static=True)

# Detection

CORNERS = np.random.default_rng(1).random((40, 2), float32)
BOXES = np.hstack([CORNERS, CORNERS + 0.4])
for most in (5, 50):
    limits = [given(floats(40)), i32(most), f32(0.3), f32(-0.5)]
    form("NON_MAX_SUPPRESSION_V4", BOXES, *limits, out=[int32, int32])
    form("NON_MAX_SUPPRESSION_V5", BOXES, *limits, f32(0), out=[int32, float32, int32])
for most, overlap, least in [(9, 0.6, 0.1), (50, 1, 0.5), (3, 0.5, 9)]:
    limits = [given(abs(floats(40))), i32(most), f32(overlap), f32(least), f32(0.3)]
    form("NON_MAX_SUPPRESSION_V5", BOXES, *limits, out=[int32, float32, int32])
HALF_OVERLAP = f32([[0, 0, 1, 2], [0, 0, 1, 1]])
form("NON_MAX_SUPPRESSION_V4", HALF_OVERLAP, f32([2, 1]), i32(2), f32(0.5), f32(0), out=[int32] * 2)
ANCHORS = np.hstack([CORNERS, np.full((40, 2), 0.3, float32)])
DETECTOR = {
    "max_detections": 6,
    "max_classes_per_detection": 1,
    "num_classes": 3,
    "nms_score_threshold": 0.0,
    "nms_iou_threshold": 0.3,
    **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
}
for classes, changes in [
    (4, {}),
    (3, {"max_classes_per_detection": 2}),
    (4, {"use_regular_nms": True}),
    (4, {"use_regular_nms": True, "detections_per_class": 1}),
    (3, {"use_regular_nms": True, "max_detections": 200, "nms_score_threshold": 1.0}),
]:
    inputs = [floats(1, 40, 6), given(floats(1, 40, classes)), ANCHORS]
    form("TFLite_Detection_PostProcess", *inputs, out=[float32] * 4, o=DETECTOR | changes)

# Audio

for squared in (False, True):
    settings = {"window_size": 50, "stride": 20, "magnitude_squared": squared}
    form("AudioSpectrogram", floats(135, 2), o=settings)
settings = {"lower_frequency_limit": 200, "upper_frequency_limit": 4000}
settings |= {"filterbank_channel_count": 12, "dct_coefficient_count": 7}
form("Mfcc", floats(1, 3, 129) ** 2, given(i32([16000])), o=settings, static=True)

# Recurrent layers, of 5 inputs and 4 units


def lstm_weights(coupled=False, peepholes=False, projected=False, seed=0, width=5) -> list:
    def gates(count: int, *shape: int) -> list:
        made = [floats(*shape, seed=seed + gate + count * len(shape)) / 2 for gate in range(count)]
        return [None if coupled else made[0], *made[1:]]

    projection = [floats(3, 4, seed=seed), floats(3, seed=seed)] if projected else [None] * 2
    return [
        *gates(4, 4, width),
        *gates(4, 4, 3 if projected else 4),
        *(gates(3, 4) if peepholes else [None] * 3),
        *gates(4, 4),
        *projection,
    ]


STEPS = floats(2, 2, 5)
SEQUENCE = floats(2, 6, 5)
for coupled, peepholes, projected, normed, activation in [
    (0, 0, 0, 0, TANH),
    (1, 1, 0, 0, RELU),
    (0, 1, 1, 0, TANH),
    (0, 1, 1, 1, TANH),
    (1, 0, 0, 1, RELU6),
]:
    norms = [floats(4, seed=9 + gate) if normed and gate >= coupled else None for gate in range(4)]
    cell = {"fusedActivationFunction": activation, "cellClip": 0.8, "projClip": 0.6}
    weights = lstm_weights(coupled, peepholes, projected)
    for time_major, batch in [(False, 2), (True, 6)]:
        states = [state(batch, 3 if projected else 4), state(batch, 4)]
        settings = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **cell)
        form("UNIDIRECTIONAL_SEQUENCE_LSTM", SEQUENCE, *weights, *states, *norms, o=settings)
    form("LSTM", floats(6, 5), *weights, *states, *norms, o=options("LSTM", **cell))
weights = lstm_weights()
weights[4:8] = [floats(4, seed=gate) for gate in range(4)]
settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
settings.diagonalRecurrentTensors = True
form("UNIDIRECTIONAL_SEQUENCE_LSTM", SEQUENCE, *weights, state(2, 4), state(2, 4), o=settings)
CELL = [floats(4, 5), floats(4, 4) / 2, floats(4), state(2, 4)]
BACK = [floats(4, 5, seed=1), floats(4, 4, seed=1) / 2, floats(4, seed=1), state(2, 4)]
form("RNN", floats(2, 5), *CELL, o=options("RNN", fusedActivationFunction=RELU6))
settings = options("SequenceRNN", fusedActivationFunction=TANH)
form("UNIDIRECTIONAL_SEQUENCE_RNN", SEQUENCE, *CELL, o=settings)
for merge, time_major, aux in [(0, 0, None), (1, 1, None), (0, 0, "weighted"), (1, 1, "bare")]:
    ways = {"fusedActivationFunction": TANH, "mergeOutputs": merge, "timeMajor": time_major}
    second = given(floats(2, 2, 5, seed=3)) if aux else None
    extra = [floats(4, 5, seed=20 + gate) if aux == "weighted" else None for gate in range(8)]
    outputs = [float32] * (2 - merge)
    settings = options("BidirectionalSequenceRNN", **ways)
    inputs = [STEPS, *CELL, *BACK, second, *extra[:2]]
    form("BIDIRECTIONAL_SEQUENCE_RNN", *inputs, out=outputs, o=settings)
    settings = options("BidirectionalSequenceLSTM", **ways)
    weights = [*lstm_weights(peepholes=True), *lstm_weights(seed=30), *[state(2, 4)] * 4]
    form("BIDIRECTIONAL_SEQUENCE_LSTM", STEPS, *weights, second, *extra, out=outputs, o=settings)
settings = options("SVDF", rank=2, fusedActivationFunction=RELU)
form("SVDF", floats(2, 5), floats(6, 5), floats(6, 4), floats(3), state(2, 24), o=settings)

# Quantised tensors

for dtype, zero in [(int8, -3), (uint8, 120)]:
    image = given(whole(dtype, 1, 5, 6, 4), **scaled(0.02, zero))
    same, other = result(dtype, **scaled(0.02, zero)), result(dtype, **scaled(0.05, zero + 9))
    scales = f32([0.002, 0.004, 0.001, 0.003]) if dtype == int8 else f32(0.002)
    middle = 0 if dtype == int8 else 131
    bias = fixed(whole(int32, 4, low=-9000, high=9000), **scaled(scales * f32(0.02)))
    weights = fixed(whole(dtype, 4, 3, 3, 4), **scaled(scales, middle))
    settings = options("Conv2D", fusedActivationFunction=RELU6, **UNIT)
    form("CONV_2D", image, weights, bias, out=other, o=settings, steps=1)
    settings = options("TransposeConv", strideH=2, strideW=2)
    shape = fixed(i32([1, 10, 12, 4]))
    form("TRANSPOSE_CONV", shape, weights, image, bias, out=other, o=settings, steps=1, version=3)
    weights = fixed(whole(dtype, 1, 3, 3, 4), **scaled(scales, middle, 3))
    settings = options("DepthwiseConv2D", depthMultiplier=1, **UNIT)
    form("DEPTHWISE_CONV_2D", image, weights, bias, out=other, o=settings, steps=1)
    weights = fixed(whole(dtype, 4, 24), **scaled(scales, middle))
    form("FULLY_CONNECTED", image, weights, bias, out=other, o=options("FullyConnected"), steps=1)
    for op in ["Add", "Mul"]:
        row = fixed(whole(dtype, 4), **scaled(0.01, zero + 1))
        form(op.upper(), image, row, out=other, o=options(op), steps=1)
    pool = options("Pool2D", filterHeight=2, filterWidth=3, **UNIT)
    form("AVERAGE_POOL_2D", image, out=same, o=pool, steps=1)
    form("MAX_POOL_2D", image, out=same, o=pool)
    form("MEAN", image, i32([1, 2]), out=other, o=options("Reducer"), steps=1)
    form("PAD", image, i32([[0, 0], [1, 1], [0, 2], [0, 0]]), out=same)
    form("TRANSPOSE", image, i32([0, 3, 1, 2]), out=same)
    form("ARG_MAX", image, i32(3), out=int32, o=options("ArgMax", outputType=2))
    chance = result(dtype, **scaled(1 / 256, np.iinfo(dtype).min))
    form("SOFTMAX", image, out=chance, o=options("Softmax", beta=1), steps=1)
    form("LOGISTIC", image, out=chance, steps=1)
    form("DEQUANTIZE", image)
    form("QUANTIZE", X, out=same)
    form("QUANTIZE", image, out=result(int8, **scaled(0.02, 7)))
form("QUANTIZE", given(whole(int16, 2, 3), **scaled(2**-9)), out=result(int32, **scaled(2**-14, 5)))
left, right = (given(whole(uint8, 2, 3), **scaled(scale, 100)) for scale in (0.1, 0.23))
settings = options("Concatenation", axis=1)
form("CONCATENATION", left, right, out=result(uint8, **scaled(0.23, 100)), o=settings, steps=1)
inputs = [given(whole(int16, 2, 24), **scaled(1e-4)), fixed(whole(int8, 4, 24), **scaled(0.002))]
bias = fixed(whole(int64, 4, low=-(10**6), high=10**6), **scaled(2e-7))
settings = options("FullyConnected")
form("FULLY_CONNECTED", *inputs, bias, out=result(int16, **scaled(3e-4)), o=settings, steps=1)

# Quantised weights of float ops, whose inputs LiteRT rounds to 8 bits

BYTES = whole(int8, 4, 24)
for weights in [
    fixed(BYTES, **scaled(0.01)),
    fixed(BYTES, **scaled([0.01, 0.02, 0.005, 0.01])),
    fixed(BYTES.view(uint8), **scaled(0.01)),
]:
    form("FULLY_CONNECTED", floats(2, 24), weights, floats(4), o=settings, tolerance=0.02)
    form("EMBEDDING_LOOKUP", i32([3, 0, 3]), weights)
weights = fixed(whole(int8, 3, 2, 2, 4), **scaled(0.01))
form("CONV_2D", IMAGE, weights, floats(3), o=options("Conv2D", **UNIT), tolerance=0.02)
weights = [
    fixed((w * 50).astype(int8), **scaled(0.02)) if w is not None and w.ndim == 2 else w
    for w in lstm_weights()
]
settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
inputs = [SEQUENCE, *weights, state(2, 4), state(2, 4)]
form("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, o=settings, tolerance=0.03)
NIBBLES = fixed(whole(uint8, 4, 16), type=17, shape=[4, 32], **scaled([0.1, 0.2, 0.3, 0.4]))
form("EMBEDDING_LOOKUP", i32([2, 1]), NIBBLES)
