# SPDX-License-Identifier: MIT
"""triga train, on tiny models and pictures of stripes."""

import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from command import (
    TRIGA,
    assert_mentions,
    call,
    fail,
    node,
    outputs,
    port,
    report,
    succeed,
    write_model,
)

SIDE = 12
CLASSES = ["across", "down", "plain é"]
LEVELS = ["--mean", "120,128,136", "--std", "64"]
TRAIN = ["train", "net.onnx", "--data", "data", "-o", "out.triga", *LEVELS, "--rate", 0.02]
CHECKPOINT = Path("out.triga.checkpoint")


def write_pictures(folder, count, seed=0, size=(SIDE, SIDE), noise=20):
    random = np.random.default_rng(seed)
    y, x = np.mgrid[: size[1], : size[0]] * SIDE / min(size)
    for name, axis in zip(CLASSES, [y, x, 0 * x], strict=True):
        Path(folder, name).mkdir(parents=True)
        for index in range(count):
            stripes = 60 * np.sin(axis * 1.5 + random.uniform(0, 6)) * axis.any()
            levels = 128 + stripes[..., None] + random.normal(0, noise, (*x.shape, 3))
            file = Path(folder, name, f"{index}.{'jpg' if index % 4 == 0 else 'png'}")
            Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(file)


def classifier(shape=(1, 3, SIDE, SIDE), classes=7, last=False, metadata=None):
    random = np.random.default_rng(1)
    weights = {
        "w": random.normal(0, 0.2, (8, shape[3 if last else 1], 3, 3)),
        "gain": np.ones(8),
        "shift": np.zeros(8),
        "mean": np.zeros(8),
        "variance": np.ones(8),
        "matrix": random.normal(0, 1, (classes, 8)),
        "bias": np.zeros(classes),
    }
    nodes = [
        node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2] if last else [0, 1, 2, 3]),
        node("Conv", ["planes", "w"], ["a"], "conv", pads=[1] * 4),
        node("BatchNormalization", ["a", "gain", "shift", "mean", "variance"], ["b"], "norm"),
        node("Relu", ["b"], ["c"]),
        node("GlobalAveragePool", ["c"], ["d"]),
        node("Flatten", ["d"], ["features"]),
        node("Gemm", ["features", "matrix", "bias"], ["logits"], "fc", transB=1),
        node("Softmax", ["logits"], ["y"]),
    ]
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    return write_model(nodes, [port("x", shape)], [port("y")], weights, metadata)


@pytest.fixture(autouse=True)
def model_and_data(in_empty_folder):
    classifier(metadata={"labels": "\n".join("abcdefg")})
    write_pictures("data", 20)


def guess(model, picture, *flags):
    return succeed("run", model, "-i", picture, "--top", 1, *flags).split(maxsplit=2)[2].strip()


def accuracy_of_run(model, folder, *flags):
    files = sorted(Path(folder).glob("*/*"))
    return sum(guess(model, file, *flags) == file.parent.name for file in files) / len(files)


def written(*arguments):
    succeed(*arguments)
    return Path("out.triga").read_bytes()


def test_learns_new_classes_and_names_them():
    done = call(*TRAIN, "--epochs", 20)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^validation pictures:? +12$", done.stdout.decode(), re.MULTILINE)
    assert re.search(r"^validation accuracy:? +100", done.stdout.decode(), re.MULTILINE)
    assert re.search(r"epoch 20/20: loss .* validation accuracy 100.0%", done.stderr.decode())
    assert report("inspect", "out.triga")["labels"] == CLASSES
    write_pictures("new", 2, seed=1)
    assert accuracy_of_run("out.triga", "new", *LEVELS) == 1
    assert sorted(os.listdir()) == ["data", "net.onnx", "new", "out.triga"]


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ({}, "--fit crop --channel-order bgr --mean 100,128,150 --std 50,60,70"),
        ({"shape": ("n", 10, 14, 3), "last": True}, "--fit letterbox --fill 128 --std 128"),
        ({"shape": ("n", 1, "h", "w")}, "--size 9x11 --rotate 90 --sampling area --std 128"),
    ],
)
def test_validation_is_what_run_gives(model, flags):
    """The validation pictures are so noisy that any other preprocessing changes answers."""
    classifier(**model)
    write_pictures("other", 8, seed=2, size=(25, 18), noise=70)
    line = ["train", "net.onnx", "--data", "data", "-o", "out.triga", "--validation", "other"]
    line += ["--rate", 0.02, "--epochs", 10, "--random-flip", "h", "--random-shift", 1]
    done = call(*line, *flags.split())
    assert done.returncode == 0, done.stderr
    files = sorted(Path("other").glob("*/*"))
    logits = np.concatenate([outputs("out.triga", "-i", f, *flags.split())[0] for f in files])
    labels = np.array([CLASSES.index(file.parent.name) for file in files])
    loss = np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(files)), labels])
    told = re.findall(r"validation loss ([\d.e-]+)", done.stderr.decode())[-1]
    assert float(told) == pytest.approx(loss, rel=1e-3)
    told = re.search(r"validation accuracy:? +([\d.]+)", done.stdout.decode())[1]
    assert float(told) == pytest.approx(100 * np.mean(logits.argmax(1) == labels), abs=0.051)


