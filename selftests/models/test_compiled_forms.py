# SPDX-License-Identifier: MIT
"""The section of compiled forms, written from the specification, and what must be refused."""

import json

import numpy as np
import pytest

from harness import assert_close, floats, run, triga
from library import TrigaError, model_of
from triga_file import File, carrying, compiled_form, negation


def failure_of(file):
    with pytest.raises(TrigaError) as caught, model_of(bytes(file)):
        pass
    return str(caught.value)


def forms_in(path):
    return json.loads(triga("inspect", path, "--json").stdout)["compiled"]


def test_a_form_for_an_unknown_device_is_listed_and_passed_over(tmp_path):
    path = tmp_path / "net.triga"
    path.write_bytes(bytes(carrying(compiled_form())))
    (form,) = forms_in(path)
    assert (form["device"], form["target"], form["precision"]) == ("chip", "mark 2", "high")
    got = run(path, {"x": floats(2)}, tmp_path, "--devices", "npu-sim")
    assert_close(got, [-floats(2)])


def test_a_form_of_a_later_release_falls_back_and_survives_converting(tmp_path):
    later, path = compiled_form(), tmp_path / "net.triga"
    later.version = 2
    path.write_bytes(bytes(carrying(later)))
    assert triga("convert", path, "-o", path).returncode == 0
    assert bytes(later) in path.read_bytes()
    assert "needs a newer release" in forms_in(path)[0]["problem"]
    assert "needs a newer release" in triga("plan", path, "--devices", "npu-sim").stderr
    assert_close(run(path, {"x": floats(2)}, tmp_path, "--devices", "npu-sim"), [-floats(2)])


def test_every_changed_byte_is_found():
    data = bytes(carrying(compiled_form()))
    for at in range(6, len(data)):
        message = failure_of(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        assert "the file is damaged" in message, at


@pytest.mark.parametrize(
    ("forms", "cause"),
    [
        ([compiled_form(length=3)], "compiled form 0: the file is damaged: it is not a form of"),
        ([compiled_form(result="z")], "it is not a form of this model"),
        ([compiled_form(), negation()], "compiled form 1: the file is damaged: it is not a form"),
        ([bytes(compiled_form())[:-64]], "compiled form 0: the file is truncated"),
        ([bytes(64)], "compiled form 0: the file is damaged"),
        ([compiled_form()] * 17, "too many compiled forms"),
    ],
)
def test_a_form_that_is_not_of_the_model_is_refused(forms, cause):
    assert cause in failure_of(carrying(*forms))


def test_damage_to_a_large_program_is_found_before_it_runs(tmp_path):
    source, path = tmp_path / "product.triga", tmp_path / "net.triga"
    file = File()
    inputs = [file.input("x", "float32", [1, 1024]), np.ones((1024, 1024), np.float32)]
    source.write_bytes(bytes(file.finish([file.node(19, inputs, [], ["y"])])))
    assert triga("convert", source, "--devices", "npu", "-o", path).returncode == 0
    data = bytearray(path.read_bytes())
    data[-100_000] ^= 1
    path.write_bytes(data)
    for command in ["inspect"], ["plan", "--devices", "npu-sim"]:
        done = triga(*command, path)
        assert done.returncode == 1
        assert "the file is damaged" in done.stderr
