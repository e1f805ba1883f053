# SPDX-License-Identifier: MIT
"""A vendor's ready-made blob as a model, on a plug-in that has no compiler."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command import assert_mentions, assert_same, fail, floats, identity, outputs, report, succeed

A, B = np.float32([1, 2, 4]), np.float32([0.5, -1, 8])
EXPECTED = [3 * A - B, np.float32([7])]
INPUTS = ["-i", "a=a.npy", "-i", "b=b.npy"]


@pytest.fixture(scope="module")
def closed_folder(pytestconfig, tmp_path_factory):
    folder, top = tmp_path_factory.mktemp("closed"), pytestconfig.rootpath
    flags = ["-shared", "-fPIC", f"-I{top}/userspace/include", "-o", folder / "device-closed.so"]
    libraries = [f"-L{os.path.abspath(os.environ['TRIGA_BUILD'])}/lib", "-ltriga"]
    subprocess.run(
        ["cc", *flags, top / "selftests/plugins/closed/closed.c", *libraries], check=True
    )
    return folder


@pytest.fixture(autouse=True)
def wrapped(in_empty_folder, closed_folder, monkeypatch):
    """Wraps a blob while no chip is there, and then fits the chip."""
    monkeypatch.setenv("TRIGA_PLUGIN_PATH", str(closed_folder))
    Path("net.blob").write_text("CLOSED 7 3 3")
    succeed("convert", "net.blob", "--blob", "closed", "-o", "net.triga")
    monkeypatch.setenv("CLOSED_CHIP", "7")
    floats("a.npy", A)
    floats("b.npy", B)


def test_the_ports_are_read_from_the_blob():
    for model, kind in (["net.blob", "--blob", "closed"], "blob"), (["net.triga"], "triga"):
        found = report("inspect", *model)
        ports = [(port["name"], port["shape"]) for port in found["inputs"] + found["outputs"]]
        assert ports == [("a", [3]), ("b", [3]), ("mixed", [3]), ("output1", [1])]
        assert found["format"] == kind


@pytest.mark.parametrize("flags", ["", "--devices closed --strict", "--devices cpu,closed"])
def test_it_runs_like_any_model(flags):
    succeed("convert", "net.triga", "-o", "again.triga")
    for model in ["net.blob", "--blob", "closed"], ["net.triga"], ["again.triga"]:
        for got, expected in zip(outputs(*model, *INPUTS, *flags.split()), EXPECTED, strict=True):
            assert_same(got, expected)


def test_outputs_can_be_left_out_or_reordered():
    assert_same(outputs("net.triga", *INPUTS, "--output", "output1")[0], EXPECTED[1])
    got = outputs("net.triga", *INPUTS, "--output", "output1", "--output", "mixed")
    assert_same(got[0], EXPECTED[1])
    assert_same(got[1], EXPECTED[0])


def test_both_outputs_come_from_one_timed_step():
    (step,) = report("bench", "net.triga", "--ops", "--runs", 2)["ops"]
    assert (step["device"], step["kernel"]) == ("closed", "program")


def test_without_its_device_it_fails_and_names_that(monkeypatch):
    only = 'a program that only the device "closed" can run'
    for devices in "cpu", "reference", "npu-sim":
        assert_mentions(fail("run", "net.triga", *INPUTS, "--devices", devices), "net.triga", only)
    monkeypatch.setenv("CLOSED_CHIP", "8")
    assert_mentions(fail("run", "net.triga", *INPUTS), "the blob is for chip 7, not 8")
    monkeypatch.delenv("CLOSED_CHIP")
    assert_mentions(fail("run", "net.triga", *INPUTS), only)
    assert_mentions(fail("run", "net.triga", *INPUTS, "--devices", "closed"), "no closed chip")
    monkeypatch.delenv("TRIGA_PLUGIN_PATH")
    assert_mentions(fail("run", "net.triga", *INPUTS), only)
    assert len(report("inspect", "net.triga")["outputs"]) == 2


def test_what_is_no_blob_is_refused():
    message = fail("inspect", "net.triga", "--blob", "closed")
    assert_mentions(message, "net.triga", "as a blob of closed", "did not make this")
    assert_mentions(fail("inspect", "net.blob", "--blob", "cpu"), "cpu takes no ready-made")
    assert_mentions(fail("inspect", "net.blob", "--blob", "nobody"), 'no device "nobody"')
    Path("net.blob").write_text("CLOSED 7 -1 3")
    assert_mentions(fail("inspect", "net.blob", "--blob", "closed"), "port 0 lacks", "full shape")


def test_other_models_fall_back_or_are_refused():
    model = identity([3])
    message = fail("convert", model, "--devices", "closed", "-o", "other.triga")
    assert_mentions(message, "closed cannot compile ahead of time")
    assert not Path("other.triga").exists()
    assert_same(outputs(model, "-i", "a.npy")[0], A)
