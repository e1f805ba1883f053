# SPDX-License-Identifier: MIT
"""ncnn's nets, against ncnn's recorded answers and NumPy."""

import json

import numpy as np
import pytest

from answers import assert_answer, check_stored, compute, recorded, refusal_of, stored_models
from harness import assert_close, floats, run, triga
from library import TrigaError
from ncnn_cases import CASES, CONVOLUTION
from ncnn_files import Case, tagged, text_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ncnn")


@pytest.mark.parametrize(("case", "answer"), recorded("ncnn", CASES))
def test_layer_gives_ncnns_answer(case, answer, folder):
    assert_answer(compute(case.write(folder), case.arrays()), answer, case.tolerance)


@pytest.mark.parametrize("index", [-1, 10])
def test_word_out_of_range_fails_the_run(index, tmp_path):
    case = Case("Embed 0=4 1=10 3=40", [np.int32([3, index])], [tagged(40)])
    with pytest.raises(TrigaError, match=f"index {index} is out of range"):
        compute(case.write(tmp_path), case.arrays())


def test_lines_past_the_stated_layers_are_not_read(tmp_path):
    case = Case("AbsVal", [(4,)])
    path = case.write(tmp_path)
    path.write_text(path.read_text() + "Exp more 1 1 y0 z\n")
    assert_close(compute(path, case.arrays()), [np.abs(case.arrays()["x0"])])


def convolved(x):
    """What the first layer of CONVOLUTION makes of `x`."""
    weights, bias = (np.frombuffer(part, np.float32) for part in CONVOLUTION.weights)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    y = np.einsum("nchwij,ocij->nohw", windows, weights[1:].reshape(4, 6, 3, 3))
    y += bias[:, None, None]
    return np.maximum(y, y / 8)


def classified(x):
    powers = np.exp(convolved(x).mean((2, 3)))
    return powers / powers.sum()


@pytest.mark.parametrize(
    ("layer", "function", "points"),
    [
        ("UnaryOp 0=21", np.expm1, [-1e-20, 1e-8, -1e-4, -50, 80]),
        ("UnaryOp 0=27", np.log1p, [1e-20, -1e-8, -0.999, 1e30]),
        ("BNLL", lambda x: np.logaddexp(0, x), [-80, -20, 0, 20, 1e4]),
    ],
)
def test_unary_ops_at_the_extremes(layer, function, points, tmp_path):
    case = Case(layer, [np.array(points, np.float32)])
    expected = function(case.arrays()["x0"].astype(float))
    np.testing.assert_allclose(compute(case.write(tmp_path), case.arrays())[0], expected, 1e-5)


def test_attention_with_a_cache(tmp_path):
    case = Case("SDPA 6=0.4 7=1", [(2, 2, 8)] * 3 + [(2, 3, 8)] * 2, outputs=3)
    queries, *memory = case.arrays().values()
    keys, values = (np.concatenate([memory[i + 2], memory[i]], 2) for i in range(2))
    powers = np.exp(queries @ keys.swapaxes(2, 3) * np.float32(0.4))
    expected = [powers / powers.sum(3, keepdims=True) @ values, keys, values]
    assert_close(compute(case.write(tmp_path), case.arrays()), expected)


def test_old_axes_of_a_reduction_count_the_batch(tmp_path):
    case = Case("Reduction 0=3 1=0 -23303=2,1,-1", [(6, 7, 9)])
    assert_close(compute(case.write(tmp_path), case.arrays()), [case.arrays()["x0"].mean((1, 3))])


def test_noop_may_swallow_blobs():
    lines = ["Input i 0 1 a", "Split s 1 2 a b c", "Noop silence 1 0 b", "AbsVal v 1 1 c d"]
    x = floats(1, 3)
    assert_close(compute(text_of(lines).encode(), {"a": x}), [np.abs(x)])


def test_input_line_may_name_several_blobs():
    lines = ["Input i 0 2 a b", "BinaryOp s 2 1 a b c 0=1"]
    a, b = floats(2, 1, 3)
    assert_close(compute(text_of(lines).encode(), {"a": a, "b": b}), [a - b])


def test_eltwise_never_broadcasts(tmp_path):
    case = Case("Eltwise 0=1", [(6, 1, 1), (6,)])
    assert "different ranks" in refusal_of(case.write(tmp_path))


def test_graph_of_pnnx_is_named():
    text = text_of(["pnnx.Input pnnx_input_0 0 1 0 #0=(1,3)f32"])
    assert "give the .ncnn.param" in refusal_of(text.encode())


