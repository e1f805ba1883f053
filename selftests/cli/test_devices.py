# SPDX-License-Identifier: MIT
"""Several devices: the flags that share the work, and what plan says of it."""

import json
import os
import re

import numpy as np
import pytest

from command import (
    assert_mentions,
    assert_same,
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

CLUSTER = f"cpu@{max(os.sched_getaffinity(0))}"
TWINS = ["--devices", f"cpu,{CLUSTER}", "--threads", 1]
IN_ORDER = ["--devices", "cpu,reference", "--mix", "order"]


def chain(names=("one", "two", "three")):
    """x, a, b, y, by ops that nothing fuses."""
    ops = zip(["Sin", "Cos", "Floor"], "xab", "aby", names, strict=True)
    nodes = [node(op, [source], [result], name) for op, source, result, name in ops]
    return write_model(nodes, [port("x", [4, 8])], [port("y")])


def diamond():
    nodes = [
        node("Sin", ["x"], ["a"], "top"),
        node("Cos", ["a"], ["b"], "left"),
        node("Floor", ["a"], ["c"], "right"),
        node("Sub", ["b", "c"], ["y"], "bottom"),
    ]
    return write_model(nodes, [port("x", [4, 8])], [port("y")])


def tower():
    """So many like layers that even a far slower device could take some."""
    nodes = [node("Conv", [f"t{n}", "w"], [f"t{n + 1}"], pads=[1] * 4) for n in range(24)]
    weights = {"w": np.full((32, 32, 3, 3), 1 / 288, np.float32)}
    return write_model(nodes, [port("t0", [1, 32, 24, 24])], [port("t24")], weights)


def placement(*arguments):
    return [row["device"] for row in report("plan", *arguments, "--no-predict")["nodes"]]


def log(*arguments):
    done = call(*arguments, "-v")
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def drawing(*arguments):
    """The edges between names, with a '=' where they are bold, and the colour of each name."""
    text = succeed("plan", *arguments, "--dot")
    names = dict(re.findall(r'(\w+) \[shape=.*label="(?:\w+\\n)?(.*)"\];', text))
    edges = re.findall(r"(\w+) -> (\w+) (.*)", text)
    colours = re.findall(r'(\w+) \[.*fillcolor="(.*?)"', text)
    return (
        sorted(names[a] + ("=" if "penwidth" in rest else "-") + names[b] for a, b, rest in edges),
        {names[vertex]: colour for vertex, colour in colours},
    )


def test_a_list_is_an_order_only_on_request():
    model = two_convolutions((1, 3, 64, 64))
    assert set(placement(model, "--devices", "reference,cpu", "--mix", "order")) == {"reference"}
    plan = report("plan", model, "--devices", "reference,cpu")
    assert plan["devices"][0]["name"] == "cpu"
    assert_mentions(plan["choice"], "against", "reference")


def test_without_trials_all_is_predicted():
    guessed = report("plan", two_convolutions(), *TWINS, "--trial-ms", 0)["choice"]
    assert guessed.count(" ms (predicted)") == guessed.count(" ms") >= 2


def test_a_choice_is_remembered_for_its_goal():
    flags = ["plan", tower(), *TWINS, "--trial-ms", 50]
    latency, throughput = (report(*flags, "--goal", goal) for goal in ("latency", "throughput"))
    assert "relay" not in latency["choice"]
    assert "relay" in throughput["choice"]
    assert report(*flags)["choice"] == latency["choice"]


@pytest.mark.parametrize(("goal", "relays"), [([], True), (["--goal", "latency"], False)])
def test_frames_in_flight_are_planned_once_and_for_throughput(goal, relays):
    flags = [*TWINS, "--trial-ms", 50, "--in-flight", 3, "--runs", 4, *goal]
    choices = re.findall("chose (.*)", log("bench", tower(), *flags))
    assert choices == [choices[0]] * 3
    assert ("relay" in choices[0]) == relays


def test_a_frame_that_fails_ends_the_bench():
    nodes = [node("Reshape", ["x", "shape"], ["y"], "misfit")]
    model = write_model(nodes, [port("x", [7]), port("shape", [1], "i8")], [port("y")])
    np.save("shape.npy", np.int64([5]))
    assert "misfit" in fail("bench", model, "-i", "shape=shape.npy", "--in-flight", 3)


@pytest.mark.parametrize("mix", ["force", "force:1", "force:2"])
def test_a_forced_mix_keeps_the_result(mix):
    x = np.random.default_rng(0).standard_normal((4, 8), np.float32)
    flags = ["--devices", f"reference,{CLUSTER}", "--mix", mix]
    (got,) = outputs(diamond(), "-i", floats("x.npy", x), *flags)
    np.testing.assert_allclose(got, np.cos(np.sin(x)) - np.floor(np.sin(x)), atol=1e-5)


def test_a_forced_mix_uses_all_devices_and_follows_its_seed():
    flags = [diamond(), "--devices", f"reference,{CLUSTER}", "--mix"]
    assert set(placement(*flags, "force")) == {"reference", CLUSTER}
    seeded = [tuple(placement(*flags, f"force:{seed}")) for seed in (1, 1, 2, 3, 4)]
    assert seeded[0] == seeded[1]
    assert len(set(seeded)) > 1


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        (["reference=two"], "crc"),
        (["reference=a..b"], "crc"),
        (["reference=a.."], "crr"),
        (["reference=..b"], "rrc"),
        (["reference=x..y", "cpu=two"], "rcr"),
    ],
)
def test_pins(pins, expected):
    devices = placement(chain(), *IN_ORDER, *(f"--pin={pin}" for pin in pins))
    assert "".join(device[0] for device in devices) == expected


