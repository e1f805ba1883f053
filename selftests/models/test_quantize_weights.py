# SPDX-License-Identifier: MIT
"""The quantiser's modes that need no data, and each kind of layer and of model."""

import numpy as np
import pytest

from harness import SHARED, floats, ints, make_model, node, triga
from library import TrigaError, infer, session_of
from quantising import Quantised, error_of
from test_convert_formats import FORMATS, WEIGHTS, results, seeds

BOUNDS = {"weights-int8": 0.012, "weights-int4": 0.13, "weights-fp16": 5e-4, "int8": 0.03}


def spread(shape, axis):
    """Weights of which each channel along `axis` has a size of its own."""
    sizes = np.logspace(-3, 3, shape[axis]).reshape(-1, *[1] * (len(shape) - 1 - axis))
    return np.float32(floats(*shape) * sizes)


GROUPED = spread((2, 1, 3, 2, 2), 2) * spread((2, 4, 1, 1, 1), 0)
# The node, its input, its weights, and the axis of the result's channels.
LAYERS = {
    "conv": (node("Conv", "x w"), (2, 6, 9, 9), spread((8, 6, 3, 3), 0), 1),
    "depthwise": (node("Conv", "x w", group=8), (2, 8, 9, 9), spread((8, 1, 3, 3), 0), 1),
    "conv1d": (node("Conv", "x w"), (2, 6, 40), spread((8, 6, 3), 0), 1),
    "deconv": (node("ConvTranspose", "x w"), (2, 6, 9, 9), spread((6, 8, 2, 2), 1), 1),
    "grouped deconv": (
        node("ConvTranspose", "x w", group=2),
        (2, 8, 9, 9),
        GROUPED.reshape(8, 3, 2, 2),
        1,
    ),
    "matmul": (node("MatMul", "x w"), (2, 40, 96), spread((96, 24), 1), 2),
    "transposed": (node("Gemm", "x w", transB=1), (80, 96), spread((24, 96), 0), 1),
    "left": (node("MatMul", "w x"), (96, 80), spread((24, 96), 0), 0),
    "batched": (node("MatMul", "x w"), (2, 40, 96), spread((2, 96, 24), 2), 2),
}


@pytest.mark.parametrize("mode", ["int8", "weights-int8", "weights-int4"])
@pytest.mark.parametrize("name", LAYERS)
def test_each_channel_has_its_own_scale(name, mode, tmp_path):
    layer, shape, weights, axis = LAYERS[name]
    inputs = {"x": floats(*shape)}
    model = make_model([layer], inputs, {"w": weights})
    result = Quantised(model, [inputs] if mode == "int8" else [], tmp_path, "--mode", mode)
    with session_of(result.source) as session:
        (truth,) = infer(session, inputs)
    got, truth = (np.moveaxis(y, axis, 0) for y in (result.run(inputs)[0], truth))
    assert 1e-4 < max(map(error_of, got, truth)) < BOUNDS[mode]
    assert result.error(inputs) < BOUNDS[mode]


def test_the_errors_of_a_kernel_cancel(tmp_path):
    weights = floats(8, 6, 3, 3)
    model = make_model([node("Conv", "x w")], {"x": floats(1, 6, 3, 3)}, {"w": weights})
    (integers,) = Quantised(model, [], tmp_path, "--mode", "weights-int8").constants("int8")
    steps = weights * 127 / np.abs(weights).max((1, 2, 3), keepdims=True)
    errors = integers - steps.transpose(0, 2, 3, 1)
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum((1, 2))).max() < 0.501


def encoder(dtype="float32"):
    """A table, two dense layers, and scores by the table again."""
    nodes = [
        node("Gather", "table tokens", "a"),
        node("MatMul", "a up", "b"),
        node("Add", "b bias", "c"),
        node("Tanh", "c", "d"),
        node("MatMul", "d down", "e"),
        node("Transpose", "table", "turned"),
        node("MatMul", "e turned"),
    ]
    shapes = {"table": (300, 256), "up": (256, 512), "bias": (512,), "down": (512, 256)}
    constants = {name: (floats(*shape) / 8).astype(dtype) for name, shape in shapes.items()}
    return make_model(nodes, TOKENS, constants, dynamic=True)