def test_each_flag_changes_the_result_and_nothing_else_does():
    lines = ["", "--seed 1", "--batch 8", "--epochs 4", "--optimiser adam", "--optimiser sgd"]
    lines += ["--rate 0.01", "--schedule step", "--schedule constant", "--weight-decay 0.5"]
    lines += ["--clip 0.01", "--random-flip h", "--random-flip v", "--random-shift 2"]
    lines += ["--validation-share 0.1", "--validation-share 0", "--freeze conv.*"]
    files = [written(*TRAIN, *line.split()) for line in lines]
    assert len(set(files)) == len(lines)
    assert written(*TRAIN, "--checkpoint-steps", 1, "--seed", 0, "--json") == files[0]


@pytest.mark.parametrize(
    ("flags", "rate"),
    [
        ("", 0.001),
        ("--optimiser sgd", 0.01),
        ("--freeze norm.mean", 0.0001),
        ("--int8", 0.0001),
        ("--freeze * --thaw head.*", 0.01),
    ],
)
def test_default_rate_goes_by_what_is_trained(flags, rate):
    line = [*TRAIN[:-2], *flags.split()]
    assert written(*line) == written(*line, "--rate", rate)


def test_report():
    found = report(*TRAIN, "--epochs", 2, "--batch", 10, "--validation-share", 0)
    assert found == {
        "model": "net.onnx",
        "file": "out.triga",
        "classes": CLASSES,
        "steps": 12,
        "training_samples": 60,
        "validation_samples": 0,
        "validation_accuracy": None,
    }


def test_list_shows_what_is_frozen():
    flags = ["--list", "--data", "data", "--freeze", "*", "--thaw", "head.*", "--thaw", "norm.bias"]
    found = {row["name"]: row for row in report("train", "net.onnx", *flags)["parameters"]}
    assert {name for name, row in found.items() if not row["frozen"]} == {
        "head.weight",
        "head.bias",
        "norm.bias",
    }
    assert found["head.weight"]["shape"] == [3, 8]
    assert (found["norm.mean"]["statistic"], found["conv.weight"]["statistic"]) == (True, False)
    assert "fc.weight" not in succeed("train", "net.onnx", "--list")
    assert "fc.weight" in succeed("train", "net.onnx", "--list", "--keep-head")


def test_head_alone_is_linear_in_the_old_features():
    succeed(*TRAIN, "--freeze", "*", "--thaw", "head.*")
    features, logits = [], []
    for file in sorted(Path("data").glob("*/1*.png")):
        features += outputs("net.onnx", "-i", file, *LEVELS, "--output", "features")
        logits += outputs("out.triga", "-i", file, *LEVELS)
    terms = np.c_[np.concatenate(features), np.ones(len(features))]
    fitted = terms @ np.linalg.lstsq(terms, np.concatenate(logits), rcond=None)[0]
    np.testing.assert_allclose(fitted, np.concatenate(logits), atol=1e-5)


def test_kept_head_has_its_order_and_the_loss_of_its_probabilities():
    classifier(classes=3, metadata={"labels": "\n".join(CLASSES[::-1])})
    session = onnxruntime.InferenceSession("net.onnx")
    losses = []
    for file in Path("data").glob("*/*"):
        pixels = (np.float32(Image.open(file)) - np.float32([120, 128, 136])) / 64
        (scores,) = session.run(None, {"x": pixels.transpose(2, 0, 1)[None]})
        losses.append(-np.log(scores[0, CLASSES[::-1].index(file.parent.name)]))
    flags = ["--keep-head", "--validation", "data", "--freeze", "norm.*", "--rate", 1e-12]
    done = call(*TRAIN, *flags, "--epochs", 1)
    told = re.search(r"validation loss ([\d.]+)", done.stderr.decode())[1]
    assert float(told) == pytest.approx(np.mean(losses), rel=2e-3)
    assert report("inspect", "out.triga")["labels"] == CLASSES[::-1]