def test_declared_size_is_only_a_default(tmp_path):
    path = CONVOLUTION.write(tmp_path)
    inputs = {"x0": floats(1, 6, 12, 5)}
    assert_close(run(path, inputs, tmp_path), [classified(inputs["x0"])])
    assert triga("plan", path).returncode == 0
    assert triga("plan", CONVOLUTION.write(tmp_path, "absent")).returncode == 1
    assert triga("plan", path, "--shape", "x0=1x6x8x8").returncode == 0


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", " \t"),
        lambda text: "# a net\n" + text.replace("\n", " # remark\n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("-23310=1,0.125", "10=1.25e-01,"),
    ],
    ids=["crlf", "mark", "tabs", "comments", "no last line end", "new array"],
)
def test_text_as_editors_save_it(rewrite, tmp_path):
    path, inputs = CONVOLUTION.write(tmp_path), CONVOLUTION.arrays()
    expected = [classified(inputs["x0"])]
    path.write_bytes(rewrite(path.read_text()).encode())
    assert_close(compute(path, inputs), expected)


def test_inner_blob_and_weights_under_another_name(tmp_path):
    path, inputs = CONVOLUTION.write(tmp_path), CONVOLUTION.arrays()
    expected = [convolved(inputs["x0"])]
    weights = path.with_suffix(".bin").rename(tmp_path / "other")
    assert_close(run(path, inputs, tmp_path, "--weights", weights, "--output", "t0"), expected)
    assert json.loads(triga("inspect", path, "--weights", weights, "--json").stdout)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("4 4\n", "5 5\n", "truncated: it has 4 of its 5 layers"),
        ("4 4\n", "99999999999 4\n", "the number of layers"),
        ("1 1 x0", "1 1 t1", 'no earlier layer makes its input "t1"'),
        ("t1 y0", "t1 t0", 'two blobs are called "t0"'),
        ("1 1 t1", "700000 1 t1", "line 6: a blob's name is missing"),
        ("5=1", "5", 'line 4: "5" is not a parameter'),
        ("5=1", "5=1 32=1", "there is no parameter 32"),
        ("5=1", "5=1 27=1", 'node "layer0" (Convolution): parameter 27 is not supported'),
        ("5=1", "5=1.5", "parameter 5 must be an integer"),
        ("5=1", "5=1 18=2", "must be written as 2.0"),
        ("5=1", '5=1 6="open', "has no end"),
        ("5=1", "5=0", "belongs to another net"),
        ("=1,0.125", "=2000000000,0.125", "has 1 numbers, not 2000000000"),
        ("9=2", "9=7", "parameter 9 is 7"),
        ("9=2", "9=3", "activation 3 needs 2 numbers"),
        ("6=216", "6=217", "217 weights do not fit"),
        ("6=216", "6=2147483628", "past the end of"),
        ("Softmax layer2 1 1 t1 y0", "Softmax s 1 1 t1 y0 0=-1", "convert the model again"),
        ("Softmax layer2 1 1 t1 y0", 'Reshape r 1 1 t1 y0 6="+(1)"', '"+" lacks an operand'),
        ("Softmax layer2 1 1 t1 y0", 'Reshape r 1 1 t1 y0 6="//(1,0)"', "zero"),
        ("Softmax layer2 1 1 t1", "Softmax s 2 1 t1 t0", "it has 2 inputs, but takes 1"),
    ],
)
def test_damage_is_named(old, new, words, tmp_path):
    path = CONVOLUTION.write(tmp_path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    message = refusal_of(path)
    assert words in message
    assert "net.param" in message


def test_all_unsupported_layers_are_listed():
    lines = ["Input i 0 1 a", "Mine m 1 1 a b", "Mine n 1 1 b c", "SPP p 1 1 c d"]
    message = refusal_of(text_of(lines).encode())
    assert 'Mine (2 nodes, first "m"), SPP (node "p")' in message


def test_missing_and_cut_weights(tmp_path):
    path = CONVOLUTION.write(tmp_path)
    weights = path.with_suffix(".bin")
    whole = weights.read_bytes()
    for length in [3, 4, 500, len(whole) - 1]:
        weights.write_bytes(whole[:length])
        assert "net.bin, which is truncated" in refusal_of(path)
    weights.unlink()
    assert "net.bin is missing" in refusal_of(path)


def test_long_chain():
    lines = [f"AbsVal n{i} 1 1 b{i} b{i + 1}" for i in range(20000)]
    x = floats(1, 3)
    (y,) = compute(text_of(["Input i 0 1 b0", *lines]).encode(), {"b0": x})
    np.testing.assert_array_equal(y, np.abs(x))


if STORED := stored_models("ncnn/*.param"):

    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.stem)
    def test_trained_net(model, tmp_path):
        check_stored(model, tmp_path)
