# SPDX-License-Identifier: MIT
"""Distillation and int8 training on Fashion-MNIST. Each accuracy is an exported file's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fashion
import triga
from store import STORE
from triga import train

SEEDS = (0, 1, 2)
LABELS_PER_CLASS = 50
ON_THE_SIMULATOR = 300


def load(part):
    images, labels = fashion.load(STORE / "fashion-mnist", part)
    return images.reshape(-1, 28, 28, 1), labels


@pytest.fixture(scope="module")
def samples():
    return train.Dataset(*load("train"))


@pytest.fixture(scope="module")
def test_set():
    return load("t10k")


def logits_of(session, images):
    batches = np.split(images, range(100, len(images), 100))
    return np.concatenate([session.run(None, {"image": batch})[0] for batch in batches])


def percent_right(file, test_set):
    images, labels = test_set
    assert len(labels) == 10_000
    logits = logits_of(triga.InferenceSession(file, devices="cpu"), images)
    return 100 * np.mean(logits.argmax(1) == labels)


def fit(net, loader, epochs, rate, file):
    period = epochs * len(loader)
    train.Trainer(net, "adam", rate=rate, schedule="cosine", period=period).fit(loader, epochs)
    net.export().save(file)
    return file


def classifier(seed, widths, hidden):
    """Returns the net and its cross-entropy."""
    net = train.Net(seed=seed)
    x = net.input("image", (None, 28, 28, 1))
    for index, channels in enumerate(widths):
        x = net.conv(f"conv{index}", x, channels, 3, padding="same", bias=False)
        x = net.max_pool(net.batch_norm(f"norm{index}", x).relu(), 2)
    x = net.linear("hidden", net.flatten(x), hidden).relu()
    logits = net.output("logits", net.linear("head", x, 10))
    loss = net.cross_entropy(logits, net.input("label", (None,), "int64"))
    return net, loss


@pytest.fixture(scope="module", params=SEEDS)
def teacher(request, samples, tmp_path_factory):
    """The seed, a net that has seen all labels, and its file."""
    seed = request.param
    net, loss = classifier(seed, (8, 16), 64)
    net.set_loss(loss)
    loader = train.Loader(samples, 50, shuffle=True, seed=seed)
    return seed, net, fit(net, loader, 1, 0.004, tmp_path_factory.mktemp("net") / "float.triga")


def test_a_distilled_student_beats_one_alone(teacher, samples, test_set, tmp_path):
    """Both have the same start, pictures, labels and steps."""
    seed, _, teacher_file = teacher
    few, _ = samples.split(count=LABELS_PER_CLASS, by_class=True, seed=seed)
    assert len(few) == 10 * LABELS_PER_CLASS
    right = {}
    for name in ("alone", "distilled"):
        net, loss = classifier(seed + 100, (4, 8), 32)
        if name == "distilled":
            (advice,) = net.model(teacher_file, net.inputs[0])
            loss = 0.1 * loss + 0.9 * net.kl(net.outputs[0], advice, temperature=4)
        net.set_loss(loss)
        loader = train.Loader(few, 50, shuffle=True, seed=seed)
        right[name] = percent_right(fit(net, loader, 50, 0.005, tmp_path / "net.triga"), test_set)
    print(f"seed {seed}: alone {right['alone']:.2f}%, distilled {right['distilled']:.2f}%")
    assert right["distilled"] > right["alone"] > 60


def check_integer_products(session, device):
    steps = [x for x in session.get_steps() if "conv" in x.type or "matmul" in x.type]
    found = [(step.type, step.device) for step in steps]
    assert found == 2 * [("integer_conv", device)] + 2 * [("integer_matmul", device)]


def test_an_int8_net_keeps_its_accuracy(teacher, samples, test_set, tmp_path):
    seed, net, float_file = teacher
    some, _ = samples.split(count=10_000, seed=seed)
    loader = train.Loader(some, 50, shuffle=True, seed=seed)
    file = fit(net.quantized(), loader, 1, 1e-4, tmp_path / "int8.triga")
    before, after = percent_right(float_file, test_set), percent_right(file, test_set)
    print(f"seed {seed}: float {before:.2f}%, int8 {after:.2f}%")
    assert before > 85 and abs(after - before) <= 0.3
    assert file.stat().st_size < 0.35 * float_file.stat().st_size
    logits = {}
    for device in ("cpu", "npu-sim"):
        session = triga.InferenceSession(file, devices=device)
        logits[device] = logits_of(session, test_set[0][:ON_THE_SIMULATOR])
        check_integer_products(session, device)
    assert_array_equal(logits["npu-sim"], logits["cpu"])
