# SPDX-License-Identifier: MIT
"""Single ops as MNN's files have them, whichever format they were converted from."""

import itertools
import struct

import numpy as np

from harness import floats
from mnn_files import Case, blob, op

IMAGE, LAST = floats(2, 6, 7, 9), floats(2, 6, 8, 4)
FRACTIONS = np.abs(np.tanh(IMAGE)) * np.float32(0.9) + np.float32(0.05)
WHOLE = (floats(3, 8) * 9).astype(np.int32)
CASES: list[Case] = []


def i32(*values) -> np.ndarray:
    return np.array(values, np.int32)


def one(value: float) -> np.ndarray:
    return np.array(value, np.int32 if isinstance(value, int) else np.float32)


def numbers(count: int, seed: int = 5) -> list[float]:
    return floats(count, seed=seed).tolist()


def add(name: str, *inputs, c=(), order="NCHW", outputs=1, tolerance=2e-5, **fields) -> None:
    """`name` is "TYPE", or "TYPE:TABLE" with the type of its parameters; `c` are constants."""
    kind, _, table = name.partition(":")
    CASES.append(Case(kind, table, fields, inputs, c, order, outputs, tolerance))


def packed(name: str, *inputs, **more) -> None:
    add(name, *inputs, order="NC4HW4", **more)


def last(name: str, *inputs, **more) -> None:
    add(name, *inputs, order="NHWC", **more)


def add_elementwise() -> None:
    for names, x in [
        ("ABS NEG FLOOR CEIL SQUARE EXP SIN COS ATAN BNLL SINH ASINH SIGN ROUND COSH ERF", IMAGE),
        ("ERFC EXPM1 SIGMOID TANH HARDSWISH GELU GELU_STANDARD SILU", IMAGE),
        ("SQRT RSQRT LOG TAN ASIN ACOS RECIPROCAL LOG1P ATANH ERFINV", FRACTIONS),
        ("ACOSH", FRACTIONS + 1),
        ("ROUND", np.arange(-8, 8, dtype=np.float32) / 4),
        ("ABS NEG SQUARE SIGN", WHOLE),
    ]:
        for name in names.split():
            add("UnaryOp:UnaryOp", x, opType=name, tolerance=3e-4)
    both = "ADD SUB MUL REALDIV MINIMUM MAXIMUM GREATER GREATER_EQUAL LESS LESS_EQUAL EQUAL"
    both += " NOTEQUAL FLOORDIV SquaredDifference MOD"
    for name in [*both.split(), "POW", "FLOORMOD", "ATAN2"]:
        add("BinaryOp:BinaryOp", FRACTIONS * 3, floats(7, 1), opType=name)
    for name in [*both.split(), "FLOORMOD", "BITWISE_AND", "BITWISE_OR", "BITWISE_XOR"]:
        add("BinaryOp:BinaryOp", WHOLE, i32(3, -2, 5, 1, -7, 4, 2, 6), opType=name)
    for name in ["LOGICALOR", "LOGICALXOR", "LEFTSHIFT", "RIGHTSHIFT", "FLOORMOD"]:
        add("BinaryOp:BinaryOp", np.abs(WHOLE) % 5, i32(1, 2, 3, 1, 2, 3, 4, 4), opType=name)
    packed("BinaryOp:BinaryOp", IMAGE, floats(1, 6, 1, 1), opType="ADD", activationType=1)
    for name in ["PROD", "SUM", "MAXIMUM", "SUB"]:
        packed("Eltwise:Eltwise", IMAGE, FRACTIONS, IMAGE * 2, type=name)
    for name in ["Sigmoid", "TanH", "ReLU", "ReLU6", "Identity", "ZerosLike", "Size", "Rank"]:
        add(name, IMAGE * 3, tolerance=3e-4)
    add("ReLU:Relu", IMAGE, slope=0.25)
    add("ReLU6:Relu6", IMAGE, minValue=-0.5, maxValue=1.0)
    add("ELU:ELU", IMAGE, alpha=0.5, tolerance=1e-4)
    add("Selu:Selu", IMAGE, scale=1.25, alpha=1.5, tolerance=1e-4)
    add("Threshold:ELU", IMAGE, alpha=0.5)
    packed("PReLU:PRelu", IMAGE, slopeCount=6, slope=numbers(6))
    packed("Scale:Scale", IMAGE, channels=6, scaleData=numbers(6), biasData=numbers(6, 1))
    packed("SpatialProduct", IMAGE[:1], floats(1, 1, 7, 9))
    for target in ["DT_FLOAT", "DT_BOOL", "DT_INT64"]:
        add("Cast:CastParam", WHOLE, dstT=target)
    add("CastLike", IMAGE * 4, WHOLE)
    add("Select", WHOLE % 2, floats(3, 8), floats(3, 8, seed=1))


