# SPDX-License-Identifier: MIT
"""The top classes for --labels."""

from pathlib import Path

import numpy as np
import pytest

from command import (
    assert_mentions,
    call,
    fail,
    floats,
    identity,
    node,
    port,
    succeed,
    two_branches,
    write_model,
)

LABELS = b"ant\nbee, wild\ncat\n"
SCORES = [[0.2, 0.7, 0.1]]
RANKING = " 70.00%      1  bee, wild\n 20.00%      0  ant\n 10.00%      2  cat\n"


def line(scores=SCORES, labels=LABELS):
    Path("labels.txt").write_bytes(labels)
    model = identity(np.shape(scores))
    return ["run", model, "-i", floats("x.npy", scores), "--labels", "labels.txt"]


@pytest.mark.parametrize("shape", [(3,), (1, 3), (1, 3, 1, 1)])
def test_a_distribution_is_shown_as_it_is(shape):
    assert succeed(*line(np.reshape(SCORES, shape))) == RANKING


@pytest.mark.parametrize("offset", [0, 2, 900, -900])
def test_other_scores_go_through_softmax(offset):
    assert succeed(*line(np.log(SCORES) + offset)) == RANKING


def test_top_ranks_even_vanishing_probabilities():
    command = line([[-5000, -4000, -3000, 0, -2000, -np.inf, 0]], b"a\nb\nc\nd\ne\nf\ng")
    assert succeed(*command).split()[2::3] == list("dgecb")
    assert succeed(*command, "--top", 1) == " 50.00%      3  d\n"


def test_each_item_of_a_batch():
    text = succeed(*line([[0, 1, 0], [0, 0, 1]]), "--top", 1)
    assert text == "y[0]:\n100.00%      1  bee, wild\ny[1]:\n100.00%      2  cat\n"


def test_each_output_that_fits():
    Path("labels.txt").write_bytes(LABELS)
    inputs = ["-i", floats("a.npy", [[0, 0, 99]]), "-i", floats("b.npy", [[0, -50, 0]])]
    text = succeed("run", two_branches(), *inputs, "--labels", "labels.txt", "--top", 1)
    assert text == "difference[0]:\n100.00%      2  cat\nnegated[0]:\n100.00%      1  bee, wild\n"


@pytest.mark.parametrize(
    "labels",
    [
        LABELS.replace(b"\n", b"\r\n"),
        LABELS.replace(b"\n", b"\r\r\n"),
        LABELS.replace(b"\n", b"\r"),
        LABELS.replace(b"\n", b" \t\n"),
        b"\xef\xbb\xbf" + LABELS,
        LABELS.rstrip(),
        LABELS + b"\n \r\n\n",
    ],
)
def test_forms_of_text(labels):
    assert succeed(*line(labels=labels)) == RANKING


def test_a_blank_line_keeps_its_class():
    assert succeed(*line(labels=b"ant\n\ncat\n")) == RANKING.replace("bee, wild", "")


def test_labels_stay_text():
    assert "\\x1b[2Jb\\xe9" in succeed(*line(labels=b"ant\n\x1b[2Jb\xe9\ncat\n"))


def test_background_line_is_skipped_with_a_warning():
    done = call(*line(labels=b"background\n" + LABELS))
    assert (done.returncode, done.stdout.decode()) == (0, RANKING)
    assert_mentions(done.stderr.decode(), "warning", '"background"')


def test_background_class_is_kept_where_the_model_has_it():
    text = succeed(*line(labels=LABELS.replace(b"ant", b"background")))
    assert text == RANKING.replace("ant", "background")


@pytest.mark.parametrize(
    ("labels", "causes"),
    [
        (LABELS + b"dog\n", ["4 labels", '"y" is float32 [1, 3]']),
        (b"ant\nbee\n", ["2 labels", "background"]),
        (b"\n\n", ["no labels"]),
        (LABELS.decode().encode("utf-16"), ["UTF-16"]),
    ],
)
def test_labels_that_do_not_fit(labels, causes):
    assert_mentions(fail(*line(labels=labels), "-o", "out"), "labels.txt", *causes)
    assert not Path("out").exists()


def test_feature_map_is_not_taken_for_scores():
    assert "[1, 3, 3, 3]" in fail(*line(np.zeros((1, 3, 3, 3))))


def test_nan_has_no_best_class():
    assert_mentions(fail(*line([[0, np.nan, 1]])), '"y"', "NaN")


def test_labels_together_with_saving():
    assert succeed(*line(), "-o", "out") == RANKING
    assert np.array_equal(np.load("out/0_y.npy"), np.float32(SCORES))


def test_top_alone_takes_the_names_of_the_model():
    nodes, ports = [node("Identity", ["x"], ["y"])], [[port(name, [3])] for name in "xy"]
    command = ["run", "net.onnx", "-i", floats("x.npy", [0.25, 0.75, 0]), "--top", 1]
    write_model(nodes, *ports, metadata={"labels": "a\nb\nc"})
    assert succeed(*command) == " 75.00%      1  b\n"
    write_model(nodes, *ports)
    assert "net.onnx: the model names no classes, so --top needs --labels" in fail(*command)
