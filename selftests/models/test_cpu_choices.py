# SPDX-License-Identifier: MIT
"""What the CPU's cost models choose on their own, and what users see of it."""

import json

import numpy as np
import pytest

from harness import TRIGA, assert_close, floats, make_model, node, peer, run, save, triga

CPU = ["--devices", "cpu"]
WIDE = 96


def report(*arguments):
    done = triga(*arguments, "--json", *CPU)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def kernels(path, *flags):
    return [step["kernel"] for step in report("plan", path, *flags)["nodes"]]


def bottleneck(side):
    """Its inner tensors are many times its input and output."""
    inputs = {"x": floats(1, 3, side, side)}
    nodes = [
        node("Conv", "x expand", "wide", pads=[1] * 4),
        node("PRelu", "wide slopes", "active"),
        node("Conv", "active filters", "filtered", pads=[1] * 4, group=WIDE),
        node("Conv", "filtered project"),
    ]
    constants = {
        "expand": floats(WIDE, 3, 3, 3),
        "slopes": floats(WIDE, 1, 1),
        "filters": floats(WIDE, 1, 3, 3),
        "project": floats(2, WIDE, 1, 1),
    }
    return make_model(nodes, inputs, constants), inputs


@pytest.mark.parametrize("threads", [1, 2])
def test_large_images_run_in_bands(threads, tmp_path):
    model, inputs = bottleneck(400)
    path, flags = save(model, tmp_path), ["--threads", threads]
    plan = report("plan", path, *flags)
    assert sum("banded" in step["kernel"] for step in plan["nodes"]) == 4
    assert plan["memory"]["scratch"] < 400 * 400 * WIDE * 4 / 4
    assert_close(run(path, inputs, tmp_path, *CPU, *flags), peer(model).run(None, inputs))


def test_small_images_do_not(tmp_path):
    assert not any("banded" in kernel for kernel in kernels(save(bottleneck(8)[0], tmp_path)))


def test_nor_do_tall_ones_of_short_rows(tmp_path):
    inputs = {"x": floats(1, 1_000_000, 2, 1)}
    nodes = [node("Sin", "x", "a"), node("Abs", "a", "b"), node("Cos", "b")]
    assert kernels(save(make_model(nodes, inputs), tmp_path)) == ["vector"] * 3


def test_bands_and_threads_change_no_bit(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CPU_PAIRING", "off")
    model, inputs = bottleneck(45)
    results = []
    for rows, threads in [(0, 1), (1, 1), (7, 2), (0, 2)]:
        monkeypatch.setenv("TRIGA_CPU_BAND_ROWS", str(rows))
        results += run(save(model, tmp_path), inputs, tmp_path, *CPU, "--threads", threads)
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


def test_each_step_of_a_chain_has_a_time_and_a_span(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CPU_BAND_ROWS", "4")
    path, trace = save(bottleneck(40)[0], tmp_path), tmp_path / "trace.json"
    steps = report("bench", path, "--ops", "--runs", 2)["ops"]
    assert sum("banded" in step["kernel"] and step["ms"] > 0 for step in steps) == 4

    done = triga("trace", "-o", trace, "--", TRIGA, "bench", path, "--runs", 1, *CPU)
    assert done.returncode == 0, done.stderr
    events = json.loads(trace.read_text())["traceEvents"]
    spans = sorted((it["ts"], it["dur"]) for it in events if it.get("cat") == "op")
    assert spans and len(spans) % len(steps) == 0
    for (start, length), (following, _) in zip(spans, spans[1:], strict=False):
        assert start < start + length <= following + 0.002


@pytest.mark.parametrize(
    ("columns", "flags", "pairs"),
    [(512, [], True), (16, [], False), (512, ["--precision", "high"], False)],
)
def test_only_wide_products_are_paired(columns, flags, pairs, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CPU_PAIRING", "on")
    inputs = {"x": floats(20, 300)}
    model = make_model([node("MatMul", "x w")], inputs, {"w": floats(300, columns)})
    path, has_kernels = (
        save(model, tmp_path),
        " avx512 " in triga("devices").stdout.replace("(", " "),
    )
    assert kernels(path, *flags) == ["gemm paired" if pairs and has_kernels else "gemm"]
    exact = inputs["x"].astype(float) @ floats(300, columns).astype(float)
    assert_close(run(path, inputs, tmp_path, *CPU, *flags), [exact.astype(np.float32)], 2e-6)
    monkeypatch.setenv("TRIGA_CPU_PAIRING", "off")
    assert kernels(path, *flags) == ["gemm"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [("TRIGA_CPU_PAIRING", "yes"), *(("TRIGA_CPU_BAND_ROWS", it) for it in ["-1", "4x", "9999"])],
)
def test_a_wrong_variable_is_named(variable, value, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, value)
    done = triga("plan", save(bottleneck(8)[0], tmp_path), *CPU)
    assert done.returncode == 1
    assert f'{variable} is "{value}"' in done.stderr
