# SPDX-License-Identifier: MIT
"""Small graphs, each of a kind that some engine has got wrong."""

import numpy as np
from onnx import TensorProto

from harness import check, floats, ints, make_model, node


def agree(folder, nodes, x, constants=None, expected=None, **options):
    for dynamic in (False, True):
        model = make_model(nodes, {"x": x}, constants, dynamic=dynamic, **options)
        check(model, {"x": x}, folder, expected)


def test_same_padding_counts_the_dilation(tmp_path):
    x, w = floats(1, 3, 9, 10), floats(4, 3, 3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)]), (5, 5), (2, 3)
    )
    expected = np.einsum("nchwij,ocij->nohw", windows[..., ::2, ::2], w)
    conv = node("Conv", "x w", auto_pad="SAME_UPPER", dilations=[2, 2])
    agree(tmp_path, [conv], x, {"w": w}, [expected])


def test_grouped_deconvolution(tmp_path):
    deconv = node(
        "ConvTranspose", "x w b", group=2, output_padding=[1, 1], pads=[1] * 4, strides=[2, 2]
    )
    agree(tmp_path, [deconv], floats(1, 4, 3, 3), {"w": floats(4, 3, 3, 3), "b": floats(6)})


def test_deconvolution_weights_quantised_on_their_second_axis(tmp_path):
    steps = (floats(3, 3, 2, 2) * 30).astype(np.int8)
    constants = {"q": steps, "scale": np.float32([0.01, 0.2, 3]), "zero": np.int8([0, 5, -7])}
    nodes = [
        node("DequantizeLinear", "q scale zero", "w", axis=1),
        node("ConvTranspose", "x w", strides=[2, 2]),
    ]
    agree(tmp_path, nodes, floats(1, 3, 4, 4), constants)


def test_reverse_lstm_gives_its_steps_in_the_order_of_the_input(tmp_path):
    lstm = node("LSTM", "x w r b", "y h c", direction="reverse", hidden_size=3)
    constants = {"w": floats(1, 12, 2), "r": floats(1, 12, 3), "b": floats(1, 24)}
    agree(tmp_path, [lstm], floats(4, 2, 2), constants, outputs="y h c")


def test_fusion_keeps_a_value_for_its_second_reader(tmp_path):
    nodes = [
        node("Transpose", "x", "t", perm=[0, 2, 3, 1]),
        node("ReduceMean", "t", axes=[1, 2]),
        node("Relu", "t", "z"),
    ]
    agree(tmp_path, nodes, floats(1, 3, 4, 5), outputs="y z")


def test_gather_from_an_empty_part_of_a_split(tmp_path):
    nodes = [node("Split", "x s", "a b c", axis=2), node("Gather", "c i")]
    agree(tmp_path, nodes, floats(1, 5, 6), {"s": ints(2, 4, 0), "i": np.array(0)}, opset=18)


def test_variance_of_half_floats_does_not_overflow(tmp_path):
    x = (floats(1, 2, 8, 8) * 3000).astype(np.float16)
    wide = x.astype(float)
    expected = (wide - wide.mean((2, 3), keepdims=True)) / wide.std((2, 3), keepdims=True)
    constants = {"s": np.ones(2, np.float16), "b": np.zeros(2, np.float16)}
    nodes = [node("InstanceNormalization", "x s b")]
    agree(tmp_path, nodes, x, constants, [expected.astype(np.float16)])


def test_ceil_mode_drops_a_window_that_starts_in_the_padding(tmp_path):
    x = floats(1, 2, 5, 5)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (1, 0)], constant_values=-np.inf)
    pool = node("MaxPool", "x", ceil_mode=1, kernel_shape=[2, 2], pads=[1] * 4, strides=[2, 2])
    agree(tmp_path, [pool], x, expected=[padded.reshape(1, 2, 3, 2, 3, 2).max((3, 5))], opset=22)


def test_multiply_after_a_reshape_is_not_folded_by_channel(tmp_path):
    nodes = [node("Conv", "x w", "c"), node("Reshape", "c s", "d"), node("Mul", "d k")]
    constants = {"w": floats(16, 3, 1, 1), "s": ints(16, 2), "k": floats(16, 2)}
    agree(tmp_path, nodes, floats(1, 3, 1, 2), constants)