def test_student_follows_its_teacher_against_the_labels():
    succeed(*TRAIN, "--epochs", 20, "-o", "teacher.triga")
    shutil.copytree("data", "true")
    for old, new in [("across", "x"), ("down", "across"), ("x", "down")]:
        Path("data", old).rename(Path("data", new))
    classifier(("n", SIDE, SIDE, 3), last=True)
    line = [*TRAIN, "--epochs", 20, "--validation", "true", "--teacher", "teacher.triga"]
    assert report(*line, "--teacher-share", 1)["validation_accuracy"] > 0.9
    assert report(*line, "--teacher-share", 0.01)["validation_accuracy"] < 0.4


def test_teacher_of_a_fixed_batch_with_a_softmax():
    Path(classifier(classes=3)).rename("teacher.onnx")
    classifier(classes=3)
    flags = ["--keep-head", "--freeze", "norm.*", "--epochs", 1, "--rate", 1e-12]
    done = call(*TRAIN, *flags, "--teacher", "teacher.onnx", "--teacher-share", 1)
    assert abs(float(re.search(r"1/1: loss ([\d.e-]+)", done.stderr.decode())[1])) < 1e-4


def test_int8_runs_in_integers():
    succeed(*TRAIN, "--epochs", 20, "-o", "float.triga")
    write_pictures("other", 4, seed=3)
    flags = ["--keep-head", "--int8", "--rate", 0.001, "--validation", "other"]
    found = report("train", "float.triga", *TRAIN[2:], *flags)
    assert found["validation_accuracy"] == accuracy_of_run("out.triga", "other", *LEVELS) == 1
    types = {each["type"] for each in report("plan", "out.triga", "--no-predict")["nodes"]}
    assert "integer_conv" in types
    assert "conv" not in types


def test_int8_finds_the_ranges_of_frozen_layers():
    succeed(*TRAIN, "--epochs", 1, "--int8", "--freeze", "*", "--thaw", "head.*")
    types = {each["type"] for each in report("plan", "out.triga", "--no-predict")["nodes"]}
    assert "integer_conv" in types


def start(*arguments, **options):
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen([TRIGA, *map(str, arguments)], stdout=subprocess.DEVNULL, **options)


LONG = [*TRAIN, "--epochs", 40, "--batch", 4, "--random-flip", "both", "--random-shift", 1]


