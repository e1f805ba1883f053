# SPDX-License-Identifier: MIT
"""The installed kselftests build outside the tree. The suite `kernel` runs them."""

import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def folder(prefix, tmp_path):
    return Path(shutil.copytree(prefix / "share/triga/kselftests", tmp_path / "my tests"))


def test_a_vendors_own_subject_is_built_in(make, run, folder):
    harness = make("-s", "kernel-tools", "--eval=path: ; @echo $(KERNEL_TOOLS)", "path").strip()
    example = (folder / "example/template.c").read_text()
    (folder / "mine.c").write_text(example.replace("TEMPLATE_NPU_NAME", '"acme_npu"'))
    settings = ["SUBJECT=mine.c", "CPPFLAGS=-Iexample", f"KSELFTEST={harness}", "CFLAGS=-Werror"]

    run("make", "-C", folder, *settings, "build/test_abi", "build/run.sh", MAKEFLAGS="")
    assert b"acme_npu" in (folder / "build/test_abi").read_bytes()
    listed = subprocess.run([folder / "build/test_abi", "-l"], capture_output=True, text=True)
    assert "longer_structs_work" in listed.stderr + listed.stdout


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [("KSELFTEST=.", "Set SUBJECT to"), ("SUBJECT=example/template.c", "Set KSELFTEST to")],
)
def test_a_missing_setting_is_named(folder, setting, complaint):
    done = subprocess.run(["make", "-C", folder, setting], capture_output=True, text=True)
    assert done.returncode != 0
    assert complaint in done.stderr
