# SPDX-License-Identifier: MIT
"""The make targets that a newcomer runs."""

import re

ONCE = "--rounds 1 --runs 1"


def test_demo_sees_a_cat(make):
    best = re.findall(r"^ *([\d.]+)% +\d+ +(.*)", make("demo"), re.MULTILINE)[0]
    assert best[1] == "Egyptian cat"
    assert float(best[0]) > 90  # 96 by ONNX Runtime, on the photo as Pillow scales it


def test_bench_prints_ratios(make):
    table = make("bench-cpu", f"BENCH_FLAGS=--nets squeezenet --threads 1 {ONCE}")
    for peer in ["onnxruntime", "openvino", "mnn", "ncnn", "litert"]:
        (row,) = re.findall(rf"^squeezenet +1 +{peer} .*", table, re.MULTILINE)
        assert len(re.findall(r"\d\.\d\dx", row)) == 4


def test_bench_races_trained_models_and_names_what_it_leaves_out(make):
    flags = f"--trained yunet silero_vad --peers onnxruntime mnn litert --threads 1 {ONCE}"
    table = make("bench-cpu", "TRIGA_SHARED=", f"BENCH_FLAGS={flags}")
    assert re.search(r"^yunet +left out: TRIGA_SHARED", table, re.MULTILINE)
    assert re.search(r"^silero_vad +litert +left out: .*LSTM", table, re.MULTILINE)
    raced = re.findall(r"^silero_vad +1 +(\w+)", table, re.MULTILINE)
    assert raced == ["triga", "onnxruntime", "mnn"]
    assert re.search(r"^least +best peer +\d", table, re.MULTILINE)


def test_bench_cliffs_compares_each_variant(make):
    flags = f"--nets squeezenet --peers onnxruntime --threads 1 {ONCE}"
    table = make("bench-cliffs", f"BENCH_CLIFFS_FLAGS={flags}")
    variants = re.findall(r"^squeezenet +(\w+) +1 .*x +onnxruntime .*x$", table, re.MULTILINE)
    assert variants == ["regular", "batch8", "larger", "oblong", "channels"]


def test_bench_threads_covers_crowded_cores(make):
    table = make("bench-threads", f"BENCH_THREADS_FLAGS=--nets squeezenet {ONCE}")
    for row in ["two cores +8", "one core +2", "two cores, 1 busy +2"]:
        assert re.search(rf"^squeezenet +{row}( +[\d.]+x?){{6}}$", table, re.MULTILINE)


def test_bench_overhead_has_chains_that_stay_whole(make):
    table = make("bench-overhead", f"BENCH_OVERHEAD_FLAGS=--length 20 --threads 1 {ONCE}")
    ops = re.findall(r"^(\w+) +1( +[\d.]+){3}x$", table, re.MULTILINE)
    assert [op for op, _ in ops] == ["conv", "matmul", "max_pool", "softmax", "sub"]


def test_help_names_the_targets(make):
    named = {line.split()[0] for line in make("help").splitlines()}
    assert named >= {"all", "bench", "check", "clean", "demo", "install", "lint", "uninstall"}
    assert "demo-train" in named


def test_objects_follow_their_flags(run, tmp_path):
    def compiles(*settings):
        target = tmp_path / "obj/userspace/base/hash.o"
        return "hash.c" in run("make", f"O={tmp_path}", target, *settings)

    assert compiles()
    assert not compiles()
    assert compiles("CPPFLAGS=-DWORDS='\"a, b\"'")
    assert not compiles("CPPFLAGS=-DWORDS='\"a, b\"'")
    assert compiles()
    assert compiles("PART_CFLAGS=-Iuserspace -O0")
