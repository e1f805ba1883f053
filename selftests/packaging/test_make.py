# SPDX-License-Identifier: MIT
"""The make targets that a newcomer runs."""

import re


def test_demo_sees_a_cat(make):
    best = re.findall(r"^ *([\d.]+)% +\d+ +(.*)", make("demo"), re.MULTILINE)[0]
    assert best[1] == "Egyptian cat"
    assert float(best[0]) > 90  # 96 by ONNX Runtime, on the photo as Pillow scales it


def test_bench_prints_ratios(make):
    table = make("bench-cpu", "BENCH_FLAGS=--nets squeezenet --threads 1 --rounds 1 --runs 1")
    for peer in ["onnxruntime", "openvino", "mnn", "ncnn", "litert"]:
        (row,) = re.findall(rf"^squeezenet +1 +{peer} .*", table, re.MULTILINE)
        assert len(re.findall(r"\d\.\d\dx", row)) == 4


def test_help_names_the_targets(make):
    named = {line.split()[0] for line in make("help").splitlines()}
    assert named >= {"all", "bench", "check", "clean", "demo", "install", "lint", "uninstall"}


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
