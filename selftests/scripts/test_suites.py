# SPDX-License-Identifier: MIT
"""The test runner must not take a broken suite for a good one."""

import pytest

from suites import run_pytest, run_tap


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    monkeypatch.delenv("CI", raising=False)


def counts(result):
    return result.passed, result.failed, result.skipped


def shell(script, **options):
    return run_tap(["sh", "-c", script], {}, **options)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 1..2; echo ok 1 a; echo ok 2 b", (2, 0, 0)),
        ("echo ok 1 a; echo 1..1", (1, 0, 0)),
        ("echo 1..1; echo ok 1 - a; echo '# ok - group'; echo 1..1; echo ok 1 - b", (2, 0, 0)),
        ("echo 1..2; echo ok 1 a; echo not ok 2 b", (1, 1, 0)),
        ("echo 1..2; echo not ok 1 a; echo not ok 2 b; exit 2", (0, 2, 0)),
        ("echo 1..2; echo 'ok 1 a # skip'; echo 'not ok 2 # SKIP b'", (0, 0, 2)),
    ],
)
def test_counts_tap(script, expected):
    assert counts(shell(script)) == expected


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("true", "no test ran"),
        ("echo 1..0", "no test ran"),
        ("echo 1..2; echo ok 1 a", "2 tests were planned, but 1 reported"),
        ("echo ok 1 a", "0 tests were planned, but 1 reported"),
        ("echo 1..1; echo ok 1 a; exit 23", "exit status 23"),
        ("echo 1..1; echo ok 1 a; kill -KILL $$", "killed"),
        ("echo 1..1; echo ok 1 a; echo '==7==ERROR: LeakSanitizer: leaks' >&2", "a sanitizer"),
        ("echo 1..1; echo ok 1 a; echo 'a.c:1:2: runtime error: overflow' >&2", "a sanitizer"),
    ],
)
def test_broken_program_fails(script, reason):
    result = shell(script)
    assert result.failed == 1
    assert reason in result.log


def test_hang_fails():
    result = shell("echo 1..1; echo ok 1 a; sleep 600", timeout=0.2)
    assert result.failed == 1
    assert "timed out" in result.log


def test_missing_program_fails(tmp_path):
    assert counts(run_tap([str(tmp_path / "absent")], {})) == (0, 1, 0)


def test_skip_fails_in_ci(monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert counts(shell("echo 1..2; echo ok 1 a; echo 'ok 2 b # SKIP'")) == (1, 1, 0)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def test_a(): pass\ndef test_b(): 1 / 0\ndef test_c(): pytest.skip()", (1, 1, 1)),
        ("def test_a(): pass\ndef test_b(): os._exit(0)", (0, 1, 0)),
        ("import absent_module", (0, 1, 0)),
        ("", (0, 1, 0)),
    ],
    ids=["mixed", "dies", "cannot be imported", "empty"],
)
def test_counts_pytest(tmp_path, source, expected):
    (tmp_path / "test_sample.py").write_text(f"import os, pytest\n{source}\n")
    assert counts(run_pytest(tmp_path, {})) == expected
