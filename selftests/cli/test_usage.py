# SPDX-License-Identifier: MIT
"""Help, flags and exit status."""

import os
import re
import shlex
from pathlib import Path

import pytest

from command import assert_mentions, call, fail, floats, identity, report, succeed, two_convolutions

COMMANDS = ["run", "bench", "inspect", "convert", "plan", "compare", "devices", "conform"]
COMMANDS += ["quantize", "train"]


def test_version():
    assert re.fullmatch(r"triga \d+\.\d+\.\d+\n", succeed("--version"))


def test_overview_is_an_error_only_when_not_asked_for():
    assert_mentions(succeed("help"), *COMMANDS)
    bare = call()
    assert (bare.returncode, bare.stderr.decode()) == (2, succeed("--help"))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(command):
    text = succeed(command, "--help")
    assert text == succeed("help", command)
    assert max(map(len, text.splitlines())) <= 80
    examples = text.partition("Examples:\n")[2].replace("\\\n", "").splitlines()
    assert len(examples) >= 2
    for example in examples:
        assert call(*shlex.split(example.partition("|")[0])[1:]).returncode in (0, 1)


def test_manual_names_every_flag(pytestconfig):
    manual = (pytestconfig.rootpath / "Documentation/command.md").read_text()
    for command in COMMANDS:
        assert_mentions(manual, *re.findall(r"--[a-z-]+", succeed(command, "--help")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk", 'unknown command "walk"'),
        ("help walk", 'unknown command "walk"'),
        ("run", "needs a MODEL"),
        ("conform", "needs a DEVICE"),
        ("conform cpu --strict", "conform does not take --strict"),
        ("compare m --tolerance 0", "a number above 0"),
        ("compare m --tolerance 1,2,3", "a number above 0"),
        ("run m photo.png", "inputs follow -i"),
        ("devices m", 'unexpected argument "m"'),
        ("run m --thread 1", "unknown flag --thread"),
        ("run m --runs 1", "run does not take --runs"),
        ("run m -i", "-i needs a value"),
        ("run m -o ''", "-o needs a value"),
        ("run m -o --strict", "-o needs a value"),
        ("run m --strict=no", "takes no value"),
        ("run m --scale 2 --std 2", "not both"),
        ("inspect m --json --dot", "not both"),
        ("plan m --json --dot", "not both"),
        ("inspect m --dot --shape 1", "no --shape"),
    ],
)
def test_wrong_usage(line, cause):
    assert_mentions(fail(*shlex.split(line), status=2), cause, "triga help")


BAD_VALUES = {
    "--threads": ["0", "-1", "+1", " 1", "1.5", "2x", "0x2", "257", "4294967297", "9" * 30],
    "--runs": ["0", "1e3"],
    "--in-flight": ["0", "257"],
    "--precision": ["fast", "hig", "high|low"],
    "--priority": ["urgent", "-1", "1"],
    "--job-us": ["0", "1.5", "2ms"],
    "--goal": ["speed", "1"],
    "--mix": ["all", "force:", "force:-1", "force:1x", "force:4294967296", "order:1"],
    "--trial-ms": ["-1", "1s", "3600001"],
    "--pin": ["conv", "=conv", "cpu=", "cpu=..", "cpu=a..b..c", "cpu=a\\", "cpu=a..b\\"],
    "--cores": ["fast", "-1"],
    "--shape": ["1x", "x3", "1x-1", "1,3", "=1", "a=", "1x" * 8 + "1", "9" * 20],
    "--size": ["224", "0x4", "1x2x3", "100000x100000"],
    "--mean": ["1,2", "1,2,3,4", "1,", "nan", "inf", "1e999", "0x10", "1/255"],
    "--std": ["0", "1,0,1"],
}


@pytest.mark.parametrize("flag", BAD_VALUES)
def test_values_are_parsed_strictly(flag):
    for value in BAD_VALUES[flag]:
        assert_mentions(fail("bench", "m", flag, value, status=2), flag, f'not "{value}"')


def test_flags_stand_anywhere_in_any_form():
    model, x = identity([2]), floats("x.npy", [1, 2])
    expected = "y: float32 [2]\n  1 2\n"
    assert succeed("run", "-i", x, "--threads", 1, model) == expected
    assert succeed("run", model, f"-i{x}", "--threads=1") == expected
    assert succeed("run", f"--input=x={x}", "--", model) == expected


@pytest.mark.parametrize(
    "flags",
    [
        "--precision high",
        "--precision low --memory low",
        "--cores big --wait sleep",
        "--priority low --job-us 500",
        "--priority high",
        "--goal throughput --trial-ms 0",
        "--mix force:4294967295 --trial-ms 10",
        "-v",
    ],
)
def test_session_flags_keep_the_result(flags):
    assert "1 2" in succeed("run", identity([2]), "-i", floats("x.npy", [1, 2]), *flags.split())


@pytest.mark.parametrize(
    ("flags", "seen"),
    [
        ("", "priority 0, job_us 0"),
        ("--priority low --job-us 250", "priority -1, job_us 250"),
        ("--priority high", "priority 1, job_us 0"),
    ],
)
def test_priority_reaches_the_device_and_its_warning_the_user(faults, flags, seen):
    faults("tell-options")
    done = call("plan", two_convolutions(), "--devices", "faulty", "--no-predict", *flags.split())
    assert f"triga: warning: {seen}" in done.stderr.decode()


def test_devices():
    devices = {device["name"]: device for device in report("devices")["devices"]}
    assert (devices["cpu"]["kind"], devices["cpu"]["auto"]) == ("cpu", True)
    assert not devices["reference"]["auto"]
    assert not devices["cpu"]["low_precision"]
    assert all(isinstance(device["version"], str) for device in devices.values())
    table = succeed("devices").split("\n\n")[0]
    assert [line.split()[0] for line in table.splitlines()] == ["NAME", *devices]


def test_auto_loads_no_plugin_without_a_device_node():
    nodes = ["dri/renderD*", "accel/*", "nvidiactl", "nvmap", "mali*", "kgsl-3d0", "galcore", "dxg"]
    has_nodes = any(any(Path("/dev").glob(pattern)) for pattern in nodes)
    loads = call("plan", two_convolutions(), env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert b"import-onnx.so" in loads
    assert b"device-npu-sim" not in loads
    assert has_nodes or b"/device-" not in loads


def test_cluster_is_a_device():
    cluster = f"cpu@{max(os.sched_getaffinity(0))}"
    plan = report("plan", two_convolutions(), "--devices", cluster, "--strict")
    assert [device["name"] for device in plan["devices"]] == [cluster]
    found = report("conform", cluster, "--case", "pool-max")
    assert (found["device"], found["conforms"], found["idle"]) == (cluster, True, 0)


def test_unknown_device_is_named():
    assert "abacus" in fail("plan", identity([2]), "--devices", "abacus")


@pytest.mark.parametrize(
    "line", ["--version", "devices --json", "inspect net.onnx --dot", "run net.onnx -i x.npy"]
)
def test_full_disk_under_standard_output(line):
    identity([2])
    floats("x.npy", [1, 2])
    with open("/dev/full", "wb") as full:
        assert_mentions(fail(*line.split(), stdout=full), "standard output", "No space left")
