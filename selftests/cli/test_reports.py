# SPDX-License-Identifier: MIT
"""inspect, plan and bench."""

import re
from pathlib import Path

import numpy as np
import pytest

from command import (
    assert_mentions,
    convolution_flops,
    fail,
    floats,
    identity,
    node,
    port,
    report,
    succeed,
    two_branches,
    two_convolutions,
    write_model,
)

CLASSES = ["cat", "potter's wheel", "a \"b\" 'c' \\", *["größe"] * 100]
DYNAMIC = ["batch", 3, "height", "width"]


def convolutions(rows):
    return [row for row in rows if row["type"] == "conv"]


def test_inspect():
    model = two_convolutions()
    found = report("inspect", model)
    assert found["format"] == "onnx"
    assert {"key": "author", "value": "Zoë"} in found["metadata"]
    assert found["inputs"] == [{"name": "x", "type": "float32", "shape": [1, 3, 8, 8]}]
    assert found["outputs"] == [{"name": "y", "type": "float32", "shape": [1, 4, 8, 8]}]
    assert (found["nodes"], found["ops"]) == (2, [{"name": "Conv", "nodes": 2}])
    assert (found["parameters"], found["parameter_bytes"]) == (1008, 4032)
    assert found["flops"] == sum(convolution_flops(64))
    text = " ".join(succeed("inspect", model).split())
    assert_mentions(text, "x float32 [1, 3, 8, 8]", "Conv 2", "1.01 k", "3.94 KiB", "author Zoë")


@pytest.mark.parametrize(
    ("metadata", "labels"),
    [
        ({"labels": "cat\r\n\ngrey wolf\n", "names": "['x']"}, ["cat", "", "grey wolf"]),
        ({"names": repr(dict(enumerate(CLASSES)))}, CLASSES),
        ({"names": repr(CLASSES)}, CLASSES),
        ({"names": "{0: 'cat', 2: 'dog'}"}, []),
        ({"names": "['cat', 'dog"}, []),
        ({"names": "['a\\u00e9']"}, []),
        ({"names": "Alice and Bob"}, []),
    ],
)
def test_inspect_names_the_classes(metadata, labels):
    model = write_model([node("Neg", ["x"], ["y"])], [port("x", [3])], [port("y")], {}, metadata)
    succeed("convert", model, "-o", "net.triga")
    assert report("inspect", model)["labels"] == report("inspect", "net.triga")["labels"] == labels
    text = succeed("inspect", model)
    assert (f"{len(labels)} classes: cat" in text) == bool(labels)
    assert max(map(len, text.splitlines())) < 300


def test_inspect_with_dynamic_dimensions():
    model = two_convolutions(DYNAMIC)
    found = report("inspect", model)
    assert (found["inputs"][0]["shape"], found["flops"]) == (DYNAMIC, None)
    assert_mentions(succeed("inspect", model), "[batch, 3, height, width]", "--shape")
    found = report("inspect", model, "--shape", "2x3x5x7")
    assert found["outputs"][0]["shape"] == [2, 4, 5, 7]
    assert found["flops"] == sum(convolution_flops(70))


def test_shared_weights_count_once_and_dead_ones_not_at_all():
    weights = {name: np.ones((32, 32, 3, 3), np.float32) for name in ("shared", "dead")}
    nodes = [
        node("Conv", ["x", "shared"], ["t"]),
        node("Conv", ["x", "dead"], ["unused"]),
        node("Conv", ["t", "shared"], ["y"]),
    ]
    model = write_model(nodes, [port("x", [1, 32, 5, 5])], [port("y")], weights)
    assert report("inspect", model)["parameters"] == 32 * 32 * 9


def test_dot_has_the_nodes_and_edges_of_the_file():
    text = succeed("inspect", two_branches(), "--dot")
    titles = dict(re.findall(r'(\w+) \[shape=\w+, label="(\w+)', text))
    edges = [f"{titles[a]}>{titles[b]}" for a, b in re.findall(r"(\w+) -> (\w+)", text)]
    assert sorted(edges) == [
        "Neg>negated",
        "Relu>Sub",
        "Sub>difference",
        "a>Relu",
        "b>Neg",
        "b>Sub",
    ]


def test_plan():
    model = two_convolutions(["batch", 3, 8, 8])
    plan = report("plan", model, "--devices", "cpu")
    found = convolutions(plan["nodes"])
    assert [row["name"] for row in found] == ["first", "second"]
    assert [row["flops"] for row in found] == convolution_flops(64)
    assert np.prod(found[0]["output_shapes"][0]) == 16 * 64
    assert all(row["device"] == "cpu" and row["reason"] and row["kernel"] for row in found)
    flops = sum(row["flops"] for row in plan["nodes"])
    assert plan["devices"] == [{"name": "cpu", "nodes": len(plan["nodes"]), "flops": flops}]
    assert plan["complete"]
    assert plan["memory"]["device"] == 0
    assert plan["memory"]["weights"] >= 4032
    assert plan["memory"]["tensors"] == (3 + 4) * 64 * 4
    assert_mentions(succeed("plan", model), "first", "second", found[0]["kernel"], "scratch")


def test_plan_says_when_the_rest_waits_for_data():
    nodes = [node("NonZero", ["x"], ["t"]), node("Neg", ["t"], ["y"])]
    model = write_model(nodes, [port("x", [64])], [port("y", None, "i8")])
    assert not report("plan", model)["complete"]
    assert "depend on data" in succeed("plan", model)
    assert "neg" in [op["type"] for op in report("bench", model, "--runs", 2, "--ops")["ops"]]


