# SPDX-License-Identifier: MIT
"""triga trace, without the kernel's events. The guest's tests have those."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import perfetto
from command import (
    TRIGA,
    assert_mentions,
    call,
    fail,
    node,
    port,
    succeed,
    two_convolutions,
    write_model,
)

TRACE = ["trace", "-o", "trace.json"]
WARM_UP_RUNS = 3
CPU = ["--devices", "cpu", "--threads", "1"]
MIX = ["--devices", "cpu,npu-sim", "--threads", "1", "--mix", "force"]


def bench(model, runs, flags=CPU):
    return [TRIGA, "bench", model, "--runs", str(runs), *flags]


def load():
    return json.loads(Path("trace.json").read_bytes().decode())


def spans(category):
    return [event for event in load()["traceEvents"] if event.get("cat") == category]


def field(summary, name):
    return re.search(rf"^{name}  +(.*)", summary, re.MULTILINE)[1]


def table(summary, heading):
    """The words of each row of the table whose head has that text."""
    rows = summary.partition(heading)[2].partition("\n\n")[0].splitlines()[1:]
    return [row.split() for row in rows]


def chain(names):
    """Ops that no pass fuses or drops."""
    values = ["x", *(f"v{i}" for i in range(len(names)))]
    nodes = [node("Softmax", [values[i]], [values[i + 1]], name) for i, name in enumerate(names)]
    return write_model(nodes, [port("x", [2, 4])], [port(values[-1])])


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    with contextlib.ExitStack() as stack:

        def start(*words):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(list(map(str, words)), **pipes))
            stack.callback(process.kill)
            return process

        yield start


class Player:
    """A program that runs a model when it is told to. See player.c."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.run(1)

    def run(self, count, delay_ms=0):
        self.process.stdin.write(f"{count} {delay_ms}\n".encode())
        self.process.stdin.flush()
        assert self.process.stdout.readline() == b"done\n"


@pytest.fixture(scope="session")
def player_program(pytestconfig, tmp_path_factory):
    program = tmp_path_factory.mktemp("player") / "player"
    libraries = os.path.abspath(os.environ["TRIGA_BUILD"]) + "/lib"
    flags = [f"-I{pytestconfig.rootpath}/userspace/include", f"-Wl,-rpath,{libraries}"]
    source = Path(__file__).with_name("player.c")
    subprocess.run(["cc", *flags, source, f"-L{libraries}", "-ltriga", "-o", program], check=True)
    return program


@pytest.fixture
def play(start, player_program):
    model = chain(["first", "second"])
    return lambda: Player(start(player_program, model))


@pytest.fixture
def attach(start):
    def attach(*flags):
        tracer = start(TRIGA, *TRACE, *flags)
        assert b"end with Ctrl-C" in tracer.stderr.readline()
        return tracer

    return attach


def finish(tracer, number=signal.SIGINT):
    if number:
        tracer.send_signal(number)
    summary, messages = tracer.communicate(timeout=60)
    assert tracer.returncode == 0, messages
    return summary.decode()