def test_outputs_come_in_the_declared_layout(tmp_path):
    nodes = [node("Conv", "x w"), node("Transpose", "y", "z", perm=[0, 2, 3, 1])]
    agree(tmp_path, nodes, floats(1, 3, 4, 5), {"w": floats(5, 3, 1, 1)}, outputs="y z")


def test_pool_with_padding_on_one_side(tmp_path):
    pool = node("AveragePool", "x", kernel_shape=[7, 7], pads=[0, 0, 1, 1])
    agree(tmp_path, [pool], floats(1, 4, 6, 6), opset=11)


def test_nearest_resize_keeps_planes_apart(tmp_path):
    grid = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "ceil"}
    constants = {"r": floats(0), "s": floats(0), "z": ints(2, 3, 6, 7)}
    agree(tmp_path, [node("Resize", "x r s z", **grid)], floats(2, 3, 4, 4), constants, opset=11)


def test_resize_to_length_one(tmp_path):
    nodes = [
        node("Resize", "x _ _ z", output, coordinate_transformation_mode=grid, mode="linear")
        for output, grid in [("y", "pytorch_half_pixel"), ("v", "half_pixel")]
    ]
    agree(tmp_path, nodes, floats(1, 1, 1, 6), {"z": ints(1, 1, 1, 1)}, outputs="y v")


def test_slices_with_steps_and_open_ends(tmp_path):
    x = floats(1, 2, 7, 3)
    numbers = {"a": 1, "b": 2**63 - 1, "axis": 2, "c": 3, "d": -1, "e": -(2**63), "f": -2}
    nodes = [node("Slice", "x a b axis c"), node("Slice", "x d e axis f", "z")]
    constants = {name: ints(number) for name, number in numbers.items()}
    agree(tmp_path, nodes, x, constants, [x[:, :, 1::3], x[:, :, ::-2]], outputs="y z")


def test_softmax_before_opset_13_flattens(tmp_path):
    x = floats(1, 3, 2, 2)
    expected = np.exp(x) / np.exp(x).sum()
    agree(tmp_path, [node("Softmax", "x", axis=1)], x, expected=[expected], opset=11)


def test_residual_block_with_batch_norm(tmp_path):
    nodes = [
        node("Conv", "x w", "c", pads=[1] * 4),
        node("BatchNormalization", "c scale bias mean variance", "n"),
        node("Add", "n x", "s"),
        node("Relu", "s", "r"),
        node("GlobalAveragePool", "r", "p"),
        node("Flatten", "p", "f"),
        node("Gemm", "f m b", transB=1),
    ]
    constants = {name: floats(8, seed=i) for i, name in enumerate(["scale", "bias", "mean"])}
    constants |= {"variance": floats(8) ** 2 + 0.1, "w": floats(8, 8, 3, 3)}
    constants |= {"m": floats(5, 8), "b": floats(5)}
    agree(tmp_path, nodes, floats(2, 8, 9, 7), constants)


def test_detector_head_whose_shapes_depend_on_the_data(tmp_path):
    nodes = [
        node("Transpose", "x", "t", perm=[0, 2, 1]),
        node("NonMaxSuppression", "x t most overlap least", "kept"),
        node("Gather", "kept column", "boxes", axis=1),
        node("Gather", "x boxes", axis=1),
        node("Shape", "y", "shape"),
        node("Cast", "shape", "z", to=TensorProto.FLOAT),
    ]
    constants = {"most": ints(3), "overlap": np.float32([0.2]), "least": np.float32([0.9])}
    constants["column"] = np.array(2)
    agree(tmp_path, nodes, np.abs(floats(1, 12, 4)), constants, outputs="y z")


def test_outputs_that_are_inputs_constants_or_repeats(tmp_path):
    x, k = floats(2, 3), floats(4)
    nodes = [node("Identity", "x"), node("Identity", "k", "z")]
    agree(tmp_path, nodes, x, {"k": k}, [x, k, x, k, x], outputs="x k y z y")
