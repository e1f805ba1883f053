# SPDX-License-Identifier: MIT
"""Programs that are linked with the installed archives."""

import shlex
import subprocess

import pytest

ARCHIVES = ["triga", "triga-codec", "triga-image", "triga-kit", "triga-quant", "triga-train"]

MISSING_DEVICES = """
#include <stdio.h>
#include <triga/triga.h>

int main(void)
{
    struct triga_missing_device missing = { sizeof(missing) };

    for (unsigned int i = 0; !triga_device_missing(i, &missing); i++)
        printf("%s: %s\\n", missing.name, missing.reason);
}
"""


@pytest.fixture(scope="module")
def link(run, prefix, tmp_path_factory):
    def link(source, *modules, whole=True):
        program = tmp_path_factory.mktemp("static") / "program"
        options = ["--static", "--cflags", "--libs", *modules]
        flags = shlex.split(run("pkg-config", *options, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"))
        if not whole:
            flags = [flag.replace("-ltriga", "-l:libtriga.a") for flag in flags]
        run("cc", *["-static"] * whole, "-Wl,--fatal-warnings", source, *flags, "-o", program)
        assert "libtriga" not in run("readelf", "--dynamic", program)
        return program

    return link


@pytest.fixture(scope="module")
def converted(run, prefix, app):
    run(prefix / "bin/triga", "convert", app / "net.onnx", "-o", app / "net.triga")
    return app / "net.triga"


@pytest.mark.parametrize("name", ARCHIVES)
def test_archive_has_only_the_names_of_the_shared_library(run, prefix, name):
    def names(*arguments):
        rows = [line.split() for line in run("nm", "--defined-only", *arguments).splitlines()]
        return {row[2].partition("@")[0] for row in rows if len(row) == 3 and row[1] != "A"}

    public = names("--dynamic", prefix / f"lib/lib{name}.so")
    assert public
    assert names("--extern-only", prefix / f"lib/lib{name}.a") == public


def test_static_app_on_all_libraries_runs_a_model(run, link, app, converted, tmp_path):
    program = link(app / "app.c", "triga-train", "triga-quant")
    assert run(program, converted, tmp_path / "photo.png") == (app / "answer").read_text()


@pytest.mark.parametrize("whole", [True, False], ids=["static", "with-libc.so"])
def test_no_importer_is_loaded(run, link, prefix, app, converted, whole):
    program = link("tools/examples/minimal.c", "triga", whole=whole)
    assert run(program, converted, TRIGA_PLUGIN_PATH=prefix / "lib/triga") == "[1, 2]\n"
    env = {"TRIGA_PLUGIN_PATH": str(prefix / "lib/triga")}
    done = subprocess.run([program, app / "net.onnx"], env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "net.onnx: this is no .triga file, and libtriga.a loads no importers" in done.stderr


def test_devices_say_why_they_are_missing(run, link, prefix, tmp_path):
    (tmp_path / "missing.c").write_text(MISSING_DEVICES)
    printed = run(link(tmp_path / "missing.c", "triga"), TRIGA_PLUGIN_PATH=prefix / "lib/triga")
    assert "vulkan: it is a plug-in, and libtriga.a loads none" in printed.splitlines()
