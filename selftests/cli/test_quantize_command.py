# SPDX-License-Identifier: MIT
"""triga quantize: its folder of samples, its output file, and its messages."""

import os
import resource
import shlex
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper
from PIL import Image

from command import (
    assert_mentions,
    call,
    fail,
    floats,
    identity,
    node,
    outputs,
    port,
    report,
    succeed,
    two_convolutions,
    write_model,
)

QUANTIZE = ["quantize", "net.onnx", "--calibrate", "set", "-o", "net.triga"]


def noise(seed, shape=(1, 3, 8, 8)):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.fixture(autouse=True)
def net_and_folder(in_empty_folder):
    two_convolutions()
    os.mkdir("set")


def fill(count=3):
    for seed in range(count):
        floats(f"set/{seed}.npy", noise(seed))


def refusal(*arguments, **options):
    """Progress may come before the message."""
    done = call(*arguments, **options)
    assert (done.returncode, done.stdout) == (1, b""), done.stderr
    return done.stderr.decode().splitlines()[-1]


def test_prints_progress_and_each_layer():
    fill()
    done = call(*QUANTIZE)
    assert_mentions(done.stderr.decode(), "calibrating: 3/3", "measuring outputs: 3/3")
    assert_mentions(done.stdout.decode(), "first ", "second ", "int8", "output error")
    (got,), (truth,) = (outputs(net, "-i", "set/0.npy") for net in ("net.triga", "net.onnx"))
    assert 0 < np.linalg.norm(got - truth) < 0.03 * np.linalg.norm(truth)


def test_the_result_does_not_depend_on_the_threads():
    fill()
    files = set()
    for threads in (1, 3):
        succeed(*QUANTIZE, "--threads", threads)
        files.add(Path("net.triga").read_bytes())
    assert len(files) == 1


def test_images_are_read_as_run_reads_them():
    two_convolutions([1, 3, "height", "width"])
    os.makedirs("photos/cats")
    for seed, shape in enumerate([(9, 12, 3), (16, 8, 3)]):
        pixels = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
        Image.fromarray(pixels).save(f"photos/cats/{seed}.PNG")
        floats(f"set/{seed}.npy", (pixels.transpose(2, 0, 1)[None] - 100.0) / 64)
    succeed(*QUANTIZE)
    flags = ["--calibrate", "photos", "--mean", 100, "--std", 64]
    succeed("quantize", "net.onnx", *flags, "-o", "photos.triga")
    assert Path("photos.triga").read_bytes() == Path("net.triga").read_bytes()
    assert "no input is a PNG" in fail(*QUANTIZE, "--mean", 100)


def test_other_files_are_left_out_and_samples_can_be_fewer():
    fill(5)
    Path("set/labels.txt").write_text("cat")
    Path("set/.hidden.npy").write_text("dog")
    assert b"are left out: 1" in call(*QUANTIZE).stderr
    assert report(*QUANTIZE)["samples"] == report(*QUANTIZE, "--samples", 9)["samples"] == 5
    assert report(*QUANTIZE, "--samples", 2)["samples"] == 2


def two_inputs():
    nodes = [node("Add", ["a", "in/b"], ["sum"]), node("MatMul", ["sum", "w"], ["y"])]
    inputs = [port("a", [4, 8]), port("in/b", [4, 8])]
    write_model(nodes, inputs, [port("y")], {"w": noise(0, (8, 8))})


def test_several_inputs_take_a_folder_for_each_sample():
    two_inputs()
    floats("set/loose.npy", noise(0, (4, 8)))
    assert_mentions(fail(*QUANTIZE), "is empty", "a folder", '"a", "in/b"')
    shared = Path(floats("b.npy", noise(1, (4, 8)))).read_bytes()
    assert call(*QUANTIZE, "-i", "in/b=/dev/stdin", input=shared).returncode == 0
    os.remove("set/loose.npy")
    for folder in ("named", "numbered"):
        os.mkdir(f"set/{folder}")
    for seed, name in enumerate(["input_0", "input_1", "output_0"]):
        tensor = numpy_helper.from_array(noise(seed, (4, 8)))
        Path(f"set/numbered/{name}.pb").write_bytes(tensor.SerializeToString())
    floats("set/named/a.npy", noise(3, (4, 8)))
    assert_mentions(fail(*QUANTIZE), "set/named", 'no file for input "in/b"')
    floats("set/named/in_b.npy", noise(4, (4, 8)))
    assert report(*QUANTIZE)["samples"] == 2
    floats("set/named/in_b.npy", noise(4, (4, 8)) * np.nan)
    assert_mentions(refusal(*QUANTIZE), "set/named: ", 'input "in/b" holds NaN')
    floats("set/named/input_0.npy", noise(5, (4, 8)))
    assert 'both for input "a"' in fail(*QUANTIZE)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: None, "set: the calibration set is empty"),
        (lambda: os.rmdir("set"), "set: cannot read: No such file"),
        (lambda: os.rmdir("set") or floats("set", [1]), "takes a folder"),
        (lambda: Path("set/a.npy").touch(), "set/a.npy: the file is empty"),
        (lambda: Path("set/a.jpg").write_bytes(b"\xff\xd8\xff junk"), "set/a.jpg"),
        (lambda: os.symlink("gone", "set/a.npy"), "set/a.npy: this is a link to nothing"),
        (lambda: os.mkfifo("set/a.npy"), "set/a.npy: this is not a regular file"),
        (lambda: floats("set/a.npy", [1, 2]), "set/a.npy"),
        (lambda: fill() or floats("set/1.npy", noise(0) * np.nan), "net.onnx: set/1.npy: input"),
        (lambda: floats("set/a.npy", noise(0) + np.inf), 'input "x" holds an infinity'),
        (lambda: floats("set/a.npy", np.zeros((1, 3, 8, 8))), "the samples show nothing"),
        (lambda: floats("set/a.npy", np.ones((1, 3, 8, 8))), "the samples show nothing"),
    ],
)
def test_a_bad_set_is_a_clear_error_and_leaves_the_old_file(spoil, cause):
    spoil()
    Path("net.triga").write_text("old")
    assert cause in refusal(*QUANTIZE)
    assert Path("net.triga").read_text() == "old"