def add_windows() -> None:
    shape = {"kernelX": 3, "kernelY": 2, "outputCount": 4, "inputCount": 6}
    for more in [
        {"padX": 1, "padY": 2, "relu": True},
        {"pads": [0, 1, 2, 1], "strideX": 2, "dilateY": 2, "relu6": True},
        {"padMode": "SAME", "strideX": 2, "strideY": 2},
        {"padMode": "VALID", "strideY": 3},
    ]:
        weights = {"weight": numbers(144), "bias": numbers(4)}
        packed("Convolution:Convolution2D", IMAGE, common=shape | more, **weights)
        packed("Deconvolution:Convolution2D", IMAGE, common=shape | more, **weights)
        common = shape | more | {"outputCount": 6, "group": 6}
        weights = {"weight": numbers(36), "bias": numbers(6)}
        packed("ConvolutionDepthwise:Convolution2D", IMAGE, common=common, **weights)
        packed("DeconvolutionDepthwise:Convolution2D", IMAGE, common=common, **weights)
    common = shape | {"outputCount": 6, "inputCount": 6, "group": 6}
    for filters in [floats(6, 1, 2, 3), floats(1, 6, 2, 3)]:
        packed("ConvolutionDepthwise:Convolution2D", IMAGE, c=[filters], common=common)
    weights = {"weight": numbers(72), "bias": numbers(4)}
    packed("Convolution:Convolution2D", IMAGE, common=shape | {"group": 2}, **weights)
    weights = {"weight": numbers(96), "bias": numbers(4)}
    last("Convolution:Convolution2D", LAST, common=shape | {"inputCount": 4}, **weights)
    common = shape | {"padMode": "SAME", "strideX": 2, "strideY": 2, "hasOutputShape": True}
    weights = {"weight": numbers(144), "bias": numbers(4)}
    packed("Deconvolution:Convolution2D", IMAGE, c=[i32(1, 13, 18, 1)], common=common, **weights)
    add("Im2Col:Convolution2D", IMAGE, common=shape | {"padX": 1, "strideY": 2})
    common = shape | {"padX": 1, "strideY": 2}
    add("Col2Im:Convolution2D", floats(1, 12, 15), c=[i32(6, 5)], common=common)
    packed("Pooling:Pool", IMAGE, type="AVEPOOL", kernelX=12, kernelY=8, strideX=1, strideY=1)
    for kind, more in itertools.product(
        ["MAXPOOL", "AVEPOOL"],
        [
            {"padX": 1, "padY": 1},
            {"ceilModel": False},
            {"pads": [1, 0, 1, 1], "ceilModel": False},
            {"pads": [1, 1, 1, 1], "countType": "INCLUDE_PADDING"},
            {"padX": 1, "countType": "EXCLUDE_PADDING"},
            {"padType": "SAME"},
            {"padType": "VALID"},
            {"isGlobal": True},
            {"kernelX": 2, "kernelY": 2, "padX": 1, "padY": 1},
        ],
    ):
        window = {"kernelX": 4, "kernelY": 3, "strideX": 2, "strideY": 2}
        packed("Pooling:Pool", IMAGE, type=kind, **(window | more))
    window = {"kernelX": 1, "kernelY": 3, "strideX": 1, "strideY": 2, "ceilModel": False}
    for kind in ["MAXPOOL", "AVEPOOL"]:
        packed("Pooling:Pool", floats(2, 3, 9), type=kind, padY=1, pads=[1, 1], **window)
    last("Pooling:Pool", LAST, kernelX=2, kernelY=2, strideX=2, strideY=2)
    volume = floats(1, 4, 4, 5, 6)
    packed("Pooling3D:Pool3D", volume, kernels=[2, 3, 2], strides=[2, 1, 2], pads=[0, 1, 1])
    packed("Pooling3D:Pool3D", volume, type="AVEPOOL", isGlobal=True)
    common = {"kernels": [2, 3, 1], "strides": [1, 2, 1], "dilates": [1, 1, 1], "pads": [1, 1, 0]}
    common |= {"inputCount": 4, "outputCount": 2}
    for name in ["Convolution3D", "ConvTranspose3D"]:
        packed(f"{name}:Convolution3D", volume, common=common, weight=numbers(48), bias=numbers(2))


