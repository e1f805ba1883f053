# SPDX-License-Identifier: MIT
"""Writes Caffe's two files, and holds small nets with what Caffe defines their outputs to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import nchw_reference as ref
from harness import floats, ints
from nchw_reference import column, onnx_op, sigmoid, softmax

Blobs = Mapping[str, Sequence[np.ndarray]]


def varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def wire(number: int, content: bytes | int) -> bytes:
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def blob(array: np.ndarray, form: str) -> bytes:
    if form == "unpacked":
        data = b"".join(b"\x2d" + number.tobytes() for number in array.ravel())
    elif form == "raw":
        data = wire(10, [8, 4, 2].index(array.itemsize)) + wire(12, array.tobytes())
    else:
        data = (
            wire(8, array.astype("f8").tobytes()) if form == "double" else wire(5, array.tobytes())
        )
    if form in ("old", "oldest"):
        dims = [1] * (4 - array.ndim) + list(array.shape)
        return b"".join(wire(1 + axis, length) for axis, length in enumerate(dims)) + data
    return data + wire(7, wire(1, b"".join(map(varint, array.shape))))


def caffemodel(layers: Blobs, form: str = "new") -> bytes:
    """The form is new, unpacked, double, raw, old or oldest."""
    name_field, blob_field = {"old": (4, 6), "oldest": (1, 50)}.get(form, (1, 7))
    file = wire(1, b"net")
    for name, arrays in layers.items():
        body = wire(name_field, name.encode())
        body += b"".join(wire(blob_field, blob(array, form)) for array in arrays)
        file += wire(2 if "old" in form else 100, wire(1, body) if form == "oldest" else body)
    return file


def save(folder: Path, text: str | bytes, weights: bytes | None = None) -> Path:
    path = folder / "net.prototxt"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    if weights is not None:
        path.with_suffix(".caffemodel").write_bytes(weights)
    return path


def inputs_text(inputs: Mapping[str, np.ndarray]) -> str:
    shapes = [" ".join(f"dim: {length}" for length in array.shape) for array in inputs.values()]
    return "".join(
        f'input: "{n}" input_shape {{ {s} }}\n' for n, s in zip(inputs, shapes, strict=True)
    )


def layer(
    kind: str, fields: str = "", bottoms: str = "x", tops: str = "y", name: str = "it"
) -> str:
    ends = [f'bottom: "{end}"' for end in bottoms.split()] + [
        f'top: "{end}"' for end in tops.split()
    ]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ends)} {fields} }}\n'


@dataclass
class Case:
    kind: str
    fields: str
    inputs: Sequence[np.ndarray]
    expected: np.ndarray | Sequence[np.ndarray]
    blobs: Sequence[np.ndarray] = field(default_factory=list)

    @property
    def feeds(self) -> dict[str, np.ndarray]:
        return {f"x{i}": array for i, array in enumerate(self.inputs)}

    @property
    def outputs(self) -> list[np.ndarray]:
        several = isinstance(self.expected, list)
        return [np.asarray(y, np.float32) for y in (self.expected if several else [self.expected])]

    @property
    def text(self) -> str:
        tops = " ".join(f"y{i}" for i in range(len(self.outputs)))
        return inputs_text(self.feeds) + layer(self.kind, self.fields, " ".join(self.feeds), tops)

    @property
    def weights(self) -> bytes:
        return caffemodel({"it": self.blobs})


X = floats(2, 4, 7, 6)
OTHER = floats(2, 4, 7, 6, seed=1)
FOUR = floats(4)
POSITIVE = abs(X) + 0.5


def reals(*numbers: float) -> np.ndarray:
    return np.array(numbers, np.float32)


def activations() -> list[Case]:
    extremes = reals(-100, -20, -1e-3, 0, 20, 100).reshape(1, 6)
    return [
        Case("AbsVal", "", [X], abs(X)),
        Case("BNLL", "", [X], np.log1p(np.exp(X))),
        Case("BNLL", "", [extremes], np.logaddexp(0, extremes)),
        Case("Clip", "clip_param { min: -0.5 max: 1 }", [X], X.clip(-0.5, 1)),
        Case("Dropout", "dropout_param { dropout_ratio: 0.3 }", [X], X),
        Case("Dropout", "dropout_param { dropout_ratio: 0.25 scale_train: false }", [X], X * 0.75),
        Case("ELU", "elu_param { alpha: 0.5 }", [X], np.where(X > 0, X, 0.5 * np.expm1(X))),
        Case("Exp", "", [X], np.exp(X)),
        Case("Exp", "exp_param { base: 2 scale: 0.5 shift: 1 }", [X], 2 ** (X / 2 + 1)),
        Case(
            "Log",
            "log_param { base: 10 scale: 2 shift: 1 }",
            [POSITIVE],
            np.log10(2 * POSITIVE + 1),
        ),
        Case("PReLU", "", [X], np.where(X > 0, X, X * column(FOUR)), [FOUR]),
        Case(
            "PReLU",
            "prelu_param { channel_shared: true }",
            [X],
            np.maximum(X, X / 4),
            [np.float32(0.25)],
        ),
        Case("Power", "power_param { power: 2 scale: 3 shift: -1 }", [X], (3 * X - 1) ** 2),
        Case("Power", "power_param { power: -0.5 }", [POSITIVE], POSITIVE**-0.5),
        Case("ReLU", "", [X], X.clip(0)),
        Case(
            "ReLU", "relu_param { negative_slope: 0.1 engine: CAFFE }", [X], np.maximum(X, X / 10)
        ),
        Case("ReLU6", "", [X * 5], (X * 5).clip(0, 6)),
        Case("Sigmoid", "", [X], sigmoid(X)),
        Case("Swish", "", [X], X * sigmoid(X)),
        Case("Swish", "swish_param { beta: 2 }", [X], X * sigmoid(2 * X)),
        Case("TanH", "", [X], np.tanh(X)),
        Case("Threshold", "threshold_param { threshold: 0.25 }", [X], X > 0.25),
    ]


def standardised(x: np.ndarray, axes: tuple[int, ...], epsilon: float = 0) -> np.ndarray:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def arithmetic() -> list[Case]:
    plane, gate, variance = floats(4, 7), floats(2, 4), abs(floats(4, seed=1))
    statistics = [FOUR, variance, reals(2)]
    tied = reals(1, 3, 3, 0, 2).reshape(1, 5)
    best = np.argsort(-X.reshape(2, 1, -1, 1), 2)[:, :, :3]
    values = np.take_along_axis(X.reshape(2, 1, -1, 1), best, 2)
    normalised = (X - column(FOUR / 2)) / np.sqrt(column(variance / 2) + 0.01)
    return [
        Case("ArgMax", "argmax_param { axis: 1 }", [X], X.argmax(1, keepdims=True)),
        Case(
            "ArgMax",
            "argmax_param { axis: -1 top_k: 2 out_max_val: true }",
            [X],
            -np.sort(-X)[..., :2],
        ),
        Case(
            "ArgMax", "argmax_param { top_k: 3 out_max_val: true }", [X], np.hstack([best, values])
        ),
        Case("ArgMax", "", [tied], reals(2).reshape(1, 1, 1)),
        Case("ArgMax", "argmax_param { top_k: 3 }", [tied], reals(2, 1, 4).reshape(1, 1, 3)),
        Case("Axpy", "", [gate[..., None, None], X, OTHER], gate[..., None, None] * X + OTHER),
        Case("Axpy", "", [gate, X, OTHER], gate[..., None, None] * X + OTHER),
        Case(
            "BatchNorm",
            "batch_norm_param { eps: 0.01 scale_bias: true }",
            [X],
            normalised * column(variance) + column(FOUR),
            [FOUR / 2, variance / 2, reals(2), variance, FOUR],
        ),
        Case("BatchNorm", "batch_norm_param { eps: 0.01 }", [X], normalised, statistics),
        Case("BatchNorm", "batch_norm_param { eps: 0.25 }", [X], X * 2, [FOUR, variance, reals(0)]),
        Case(
            "BatchNorm",
            "batch_norm_param { use_global_stats: false }",
            [X],
            standardised(X, (0, 2, 3), 1e-5),
            statistics,
        ),
        Case("Bias", "", [X], X + column(FOUR), [FOUR]),
        Case("Bias", "bias_param { axis: 1 }", [X, plane], X + plane[..., None]),
        Case("Eltwise", "", [X, OTHER, X], 2 * X + OTHER),
        Case("Eltwise", "eltwise_param { coeff: 2 coeff: -1 }", [X, OTHER], 2 * X - OTHER),
        Case("Eltwise", "eltwise_param { operation: PROD }", [X, OTHER], X * OTHER),
        Case("Eltwise", "eltwise_param { operation: MAX }", [X, OTHER], np.maximum(X, OTHER)),
        Case("MVN", "", [X], standardised(X, (2, 3))),
        Case("MVN", "mvn_param { across_channels: true }", [X], standardised(X, (1, 2, 3))),
        Case(
            "MVN", "mvn_param { normalize_variance: false }", [X], X - X.mean((2, 3), keepdims=True)
        ),
        Case("Reduction", "reduction_param { operation: ASUM }", [X], abs(X).sum()),
        Case("Reduction", "reduction_param { axis: 2 coeff: 2 }", [X], 2 * X.sum((2, 3))),
        Case("Reduction", "reduction_param { operation: SUMSQ axis: -1 }", [X], (X * X).sum(3)),
        Case("Reduction", "reduction_param { operation: MEAN axis: 1 }", [X], X.mean((1, 2, 3))),
        Case(
            "Scale",
            "scale_param { bias_term: true }",
            [X],
            X * column(FOUR) + column(variance),
            [FOUR, variance],
        ),
        Case("Scale", "scale_param { num_axes: 2 }", [X], X * plane[..., None], [plane]),
        Case("Scale", "scale_param { axis: 2 num_axes: -1 }", [X], X * X[0, 0], [X[0, 0]]),
        Case("Scale", "scale_param { num_axes: 0 }", [X], X * 3, [np.float32(3)]),
        Case("Scale", "scale_param { axis: 0 }", [X, gate], X * gate[..., None, None]),
        Case("Softmax", "", [X], softmax(X, 1)),
        Case("Softmax", "softmax_param { axis: -1 }", [X], softmax(X, 3)),
    ]


def recurrent(kind: str, exposed: bool) -> Case:
    """With exposed states it also has an input that all steps share."""
    units, lstm = 3, kind == "LSTM"
    rows = 4 * units if lstm else units
    x, shared = floats(4, 2, 5), floats(2, 6)
    carry = reals(exposed, 0, 1, 1, 0, 1, 1, 1).reshape(4, 2)
    first = [floats(1, 2, units, seed=seed) for seed in range(1 + lstm)]
    weights, bias, recurrence, mixer = (
        floats(rows, 5),
        floats(rows),
        floats(rows, units),
        floats(rows, 6),
    )
    after = [] if lstm else [floats(units, units, seed=1), floats(units, seed=1)]
    state, memory, steps = first[0][0] * exposed, first[-1][0] * exposed, []
    for step, keep in zip(x, carry[..., None], strict=True):
        total = step @ weights.T + bias + keep * state @ recurrence.T + exposed * shared @ mixer.T
        if lstm:
            entry, forget, output, new = np.split(total, 4, 1)
            memory = keep * sigmoid(forget) * memory + sigmoid(entry) * np.tanh(new)
        state = sigmoid(output) * np.tanh(memory) if lstm else np.tanh(total)
        steps.append(state if lstm else np.tanh(state @ after[0].T + after[1]))
    return Case(
        kind,
        f"recurrent_param {{ num_output: {units} expose_hidden: {str(exposed).lower()} }}",
        [x, carry, *[shared, *first] * exposed],
        [np.array(steps), *[state[None], memory[None]][: len(first) * exposed]],
        [weights, bias, *[mixer] * exposed, recurrence, *after],
    )


def dense() -> list[Case]:
    whole, last, bias, words = floats(5, 168), floats(42, 5), floats(5), reals(3, 0, 41, 3)
    return [
        Case(
            "InnerProduct",
            "inner_product_param { num_output: 5 }",
            [X],
            X.reshape(2, -1) @ whole.T + bias,
            [whole, bias],
        ),
        Case(
            "InnerProduct",
            "inner_product_param { num_output: 5 axis: 2 transpose: true bias_term: false }",
            [X],
            X.reshape(2, 4, -1) @ last,
            [last],
        ),
        Case(
            "Embed",
            "embed_param { num_output: 5 input_dim: 42 }",
            [words],
            last[[3, 0, 41, 3]] + bias,
            [last, bias],
        ),
        *[recurrent(kind, exposed) for kind in ("LSTM", "RNN") for exposed in (False, True)],
    ]


def movement() -> list[Case]:
    shuffled = X.reshape(2, 2, 2, 7, 6).swapaxes(1, 2).reshape(X.shape)
    return [
        Case("BatchReindex", "", [X, reals(1, 1, 0)], X[[1, 1, 0]]),
        Case("Concat", "", [X, OTHER], np.hstack([X, OTHER])),
        Case("Concat", "concat_param { concat_dim: 0 }", [X, OTHER], np.vstack([X, OTHER])),
        Case("Crop", "crop_param { offset: 1 }", [X, floats(1, 1, 4, 5)], X[:, :, 1:5, 1:6]),
        Case(
            "Crop",
            "crop_param { axis: 1 offset: 1 offset: 0 offset: 2 }",
            [X, floats(2, 2, 3, 4)],
            X[:, 1:3, :3, 2:],
        ),
        Case(
            "DummyData",
            "dummy_data_param { shape { dim: 2 dim: 3 } data_filler { value: 7 } }",
            [],
            np.full((2, 3), 7),
        ),
        Case("Filter", "", [X, OTHER, reals(0, 2)], [X[1:], OTHER[1:]]),
        Case("Flatten", "", [X], X.reshape(2, -1)),
        Case("Flatten", "flatten_param { axis: 0 end_axis: -2 }", [X], X.reshape(-1, 6)),
        Case("Parameter", "parameter_param { shape { dim: 4 } }", [], FOUR, [FOUR]),
        Case("Permute", "permute_param { order: 0 order: 3 }", [X], X.transpose(0, 3, 1, 2)),
        Case(
            "Reshape", "reshape_param { shape { dim: 0 dim: -1 dim: 3 } }", [X], X.reshape(2, -1, 3)
        ),
        Case(
            "Reshape",
            "reshape_param { shape { dim: 2 dim: -1 } axis: 1 num_axes: 1 }",
            [X],
            X.reshape(2, 2, 2, 7, 6),
        ),
        Case(
            "Reshape", "reshape_param { shape { dim: 1 } axis: -1 num_axes: 0 }", [X], X[..., None]
        ),
        Case("ShuffleChannel", "shuffle_channel_param { group: 2 }", [X], shuffled),
        Case("Slice", "", [X], np.split(X, 2, 1)),
        Case("Slice", "slice_param { slice_dim: 3 }", [X], np.split(X, 3, 3)),
        Case(
            "Slice",
            "slice_param { axis: 2 slice_point: 1 slice_point: 5 }",
            [X],
            np.split(X, [1, 5], 2),
        ),
        Case("Split", "", [X], [X, X]),
        Case("Tile", "tile_param { axis: 2 tiles: 3 }", [X], np.tile(X, (3, 1))),
    ]


def convolution(kind: str, fields: str, x: np.ndarray, *shape: int, **attributes: object) -> Case:
    transposed = kind == "Deconvolution"
    outputs = shape[1] * attributes.get("group", 1) if transposed else shape[0]
    blobs = [floats(*shape), floats(outputs)][: 1 if "bias_term" in fields else 2]
    expected = onnx_op("ConvTranspose" if transposed else "Conv", x, *blobs, **attributes)
    return Case(
        kind, f"convolution_param {{ num_output: {outputs} {fields} }}", [x], expected, blobs
    )


def pooling(mean: bool, kernel: tuple[int, int], stride: int, pads: tuple[int, int]) -> Case:
    sides = [
        ref.windows(n, k, stride, p, any(pads))
        for n, k, p in zip((7, 6), kernel, pads, strict=True)
    ]
    fields = f"kernel_h: {kernel[0]} kernel_w: {kernel[1]} pad_h: {pads[0]} pad_w: {pads[1]}"
    fields = f"pooling_param {{ pool: {'AVE' if mean else 'MAX'} stride: {stride} {fields} }}"
    return Case(
        "Pooling", fields, [X], ref.pool(X, *sides, ref.mean_with_padding if mean else ref.maximum)
    )


def pyramid(mean: bool) -> Case:
    x, levels = floats(2, 3, 11, 13), []
    for bins in (1, 2, 4):
        kernels = [-(-n // bins) for n in (11, 13)]
        sides = [
            ref.windows(n, k, k, (k * bins - n + 1) // 2, True)
            for n, k in zip((11, 13), kernels, strict=True)
        ]
        levels.append(ref.pool(x, *sides, ref.mean_with_padding if mean else ref.maximum))
    fields = f"spp_param {{ pyramid_height: 3 pool: {'AVE' if mean else 'MAX'} }}"
    return Case("SPP", fields, [x], np.hstack([level.reshape(2, -1) for level in levels]))


def aligned(height: int, width: int) -> np.ndarray:
    sizes = ints(2, 4, height, width)
    return onnx_op(
        "Resize",
        X,
        None,
        None,
        sizes,
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )


def windowed() -> list[Case]:
    floored = onnx_op("MaxPool", X, kernel_shape=[2, 2], strides=[2, 2])
    squares = ref.pool(
        X * X, ref.windows(7, 3, 1, 1), ref.windows(6, 3, 1, 1), ref.mean_with_padding
    )
    taps = np.eye(24, dtype="f4").reshape(24, 4, 3, 2)
    across = onnx_op("LRN", X, size=3, alpha=0.5, beta=0.6, bias=2.0)
    return [
        convolution(
            "Convolution",
            "kernel_size: 3 pad: 1 stride: 2",
            X,
            5,
            4,
            3,
            3,
            pads=[1] * 4,
            strides=[2, 2],
        ),
        convolution(
            "Convolution",
            "kernel_h: 1 kernel_w: 3 pad_w: 2 stride_h: 2 stride_w: 1 group: 2",
            X,
            6,
            2,
            1,
            3,
            pads=[0, 2, 0, 2],
            strides=[2, 1],
            group=2,
        ),
        convolution(
            "Convolution",
            "kernel_size: 3 kernel_size: 2 dilation: 2 bias_term: false",
            X,
            3,
            4,
            3,
            2,
            dilations=[2, 2],
        ),
        convolution("Convolution", "kernel_size: 2", floats(1, 2, 9), 3, 2, 2),
        convolution("Convolution", "kernel_size: 2", floats(1, 2, 3, 4, 5), 3, 2, 2, 2, 2),
        convolution("ConvolutionDepthwise", "kernel_size: 3", X, 4, 1, 3, 3, group=4),
        convolution("DepthwiseConvolution", "kernel_size: 3 group: 4", X, 8, 1, 3, 3, group=4),
        convolution(
            "Deconvolution",
            "kernel_size: 4 stride: 2 pad: 1 group: 2",
            X,
            4,
            3,
            4,
            4,
            pads=[1] * 4,
            strides=[2, 2],
            group=2,
        ),
        *[
            pooling(mean, *window)
            for mean in (False, True)
            for window in (
                ((2, 3), 2, (0, 0)),
                ((3, 3), 2, (1, 1)),
                ((2, 2), 2, (1, 0)),
                ((3, 3), 3, (2, 1)),
            )
        ],
        pooling(False, (1, 1), 2, (0, 0)),
        Case(
            "Pooling", "pooling_param { kernel_size: 2 stride: 2 round_mode: FLOOR }", [X], floored
        ),
        Case(
            "Pooling", "pooling_param { kernel_size: 2 stride: 2 ceil_mode: false }", [X], floored
        ),
        Case(
            "Pooling",
            "pooling_param { pool: AVE global_pooling: true }",
            [X],
            X.mean((2, 3), keepdims=True),
        ),
        Case(
            "Im2col",
            "convolution_param { kernel_size: [3, 2] stride: 2 pad: 1 dilation: [2, 1] }",
            [X],
            onnx_op("Conv", X, taps, pads=[1] * 4, strides=[2, 2], dilations=[2, 1]),
        ),
        pyramid(False),
        pyramid(True),
        Case("LRN", "lrn_param { local_size: 3 alpha: 0.5 beta: 0.6 k: 2 }", [X], across),
        Case(
            "LRN",
            "lrn_param { local_size: 3 k: 2 norm_region: WITHIN_CHANNEL }",
            [X],
            X * (1 + squares) ** -0.75,
        ),
        Case(
            "LRN",
            "lrn_param { local_size: 3 alpha: 0.5 }",
            [X],
            onnx_op("LRN", X, size=3, alpha=0.5),
        ),
        Case(
            "LRN",
            "lrn_param { local_size: 3 alpha: 2 norm_region: WITHIN_CHANNEL }",
            [X],
            X * (1 + 2 * squares) ** -0.75,
        ),
        Case("Interp", "interp_param { zoom_factor: 3 }", [X], aligned(19, 16)),
        Case("Interp", "interp_param { shrink_factor: 2 }", [X], aligned(4, 3)),
        Case("Interp", "interp_param { height: 9 width: 4 }", [X], aligned(9, 4)),
        Case("Upsample", "upsample_param { scale: 2 }", [X], X.repeat(2, 2).repeat(2, 3)),
    ]


IMAGE = floats(2, 3, 28, 30)
SHAPES = [(8, 8), (128**0.5, 128**0.5), (8 / 2**0.5, 8 * 2**0.5), (8 * 2**0.5, 8 / 2**0.5)]
PRIORS = ref.prior_boxes((7, 6), (28, 30), SHAPES, [0.1, 0.1, 0.2, 0.2])
SCORES = softmax(2 * floats(2, 168, 3), 2)


def detection(
    fields: str, per_class: bool = False, priors=PRIORS, images: int = 2, **meaning
) -> Case:
    offsets, scores = floats(images, 168, 3 if per_class else 1, 4), SCORES[:images]
    inputs = [offsets.reshape(images, -1), scores.reshape(images, -1), PRIORS]
    expected = ref.detections(offsets, scores, priors, **meaning)
    return Case(
        "DetectionOutput", f"detection_output_param {{ num_classes: 3 {fields} }}", inputs, expected
    )


def ssd() -> list[Case]:
    sizes = "min_size: 8.5 max_size: 16 aspect_ratio: 2 aspect_ratio: 0.5 aspect_ratio: 1"
    own_grid = ref.prior_boxes(
        (7, 6), (20, 40), [(4, 4), (2, 8), (6, 6), (3, 12)], 0.1, (3, 5), 0, True
    )
    own_fields = "min_size: 4 min_size: 6 aspect_ratio: 4 flip: false clip: true offset: 0"
    unvaried = np.hstack([PRIORS[:, :1], np.ones_like(PRIORS[:, :1])])
    usual = "code_type: CENTER_SIZE confidence_threshold: 0.5"
    usual += " nms_param { nms_threshold: 0.4 top_k: 30 }"
    meaning = {"coding": "CENTER_SIZE", "least": 0.5, "iou": 0.4, "top": 30}
    return [
        Case(
            "Normalize",
            "",
            [X],
            3 * X / np.sqrt((X * X).sum((1, 2, 3), keepdims=True)),
            [np.float32(3)],
        ),
        Case(
            "Normalize",
            "norm_param { across_spatial: false channel_shared: false eps: 0.5 }",
            [X],
            column(FOUR) * X / np.sqrt((X * X).sum(1, keepdims=True) + 0.5),
            [FOUR],
        ),
        Case(
            "PriorBox",
            f"prior_box_param {{ {sizes} variance: [0.1, 0.1, 0.2, 0.2] }}",
            [X, IMAGE],
            PRIORS,
        ),
        Case(
            "PriorBox",
            f"prior_box_param {{ {own_fields} img_h: 20 img_w: 40 step_h: 3 step_w: 5 }}",
            [X, IMAGE],
            own_grid,
        ),
        detection(f"{usual} keep_top_k: 12", keep=12, **meaning),
        detection(f"{usual} keep_top_k: 200", images=1, **meaning),
        detection(f"{usual} clip: true", clip=True, **meaning),
        detection(
            f"{usual} share_location: false background_label_id: 1", True, background=1, **meaning
        ),
        detection(
            "variance_encoded_in_target: true keep_top_k: 20 background_label_id: -1",
            priors=unvaried,
            coding="CORNER",
            least=0,
            iou=0.3,
            keep=20,
            background=-1,
        ),
        detection(
            "code_type: CORNER_SIZE confidence_threshold: 0.8",
            coding="CORNER_SIZE",
            least=0.8,
            iou=0.3,
        ),
        detection("confidence_threshold: 1 keep_top_k: 5", coding="CORNER", least=1, iou=0.3),
    ]


def region_pooling() -> Case:
    regions = reals(1, 0, 2, 8, 10, 0, 4, 0, 10, 12).reshape(2, 5)
    expected = onnx_op("MaxRoiPool", X, regions, pooled_shape=[2, 3], spatial_scale=0.5)
    fields = "roi_pooling_param { pooled_h: 2 pooled_w: 3 spatial_scale: 0.5 }"
    return Case("ROIPooling", fields, [X, regions], expected)


CASES = [
    *activations(),
    *arithmetic(),
    *dense(),
    *movement(),
    *windowed(),
    *ssd(),
    region_pooling(),
]

# In the syntax of 2014, with layers in place and a blob that two layers share.
OLD_NET = """name: "old"
input: "x"
input_dim: 2 input_dim: 4 input_dim: 7 input_dim: 6
layers {
  name: "conv" type: CONVOLUTION bottom: "x" top: "map" blobs_lr: 1 weight_decay: 0.5
  convolution_param { num_output: 3 kernel_size: 3 weight_filler { type: "gaussian" std: 0.01 } }
}
layers { name: "relu" type: RELU bottom: "map" top: "map" relu_param { negative_slope: 0.5 } }
layers {
  name: "first" type: INNER_PRODUCT bottom: "map" top: "first" param: "tied"
  inner_product_param { num_output: 5 bias_term: false }
}
layers { name: "tanh" type: TANH bottom: "map" top: "map" }
layers {
  name: "second" type: INNER_PRODUCT bottom: "map" top: "second" param: "tied"
  inner_product_param { num_output: 5 bias_term: false }
}
"""
OLD_WEIGHTS = {"unused": [FOUR], "conv": [floats(3, 4, 3, 3), floats(3)], "second": [floats(5, 60)]}

PHASED_NET = 'state { stage: "deploy" }\n' + "".join(
    [
        layer("Data", "include { phase: TRAIN } data_param { batch_size: 8 }", "", "x label"),
        layer("Input", "exclude { phase: TRAIN } input_param { shape { dim: 4 } }", "", "x"),
        layer("Power", 'include { stage: "deploy" } power_param { scale: 2 }', "x", "y"),
        layer("Power", 'include { not_stage: "deploy" } power_param { scale: 3 }', "y", "y"),
        layer("Power", "include { min_level: 1 } power_param { scale: 5 }", "y", "y"),
        layer(
            "Power",
            "include { phase: TRAIN } include { phase: TEST } power_param { shift: 1 }",
            "y",
            "y",
        ),
        layer("TanH", "", "x", "unwanted"),
        layer("Silence", "", "unwanted", ""),
        layer("SoftmaxWithLoss", "include { phase: TRAIN }", "y label", "loss"),
    ]
)