def test_a_pin_holds_where_it_does_not_help_and_may_quote():
    flags = [*TWINS, "--pin", rf"{CLUSTER}=a.\.b=\\"]
    nodes = report("plan", chain(["one", "a..b=\\", "three"]), *flags)["nodes"]
    assert (nodes[1]["device"], nodes[1]["reason"]) == (CLUSTER, "pinned")


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ("abacus=two", '"abacus" is not among'),
        ("cpu=four", '"four"'),
        ("cpu=a..z", 'no tensor is called "z"'),
        ("cpu=b..a", "no node lies between"),
    ],
)
def test_a_wrong_pin_is_named(pin, cause):
    assert cause in fail("plan", chain(), "--pin", pin)


@pytest.mark.parametrize("name", ["cpu@", "cpu@fast", "cpu@1-0", "cpu@1023", "reference@0"])
def test_a_wrong_cluster_is_named(name):
    assert name in fail("plan", chain(), "--devices", name)


def test_clusters_by_kind_compute():
    flags = ["--devices", "cpu@big,cpu@little", "--mix", "force"]
    (got,) = outputs(chain(), "-i", floats("x.npy", np.full((4, 8), 1)), *flags)
    assert_same(got, np.zeros((4, 8), np.float32))
    assert set(placement(chain(), *flags)) == {"cpu@big", "cpu@little"}


def test_plan_lists_jobs_transfers_and_times():
    command = ["plan", chain(), *TWINS, "--mix", "order", "--pin", f"{CLUSTER}=two"]
    plan = report(*command)
    jobs = plan["jobs"]
    assert [row["job"] for row in plan["nodes"]] == [0, 1, 2]
    assert [(job["device"], job["nodes"]) for job in jobs] == [("cpu", 1), (CLUSTER, 1), ("cpu", 1)]
    keys = ["name", "bytes", "from_job", "from_device", "to_job", "to_device"]
    transfers = [[row[key] for key in keys] for row in plan["transfers"]]
    assert transfers == [["a", 128, 0, "cpu", 1, CLUSTER], ["b", 128, 1, CLUSTER, 2, "cpu"]]
    ends = [job["start_ms"] + job["ms"] for job in jobs]
    assert 0 == jobs[0]["start_ms"] < ends[0] <= jobs[1]["start_ms"] < ends[1]
    assert ends[1] <= jobs[2]["start_ms"]
    assert plan["predicted_ms"] == pytest.approx(ends[2])
    assert plan["period_ms"] == pytest.approx(max(jobs[0]["ms"] + jobs[2]["ms"], jobs[1]["ms"]))
    text = " ".join(succeed(*command).split())
    assert_mentions(text, f"128 B 0 cpu 1 {CLUSTER} a", plan["choice"])
    assert f"predicted, ms {plan['predicted_ms']:.3f}" in text


def test_a_plan_without_times_runs_nothing(faults):
    faults("exit")
    command = ["plan", chain(), "--devices", "faulty"]
    plan = report(*command, "--no-predict")
    assert (plan["predicted_ms"], plan["period_ms"], plan["jobs"][0]["ms"]) == (None, None, None)
    assert not succeed(*command)


def test_a_plan_whose_times_cannot_be_had_says_why():
    core = CLUSTER[4:]
    names = [f"cpu@{'0' * zeros}{core}" for zeros in range(17)]
    done = call("plan", chain(), "--devices", ",".join(names), "--mix", "order", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["predicted_ms"] is None
    assert b"warning: no times" in done.stderr


def test_a_plan_with_no_work():
    plan = report("plan", identity([2]))
    assert (plan["jobs"], plan["transfers"], plan["predicted_ms"]) == ([], [], 0)
    assert drawing(identity([2])) == (["x-y"], {})


def test_dot_has_a_colour_for_each_device():
    edges, colours = drawing(diamond(), *IN_ORDER, "--pin", "reference=left", "--no-predict")
    assert edges == ["bottom-y", "left=bottom", "right-bottom", "top-right", "top=left", "x-top"]
    assert colours["top"] == colours["right"] == colours["bottom"] != colours["left"]


def test_dot_follows_data_through_ops_that_need_no_step():
    nodes = [
        node("Flatten", ["x"], ["flat"], "flatten"),
        node("Sin", ["flat"], ["a"], "left"),
        node("Cos", ["flat"], ["b"], "right"),
        node("Concat", ["a", "b"], ["both"], "concat", axis=0),
        node("Floor", ["both"], ["y"], "last"),
    ]
    model = write_model(nodes, [port("x", ["n", 2, "w"])], [port("y")])
    edges, steps = drawing(model, "--devices", "cpu", "--shape", "1x2x8", "--no-predict")
    expected = {"x": ["flatten"], "flatten": ["left", "right"], "concat": ["last"], "last": ["y"]}
    expected |= {"left": ["concat"], "right": ["concat"]}
    gone = {"flatten", "concat"} - set(steps)
    assert gone
    assert edges == sorted(
        f"{name}-{reader}"
        for name in expected.keys() - gone
        for near in expected[name]
        for reader in (expected[near] if near in gone else [near])
    )