def add_images() -> None:
    grids = ["AlignCorners", "HalfPixels", "PytorchHalfPixels", "Asymmetric"]
    for kind, grid in itertools.product([1, 2, 4], grids):
        packed("Interp:Interp", IMAGE, resizeType=kind, ctm=grid, outputWidth=16, outputHeight=5)
    for more in [{"alignCorners": True}, {"halfPixelCenters": True}, {}]:
        for kind in [1, 2]:
            packed("Interp:Interp", IMAGE, resizeType=kind, widthScale=2.0, heightScale=1.5, **more)
    # At these lengths, float32 picks other pixels than exact arithmetic does.
    for kind, grid in itertools.product([1, 4], [*grids, "TensorflowHalfPixels"]):
        fields, x = {"resizeType": kind, "ctm": grid}, floats(1, 1, 26, 14)
        packed("Interp:Interp", x, outputHeight=44, outputWidth=46, **fields)
        packed("Interp:Interp", x, c=[np.float32([1, 1, 1.7, 3.3])], **fields)
    packed("Interp:Interp", IMAGE, resizeType=3, ctm=grids[0], widthScale=2.0, heightScale=2.0)
    packed("Interp:Interp", IMAGE, c=[i32(14, 4)], resizeType=2)
    last("Interp:Interp", LAST, c=[i32(12, 4)], resizeType=2)
    packed("Interp:Interp", IMAGE, c=[np.float32([1, 1, 1.5, 2])], resizeType=2, ctm=grids[1])
    packed("Resize:Resize", IMAGE, xScale=2.0, yScale=1.5)
    for mode, outside in itertools.product(["BILINEAR", "NEAREST"], ["ZEROS", "CLAMP"]):
        packed(
            "GridSample:GridSample", IMAGE, c=[floats(2, 3, 4, 2)], mode=mode, paddingMode=outside
        )
    for mode in ["DCR", "CRD"]:
        add("DepthToSpace:DepthSpaceParam", floats(1, 8, 2, 3), blockSize=2, mode=mode)
    last("DepthToSpace:DepthSpaceParam", floats(1, 2, 3, 8), blockSize=2)
    last("SpaceToDepth:DepthSpaceParam", LAST, blockSize=2)
    regions = np.float32([[0.1, 0.2, 0.9, 0.7], [0.3, -0.1, 0.6, 1.2]])
    c = [regions, i32(1, 0), i32(3, 4)]
    last("CropAndResize:CropAndResize", LAST, c=c, extrapolationValue=2.0)
    size = {"pooledWidth": 3, "pooledHeight": 2, "spatialScale": 0.5, "samplingRatio": 2}
    packed("ROIAlign:RoiParameters", IMAGE, c=[np.abs(regions) * 12, i32(1, 0)], **size)
    regions = np.float32([[1, 2, 3, 14, 10], [0, 0, 2, 9, 12]])
    packed("ROIPooling:RoiParameters", IMAGE, regions, **size)


