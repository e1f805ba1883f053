# SPDX-License-Identifier: MIT
"""Trainers, mostly on a linear model whose gradients NumPy works out."""

import gc
import os
import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from small_models import floats, parse
from triga import train

X, TRUTH = floats(40, 3, seed=1), floats(3, 2, seed=2)
Y = X @ TRUTH


def linear():
    net = train.Net()
    y = net.output("y", net.input("x", (None, 3)) @ net.parameter("w", shape=(3, 2)))
    net.set_loss(net.mse(y, net.input("target", (None, 2))))
    return net


def gradient(w):
    return 2 * X.T @ (X @ w - Y) / Y.size


def batches(**options):
    return train.Loader(train.Dataset(X, Y), 8, shuffle=True, **options)


def weights(trainer):
    return trainer.net.parameters["w"]


def test_a_step():
    trainer = train.Trainer(linear(), rate=0.5, threads=1)
    gc.collect()
    metrics, expected = trainer.step(X, Y.tolist()), gradient(0 * TRUTH)
    loss, norm = pytest.approx(np.mean(Y**2), 1e-5), pytest.approx(np.linalg.norm(expected), 1e-5)
    assert metrics == train.Metrics(1, 40, loss, None, norm, 0.5)
    assert_allclose(trainer.get_gradients()["w"], expected, 1e-5)
    assert_allclose(weights(trainer), -0.5 * expected, 1e-5)
    assert trainer.evaluate(X[:3]).loss is None
    assert_allclose(trainer.get_outputs()[0], X[:3] @ weights(trainer), 1e-5)
    expected_loss = pytest.approx(np.mean((X @ weights(trainer) - Y) ** 2), 1e-5)
    assert trainer.evaluate(X, Y).loss == expected_loss == trainer.measure(batches()).loss
    assert trainer.steps == 1
    trainer.close()
    with pytest.raises(triga.InvalidArgumentError, match="the trainer is closed"):
        trainer.step(X, Y)


