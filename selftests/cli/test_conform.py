# SPDX-License-Identifier: MIT
"""conform passes sound devices, and fails each fault of selftests/plugins for its own reason."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from command import TRIGA, assert_mentions, call, fail, report, succeed


def checks_of(found):
    return {check["name"]: check for check in found["checks"]}


def untested(found):
    """A device needs no step for an empty tensor."""
    names = [check["name"] for check in found["checks"] if not check["passed"]]
    return [name for name in names if not name.startswith("empty-")]


def refuted(*arguments):
    """Returns the report and the message of a run that must fail."""
    done = call("conform", "faulty", *arguments, "--json")
    assert done.returncode == 1, done.stderr
    found = json.loads(done.stdout)
    assert not found["conforms"]
    return found, done.stderr.decode()


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_built_in_devices_take_and_pass_every_check(device):
    found = report("conform", device)
    assert (found["conforms"], found["failures"], found["not_run"]) == (True, [], 0)
    assert set(untested(found)) <= {"cache", "memory-dmabuf"}
    assert found["passed"] > 600


@pytest.mark.parametrize("flags", ["--precision high --threads 3", "--memory low --seed 5"])
def test_cpu_passes_with_other_options(flags):
    assert report("conform", "cpu:0", "--case", "conv", *flags.split())["conforms"]


def test_template_passes_what_it_takes_and_declines_the_rest(faults):
    found = report("conform", "template")
    checks = checks_of(found)
    assert found["conforms"]
    for name in ["clip", "add", "mul", "matmul", "graph", "memory-share", "fence-failing"]:
        assert checks[name]["passed"] and checks[name]["types"] == "float32"
    assert (checks["conv"]["passed"], checks["conv"]["declined"]) == (0, 20)
    assert checks["conv"]["refusal"] == "it has no kernel for this conv"


@pytest.mark.parametrize("names", ["chatter", "low,half"])
def test_the_faulty_device_passes_without_its_faults(faults, names):
    faults(names)
    found = report("conform", "faulty")
    assert found["low_precision"] == ("low" in names)
    assert not untested(found)


@pytest.mark.parametrize(
    ("names", "check", "reason"),
    [
        ("edge", "conv", "1 of "),
        ("low,half,edge", "conv", "1 of "),
        ("epilogue", "conv", "elements are wrong; [0, 0, 0"),
        ("nan", "conv", "is nan, not"),
        ("tile", "large-add", "1 of "),
        ("half", "matmul", "elements are wrong"),
        ("low,bfloat", "add", "elements are wrong"),
        ("overrun", "abs", "output 0: the device wrote past its end"),
        ("underrun", "abs", "output 0: the device wrote before its start"),
        ("overread", "abs", "on a protected page"),
        ("writes-input", "abs", "input x0: the device changed it"),
        ("one-output", "graph", "run 1: output 1"),
        ("stale", "memory-repeat", "run 2: output 0"),
        ("shared-state", "memory-share", "with a second session"),
        ("shared-state", "memory-resize", "at a batch of 1"),
        ("ignores-strides", "memory-dmabuf", "in dma-bufs with gaps"),
        ("leak-heap", "memory-leaks", "leaks bytes of heap"),
        ("leak-mapping", "memory-leaks", "leaks bytes of mappings"),
        ("leak-file", "memory-leaks", "leaks open files"),
        ("ignores-waits", "fence-slow", "between jobs that end late"),
        ("swallows-errors", "fence-failing", "did not pass the error on"),
        ("no-reports", "callbacks", "got 0 reports"),
        ("no-times", "callbacks", "neither reports nor a time"),
        ("ignores-stop", "failure-stop", "the run gave: success"),
        ("no-recovery", "failure-stop", "after a stopped run"),
        ("hides-errors", "failure-index", "it must fail"),
        ("bad-load", "cache", "from the cache: run 1: output 0"),
        ("no-load", "cache", "compiled again"),
        ("exit", "abs", "ended the process"),
    ],
)
def test_fault_is_found(faults, names, check, reason):
    faults(names)
    found, message = refuted("--case", check)
    first = found["failures"][0]
    assert first["case"].startswith(f"{check}/")
    assert reason in first["message"]
    assert_mentions(message, first["case"], reason, first["rerun"])


@pytest.mark.parametrize("name", ["clock", "as-one"])
def test_other_ways_to_report_steps_pass(faults, name):
    faults(name)
    for check in ["callbacks", "failure-stop"]:
        assert report("conform", "faulty", "--case", check)["passed"]


def test_the_first_failure_can_be_run_alone(faults):
    faults("edge")
    found, _ = refuted("--seed", 9, "--threads", 1, "--trials", 2, "--case", "conv-grouped")
    (first,) = found["failures"]
    assert first["rerun"] == f"triga conform faulty --seed 9 --case {first['case']} --threads=1"
    assert_mentions(first["graph"], "conv(x0 float", "groups=")
    again, _ = refuted(*shlex.split(first["rerun"])[3:])
    assert (again["failures"], again["failed"], again["passed"]) == ([first], 1, 0)
    other, _ = refuted("--case", "conv-grouped")
    assert other["failures"][0]["graph"] != first["graph"]


def test_a_crash_ends_only_its_check(faults):
    faults("crash")
    found, message = refuted("--case", "large")
    assert_mentions(message, "large-pool/0", "crashed (Segmentation fault);")
    assert "pool(x0" in found["failures"][0]["graph"]
    assert checks_of(found)["large-conv"]["passed"] == 1


def test_a_hang_ends_the_suite(faults):
    faults("hang")
    found, message = refuted("--timeout", 3, "--case", "conv")
    assert_mentions(message, "conv/0", "hung")
    assert (found["failed"], found["passed"]) == (1, 0) and found["not_run"] > 20


def test_faults_outside_the_cases(faults):
    faults("no-open")
    assert "the firmware is missing" in fail("conform", "faulty")
    faults("crash-open")
    assert "while opening faulty: the device crashed" in fail("conform", "faulty")
    faults("crash-close")
    assert "while closing faulty: the device crashed" in refuted("--case", "abs")[1]


def test_a_device_that_takes_nothing_fails(faults):
    faults("takes-nothing")
    found, message = refuted()
    assert (found["passed"], found["failed"]) == (0, 0)
    assert "took none of the cases" in message


def test_table():
    lines = succeed("conform", "cpu", "--case", "pool", "--trials", 2).splitlines()
    assert lines[1].split()[:5] == ["pool-max", "20", "0", "0", "0"]
    assert lines[-1] == "cpu, seed 1: 60 passed, 0 declined, 0 idle, 0 failed, 0 not run"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("abacus", 'no device "abacus"'),
        ("cpu,reference", "not the name of one device"),
        ("cpu --case con", "no such check"),
        ("cpu --case conv/", "a number must follow"),
        ("cpu --case conv/99999999999", "a number must follow"),
    ],
)
def test_bad_choices(line, cause):
    assert cause in fail("conform", *line.split())


def test_no_file_stays_even_after_an_interrupt(faults, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    succeed("conform", "faulty", "--case", "cache")
    succeed("conform", "faulty", "--case", "abs")
    faults("hang,tell-options")
    with subprocess.Popen([TRIGA, "conform", "faulty"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        assert list(tmp_path.iterdir())
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 1
    assert not [*tmp_path.iterdir(), *Path(os.environ["TRIGA_CACHE_DIR"]).iterdir()]