def add_statistics() -> None:
    for region in [0, 1]:
        packed("LRN:LRN", IMAGE, regionType=region, localSize=3, alpha=0.5, beta=0.75)
        packed("Normalize:Normalize", IMAGE, acrossSpatial=region, eps=0.01, scale=numbers(6))
    for axis in [1, -1]:
        add("Softmax:Axis", IMAGE, axis=axis, tolerance=1e-4)
    for axes, count in [([-1], 9), ([2, 3], 63), ([1], 6)]:
        weights = {"gamma": numbers(count), "beta": numbers(count, 1)}
        add("LayerNorm:LayerNorm", IMAGE, axis=axes, epsilon=0.01, **weights)
    add("LayerNorm:LayerNorm", IMAGE, axis=[-1], epsilon=0.01, useRMSNorm=True)
    add("LayerNorm:LayerNorm", IMAGE, axis=[-1], epsilon=0.01, group=3)
    add("CosineSimilarity", IMAGE, FRACTIONS, c=[one(1)])
    for name in ["SUM", "MEAN", "MAXIMUM", "MINIMUM", "PROD"]:
        add("Reduction:ReductionParam", IMAGE, operation=name, dim=[-1])
    for name in ["ANY", "ALL"]:
        add("Reduction:ReductionParam", (WHOLE > 5).astype(np.int32), operation=name, dim=[0])
    add("Reduction:ReductionParam", IMAGE, c=[i32(1, 3)], keepDims=True)
    add("Reduction:ReductionParam", IMAGE, operation="MAXIMUM")
    add("ArgMax:ArgMax", IMAGE, axis=1, topK=1)
    add("ArgMin:ArgMax", IMAGE, axis=-1, topK=1)
    add("TopKV2", IMAGE, c=[one(3)], outputs=2)
    add("TopKV2:TopKV2", IMAGE, c=[one(2), one(1)], largest=False, outputs=2)
    add("CumSum:CumSum", IMAGE, c=[one(2)], reverse=True)
    add("MatMul:MatMul", floats(4, 3), floats(5, 4), floats(5), transposeA=True, transposeB=True)
    for a, b in [((4,), (4, 5)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (3, 4, 5))]:
        add("MatMul:MatMul", floats(*a), floats(*b))
    add("Det", floats(2, 3, 3))
    for x, one_sided in [(floats(1, 50, 1), True), (floats(2, 40), False)]:
        add("Stft:StftParam", x, c=[one(5), floats(16)], tolerance=1e-4, abs=one_sided)
    add("BatchMatMul:BatchMatMulParam", floats(2, 3, 4), floats(2, 5, 4), adjY=True)
    weights = {"weight": numbers(24), "bias": numbers(4), "biasTerm": 1, "weightSize": 24}
    packed("InnerProduct:InnerProduct", floats(1, 6), outputCount=4, **weights)