@pytest.mark.parametrize("command", ["plan", "bench"])
def test_dynamic_dimensions_need_a_shape(command):
    model = two_convolutions(DYNAMIC)
    assert_mentions(fail(command, model), model, "--shape x=1x3x<height>x<width>")
    assert_mentions(fail(command, model, "--shape", "1x4x8x8"), "--shape", "[1, 4, 8, 8]")
    assert "limit" in fail(command, model, "--shape", "1x3x9999999999x9999999999")
    assert "--shape x=<dimensions>" in fail(command, identity(None))


def test_dimensions_of_one_name_follow_each_other():
    model = two_branches()
    for flags in (["--shape", "a=4x6"], ["-i", floats("a.npy", np.zeros((4, 6)))]):
        shapes = [row["output_shapes"] for row in report("plan", model, *flags)["nodes"]]
        assert shapes and all(shape == [[4, 6]] for shape in shapes)


@pytest.mark.parametrize(("threads", "in_flight"), [(1, 1), (1, 3), (2, 2)])
def test_bench(threads, in_flight):
    flags = ["--runs", 7, "--threads", threads, "--in-flight", in_flight]
    found = report("bench", two_convolutions(["batch", 3, 8, 8]), *flags)
    assert (found["runs"], found["threads"], found["in_flight"]) == (7, threads, in_flight)
    assert 0 < found["min_ms"] <= found["median_ms"] <= found["p99_ms"]
    assert 0 < found["frames_per_s"] <= in_flight * 1000 / found["min_ms"]
    assert found["first_result_ms"] > 0
    assert "ops" not in found


def test_peak_memory_is_the_commands_own():
    ballast = np.ones(256 << 20, np.uint8)
    small = report("bench", identity([1]), "--runs", 1)["peak_rss_mib"]
    large = report("bench", identity([4 << 20]), "--runs", 1)["peak_rss_mib"]
    assert 0 < small < large - 32 < ballast.nbytes >> 20


def test_made_up_integers_are_valid_indices():
    nodes = [node("Gather", ["table", "x"], ["y"])]
    table = {"table": np.float32([5, 6])}
    model = write_model(nodes, [port("x", [1000], "i8")], [port("y")], table)
    assert report("bench", model, "--runs", 1)["runs"] == 1


def test_bench_of_each_op():
    model = two_convolutions()
    found = report("bench", model, "--runs", 3, "--ops")
    ops = convolutions(found["ops"])
    assert [op["flops"] for op in ops] == convolution_flops(64)
    assert sum(op["share"] for op in found["ops"]) == pytest.approx(1)
    for op in ops:
        assert op["gflops_per_s"] == pytest.approx(op["flops"] / op["ms"] / 1e6)
    (total,) = (row for row in found["op_types"] if row["name"] == "conv")
    assert (total["nodes"], total["ms"]) == (2, pytest.approx(ops[0]["ms"] + ops[1]["ms"]))
    assert_mentions(succeed("bench", model, "--runs", 3, "--ops"), "median", "GFLOP/s", "second")


def test_bench_takes_times_from_the_clock_of_a_device(faults):
    faults("clock")
    found = report("bench", two_branches(), "--shape", "a=2x3", "--ops", "--devices", "faulty")
    assert [op["ms"] for op in found["ops"]] == [1, 2, 3]
    assert found["op_groups"] == []


def test_bench_gives_ops_that_run_as_one_a_single_time(faults):
    faults("clock,as-one")
    command = ["bench", two_convolutions(), "--ops", "--devices", "faulty"]
    found = report(*command)
    ops = found["ops"]
    (group,) = found["op_groups"]
    assert {(op["ms"], op["share"]) for op in ops} == {(None, None)}
    assert (group["first"], group["last"]) == (ops[0]["name"], ops[-1]["name"])
    assert (group["nodes"], group["ms"], group["share"]) == (len(ops), 1, 1)
    assert group["flops"] == sum(convolution_flops(64))
    assert found["op_types"] == []
    assert_mentions(succeed(*command), "AS ONE", "100.0%")


class TestOddText:
    """Every name of this model has a quote, controls, markup and a byte that is not UTF-8."""

    NAME = 'é"\\\x1b[2J\n\x9b\u202e&lt;%s~~'
    SHOWN = 'é"\\\\x1b[2J\\x0a\\u009b\\u202e&lt;%s~'

    @pytest.fixture
    def model(self):
        name = self.NAME
        nodes = [node("Relu", [name], ["y" + name], name)]
        path = write_model(nodes, [port(name, [name])], [port("y" + name)], metadata={name: name})
        Path(path).write_bytes(Path(path).read_bytes().replace(b"~~", b"~\xff"))
        return path

    def test_json(self, model):
        name = self.NAME[:-1] + "\ufffd"
        found = report("inspect", model)
        assert found["inputs"] == [{"name": name, "type": "float32", "shape": [name]}]
        assert {"key": name, "value": name} in found["metadata"]
        assert report("plan", model)["nodes"][0]["name"] == name

    def test_terminal(self, model):
        texts = [
            succeed("inspect", model),
            succeed("plan", model),
            succeed("bench", model, "--runs", 1, "--ops"),
            succeed("run", model, "-i", floats("x.npy", [1])),
            fail("run", model),
        ]
        for text in texts:
            assert self.SHOWN in text
            assert text.replace("\n", "").isprintable()

    @pytest.mark.parametrize(("command", "op"), [("inspect", "Relu"), ("plan", "clip")])
    def test_dot(self, model, command, op):
        text = succeed(command, model, "--dot")
        quoted = self.SHOWN.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        assert f'label="{op}\\n{quoted}\\\\xff"];' in text
        assert text.replace("\n", "").replace("\t", "").isprintable()
