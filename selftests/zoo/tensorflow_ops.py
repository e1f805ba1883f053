# SPDX-License-Identifier: MIT
"""Small functions in TensorFlow that between them use most ops that Triga reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import tensorflow as tf

raw = tf.raw_ops
v1 = tf.compat.v1


@dataclass
class Program:
    """`function` returns a list of tensors. With `any_rank`, its inputs need not declare one."""

    function: Callable[..., list]
    inputs: tuple[np.ndarray, ...]
    any_rank: bool


PROGRAMS: dict[str, Program] = {}


def program(*inputs: np.ndarray, any_rank: bool = False) -> Callable:
    def register(function: Callable[..., list]) -> None:
        PROGRAMS[function.__name__] = Program(function, inputs, any_rank)

    return register


def floats(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ints(*values: object) -> np.ndarray:
    return np.array(values, np.int32)


X, Y, IMAGE, VOLUME = (
    floats(2, 3, 4),
    floats(3, 4, seed=1),
    floats(2, 7, 10, 4),
    floats(1, 4, 5, 6, 2),
)


@program(X, any_rank=True)
def unary(x):
    names = "Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv IsFinite IsInf IsNan"
    names += " LeakyRelu LogSoftmax Neg OnesLike Reciprocal Relu Relu6 Rint Round Selu Sigmoid Sign"
    names += " Sin Sinh Snapshot Softmax Softplus Softsign Square StopGradient Tan Tanh ZerosLike"
    names += " DeepCopy GuaranteeConst PreventGradient L2Loss Rank Size Shape"
    groups = {names: 3 * x, "Acos Asin Atanh Erfinv": tf.tanh(x)}
    groups["Acosh Log Log1p Rsqrt Sqrt"] = 1 + tf.abs(x)
    results = []
    for group, value in groups.items():
        for op in [getattr(raw, name) for name in group.split()]:
            results.append(op(**{op.__wrapped__.__code__.co_varnames[0]: value}))
    return [*results, tf.debugging.check_numerics(x, "bad"), tf.bitcast(x, tf.uint8)]


@program(X, Y.clip(0), ints(7, -7, 7, -7, 0), ints(2, 2, -2, -2, 3), any_rank=True)
def binary(x, y, a, b):
    both = "Add AddV2 Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum"
    both += " Minimum Mod Mul NotEqual SquaredDifference Sub TruncateDiv TruncateMod"
    pairs = [(x, y + 0.5), (a, b)]
    results = [getattr(raw, name)(x=p, y=q) for name in both.split() for p, q in pairs]
    results += [getattr(raw, f"Bitwise{name}")(x=a, y=b) for name in ["And", "Or", "Xor"]]
    results += [raw.Invert(x=a), tf.atan2(x, y), tf.pow(y, tf.abs(x)), tf.pow(b, tf.abs(a))]
    results += [raw.DivNoNan(x=x, y=y), raw.MulNoNan(x=1 / y, y=y), raw.Xdivy(x=y, y=y)]
    results += [raw.Xlogy(x=y, y=y), raw.Xlog1py(x=y, y=y - 1), tf.add_n([x, x, -x]), x / (y + 1)]
    results += [(x > 0) & (y > 0), (x > 0) | ~(y > 0), tf.where(y > 0, x, 2.0)]
    results += [raw.Select(condition=[True, False], x=x, y=-x), tf.cast(4 * x, tf.int32)]
    results += [raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=1.0)]
    return [*results, tf.cast(tf.cast(x, tf.bfloat16), tf.float16), tf.cast(a, tf.bool)]


@program(IMAGE, ints(1, 3), any_rank=True)
def slices(x, at):
    chance = np.random.default_rng(0)
    results = [x[at[0], :, at[1] :], x[:, : -at[0] : at[1]], x[:, -at[1] :: -at[0]]]
    for _ in range(60):
        index = []
        for _ in range(chance.integers(1, 5)):
            ends = [None if chance.random() < 0.3 else int(chance.integers(-12, 12)) for _ in "ab"]
            whole = slice(*ends, int(chance.choice([1, 1, 2, -1, -3])))
            index.append(int(chance.integers(-2, 2)) if chance.random() < 0.3 else whole)
        for extra in [None, ..., None]:
            if chance.random() < 0.4:
                index.insert(chance.integers(len(index) + 1), extra)
        results.append(x[tuple(index)])
    return [*results, tf.slice(x, [0, at[0], at[1], 1], [-1, 2, at[1], -1])]


@program(IMAGE, any_rank=True)
def movement(x):
    pads = [[0, 1], [2, 0], [3, 3], [0, 0]]
    batch = tf.space_to_batch(x, [2, 3], [[1, 0], [0, 2]])
    square = raw.SpaceToBatch(input=x, paddings=[[1, 0], [0, 0]], block_size=2)
    results = [tf.pad(x, pads, mode) for mode in ["CONSTANT", "REFLECT", "SYMMETRIC"]]
    results += [tf.pad(x, pads, constant_values=2.0), batch, square, tf.reverse(x, [1, -1])]
    results += [tf.batch_to_space(batch, [3, 2], [[1, 2], [0, 1]]), tf.tile(x, [2, 1, 1, 3])]
    results += [raw.BatchToSpace(input=square, crops=[[0, 1], [1, 0]], block_size=2)]
    results += [tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x[:, 1:], 2)]
    results += [*tf.split(x, 2, -2), *tf.split(x, [1, -1, 4], 1), *tf.unstack(x, 4, -1)]
    results += [tf.stack([x, -x], -1), tf.concat([x, -x], 1), tf.transpose(x, [2, 0, 3, 1])]
    results += [raw.Concat(concat_dim=2, values=[x, -x]), tf.squeeze(x[:1, :1], [1])]
    results += [tf.reshape(x, [tf.shape(x)[0], -1]), tf.broadcast_to(x[:1], [3, 7, 10, 4])]
    results += [tf.ensure_shape(x, [None, 7, None, 4]), *tf.identity_n([x, -x])]
    return [*results, tf.expand_dims(x, -2), *tf.shape_n([x, batch], tf.int64)]


@program(X, ints([2, 0], [1, 1]), ints(0, 0, 3))
def indexing(x, at, ids):
    results = [tf.gather(x, at, axis=axis, batch_dims=n) for axis in (1, 2) for n in (0, 1)]
    results += [raw.Gather(params=x[0], indices=at), tf.gather_nd(x[0], at), tf.where(x > 0)]
    results += [tf.scatter_nd(at, x[:, 0], [3, 2, 4]), *tf.unique(tf.reshape(at, [-1]))]
    for name in ["add", "sub", "min", "max", "update"]:
        results.append(getattr(tf, f"tensor_scatter_nd_{name}")(x[0], at, [0.5, -0.5]))
    results += [
        raw.SparseToDense(
            sparse_indices=at[::-1], output_shape=[3, 2], sparse_values=5, default_value=1
        )
    ]
    for name in ["sum", "prod", "max", "min"]:
        results.append(getattr(tf.math, f"segment_{name}")(x[0], ids))
        results.append(getattr(tf.math, f"unsorted_segment_{name}")(x[0], ids - 1, 4))
        results.append(getattr(tf, f"reduce_{name}")(x, [0, -1]))
    results += [tf.math.segment_mean(x[0], ids), tf.sparse.segment_sum(x[0], [2, 2, 0], ids)]
    results += [tf.sparse.segment_mean(x[0], [2, 1, 0], ids), tf.reduce_mean(x, keepdims=True)]
    results += [tf.reduce_all(x > -1, 1), tf.reduce_any(x > 1), tf.math.reduce_euclidean_norm(x, 1)]
    results += [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32), *tf.math.top_k(x, 3)]
    results += [tf.cumsum(x, 1, True, True), tf.one_hot(at - 1, 3, 2.0, -1.0, axis=1)]
    results += [
        tf.reverse_sequence(x, at[0] + 1, 2, 0),
        tf.math.invert_permutation(ids[:2] + [1, 0]),
    ]
    results += [*raw.ListDiff(x=ids, y=at[0]), tf.linalg.band_part(x, 1, 0), tf.linalg.diag(x)]
    results += [tf.linalg.set_diag(x, x[..., 0]), tf.fill(at[1] + 1, 2.5), tf.range(ids[2], 9, 2)]
    results += [raw.LinSpace(start=x[0, 0, 0], stop=3.0, num=ids[2]), raw.MatrixDiag(diagonal=x)]
    parts = tf.dynamic_partition(x[0], ids, 4)
    places = tf.dynamic_partition([0, 1, 2], ids, 4)
    results += [*parts, tf.dynamic_stitch(places, parts), tf.roll(x, at[0] - 1, [1, 2])]
    return [*results, tf.broadcast_dynamic_shape(tf.shape(x), [5, 1, 1, 1]), tf.sort(x)]


@program(IMAGE, VOLUME, any_rank=True)
def windows(x, volume):
    weights, cube, results = floats(3, 2, 4, 6), floats(2, 3, 2, 2, 3), []
    for padding in ["SAME", "VALID", [[0, 0], [1, 0], [0, 1], [0, 0]]]:
        y = tf.nn.conv2d(x, weights, [2, 3], padding)
        results += [y, tf.nn.conv2d_transpose(y, weights, tf.shape(x), [2, 3], padding)]
        results += [tf.nn.conv2d_transpose(y, weights, IMAGE.shape, [2, 3], padding)]
        results += [tf.nn.conv2d(x, weights, 1, padding, dilations=[2, 3])]
        results += [tf.nn.depthwise_conv2d(x, weights, [1, 2, 2, 1], padding)]
        results += [tf.nn.max_pool2d(x, [3, 2], [2, 3], padding)]
    for padding in ["SAME", "VALID"]:
        y = tf.nn.conv3d(volume, cube, [1, 1, 2, 3, 1], padding)
        results += [y, tf.nn.conv3d_transpose(y, cube, tf.shape(volume), [1, 2, 3], padding)]
        results += [tf.nn.avg_pool2d(x, 3, 2, padding), tf.nn.avg_pool3d(volume, 3, 2, padding)]
        results += [tf.nn.max_pool3d(volume, [2, 3, 1], 2, padding)]
        results += [
            raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding=padding)
        ]
        results += tf.nn.max_pool_with_argmax(
            x, 3, 2, padding, include_batch_in_index=padding == "SAME"
        )
        results += [tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 3, 1], [1, 3, 2, 1], padding)]
    fused = {"paddings": [[0, 0], [1, 2], [2, 1], [0, 0]], "mode": "SYMMETRIC", "filter": weights}
    # TensorFlow's kernel for these two is right only for the first image of a batch.
    fused |= {"input": x[:1], "strides": [1] * 4, "padding": "VALID"}
    results += [raw.FusedPadConv2D(**fused), raw.FusedResizeAndPadConv2D(size=[9, 12], **fused)]
    return [*results, tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.75)]


@program(IMAGE, VOLUME)
def dilations(x, volume):
    x, volume = tf.ensure_shape(x, [None] * 3 + [4]), tf.ensure_shape(volume, [None] * 4 + [2])
    weights, results = floats(3, 2, 4, 6), [tf.nn.conv2d(x, floats(3, 3, 2, 6), 1, "SAME")]
    for padding in ["SAME", "VALID"]:
        convolve = partial(v1.nn.convolution, padding=padding)
        results += [tf.nn.atrous_conv2d(x, weights, 3, padding)]
        results += [tf.nn.depthwise_conv2d(x, weights, [1] * 4, padding, dilations=[2, 3])]
        results += [tf.nn.convolution(x[0], weights[:, 0], 1, padding, dilations=[4])]
        results += [convolve(volume, floats(2, 2, 2, 2, 3), dilation_rate=[2, 3, 2])]
        results += [tf.nn.pool(x, [2, 2], "MAX", padding="VALID", dilations=[2, 3])]
    return results


@program(X, IMAGE)
def layers(x, image):
    scale, bias, mean = Y
    given = (scale, bias, mean, np.abs(bias))
    results = [x[0] @ Y.T, tf.matmul(x, x, True), tf.matmul(x, Y, adjoint_b=True)]
    results += [tf.einsum("abc,dc->dab", x, Y), tf.tensordot(x, Y, [[2], [1]])]
    results += [tf.nn.bias_add(x, bias), tf.nn.bias_add(x, Y[:, 0], "NCHW"), tf.nn.gelu(x)]
    results += [raw.BatchMatMul(x=x, y=x, adj_y=True), raw.BiasAddV1(value=x, bias=bias)]
    results += [tf.matmul(*[tf.cast(t * 40, tf.int8) for t in (x, Y.T)], output_type=tf.int32)]
    results += [v1.nn.fused_batch_norm(image, *given, is_training=False)[0], tf.nn.silu(x)]
    results += v1.nn.fused_batch_norm(image, *given, exponential_avg_factor=0.25)
    results += v1.nn.fused_batch_norm(
        tf.transpose(image, [0, 3, 1, 2]), scale, bias, data_format="NCHW"
    )
    results += [tf.math.l2_normalize(x, 1), *tf.nn.moments(x, [1])]
    cell = {"x": x[0], "h_prev": x[1]}
    peepholes = {"wci": scale, "wcf": bias, "wco": mean, "use_peephole": True, "cell_clip": 1.0}
    results += raw.LSTMBlockCell(cs_prev=Y, w=floats(8, 16), b=floats(16), **cell, **peepholes)
    weights = {"w_ru": floats(8, 8), "w_c": floats(8, 4), "b_ru": floats(8), "b_c": bias}
    return [*results, *raw.GRUBlockCell(**cell, **weights)]


@program(IMAGE, any_rank=True)
def resizing(x):
    results = []
    for size in [[13, 25], [3, 4], [1, 7]]:
        for flags in [{}, {"align_corners": True}, {"half_pixel_centers": True}]:
            for op in [raw.ResizeNearestNeighbor, raw.ResizeBilinear, raw.ResizeBicubic]:
                results.append(op(images=x, size=size, **flags))
        results += [raw.ResizeArea(images=x, size=size, align_corners=on) for on in (False, True)]
        boxes = [[0.1, 0.2, 0.9, 0.7], [0, 0, 1, 1], [1.2, -0.1, 0.3, 0.8]]
        for method in ["bilinear", "nearest"]:
            results.append(tf.image.crop_and_resize(x, boxes, [1, 0, 1], size, method, 7.0))
    return [*results, raw.ResizeBilinear(images=tf.cast(tf.abs(x) * 50, tf.uint8), size=[9, 9])]


@program(np.abs(floats(2, 40, 3, 4)) / 2, np.abs(floats(2, 40, 3)))
def detection(boxes, scores):
    one = {"boxes": boxes[0, :, 0], "scores": scores[0, :, 0], "max_output_size": 30}
    both = {"iou_threshold": 0.3, "score_threshold": 0.4, **one}
    results = [raw.NonMaxSuppression(**one), raw.NonMaxSuppressionV2(iou_threshold=0.2, **one)]
    results += [raw.NonMaxSuppressionV3(**both)]
    for padded in (False, True):
        results += raw.NonMaxSuppressionV4(pad_to_max_output_size=padded, **both)
        results += raw.NonMaxSuppressionV5(
            soft_nms_sigma=0.0, pad_to_max_output_size=padded, **both
        )
        for least in (0.4, 9.0):
            soft = {**both, "score_threshold": least, "pad_to_max_output_size": padded}
            results += raw.NonMaxSuppressionV5(soft_nms_sigma=0.25, **soft)
        for given, most in [(boxes, 7), (boxes[:, :, :1], 200)]:
            results += tf.image.combined_non_max_suppression(
                given, scores, 5, most, 0.3, 1.2, padded, padded
            )
    return results


@program(X, np.arange(0, 240, 10, np.uint8).reshape(2, 3, 4))
def quantised(x, stored):
    q = tf.quantization
    results = [q.fake_quant_with_min_max_args(x), q.fake_quant_with_min_max_args(x, -0.7, 1.1, 5)]
    for low, high in [(-1.3, 0.9), (0.2, 1.0), (0.0, 0.0)]:
        results += [q.fake_quant_with_min_max_vars(x, low, high, 4, on) for on in (False, True)]
    results += [q.fake_quant_with_min_max_vars_per_channel(x, -np.abs(Y[0]), np.abs(Y[1]))]
    for kind in [tf.quint8, tf.qint8]:
        for mode in ["MIN_COMBINED", "MIN_FIRST", "SCALED"]:
            results.append(q.dequantize(tf.bitcast(stored, kind), -1.37, 2.9, mode))
        ranges = (-np.abs(Y[:, 0]), np.abs(Y[:, 1]))
        results.append(
            q.dequantize(tf.bitcast(stored, kind), *ranges, "SCALED", axis=1, narrow_range=True)
        )
    return results


@program(X)
def round_trips(x):
    ends = {"input": x, "input_min": -0.7, "input_max": 1.3}
    rows = {"input": x, "input_min": -np.abs(Y[:, 0]), "input_max": np.abs(Y[:, 1]), "axis": 1}
    results = []
    for given in (False, True):
        for form in [{}, {"signed_input": False}, {"narrow_range": True}]:
            rest = {"num_bits": 5, "range_given": given, **form}
            results += [raw.QuantizeAndDequantizeV2(**ends, **rest)]
            results += [raw.QuantizeAndDequantizeV3(**rows, **rest)]
            bounds = ends if given else rows  # TensorFlow refuses given ranges along an axis
            results += [raw.QuantizeAndDequantizeV4(**bounds, **rest, round_mode="HALF_UP")]
    return results


@program(floats(4000, 1), np.array(16000, np.int32))
def audio(sound, rate):
    frames = partial(raw.AudioSpectrogram, input=sound, window_size=480, stride=160)
    power = frames(magnitude_squared=True)
    results = [frames(), power, raw.Mfcc(spectrogram=power, sample_rate=rate)]
    results += [
        raw.Mfcc(
            spectrogram=power,
            sample_rate=22050,
            upper_frequency_limit=7600,
            lower_frequency_limit=125,
            filterbank_channel_count=30,
        )
    ]
    spectrum = tf.signal.stft(sound[:, 0], 400, 160, 512)
    bank = tf.signal.linear_to_mel_weight_matrix(64, 257, 16000, 125, 7500)
    results += [tf.math.real(spectrum), tf.math.imag(spectrum), tf.cos(tf.math.angle(spectrum))]
    return [*results, tf.math.log(tf.abs(spectrum) @ bank + 0.001)]


@program(floats(2, 1000))
def spectra(sound):
    spectrum = tf.signal.stft(sound, 128, 32)
    size = tf.abs(spectrum)
    masked = spectrum * tf.cast(tf.sigmoid(size), tf.complex64)
    turned = tf.exp(tf.complex(0.0, size)) / (tf.math.conj(spectrum) + (20 + 1j))
    moved = tf.concat([tf.transpose(turned, [1, 0, 2])[1:], -tf.stack(tf.unstack(masked, 2), 1)], 0)
    moved *= np.exp(1j * np.arange(65)).astype(np.complex64)
    results = [tf.signal.inverse_stft(masked, 128, 32), tf.signal.irfft(moved, [101])]
    results += [tf.signal.irfft(tf.reduce_sum(moved, 0), [200]), tf.math.imag(moved)]
    logs = tf.math.log(tf.ensure_shape(size, [None, None, 65]) + 1)
    return [*results, tf.signal.mfccs_from_log_mel_spectrograms(logs)]


@program(Y, ints(7, -7, 100, 1, 7), ints(2, 0, 3))
def counting(x, a, labels):
    shifts, rising = [0, 1, 31, 40, 5], tf.sort(x)
    results = [tf.bitwise.left_shift(a, shifts), tf.bitwise.right_shift(a, shifts)]
    results += [tf.math.cumprod(x, 1, True), *tf.unique_with_counts(a), tf.linalg.diag_part(x)]
    results += [tf.searchsorted(rising, x[:, :2], side) for side in ["left", "right"]]
    results += [raw.Bucketize(input=each, boundaries=[-1.0, 0.5, 7.0]) for each in (x, a)]
    results += [raw.Bincount(arr=tf.abs(a), size=9, weights=ints()), raw.MatrixDiagPart(input=x)]
    for binary in (False, True):
        weights = [] if binary else [0.5, 1, 2, 3, 4]
        results += [raw.DenseBincount(input=abs(a), size=8, weights=weights, binary_output=binary)]
    results += raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(-x))
    results += raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)
    return [
        *results,
        tf.math.in_top_k(labels, x, 2),
        raw.InTopK(predictions=x, targets=labels, k=3),
    ]


@program(floats(5, 3, 2), np.array(4, np.int64))
def sequences(x, steps):
    cell = {"x": x, "cs_prev": Y, "h_prev": -Y, "w": floats(6, 16), "b": floats(16)}
    cell |= {"wci": Y[0], "wcf": Y[1], "wco": Y[2]}
    short = raw.BlockLSTM(seq_len_max=steps, use_peephole=True, **cell)
    results = [short.cs, short.h, *raw.BlockLSTMV2(seq_len_max=steps + 1, **cell)]
    array = tf.TensorArray(tf.float32, 5).scatter([4, 2, 0, 1, 3], x)
    return [*results, array.concat()]


@program(IMAGE)
def filters(x):
    kernels = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"
    results = []
    for kernel in kernels.split():
        for smooth in (False, True):
            moves = {"scale": [1.7, 0.43], "translation": [1.3, -0.2], "antialias": smooth}
            results += [raw.ScaleAndTranslate(images=x, size=[13, 5], kernel_type=kernel, **moves)]
    for padding in ["SAME", "VALID"]:
        window = ([1, 2, 1, 1], padding, "NHWC", [1, 1, 2, 1])
        results += [tf.nn.dilation2d(x, X, *window), tf.nn.erosion2d(x, X, *window)]
    return [*results, tf.image.resize(x, [3, 4], antialias=True)]


@program(np.abs(floats(2, 30, 4)) / 2, np.abs(floats(2, 30, 3)))
def postprocess(boxes, scores):
    """The end of a detector: for each image and class, filter and suppress; then sort and pad."""

    def of_image(pair):
        found = []
        for kind in range(3):
            passed = tf.reshape(tf.where(pair[1][:, kind] > 0.5 + 2 * kind), [-1])
            own, rated = tf.gather(pair[0], passed), tf.gather(pair[1][:, kind], passed)
            with tf.control_dependencies([tf.Assert(tf.size(passed) >= 0, ["no boxes"])]):
                kept = tf.image.non_max_suppression(own, rated, tf.minimum(9, tf.size(rated)), 0.4)
            found.append(tf.concat([tf.gather(own, kept), tf.gather(rated, kept)[:, None]], 1))
        found = tf.concat(found, 0)
        count = tf.shape(found)[0]
        found = tf.gather(found, tf.math.top_k(found[:, 4], count).indices)
        found = tf.cond(
            count > 8, lambda: found[:8], lambda: tf.pad(found, [[0, 8 - count], [0, 0]])
        )
        return found, count

    return tf.map_fn(of_image, (boxes, scores), fn_output_signature=(tf.float32, tf.int32))


@program(X, IMAGE)
def rarer(x, image):
    given = dict(zip(["scale", "offset", "mean", "variance"], [*Y, np.abs(Y[0])], strict=True))
    norms = [raw.FusedBatchNorm, raw.FusedBatchNormV2]
    results = [norm(x=image, is_training=False, **given).y for norm in norms]
    results += [raw.MatrixDiagPartV2(input=x, k=0, padding_value=0.0)]
    results += [raw.MatrixDiagV2(diagonal=x, k=0, num_rows=-1, num_cols=-1, padding_value=0.0)]
    results += [raw.MatrixSetDiag(input=x, diagonal=x[..., 1])]
    results += [raw.MatrixSetDiagV2(input=x, diagonal=x[..., 1], k=0)]
    results += [raw.ParallelDynamicStitch(indices=[[2, 0], 1], data=[x[:, 0], x[0, 1]])]
    results += [raw.Empty(shape=tf.shape(x), dtype=tf.float32, init=True)]
    kind = {"element_dtype": tf.float32}
    rows = raw.EmptyTensorList(element_shape=[3, 4], max_num_elements=-1, **kind)
    for row in [x[1], x[0], -x[1]]:
        rows = raw.TensorListPushBack(input_handle=rows, tensor=row)
    for size in [2, 3]:
        resized = raw.TensorListResize(input_handle=rows, size=size)
        results += raw.TensorListConcat(input_handle=resized, element_shape=[3, 4], **kind)
    rows, last = raw.TensorListPopBack(input_handle=rows, element_shape=[3, 4], **kind)
    results += [last, raw.TensorListStack(input_handle=rows, element_shape=[3, 4], **kind)]
    return [*results, raw.Reverse(tensor=x, dims=[True, False, True])]


@tf.function
def halves(x):
    return tf.split(x, 2, -1)


@program(X, ints(0, 1, 2))
def control(x, at):
    results = [*halves(x), tf.map_fn(lambda row: row * tf.reduce_sum(row), x)]
    for i in range(3):
        results += [tf.switch_case(at[i], [lambda: x, lambda: x[:1], lambda: -x])]
        inner = partial(tf.cond, at[i] > 1, lambda: (x + 1, x[0]), lambda: (x * 2, x[1]))
        results += tf.cond(at[i] > 0, inner, lambda: (-x, -x[0]))

    def step(i, total):
        total = tf.cond(i % 2 < 1, lambda: total + x, lambda: total * 0.5)
        count = tf.while_loop(lambda j: j * j < i, lambda j: [j + 1], [0])[0]
        return i + 1, total + tf.cast(count, tf.float32)

    results += tf.while_loop(lambda i, _: i < at[2] + 3, step, [0, x])
    results += tf.while_loop(lambda i, _: i < at[0], step, [0, x])
    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    _, growing = tf.while_loop(
        lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, x[:, i])), [0, growing]
    )
    results += [growing.stack(), growing.size(), growing.gather([2, 0])]
    return [*results, tf.scan(lambda total, row: tf.tanh(total + row), x[0])]