def add_movement() -> None:
    for source, target in itertools.permutations(["NCHW", "NHWC", "NC4HW4"], 2):
        for x in [IMAGE, floats(3, 5)] + [floats(2, 3, 5)] * (source != "NHWC"):
            add("ConvertTensor:TensorConvertInfo", x, order=source, source=source, dest=target)
    for order in ["NCHW", "NHWC"]:
        packed("Reshape:Reshape", IMAGE, dims=[0, -1, 3, 2], dimType=order)
        packed("Reshape:Reshape", IMAGE, c=[i32(2, 3, -1, 7)], dimType=order)
    packed("Shape", IMAGE)
    add("Shape:ShapeParam", IMAGE, hasStart=True, start=-3, hasEnd=True, end=3)
    add("Flatten:Flatten", IMAGE, axis=2)
    add("Flatten:Flatten", IMAGE, axis=1, endAxis=-1)
    add("Squeeze:SqueezeParam", floats(1, 3, 1, 2))
    add("Squeeze:SqueezeParam", floats(1, 3, 1, 2), squeezeDims=[-2])
    add("Unsqueeze:SqueezeParam", WHOLE, squeezeDims=[0, -1])
    add("ExpandDims:ExpandDims", WHOLE, c=[one(-1)])
    add("ExpandDims:ExpandDims", WHOLE, axis=1)
    add("Fill", i32(2, 3), c=[one(1.5)])
    add("Range", i32(2), c=[one(11), one(3)])
    add("LinSpace", np.float32([2]), c=[one(5.0), one(7)])
    packed("Concat:Axis", IMAGE, FRACTIONS[:, :3], axis=1)
    last("Pack:PackParam", WHOLE, WHOLE * 2, axis=-1)
    last("Unpack:Axis", WHOLE, axis=0, outputs=3)
    last("Unpack:Axis", WHOLE, axis=-1, outputs=2)
    for source, points, outputs in [
        *[("CAFFE", [1, 4], 3), ("TENSORFLOW", [3], 3), ("TENSORFLOW", [1, -1, 2], 3)],
        *[("TORCH", [2], 3), ("ONNX", [4, 2], 2)],
        *[("TENSORFLOW", [3], 2), ("TENSORFLOW", [1, 3, 2], 2)],
    ]:
        add("Slice:Slice", IMAGE, axis=1, slicePoints=points, sourceType=source, outputs=outputs)
    last("SliceTf", IMAGE, c=[i32(0, 1, 2, 3), i32(-1, 2, -1, 4)])
    c = [i32(1, 0, 5), i32(2, 4, 1), i32(1, 2, -2)]
    last("StridedSlice:StridedSliceParam", IMAGE, c=c, shrinkAxisMask=1, endMask=2)
    last("StridedSlice:StridedSliceParam", IMAGE, c=c, ellipsisMask=2)
    c = [i32(1, -4), i32(2**31 - 1, -1), i32(3, 1), i32(2, 1)]
    add("StridedSlice:StridedSliceParam", IMAGE, c=c, fromType=1)
    packed("Crop:Crop", IMAGE, floats(2, 6, 3, 4), axis=2, offset=[1, 2])
    for mode in ["CONSTANT", "REFLECT", "SYMMETRIC", "EDGE"]:
        add("Padding:PadParam", IMAGE, c=[i32([0, 0], [0, 0], [1, 2], [3, 0])], mode=mode)
    add("Padding", WHOLE, c=[i32(1, 0, 2, 1), one(7)])
    packed("Permute:Permute", IMAGE, dims=[0, 2, 3, 1])
    last("Transpose:Transpose", IMAGE, c=[i32(3, 0, 2, 1)])
    last("Tile", WHOLE, c=[i32(2, 3)])
    add("BroadcastTo", floats(3, 1), c=[i32(2, 3, 4)])
    last("BroadcastTo:Axis", floats(3), c=[i32(3, 2, 3)], axis=1)
    last("Reverse", IMAGE, c=[i32(2)])
    last("ReverseSequence:ReverseSequenceParam", IMAGE, c=[i32(3, 6)], batchDim=0, seqDim=2)
    last("MatrixBandPart", IMAGE, c=[one(1), one(2)])
    last("Gather", IMAGE, i32(1, 0, 1))
    last("GatherV2", IMAGE, i32([1, 4], [0, 2]), c=[one(-2)])
    last("SliceTf", IMAGE, c=[i32(0, -4, 2, -1), i32(1, 2, -1, 1)])
    add("GatherND:Axis", IMAGE, i32([[4, 1]], [[8, 2]]), axis=1)
    add("EyeLike", floats(4, 5), c=[i32(1)])
    last("GatherND", IMAGE, i32([1, 4], [0, 2]))
    add("GatherElements", floats(3, 8), np.abs(WHOLE) % 3, c=[one(0)])
    last("ScatterNd", i32([3], [1]), floats(2, 4), c=[i32(5, 4)])
    add("ScatterElements:BinaryOp", floats(3, 4), i32([1, 1, 2, 0]), floats(1, 4), opType="ADD")
    last("OneHot:OneHotParam", i32(2, 0, 5), c=[one(4), one(2.0), one(-1.0)], axis=0)
    for outputs in [2, 4]:
        last("Unique", WHOLE.ravel(), outputs=outputs)
    last("SetDiff1D", i32(4, 1, 7, 1, 3), c=[i32(1, 3)])
    last("Segment", floats(5, 3), c=[i32(0, 0, 1, 2, 2)])
    last("UnravelIndex", i32(22, 41, 7), c=[i32(2, 7, 3)])
    last("Where:Extra", WHOLE, engine="Tensorflow")