TOKENS = {"tokens": ints(*range(0, 300, 7))[None]}


@pytest.mark.parametrize(
    ("mode", "types", "size", "bound"),
    [
        ("weights-int8", ["int8"] * 4, 0.26, 0.03),
        ("weights-int4", ["int8", "int4", "int4", "int4"], 0.22, 0.2),
        ("weights-fp16", ["float16"] * 4, 0.51, 1e-3),
    ],
)
def test_weights_alone_need_no_data(mode, types, size, bound, tmp_path):
    result = Quantised(encoder(), [], tmp_path, "--mode", mode)
    assert result.column("weights") == types
    assert result.path.stat().st_size < size * result.source.stat().st_size
    assert result.error(TOKENS) < bound
    assert (result.report["error"], result.report["max_error"]) == (None, None)
    assert result.steps("--shape", "1x5")["scaled_matmul"] == (0 if "fp16" in mode else 3)


@pytest.mark.parametrize("mode", ["int8", "weights-int8"])
def test_a_model_in_float16_keeps_its_interface(mode, tmp_path):
    result = Quantised(encoder("float16"), [TOKENS], tmp_path, "--mode", mode)
    assert set(result.column("weights")) == {"int8"}
    assert result.error(TOKENS) < 0.04


@pytest.mark.parametrize(("depth", "flags", "blocks"), [(256, [], 8), (48, [], 3), (256, [128], 2)])
def test_int4_is_packed_in_blocks_along_the_depth(depth, flags, blocks, tmp_path):
    sizes = np.repeat(10.0 ** np.arange(blocks), depth // blocks)
    weights = np.float32(floats(depth, 256) * sizes[:, None])
    model = make_model([node("MatMul", "x w")], {"x": floats(1, depth)}, {"w": weights})
    sized = ["--block-size", *flags] if flags else []
    result = Quantised(model, [], tmp_path, "--mode", "weights-int4", *sized)
    (packed,), (scales,) = result.constants("uint8"), result.constants("float32")
    nibbles = np.stack([packed << 4, packed], -1).view(np.int8) >> 4
    got = nibbles.reshape(256, blocks, -1) * scales.reshape(256, blocks, 1)
    truth = weights.T.reshape(got.shape)
    assert max(error_of(got[:, i], truth[:, i]) for i in range(blocks)) < 0.11


@pytest.mark.parametrize(
    ("mode", "odd", "expected"),
    [
        ("weights-fp16", floats(24, 24) * 1e5, ("float32", "range of float16")),
        ("weights-fp16", floats(24, 24) * 1e-8, ("float32", "range of float16")),
        ("weights-int8", np.full((24, 24), np.inf, np.float32), ("float32", "not finite")),
        ("weights-int4", floats(24, 24), ("int8", "multiple of 16")),
    ],
)
def test_weights_that_do_not_suit_the_mode_stay_wider(mode, odd, expected, tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("MatMul", "a odd")]
    model = make_model(nodes, {"x": floats(1, 32)}, {"w": floats(32, 24), "odd": odd})
    plain, layer = Quantised(model, [], tmp_path, "--mode", mode).layers
    assert (plain["reason"], layer["weights"]) == ("", expected[0])
    assert expected[1] in layer["reason"]


@pytest.mark.parametrize(
    ("op", "shape", "weights", "stored"),
    [
        ("Conv", (1, 1, 300), (8, 1, 256), "float32"),
        ("Conv", (1, 1, 1, 300), (8, 1, 1, 256), "float32"),
        ("ConvTranspose", (1, 8, 4), (8, 1, 256), "float32"),
        ("Conv", (1, 1, 300), (8, 1, 10), "int8"),
        ("Conv", (1, 2, 300), (8, 2, 256), "int8"),
        ("Conv", (1, 1, 16, 16), (8, 1, 16, 16), "int8"),
    ],
)
def test_long_filters_over_one_signal_stay_in_float(op, shape, weights, stored, tmp_path):
    nodes = [node(op, "x w", "a"), node("Flatten", "x", "b"), node("MatMul", "b v", "c")]
    nodes += [node("ReduceSum", "a", "total", keepdims=0), node("Add", "c total")]
    constants = {"w": floats(*weights), "v": floats(int(np.prod(shape)), 4)}
    model = make_model(nodes, {"x": floats(*shape)}, constants)
    for mode, expected in [("weights-int4", stored), ("weights-fp16", "float16")]:
        assert Quantised(model, [], tmp_path, "--mode", mode).layers[0]["weights"] == expected


def test_a_table_in_int8_needs_no_reason(tmp_path):
    assert Quantised(encoder(), [TOKENS], tmp_path).column("reason") == [""] * 4


def test_the_layers_of_one_node_have_names_of_their_own(tmp_path):
    lstm = node("LSTM", "x w r", hidden_size=8, direction="bidirectional")
    lstm.name = "memory"
    inputs = {"x": floats(5, 2, 8)}
    model = make_model([lstm], inputs, {"w": floats(2, 32, 8) / 3, "r": floats(2, 32, 8) / 4})
    result = Quantised(model, [inputs], tmp_path, "--keep-float", "memory:recurrence#2")
    types = dict(zip(result.column("name"), result.column("weights"), strict=True))
    assert len(types) == len(result.layers)
    assert (types["memory:recurrence"], types["memory:recurrence#2"]) == ("int8", "float32")


def as_floats(outputs):
    return [np.frombuffer(data, np.float32) for _, kind, _, data in outputs if kind == 1]


@pytest.mark.parametrize("name", FORMATS)
def test_the_seeds_of_a_format_survive(name, tmp_path, monkeypatch):
    """Float16 weights change so little that a fault in copying or folding would show."""
    compared, target = 0, tmp_path / "net.triga"
    for source in seeds(name, tmp_path / "seeds", monkeypatch):
        done = triga("quantize", source, "--mode", "weights-fp16", "-o", target)
        assert done.returncode in (0, 1), done.stderr
        try:
            expected = results(source, {})
        except TrigaError:
            continue
        if done.returncode:
            assert "no layer" in done.stderr or "already" in done.stderr, done.stderr
            continue
        got = results(target, {})
        assert [output[:3] for output in got] == [output[:3] for output in expected]
        assert max(map(error_of, as_floats(got), as_floats(expected)), default=0) < 0.005, source
        compared += 1
    assert compared


TRAINED = ["*/ultraface_rfb320", "tflite/resnet8_cifar10_float", "tensorflow/kws*", "*/silero*"]
STORED = [path for name in TRAINED if SHARED for path in SHARED.glob(f"models/{name}.npz")]

# Without models to give it, pytest would count the test as skipped.
if STORED:

    @pytest.mark.parametrize("data", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
    def test_a_trained_model_keeps_its_stored_outputs(data, tmp_path):
        others = {".npz", *WEIGHTS.values()}
        (source,) = [f for f in data.parent.glob(f"{data.stem}.*") if f.suffix not in others]
        inputs = {key[3:]: array for key, array in np.load(data).items() if key.startswith("in:")}
        result = Quantised(source, [inputs], tmp_path, "--max-error", 0.1)
        with session_of(source) as session:
            assert max(map(error_of, result.run(inputs), infer(session, inputs))) < 0.1
        reasons = result.column("reason")
        assert sum("budget" in reason for reason in reasons) <= len(reasons) // 5


@pytest.mark.parametrize(("different", "most_bytes"), [(256, 1.2), (257, 4.2)])
def test_a_constant_of_few_different_numbers_is_small_and_exact(different, most_bytes, tmp_path):
    anchors, x = np.resize(floats(different), (5000, 8)), {"x": np.zeros((1, 8), np.float32)}
    nodes = [node("MatMul", "x w", "offsets"), node("Add", "offsets anchors")]
    model = make_model(nodes, x, {"w": floats(8, 8), "anchors": anchors})
    result = Quantised(model, [], tmp_path, "--mode", "weights-int8")
    assert result.path.stat().st_size < most_bytes * anchors.size
    with session_of(result.path) as session:
        np.testing.assert_array_equal(infer(session, x)[0], anchors)