def test_killed_at_any_moment_it_comes_to_the_same_file():
    """Half of the kills come while it starts, and half a few steps after an epoch's end."""
    expected = written(*LONG)
    Path("out.triga").unlink()
    random = np.random.default_rng(0)
    resumed = set()
    for turn in range(24):
        with start(*LONG, "--checkpoint-steps", 1) as child:
            seen = b""
            while turn % 2 and b": loss" not in seen and (line := child.stderr.readline()):
                seen += line
            time.sleep(random.uniform(0, 0.004 if turn % 2 else 0.02))
            child.kill()
            assert child.wait() in (0, -signal.SIGKILL), child.stderr.read()
        resumed.update(re.findall(rb"after step (\d+)", seen))
    assert len(resumed) > 2
    assert written(*LONG) == expected
    assert not CHECKPOINT.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_saves_a_checkpoint(number):
    line = [*LONG, "--schedule", "constant"]
    with start(*line, "--epochs", 100000) as child:
        assert any(text.startswith(b"epoch 2/100000:") for text in child.stderr)
        child.send_signal(number)
        assert b"interrupted; the same command goes on from out.triga.c" in child.stderr.read()
    assert child.returncode == 1
    assert not Path("out.triga").exists()
    steps = re.search(r"has had (\d+) steps", fail(*line, "--epochs", 1))[1]
    line += ["--epochs", int(steps) // 12 + 2]
    assert written(*line) == written(*line, "--checkpoint", "fresh")


def test_loss_that_is_not_finite_keeps_the_last_good_checkpoint():
    line = [*TRAIN, "--optimiser", "sgd", "--schedule", "constant", "--checkpoint", "kept"]
    succeed(*line, "--epochs", 1)
    Path("out.triga").unlink()
    good = Path("kept").read_bytes()
    message = fail(*line, "--rate", 1e38)
    assert_mentions(message, "not finite", "lower --rate", "the last good checkpoint is kept")
    assert Path("kept").read_bytes() == good
    assert not Path("out.triga").exists()
    assert written(*line) == written(*line, "--checkpoint", "fresh")


@pytest.mark.parametrize("flags", ["--epochs 9 --checkpoint-steps 1", "--epochs 1 --batch 999"])
def test_weights_that_diverge_reach_neither_checkpoint_nor_file(flags):
    line = [*TRAIN, "--optimiser", "sgd", "--schedule", "constant", *flags.split()]
    done = call(*line, "--rate", 1e15)
    assert done.returncode == 1 and b"not finite" in done.stderr
    assert not Path("out.triga").exists()
    assert written(*line) == written(*line, "--checkpoint", "fresh")


def test_unreadable_validation_picture_is_found_before_the_first_step():
    write_pictures("other", 2, seed=3)
    Path("other/down/1.png").write_text("no picture")
    assert_mentions(fail(*TRAIN, "--validation", "other"), "other/down/1.png")
    assert not CHECKPOINT.exists()


@pytest.mark.parametrize("flags", ["--seed 1", "--batch 8", "--optimiser sgd"])
def test_checkpoint_of_another_run_is_refused(flags):
    succeed(*TRAIN, "--checkpoint", "kept")
    message = fail(*TRAIN, "--checkpoint", "kept", "--epochs", 9, *flags.split())
    assert_mentions(message, "kept", "to start anew")


def test_bar_on_a_terminal_stays_on_its_line():
    ours, theirs = pty.openpty()
    with start(*TRAIN, "--epochs", 1, "--batch", 12, stderr=theirs) as child:
        assert child.wait() == 0
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert re.match(r"epoch 1/1 \[#{5}\.{15}\] 1/4, loss [\d.]+, \d+:\d\d left\r\x1b\[K", shown)
    assert shown.count("\n") == 1


@pytest.mark.parametrize("folder", ["data", "other"])
def test_unreadable_picture_is_named(folder):
    write_pictures("other", 2)
    file = Path(folder, "down/1.png")
    file.write_bytes(file.read_bytes()[:100])
    done = call(*TRAIN, "--validation", "other", "--batch", 10)
    assert done.returncode == 1
    assert done.stderr.decode().splitlines()[-1].startswith(f"triga: {file}: ")
    assert not Path("out.triga").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--data none", "none: cannot read"),
        ("--data data/down", "a subfolder for each class"),
        ("--data one", "a classifier needs two"),
        ("--data few", "no class has a picture to spare"),
        ("--validation one", "one/cat: none of the 3 classes"),
        ("-o net.onnx", "the model itself"),
        ("-o none/out.triga", "cannot make the file"),
        ("--checkpoint none/kept", "cannot make the file"),
        ("--checkpoint net.onnx", "to start anew"),
        ("--freeze layer9.*", "--list shows their names"),
        ("--features nothing", "nothing"),
        ("--size 9x9", "fixed size, which is not 9x9"),
        ("--random-shift 12", "a shift of 12"),
        ("--keep-head", "data/across: none of the 7 classes"),
        ("--teacher net.onnx", 'its class 0 is "a", and not "across"'),
        ("--devices abacus", "abacus"),
    ],
)
def test_bad_input_is_named(flags, cause):
    write_pictures("few", 1)
    shutil.copytree("few/down", "one/cat")
    assert cause in fail(*TRAIN, *flags.split())
    assert sorted(os.listdir()) == ["data", "few", "net.onnx", "one"]


@pytest.mark.parametrize(
    ("shape", "flags", "cause"),
    [
        (("n", 3, "h", "w"), "", "give --size"),
        ((1, 5, 9, 9), "", "no batch of images"),
        ((4, 3, 9, 9), "", "fixed at 4"),
        ((1, 3, 9, 9), "--keep-head", "each of the 3 classes"),
        ((1, 3, 9, 9), "--teacher net.onnx", "the teacher net.onnx: it gives float32"),
    ],
)
def test_model_that_does_not_fit_is_named(shape, flags, cause):
    classifier(shape)
    assert_mentions(fail(*TRAIN, *flags.split()), "net.onnx", cause)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o o", "needs --data"),
        ("--data d", "needs -o"),
        ("--list --validation v --validation-share 0", "not both"),
        ("--list --validation-share 1", "to below 1"),
        ("--list --temperature 2", "need --teacher"),
        ("--list --teacher-share 1.5", "up to 1"),
        ("--list --thaw x", "needs --freeze"),
        ("--list --weight-decay -1", "from 0 on"),
        ("--list --rate 0", "above 0"),
        ("--list --seed 4294967296", "from 0 to"),
        ("--data d -o o --checkpoint o", "two files"),
    ],
)
def test_wrong_usage(line, cause):
    assert cause in fail("train", "net.onnx", *line.split(), status=2)