def add_detection() -> None:
    shapes = {"minSizes": [30.0], "maxSizes": [60.0], "aspectRatios": [2.0, 3.0], "offset": 0.5}
    shapes |= {"variances": [0.1, 0.1, 0.2, 0.2]}
    inputs = [floats(1, 2, 3, 4), floats(1, 3, 50, 70)]
    packed("PriorBox:PriorBox", *inputs, flip=True, **shapes)
    packed("PriorBox:PriorBox", *inputs, clip=True, imageWidth=90, stepHeight=8, **shapes)
    random = np.random.default_rng(0)
    corners = random.uniform(0, 0.6, (40, 2))
    boxes = np.hstack([corners, corners + random.uniform(0.2, 0.4, (40, 2))]).astype(np.float32)
    priors = np.stack([boxes.ravel(), np.float32([0.1, 0.1, 0.2, 0.2] * 40)])[None, :, :, None]
    chances = random.dirichlet([0.5] * 4, 40).astype(np.float32)
    inputs = [floats(1, 160, 1, 1), chances.reshape(1, 160, 1, 1), priors]
    options = {"classCount": 4, "nmsThresholdold": 0.45, "keepTopK": 12}
    packed("DetectionOutput:DetectionOutput", *inputs, confidenceThreshold=0.25, **options)
    last("NonMaxSuppressionV2", boxes, chances[:, 0].copy(), c=[one(30), one(0.2)])
    add("NonMaxSuppressionV2", boxes[None], chances.T[None].copy(), c=[one(3), one(0.2), one(0.4)])
    options = {"maxDetections": 5, "maxClassesPerDetection": 1, "numClasses": 3}
    options |= {"nmsScoreThreshold": 0.1, "iouThreshold": 0.5}
    options |= {"centerSizeEncoding": [10.0, 10.0, 5.0, 5.0]}
    name = "DetectionPostProcess:DetectionPostProcessParam"
    last(name, floats(1, 40, 4), chances[None], c=[boxes], outputs=4, tolerance=1e-4, **options)


def bits(fields, width: int) -> bytes:
    text = "".join(f"{field:0{width}b}" for field in fields)
    return np.packbits([int(digit) for digit in text]).tobytes()


def with_stream(stream: bytes, **fields) -> Case:
    """A convolution of 4 by 6 weights, which are compressed."""
    common = {"outputCount": 4, "inputCount": 6}
    compressed = {"buffer": stream, "quantScale": 1.0, **fields}
    params = {"common": common, "bias": [0.5] * 4, "quanParameter": compressed}
    return Case("Convolution", "Convolution2D", params, [IMAGE], order="NC4HW4")


SHAPE, TABLE = struct.pack("<B2H", 2, 4, 6), struct.pack("<B5b", 5, -4, -1, 0, 2, 3)
DENSE = SHAPE + TABLE + bits([index * 7 % 5 for index in range(24)], 3)
SPARSE = SHAPE + struct.pack("<IB", 5, 3) + bits([1, 7, 2, 6, 7], 3) + TABLE + bits(range(5), 3)
STEPS, PAIRS = [0.5, 0.25, 1.0, 2.0], [-1.0, 0.5, -0.5, 0.25, -3.0, 1.0, -2.0, 2.0]


def add_compressed() -> None:
    CASES.extend(
        [
            with_stream(DENSE, type=1, alpha=STEPS, quantScale=0.5),
            with_stream(DENSE, type=1, alpha=PAIRS, readType=4, aMin=-4),
            with_stream(DENSE, type=1, alpha=PAIRS * 2, readType=8, aMin=-4),
            with_stream(SPARSE, type=2, alpha=STEPS),
            with_stream(SPARSE, type=2, alpha=PAIRS, readType=4, aMin=-4),
            with_stream(floats(24).astype(np.float16).tobytes(), type=3),
            with_stream(bytes(range(0, 240, 10)), type=4, alpha=PAIRS, quantScale=0.0),
        ]
    )


