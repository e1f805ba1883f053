# SPDX-License-Identifier: MIT
"""Models of one node, in the forms that ONNX's own tests leave out: older opsets above all."""

from dataclasses import dataclass

import numpy as np
import onnx

from harness import floats, ints, make_model, node


@dataclass
class Fed:
    """An input that is given at run time. So is the first; all others are initializers."""

    array: np.ndarray


class Form:
    def __init__(
        self,
        op: str,
        opset: int,
        /,
        *inputs: np.ndarray | Fed | None,
        outputs: str = "y",
        **attributes: object,
    ) -> None:
        self.name = f"{op}-{opset}"
        self.opset = opset
        self.outputs = outputs.replace("_", "")
        self.inputs: dict[str, np.ndarray] = {}
        self.constants: dict[str, np.ndarray] = {}
        names = ["_" if value is None else f"x{index}" for index, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if isinstance(value, Fed):
                self.inputs[name] = value.array
            elif value is not None:
                (self.inputs if name == "x0" else self.constants)[name] = np.asarray(value)
        self.node = node(op, " ".join(names), outputs, **attributes)

    def model(self, dynamic: bool = False) -> onnx.ModelProto:
        return make_model(
            [self.node], self.inputs, self.constants, self.outputs, self.opset, dynamic
        )


def reals(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


def statistics(*shape: int) -> list[np.ndarray]:
    return [*(floats(*shape, seed=seed) for seed in (1, 2, 3)), np.abs(floats(*shape)) + 0.1]


def einsum(equation: str, *shapes: tuple[int, ...]) -> Form:
    operands = [Fed(floats(*shape, seed=seed)) for seed, shape in enumerate(shapes)]
    return Form("Einsum", 12, *operands, equation=equation)


IMAGE = floats(2, 4, 5, 6)
CUBE = floats(3, 4, 5)
MATRIX = floats(3, 4)
WHOLE = (CUBE * 9).astype(np.int32)
KERNEL = floats(4, 3, 3, 2)
REGIONS = reals(0.5, 1, 7, 6, 2, 0, 9, 8.5).reshape(2, 4)
BOXES = np.abs(floats(2, 9, 4))
REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]

FORMS = [
    # Elementwise
    Form("Clip", 7, IMAGE, min=-0.5, max=0.25),
    Form("Clip", 10, IMAGE, max=0.25),
    Form("Clip", 11, IMAGE, None, np.float32(0.5)),
    Form("Clip", 13, IMAGE, np.float32(0.5), np.float32(-0.5)),
    Form("Clip", 13, IMAGE, np.float32(-1), Fed(np.array(0.5, np.float32))),
    Form("Clip", 13, ints(2**60, 2**60 + 2, -5), np.int64(0), np.int64(2**60 + 1)),
    Form("Relu", 14, WHOLE),
    Form("Celu", 12, IMAGE, alpha=0.3),
    Form("PRelu", 9, IMAGE, floats(4, 1, 1)),
    Form("Pow", 7, np.abs(IMAGE), np.float32(1.5)),
    Form("Mean", 8, IMAGE, floats(6), Fed(floats(5, 1))),
    Form("Max", 8, IMAGE, floats(6)),
    Form("Dropout", 7, IMAGE, ratio=0.5),
    Form("Dropout", 13, IMAGE, np.float32(0.5), np.False_, outputs="y mask"),
    Form("IsInf", 10, reals(np.inf, -np.inf, np.nan, 1), detect_negative=0, detect_positive=0),
    Form("BitwiseNot", 18, np.array([0, 2**64 - 1, 2**63 + 5], np.uint64)),
    Form("BitShift", 11, np.uint64([2**63 + 1, 7]), np.uint64([63, 1]), direction="RIGHT"),
    Form("BitShift", 11, np.uint64([3, 2**53 + 1]), np.uint64([63, 2]), direction="LEFT"),
    # Movement
    Form("Reshape", 7, IMAGE, ints(0, -1, 3)),
    Form("Flatten", 9, IMAGE, axis=4),
    Form("Squeeze", 7, floats(1, 3, 1, 2), axes=[2]),
    Form("Squeeze", 11, floats(1, 3, 1, 2), axes=[-2, 0]),
    Form("Squeeze", 13, floats(1, 3, 1, 2)),
    Form("Unsqueeze", 11, MATRIX, axes=[-1, 0]),
    Form("Slice", 9, IMAGE, starts=[1, -4], ends=[2**63 - 1, -1], axes=[3, 1]),
    Form("Slice", 7, IMAGE, starts=[0, 1], ends=[1, 3]),
    Form("Slice", 10, IMAGE, np.int32([-1]), np.int32([-99]), np.int32([2]), np.int32([-2])),
    Form("Split", 7, IMAGE, axis=3, outputs="a b c"),
    Form("Split", 11, IMAGE, axis=-2, split=[1, 0, 4], outputs="a b c"),
    Form("Split", 13, IMAGE, ints(3, 1), axis=1, outputs="a b"),
    Form("Split", 18, IMAGE, axis=2, num_outputs=3, outputs="a b c"),
    Form("Pad", 7, IMAGE, pads=[0, 0, 1, 2, 0, 1, 0, 3], value=1.5),
    Form("Pad", 10, IMAGE, pads=[0, 0, 1, 2, 0, 0, 3, 1], mode="reflect"),
    Form("Pad", 11, IMAGE, ints(0, 0, -1, 2, 0, 0, 1, -2), reals(2)),
    Form("Pad", 18, IMAGE, ints(1, 2), None, ints(-2), mode="edge"),
    Form("Tile", 7, IMAGE, ints(2, 1, 3, 2)),
    Form("Tile", 13, MATRIX, ints(0, 2)),
    Form("Expand", 8, floats(3, 1), ints(2, 1, 4)),
    Form("DepthToSpace", 7, floats(2, 18, 2, 3), blocksize=3),
    Form("DepthToSpace", 11, floats(2, 18, 2, 3), blocksize=3, mode="CRD"),
    Form("SpaceToDepth", 7, floats(2, 3, 4, 6), blocksize=2),
    Form("CenterCropPad", 18, CUBE, ints(2, 6), axes=[-1, 0]),
    Form("Shape", 15, IMAGE, start=1, end=-1),
    Form("Size", 7, IMAGE),
    Form("Gather", 7, CUBE, np.int32([[0, 3], [2, 2]]), axis=1),
    Form("Scatter", 9, MATRIX, ints(2, 0, 1).reshape(3, 1), floats(3, 1), axis=1),
    Form("Compress", 9, CUBE, Fed(np.array([True, False, True])), axis=1),
    Form("NonZero", 9, WHOLE // 4),
    Form("OneHot", 11, ints(0, -1, 5, -4, 2, -3).reshape(2, 3), np.int64(3), reals(2, 7), axis=0),
    Form("Trilu", 14, CUBE, np.int64(-1), upper=0),
    Form("EyeLike", 9, MATRIX, k=-1, dtype=onnx.TensorProto.INT64),
    # Reductions
    *(Form(f"Reduce{kind}", 11, IMAGE, axes=[-1, 1], keepdims=0) for kind in REDUCTIONS),
    *(Form(f"Reduce{kind}", 7, CUBE) for kind in REDUCTIONS),
    Form("ReduceMean", 17, IMAGE, axes=[2, 3]),
    Form("ReduceSum", 13, IMAGE, noop_with_empty_axes=1),
    Form("ReduceL2", 13, WHOLE, axes=[1]),
    Form("ReduceLogSumExp", 18, CUBE * 200, ints(1)),
    Form("ArgMax", 7, CUBE, axis=1, keepdims=0),
    Form("TopK", 9, CUBE, k=2, axis=1, outputs="y indices"),
    Form("TopK", 10, CUBE, ints(3), outputs="y indices"),
    *(Form(op, 11, IMAGE) for op in ["Softmax", "LogSoftmax", "Hardmax"]),
    Form("Softmax", 7, IMAGE, axis=3),
    Form("Softmax", 12, IMAGE, axis=-2),
    Form("Softmax", 13, IMAGE, axis=1),
    # Normalisations
    Form("BatchNormalization", 7, IMAGE, *statistics(4), spatial=1, momentum=0.5),
    Form("BatchNormalization", 7, IMAGE, *statistics(4, 5, 6), spatial=0),
    Form("BatchNormalization", 9, MATRIX, *statistics(4), epsilon=0.1),
    Form("BatchNormalization", 15, CUBE, *statistics(4)),
    Form("InstanceNormalization", 7, CUBE, *statistics(4)[:2]),
    Form("GroupNormalization", 21, IMAGE, *statistics(4)[:2], num_groups=2),
    Form("LayerNormalization", 17, IMAGE, floats(5, 6), axis=2, outputs="y _ spread"),
    Form("LpNormalization", 7, MATRIX * reals(1, 0, 1, 1), axis=0, p=1),
    Form("LRN", 7, IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0),
    Form("MeanVarianceNormalization", 13, IMAGE, axes=[1, 3]),
    # Products
    Form("Gemm", 7, MATRIX, floats(5, 4), floats(5), transB=1),
    Form("Gemm", 9, MATRIX, floats(3, 5), floats(1, 5), transA=1, beta=0.5),
    Form("Gemm", 11, MATRIX, floats(4, 3), floats(3, 1)),
    Form("Gemm", 13, MATRIX, floats(4, 5), floats(5), alpha=0.5),
    Form("Gemm", 13, MATRIX, floats(4, 5), floats(1)),
    Form("MatMul", 9, floats(5), floats(2, 5, 3)),
    Form("MatMul", 9, CUBE, floats(5)),
    Form("MatMul", 13, floats(5), Fed(floats(5, seed=1))),
    einsum("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    einsum("bmchw,bnmc->bmhwn", (2, 3, 4, 2, 3), (2, 5, 3, 4)),
    einsum("abc, cbd -> da", (2, 3, 4), (4, 3, 5)),
    einsum("...ij,...jk", (2, 1, 3, 4), (1, 5, 4, 2)),
    einsum("i,j->ji", (3,), (4,)),
    einsum("ij,ij->ij", (3, 4), (3, 4)),
    einsum("ij,kl->", (3, 4), (2, 5)),
    einsum("iji,j->i", (3, 4, 3), (4,)),
    einsum("ii", (4, 4)),
    einsum("cba", (2, 3, 4)),
    einsum("ij,jk,kl->il", (2, 3), (3, 4), (4, 5)),
    # Windows
    Form("Conv", 7, CUBE, floats(6, 2, 3), floats(6), group=2, pads=[2, 0], strides=[2]),
    Form("Conv", 11, IMAGE, floats(3, 4, 2, 3), auto_pad="SAME_LOWER", strides=[2, 2]),
    Form("Conv", 11, IMAGE, Fed(floats(3, 4, 2, 3)), auto_pad="VALID", dilations=[2, 1]),
    Form("Conv", 11, floats(1, 2, 4, 5, 6), floats(3, 2, 2, 3, 2), pads=[1, 0, 1, 0, 1, 1]),
    Form("ConvTranspose", 7, CUBE, floats(4, 3, 3), floats(3), strides=[2], pads=[1, 0]),
    Form("ConvTranspose", 11, IMAGE, KERNEL, strides=[2, 2], auto_pad="SAME_UPPER"),
    Form("ConvTranspose", 11, IMAGE, KERNEL, strides=[2, 2], auto_pad="SAME_LOWER"),
    Form("ConvTranspose", 11, IMAGE, KERNEL, strides=[2, 2], output_shape=[10, 9]),
    Form("MaxPool", 7, IMAGE, kernel_shape=[3, 2], pads=[1, 0, 2, 1]),
    Form("MaxPool", 8, CUBE, kernel_shape=[2], storage_order=1, outputs="y _"),
    Form("MaxPool", 10, IMAGE, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
    Form("AveragePool", 7, IMAGE, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
    Form("AveragePool", 11, IMAGE, kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
    Form("LpPool", 11, IMAGE, kernel_shape=[2, 3], pads=[1, 1, 0, 1], p=3),
    Form("GlobalLpPool", 7, IMAGE, p=3),
    Form("GlobalMaxPool", 7, CUBE),
    Form("GlobalAveragePool", 7, floats(2, 3, 2, 3, 4)),
    # Resizing
    Form("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 1.5]),
    Form("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 3.0], mode="linear"),
    Form("Upsample", 9, IMAGE, reals(1, 1, 2.5, 2), mode="linear"),
    Form("Resize", 10, IMAGE, reals(1, 1, 2, 1.5)),
    Form("Resize", 10, IMAGE, reals(1, 1, 1.7, 0.6)),
    Form("Resize", 10, IMAGE, reals(1, 1, 0.7, 2), mode="linear"),
    Form("Resize", 11, IMAGE, reals(), reals(1, 1, 2, 2), nearest_mode="floor"),
    Form("Resize", 11, IMAGE, reals(), reals(), ints(2, 4, 7, 4), mode="cubic"),
    Form("Resize", 18, IMAGE, None, reals(2, 0.6), axes=[3, 2], mode="linear"),
    Form("Resize", 18, IMAGE, None, None, ints(9), axes=[2]),
    # Detection
    Form("RoiAlign", 10, IMAGE, REGIONS, ints(1, 0), output_height=2, spatial_scale=0.5),
    Form("RoiAlign", 16, IMAGE, REGIONS, ints(1, 0), output_width=3, sampling_ratio=2),
    Form("NonMaxSuppression", 10, BOXES, Fed(floats(2, 3, 9)), ints(4), reals(0.1)),
    Form("NonMaxSuppression", 11, BOXES, Fed(floats(2, 3, 9)), ints(9), None, reals(0)),
    Form("NonMaxSuppression", 11, BOXES, Fed(floats(2, 3, 9))),
]
