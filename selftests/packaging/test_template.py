# SPDX-License-Identifier: MIT
"""The template, copied out of the tree and renamed as the porting guide says."""

import os
import re
import shutil
from pathlib import Path


def test_template_builds_against_an_installed_tree_and_conforms(make, run, pytestconfig, tmp_path):
    prefix, folder = tmp_path / "with space", tmp_path / "mine"
    make("install", f"PREFIX={prefix}")
    assert not [
        *prefix.glob("lib/**/*template*"),
        *Path(os.environ["TRIGA_BUILD"]).glob("lib/*/*templ*"),
    ]
    shutil.copytree(pytestconfig.rootpath / "backends/template", folder)
    for file in folder.iterdir():
        file.write_text(re.sub(r"(NAME.*)template", r"\1my-npu", file.read_text()))
    env = {
        "PKG_CONFIG_PATH": prefix / "lib/pkgconfig",
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "MAKEFLAGS": "",
    }

    printed = run("make", "-C", folder, "CFLAGS=-O2 -Wall -Werror", "check", **env)
    assert re.search(r"my-npu, seed 1: [1-9]\d+ passed, .* 0 failed", printed)

    assert "my-npu" not in run("triga", "devices", **env)
    run("make", "-C", folder, "install", **env)
    assert "my-npu" in run("triga", "devices", **env)


def test_a_plugin_on_the_kit_builds_and_loads_in_any_prefix(make, run, pytestconfig, tmp_path):
    prefix, folder = tmp_path / "with space", tmp_path / "mine"
    make("install", f"PREFIX={prefix}")
    shutil.copytree(pytestconfig.rootpath / "selftests/plugins/nchw", folder)
    rules = (pytestconfig.rootpath / "backends/template/Makefile").read_text()
    (folder / "Makefile").write_text(rules.replace("--libs triga", "--libs triga-kit"))
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "MAKEFLAGS": ""}

    run("make", "-C", folder, "NAME=nchw", "CFLAGS=-Wall -Werror", "LDLIBS=-lm", "install", **env)
    printed = run(prefix / "bin/triga", "conform", "nchw", "--case", "conv-1x1")
    assert re.search(r"nchw, seed 1: [1-9]\d* passed, .* 0 failed", printed)


def test_template_is_short(pytestconfig):
    source = pytestconfig.rootpath / "backends/template/template.c"
    assert len(source.read_text().splitlines()) < 300