def add_int8() -> None:
    def steps(count, seed):
        return (floats(count, seed=seed) * 30).astype(int).tolist()

    def convolution(kind, depth, **more):
        common = {"kernelX": 3, "kernelY": 3, "padX": 1, "padY": 1, "outputCount": 8, **more}
        scales = {"weight": steps(72 * depth, 0), "bias": steps(8, 1), "scale": [0.0031] * 8}
        return kind, "Convolution2D", {"common": common, "symmetricQuan": scales}

    packed("FloatToInt8:QuantizedFloatParam", floats(1, 8, 5, 6), tensorScale=[31.7] * 8)
    CASES[-1].then = [
        convolution("ConvInt8", 8, inputCount=8, relu=True),
        convolution("DepthwiseConvInt8", 1, inputCount=8, group=8),
        ("Int8ToFloat", "QuantizedFloatParam", {"tensorScale": numbers(8)}),
    ]


def add_recurrent() -> None:
    steps, state = floats(5, 2, 3), floats(2, 2, 4)
    for name, gates, states in [("RNN", 1, [state]), ("LSTM", 4, [state, -state])]:
        weights = [floats(2, gates * 4, 3), floats(2, gates * 4, 4) / 2, floats(2, gates * 4)]
        outputs = 1 + len(states)
        c = weights + states
        add(f"{name}:LSTM", steps, c=c, outputs=outputs, tolerance=3e-4, outputCount=4)
    for biases in [16, 32]:
        stored = {"weightI": floats(48), "weightH": floats(64) / 2, "bias": floats(biases)}
        blobs = {name: blob(array) for name, array in stored.items()}
        packed("LSTM:LSTM", floats(2, 5, 1, 3), tolerance=3e-4, outputCount=4, **blobs)
    c = [floats(7, 8), floats(1, 8), floats(7, 4), floats(1, 4), floats(1, 12)]
    for after in [False, True]:
        options = {"numUnits": 4, "linearBeforeReset": after, "keepAllOutputs": True}
        add("RNNSequenceGRU:RNNParam", steps, c=c, outputs=2, tolerance=3e-4, **options)


def subgraph(name: str, inputs: str, results: str, outputs: list[int], *ops) -> dict[str, object]:
    """Its tensors are the `inputs` and then the `results`."""
    places = range(len(inputs.split()))
    sources = [op("Input", [], [place], "Input", dformat="NCHW") for place in places]
    tensors = f"{inputs} {results}".split()
    nodes = [node | {"name": tensors[node["outputIndexes"][0]]} for node in [*sources, *ops]]
    return {"name": name, "inputs": places, "outputs": outputs, "tensors": tensors, "nodes": nodes}


def add_flow() -> None:
    names = {"aliases_inputs": [{"data": []}, {"data": ["a"]}]}
    names["aliases_outputs"] = [{"data": ["b", "b"]}]
    for truth in [0, 1]:
        add("If:IfParam", i32(truth), IMAGE, then_graph="NEG", else_graph="ABS", **names)
        CASES[-1].subgraphs = [
            subgraph(name, "a", "b", [1], op("UnaryOp", [0], [1], "UnaryOp", opType=name))
            for name in ["NEG", "ABS"]
        ]
    add("While:WhileParam", i32(3), i32(1), floats(2, 3), outputs=2, body_graph="body")
    ops = [op("UnaryOp", [1], [3], "UnaryOp", opType="ABS")]
    ops += [op("BinaryOp", [2, 2], [4], "BinaryOp", opType="ADD"), op("ReLU", [4], [5])]
    CASES[-1].subgraphs = [subgraph("body", "i go v", "on next kept", [3, 4, 5], *ops)]


for family in [
    *[add_elementwise, add_windows, add_images, add_statistics, add_movement, add_detection],
    *[add_compressed, add_int8, add_recurrent, add_flow],
]:
    family()