def test_samples_without_elements_are_refused():
    two_convolutions(["batch", 3, 8, 8])
    floats("set/a.npy", noise(0, (0, 3, 8, 8)))
    assert "they have no elements" in refusal(*QUANTIZE)


def test_a_wrong_shape_names_each_file_once():
    fill()
    floats("set/1.npy", noise(0, (1, 3, 8, 5)))
    message = refusal(*QUANTIZE)
    assert (message.count("net.onnx"), message.count("set/1.npy")) == (1, 1)


@pytest.mark.parametrize("factor", [255, 1 / 255])
def test_a_sample_of_another_scale_is_named(factor):
    fill(5)
    assert b"warning" not in call(*QUANTIZE).stderr
    floats("set/3.npy", noise(3) * factor)
    assert b'warning: set/3.npy: input "x" reaches' in call(*QUANTIZE).stderr


def test_the_summary_says_what_was_not_done():
    fill()
    assert report(*QUANTIZE)["notes"] == []
    unchecked = ["quantize", "net.onnx", "--mode", "weights-int8", "-o", "net.triga"]
    done = call(*unchecked, "--max-error", "none")
    assert_mentions(done.stdout.decode(), "outputs were not checked", "--calibrate")
    nodes = [node("MatMul", ["w", "x"], ["y"])]
    write_model(nodes, [port("x", [1, 3, 8, 8])], [port("y")], {"w": noise(0, (8, 8))})
    assert b"No layer computes in integers" in call(*QUANTIZE).stdout


def test_a_budget_that_cannot_be_met_writes_nothing():
    fill()
    assert_mentions(refusal(*QUANTIZE, "--max-error", "1e-6"), "leaves no layer", "--max-error")
    assert not os.path.exists("net.triga")


def test_a_full_disk_leaves_the_old_file():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    fill()
    Path("net.triga").write_text("old")
    assert "cannot write" in refusal(*QUANTIZE, preexec_fn=limit)
    assert Path("net.triga").read_text() == "old"
    assert sorted(os.listdir()) == ["net.onnx", "net.triga", "set"]


def test_the_float_model_is_never_replaced():
    succeed("convert", "net.onnx", "-o", "float.triga")
    Path("net.bin").write_text("weights")
    for model, target, cause in [
        ("net.onnx", "./net.onnx", "the model itself"),
        ("float.triga", "float.triga", "the model itself"),
        ("net.onnx", "net.bin", "no .triga file"),
        ("net.onnx", "set", "no .triga file"),
        ("net.onnx", "absent/net.triga", "No such file"),
        ("net.onnx", "absent/", "the name of a file"),
        ("net.onnx", "net.onnx/net.triga", "Not a directory"),
        ("net.onnx", "n" * 300, "too long"),
    ]:
        assert cause in fail("quantize", model, "--mode", "weights-int8", "-o", target)


def test_a_quantised_model_is_refused():
    again = ["--mode", "weights-int8", "-o", "again.triga"]
    succeed("quantize", "net.onnx", "--mode", "weights-int8", "-o", "net.triga")
    assert "net.triga: it is quantised already" in fail("quantize", "net.triga", *again)
    nodes = [node("QuantizeLinear", ["x", "step"], ["y"], "round")]
    write_model(nodes, [port("x", [2])], [port("y", [2], "uint8")], {"step": np.float32(1)})
    assert 'quantised already, at node "round"' in fail("quantize", "net.onnx", *again)


def test_there_must_be_layers_to_quantise():
    fill()
    assert '"third"' in fail(*QUANTIZE, "--keep-float", "third")
    assert "every layer" in refusal(*QUANTIZE, "--keep-float", "first", "--keep-float", "second")
    identity([1, 3, 8, 8])
    assert "no layer with float weights" in fail(*QUANTIZE)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--calibrate set", "needs -o"),
        ("-o q", "needs --calibrate"),
        ("-o q --mode int4", "one of int8|weights-int8"),
        ("-o q --mode weights-int8 --max-error 0.1", "--max-error needs --calibrate"),
        ("-o q --mode weights-int8 --mean 1 --std 2", "--mean needs --calibrate"),
        ("-o q --mode weights-int8 --samples 2", "--samples needs --calibrate"),
        ("-o q --mode weights-int8 -i x.npy", "--input needs --calibrate"),
        ("-o q --mode weights-int8 --no-bias-correction", "--no-bias-correction needs"),
        ("-o q --mode weights-int8 --method kl", "needs --mode int8"),
        ("-o q --mode weights-int8 --block-size 64", "needs --mode weights-int4"),
        ("-o q --mode weights-int4 --block-size 48", "a power of two"),
        ("-o q --calibrate set --percentile 99", "needs --method percentile"),
        ("-o q --calibrate set --method percentile --percentile 0.99", "above 50"),
        ("-o q --calibrate set --max-error 0", "above 0, or none"),
    ],
)
def test_wrong_usage(flags, cause):
    assert cause in fail("quantize", "net.onnx", *shlex.split(flags), status=2)