def test_each_op_of_each_run_lies_in_its_job_and_run_on_the_monotonic_clock():
    names = ["first", "second", "third"]
    began_us = time.monotonic_ns() / 1000
    succeed(*TRACE, "--", *bench(chain(names), 2))
    ended_us = time.monotonic_ns() / 1000
    runs, jobs, ops = spans("run"), spans("job"), spans("op")
    assert [run["name"] for run in runs] == ["net.onnx"] * (WARM_UP_RUNS + 2)
    assert [job["name"] for job in jobs] == ["first .. third (3 ops)"] * len(runs)
    assert [(op["name"], op["args"]["type"]) for op in ops] == [
        (name, "softmax") for name in names * len(runs)
    ]
    for index, op in enumerate(ops):
        outer = [runs[index // 3], jobs[index // 3], op]
        times = [span["ts"] for span in outer]
        times += [round(span["ts"] + span["dur"], 3) for span in reversed(outer)]
        assert [began_us, *times, ended_us] == sorted([began_us, *times, ended_us])
    planning = spans("planning")[0]
    assert jobs[0]["ts"] - jobs[0]["args"]["queue_us"] > planning["ts"] + planning["dur"] - 0.01


def test_perfetto_finds_a_track_for_each_device_arrows_for_each_job_and_counters():
    succeed(*TRACE, "--", *bench(two_convolutions(), 1, MIX))
    found, arrows, counters = perfetto.read("trace.json")
    written = [event for event in load()["traceEvents"] if event["ph"] == "X"]
    assert Counter(span["name"] for span in found) == Counter(event["name"] for event in written)
    jobs = [span for span in found if span["cat"] == "job"]
    assert {(job["process"], job["track"]) for job in jobs} == {
        ("triga", "session 1: cpu"),
        ("triga", "session 1: npu-sim"),
    }
    starts = [(to["track"], to["ns"]) for at, to in arrows if at["name"].endswith(": submit")]
    ends = [(at["track"], to["ns"]) for at, to in arrows if to["name"].endswith(": done")]
    assert sorted(starts) == sorted((job["track"], job["ns"]) for job in jobs)
    assert sorted(ends) == sorted((job["track"], job["end"]) for job in jobs)
    assert dict(counters)["session 1 memory weights"] >= 2 * 9 * (16 * 3 + 4 * 16)
    assert dict(counters)["session 1 memory tensors"] >= 4 * 8 * 8 * (3 + 4)


def test_the_summary_agrees_with_the_file():
    summary = succeed(*TRACE, "--", *bench(two_convolutions(), 5, MIX)).partition("peak memory")[2]
    assert field(summary, "runs") == str(WARM_UP_RUNS + 5)
    devices = table(summary, "WAIT_P50_MS")
    assert [row[0] for row in devices] == ["cpu", "npu-sim"]
    for name, count, _, busy_ms, *waits_ms in devices:
        jobs = [job for job in spans("job") if job["args"]["device"] == name]
        assert int(count) == len(jobs)
        assert float(busy_ms) == pytest.approx(sum(job["dur"] for job in jobs) / 1000, abs=0.001)
        longest_ms = max(job["args"]["queue_us"] for job in jobs) / 1000
        assert float(waits_ms[-1]) == pytest.approx(longest_ms, abs=0.001)
    assert_mentions(summary, "overlap", "Critical path", "SLOWEST OPS")


@pytest.mark.parametrize(("mix", "on_path"), [("order", 3), ("force", 1)])
def test_branches_are_all_on_the_critical_path_only_if_they_run_in_turn(mix, on_path):
    devices = {"a": "cpu", "b": "npu-sim", "c": "reference"}
    nodes = [node("Sigmoid", [f"{name}_in"], [f"{name}_out"], name) for name in devices]
    ports = ([port(f"{name}_{end}", [2, 4]) for name in devices] for end in ("in", "out"))
    flags = ["--devices", ",".join(devices.values()), "--mix", mix]
    flags += [f"--pin={device}={name}" for name, device in devices.items()]
    summary = succeed(*TRACE, "--", *bench(write_model(nodes, *ports), 1, flags))
    assert f"{on_path} of its 3 jobs" in summary


def test_calibration_and_trials_show_only_as_planning():
    flags = ["--devices", "cpu,npu-sim", "--threads", "1", "--trial-ms", "10"]
    succeed(*TRACE, "--", *bench(two_convolutions(), 1, flags))
    assert [run["name"] for run in spans("run")] == ["net.onnx"] * (WARM_UP_RUNS + 1)
    (planning,) = spans("planning")
    assert min(job["ts"] for job in spans("job")) > planning["ts"] + planning["dur"]


def test_each_op_times_the_ops_of_a_device_that_reports_only_jobs():
    def timed(*flags):
        succeed(*TRACE, *flags, "--", *bench(two_convolutions(), 1, ["--devices", "npu-sim"]))
        return {op["name"] for op in spans("op") if op["args"]["device"] == "npu-sim"}

    assert timed() == set()
    assert timed("--each-op") == {"first", "second"}


def test_hostile_names_stay_text_in_the_trace_and_its_picture(pytestconfig):
    names = ['"},{"ph":"X', '\\"\\', "line\nbreak\x1b[2J", "<b>%s%n", "Zoë 🙂", "é" * 200]
    model = Path(chain([*names, "BAD_BYTES"]))
    model.write_bytes(model.read_bytes().replace(b"BAD_", b"\xff\xc0\xaf\xed"))
    summary = succeed(*TRACE, "--", *bench(model, 1))
    assert "\x1b" not in summary
    expected = {*names[:-1], "é" * 53 + "\ufffd", "\ufffd" * 4 + "BYTES"}
    assert {op["name"] for op in spans("op")} == expected
    found, _, _ = perfetto.read("trace.json")
    # It leaves some escapes as they are.
    shown = {span["name"] for span in found if span["cat"] == "op"}
    assert {re.sub(r"\\u(....)", lambda m: chr(int(m[1], 16)), name) for name in shown} == expected

    trace = load()
    for event in trace["traceEvents"]:
        event["dur"] = 1  # so that each name fits its box
    Path("trace.json").write_text(json.dumps(trace))
    command = [sys.executable, pytestconfig.rootpath / "tools/profiler/picture.py", "trace.json"]
    picture = ElementTree.fromstring(subprocess.check_output(command))
    assert set(picture.itertext()) >= {re.sub("[\n\x1b]", "\ufffd", name) for name in expected}


def test_without_the_module_it_says_what_is_missing():
    summary = succeed(*TRACE, "--", "true")
    assert field(summary, "runs") == "0"
    missing = load()["otherData"].get("missing")
    if not Path("/sys/module/triga").exists():
        assert missing == "the module triga.ko is not loaded"
    assert field(summary, "kernel events") == (f"missing: {missing}" if missing else "recorded")


def test_it_follows_the_children_of_the_command():
    run = " ".join(bench(chain(["only"]), 1))
    succeed(*TRACE, "--", "sh", "-c", f"{run} & {run}; wait")
    assert list(Counter(op["pid"] for op in spans("op")).values()) == [WARM_UP_RUNS + 1] * 2


@pytest.mark.parametrize(
    ("script", "message"), [("exit 3", "sh exited with status 3"), ("kill -9 $$", "sh was killed")]
)
def test_a_command_that_fails_is_a_failure_but_its_trace_is_saved(script, message):
    run = " ".join(bench(chain(["only"]), 1))
    done = call(*TRACE, "--", "sh", "-c", f"{run}; {script}")
    assert done.returncode == 1
    assert message in done.stderr.decode()
    assert len(spans("run")) == WARM_UP_RUNS + 1


def test_a_signal_ends_the_command_and_saves_the_trace(start, player_program):
    tracer = start(TRIGA, *TRACE, "--", player_program, chain(["only"]))
    Player(tracer)
    tracer.terminate()
    assert tracer.wait(60) == 0
    assert len(spans("run")) == 1


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["trace", "--", "true"], 2, "needs -o FILE"),
        (TRACE, 2, "one of -- COMMAND, --pid and --all"),
        ([*TRACE, "--"], 2, "one of -- COMMAND, --pid and --all"),
        ([*TRACE, "--all", "--", "true"], 2, "one of -- COMMAND, --pid and --all"),
        ([*TRACE, "true"], 2, "true"),
        ([*TRACE, "--pid", "0"], 2, "--pid"),
        ([*TRACE, "--trigger-ms", "soon", "--", "true"], 2, "--trigger-ms"),
        (["trace", "-o", "", "--", "true"], 2, "-o needs a value"),
        ([*TRACE, "--pid", 2**22 + 1], 1, "process 4194305: No such process"),
        ([*TRACE, "--", "./absent"], 1, "./absent"),
        (["trace", "-o", "absent/trace.json", "--", "touch", "ran"], 1, "absent/trace.json"),
        (["trace", "-o", ".", "--", "touch", "ran"], 1, "Is a directory"),
        (["top", "--interval-ms", "0"], 2, "--interval-ms"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_run_or_written(words, status, message):
    assert message in fail(*words, status=status)
    assert not os.listdir()


def test_a_failed_write_leaves_the_old_file(play, attach):
    Path("trace.json").write_text("old")
    tracer = attach("--pid", play().pid)
    resource.prlimit(tracer.pid, resource.RLIMIT_FSIZE, (10, 10))
    tracer.terminate()
    assert b"File too large" in tracer.communicate(timeout=60)[1]
    assert tracer.returncode == 1
    assert Path("trace.json").read_text() == "old"
    assert sorted(os.listdir()) == ["net.onnx", "trace.json"]


def test_pid_records_the_runs_while_it_is_attached_and_can_come_again(play, attach):
    player, other = play(), play()
    for count in (3, 2):
        tracer = attach("--pid", player.pid)
        assert "another tracer" in fail("trace", "-o", "second.json", "--pid", player.pid)
        player.run(count)
        other.run(1)
        finish(tracer)
        ops = [(op["pid"], op["name"]) for op in spans("op")]
        assert ops == [(player.pid, "first"), (player.pid, "second")] * count
        player.run(1)


def test_pid_ends_with_the_process(play, attach):
    player = play()
    tracer = attach("--pid", player.pid)
    player.run(2)
    player.process.kill()
    assert field(finish(tracer, None), "runs") == "2"


def test_a_process_can_refuse_to_be_traced(play, attach, monkeypatch):
    monkeypatch.setenv("TRIGA_TRACE", "off")
    player = play()
    tracer = attach("--pid", player.pid)
    player.run(2)
    assert field(finish(tracer), "runs") == "0"


def test_lost_events_are_counted(play, attach):
    """A run has five records: itself, its job, two ops and its memory."""
    player = play()
    tracer = attach("--pid", player.pid)
    tracer.send_signal(signal.SIGSTOP)
    os.waitpid(tracer.pid, os.WUNTRACED)
    player.run(4000)
    tracer.send_signal(signal.SIGCONT)
    summary = finish(tracer)
    events = load()["traceEvents"]
    kept = sum(event.get("cat") in ("run", "job", "op") or event["ph"] == "C" for event in events)
    lost = load()["otherData"]["lost_in_library"]
    assert lost > 0
    assert kept + lost == 5 * 4000
    assert field(summary, "lost events").startswith(f"{lost} in the library")


def test_a_trigger_keeps_the_second_round_a_slow_run_and_names_its_cause(play, attach):
    player = play()
    tracer = attach("--pid", player.pid, "--trigger-ms", 400)
    player.run(7)
    time.sleep(1.1)
    player.run(1, delay_ms=500)
    assert b"is kept" in tracer.stderr.readline()
    summary = finish(tracer)
    assert [run["args"]["run"] for run in spans("run")] == [8]
    ((pid, run, total_ms, *parts_ms, cause),) = table(summary, "IN THE WAY")
    assert (pid, run, cause) == (str(player.pid), "8", "dependency")
    assert sum(map(float, parts_ms)) == pytest.approx(float(total_ms), abs=0.01)


def test_a_trigger_that_no_run_meets_keeps_nothing():
    done = call(*TRACE, "--trigger-ms", 100000, "--", *bench(chain(["only"]), 1))
    assert done.returncode == 0
    assert b"no run was slow" in done.stderr
    assert not spans("run")