def test_adamw_with_clipping_and_a_schedule():
    options = {"betas": (0, 0.5), "epsilon": 0.1, "weight_decay": 0.2, "clip_value": 0.3}
    options |= {"rate": 0.1, "schedule": "step", "period": 2, "factor": 0.5}
    trainer, w, squares = train.Trainer(linear(), "adamw", **options), 0 * TRUTH, 0
    for step in range(5):
        rate, clipped = 0.1 * 0.5 ** (step // 2), gradient(w).clip(-0.3, 0.3)
        squares = (squares + clipped**2) / 2
        w = w * (1 - rate * 0.2) - rate * clipped / (
            np.sqrt(squares / (1 - 0.5 ** (step + 1))) + 0.1
        )
        assert trainer.step(X, Y).rate == pytest.approx(rate)
    assert_allclose(weights(trainer), w, 1e-4)


def adagrad(update):
    update.state[0] += update.gradient**2
    update.weights = update.weights - update.rate * update.gradient / np.sqrt(update.state[0])


def test_a_users_rule_and_schedule():
    seen = []

    def rule(update):
        seen.append(update)
        adagrad(update)

    w, squares = 0 * TRUTH, 0
    with train.Trainer(linear(), rule, state_count=1, schedule=lambda at: 1 / (at + 2)) as trainer:
        for step in range(3):
            trainer.step(X, Y)
            squares = squares + gradient(w) ** 2
            w = w - gradient(w) / np.sqrt(squares) / (step + 2)
    assert_allclose(weights(trainer), w, 1e-4)
    assert [(x.name, x.step) for x in seen] == [("w", 0), ("w", 1), ("w", 2)]
    assert_allclose(seen[0].gradient, gradient(0 * TRUTH), 1e-5)


def test_freezing_modes_and_stopped_gradients():
    net = train.Net()
    x = net.dropout(net.batch_norm("norm", net.input("x", (None, 3)), momentum=0.5), 0.25)
    y = net.output("y", x * net.parameter("gain", [1]).stop_gradient())
    net.set_loss(y * y)
    net.freeze("norm.bias")
    trainer = train.Trainer(net, rate=0.1)
    trainer.step(X)
    assert 0.1 < np.mean(trainer.get_outputs()[0] == 0) < 0.4
    trainer.training = False
    trainer.step(X)
    assert trainer.get_outputs()[0].all() and "norm.bias" not in trainer.get_gradients()
    assert_allclose(net.parameters["norm.mean"], X.mean(0) / 2, 1e-4)
    assert net.parameters["gain"] == 1 and not net.parameters["norm.bias"].any()
    assert (net.parameters["norm.weight"] < 1).all()


def test_a_student_learns_from_a_teacher_that_stays():
    teacher = parse("(float[n, 3] x) => (float[n, 2] y) { y = MatMul(x, w) }", w=TRUTH)
    net = train.Net()
    x = net.input("x", (None, 3))
    (advice,) = net.model(teacher, x)
    net.set_loss(net.kl(net.linear("it", x, 2, bias=False), advice, temperature=2))
    train.Trainer(net, rate=1).fit(train.Loader(train.Dataset(X), 40), 100)
    (learnt,) = net.parameters.values()
    assert_allclose(learnt[0] - learnt[1], TRUTH[:, 0] - TRUTH[:, 1], atol=0.01)


def test_int8_training_exports_integer_steps():
    net = train.Net()
    y = net.linear("second", net.linear("first", net.input("x", (None, 3)), 16).relu(), 2)
    net.set_loss(net.mse(net.output("y", y), net.input("target", (None, 2))))
    rounded = net.quantized()
    trainer = train.Trainer(rounded, "adam", rate=0.02, schedule="cosine", period=300)
    trainer.fit(batches(), 60)
    session = triga.InferenceSession(rounded.export(), devices="cpu")
    assert_allclose(session.run(None, {"x": X})[0], Y, atol=0.1 * abs(Y).max())
    assert [step.type for step in session.get_steps()].count("integer_matmul") == 2


def test_bad_batches_are_named_and_change_nothing():
    net = train.Net()
    logits = net.linear("it", net.input("x", (None, 3)), 2)
    net.set_loss(net.cross_entropy(logits, net.input("label", (None,), "int32")))
    trainer, before = train.Trainer(net), dict(net.parameters)
    for fields, message in [
        ((X[:2], [0, 2]), "label"),
        ((X[:2] * np.nan, [0, 1]), "finite"),
        ((X[:2, :2], [0, 1]), '"x"'),
        ((X[:2],), "label|field"),
        ((X[:2], "01"), "field 1 must be an array"),
    ]:
        with pytest.raises(triga.InvalidArgumentError, match=message):
            trainer.step(*fields)
    assert_array_equal(net.parameters["it.weight"], before["it.weight"])
    right = (X @ before["it.weight"].T + before["it.bias"]).argmax(1) == 1
    assert trainer.step(X, [1] * 40).accuracy == pytest.approx(right.mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimiser": "lion"}, "optimiser must be one of sgd, adam, adamw"),
        ({"optimiser": "adam", "momentum": 0.9}, "momentum"),
        ({"optimiser": "adam", "betas": (0.9,)}, "betas must be two numbers"),
        ({"rate": -1}, "rate"),
        ({"schedule": "cosine"}, "period"),
        ({"seed": -1}, "seed must be from 0"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(triga.InvalidArgumentError, match=message):
        train.Trainer(linear(), **options)


def fail(*arguments):
    raise ZeroDivisionError("mine")


@pytest.mark.parametrize("place", ["optimiser", "schedule", "transform", "progress"])
def test_an_exception_comes_through(place):
    def given(*names):
        return {place: fail} if place in names else {}

    trainer = train.Trainer(linear(), **given("optimiser", "schedule"))
    with pytest.raises(ZeroDivisionError, match="mine"):
        trainer.fit(batches(threads=1, **given("transform")), **given("progress"))
    assert trainer.steps == (place == "progress")
    if given("optimiser", "schedule"):
        with pytest.raises(ZeroDivisionError, match="mine"):
            train.Trainer(linear(), **{place: fail}).step(X, Y)


def test_what_progress_may_do():
    trainer, loader, seen = train.Trainer(linear(), rate=0.1), batches(), []

    def progress(metrics, position):
        seen.append((metrics.steps, position.epoch, position.batch))
        expected = np.mean((X @ weights(trainer) - Y) ** 2)
        assert trainer.measure(loader).loss == pytest.approx(expected, 1e-4)
        for refused in (trainer.close, loader.close, loader.next, lambda: trainer.fit(loader)):
            pytest.raises(triga.BusyError, refused)
        other = threading.Thread(
            target=lambda: seen.append(pytest.raises(triga.BusyError, weights, trainer))
        )
        other.start()
        other.join()
        assert seen.pop().match("another thread")
        if metrics.steps == 6:
            raise StopIteration

    trainer.fit(loader, 9, progress=progress)
    assert seen == [(1, 0, 1), (2, 0, 2), (3, 0, 3), (4, 0, 4), (5, 1, 0), (6, 1, 1)]


def test_a_rule_cannot_use_its_trainer():
    trainer = train.Trainer(linear(), lambda update: trainer.close())
    with pytest.raises(triga.BusyError, match="middle of a call"):
        trainer.step(X, Y)


def test_save_and_load(tmp_path):
    first, second = (train.Trainer(linear(), "adam") for _ in range(2))
    loader, other = batches(), batches()
    first.step(*loader.next())
    first.save(tmp_path / "state", loader)
    second.load(tmp_path / "state", other)
    first.fit(loader, 2)
    second.fit(other, 2)
    assert first.steps == second.steps == 10
    assert_array_equal(weights(first), weights(second))
    with pytest.raises(FileNotFoundError, match="absent"):
        first.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent/state"):
        first.fit(loader, 3, checkpoint=tmp_path / "absent/state")


@pytest.fixture
def ctrl_c():
    """A process that is started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("in_rule", [False, True])
def test_ctrl_c_saves_a_checkpoint_that_resumes(in_rule, tmp_path, ctrl_c):
    def interrupt(wanted):
        if wanted:
            os.kill(os.getpid(), signal.SIGINT)

    def rule(update):
        interrupt(in_rule and update.step == 6)
        adagrad(update)

    def fit(rule, **options):
        trainer = train.Trainer(linear(), rule, rate=0.1, state_count=1)
        trainer.fit(batches(), 3, **options)
        return weights(trainer)

    file, handler, steps = tmp_path / "state", signal.getsignal(signal.SIGINT), []
    with pytest.raises(KeyboardInterrupt):
        fit(rule, checkpoint=file, progress=lambda x, _: interrupt(not in_rule and x.steps == 7))
    assert signal.getsignal(signal.SIGINT) is handler
    resumed = fit(adagrad, checkpoint=file, progress=lambda x, _: steps.append(x.steps))
    assert steps == list(range(8, 16))
    assert_array_equal(resumed, fit(adagrad))


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "Documentation/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## Training.*?```python(.*?)```", manual, re.DOTALL)[1], {})
    assert float(capsys.readouterr().out) > 0.95
    (logits,) = triga.InferenceSession("quadrants.triga").run(None, {"point": [[1, 1], [1, -1]]})
    assert logits.argmax(1).tolist() == [1, 0]
