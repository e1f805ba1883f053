# SPDX-License-Identifier: MIT
"""The size, needs and exports of the library, and which plug-ins it loads."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

LIBRARY = Path(os.environ["TRIGA_BUILD"], "lib/libtriga.so")
IMPORTER_ENTRY = "triga_importer_entry"
DEVICE_ENTRY = "triga_device_entry"
SIDE_HEADERS = {
    "codec.h": "libtriga-codec.so",
    "detect.h": "libtriga-image.so",
    "gradient.h": "libtriga-train.so",
    "image.h": "libtriga-image.so",
    "kit.h": "libtriga-kit.so",
    "layers.h": "libtriga-train.so",
    "loader.h": "libtriga-train.so",
    "matrix.h": "libtriga-image.so",
    "net.h": "libtriga-train.so",
    "quantize.h": "libtriga-quant.so",
    "train.h": "libtriga-train.so",
}

# The reference driver under another name. What lies past the table's size must not be read.
PLUGIN = """
#include <stddef.h>
#include <string.h>
#include <triga/device.h>

extern const struct triga_device_ops reference_device_ops;

const struct triga_device_ops *triga_device_entry(void)
{
    static struct triga_device_ops ops;

    memset(&ops, 0xff, sizeof(ops));
    memcpy(&ops, &reference_device_ops, offsetof(struct triga_device_ops, save));
    ops.size = offsetof(struct triga_device_ops, save);
    ops.abi = ABI;
    ops.name = "vendor";
    return &ops;
}
"""


def exports(run, file):
    """Symbols without their versions. Those of type A are the versions' own names."""
    rows = [line.split() for line in run("nm", "-D", "--defined-only", file).splitlines()]
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def needs(run, file):
    """The dynamic loader is a part of libc."""
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", file))
    return {name for name in needed if not name.startswith("ld-linux")}


def test_is_small(run, tmp_path):
    run("strip", "-o", tmp_path / "stripped", LIBRARY)
    assert (tmp_path / "stripped").stat().st_size < 800_000


def test_needs_only_libc_and_libm(run):
    assert needs(run, LIBRARY) == {"libc.so.6", "libm.so.6"}


def test_side_libraries_need_no_more_than_they_say(run):
    base = {"libc.so.6", "libm.so.6", "libtriga.so.0"}
    assert needs(run, LIBRARY.with_name("libtriga-image.so")) <= base
    assert needs(run, LIBRARY.with_name("libtriga-quant.so")) <= base
    assert needs(run, LIBRARY.with_name("libtriga-kit.so")) <= base
    more = needs(run, LIBRARY.with_name("libtriga-codec.so")) - base
    assert {name.partition(".")[0] for name in more} == {"libjpeg", "libpng16", "libtriga-image"}
    more = needs(run, LIBRARY.with_name("libtriga-train.so")) - base
    assert more == {"libtriga-codec.so.0", "libtriga-image.so.0", "libz.so.1"}


def test_each_library_exports_the_functions_of_its_headers(run, public_functions):
    public = {}
    for header, functions in public_functions.items():
        library = SIDE_HEADERS.get(header, LIBRARY.name)
        public.setdefault(library, set()).update(functions - {IMPORTER_ENTRY, DEVICE_ENTRY})
    assert {file.name: exports(run, file) for file in LIBRARY.parent.glob("lib*.so")} == public


def test_simulator_does_not_link_unicorn(run):
    plugin = LIBRARY.parent / "triga/device-npu-sim.so"
    assert needs(run, plugin) <= {"libc.so.6", "libm.so.6", "libtriga.so.0"}
    assert not re.search(r" [TU] uc_", run("nm", plugin))


def test_importers_export_their_entry_alone(run):
    importers = list(LIBRARY.parent.glob("triga/import-*.so"))
    assert importers
    for importer in importers:
        assert exports(run, importer) == {IMPORTER_ENTRY}


@pytest.mark.parametrize("name", ["vulkan", "opencl", "gles"])
def test_gpu_plugin_is_small_and_links_no_loader(run, tmp_path, name):
    plugin = LIBRARY.parent / f"triga/device-{name}.so"
    run("strip", "-o", tmp_path / "stripped", plugin)
    assert (tmp_path / "stripped").stat().st_size < 400_000
    assert exports(run, plugin) == {DEVICE_ENTRY}
    assert needs(run, plugin) <= {"libc.so.6", "libm.so.6", "libtriga.so.0", "libz.so.1"}


@pytest.fixture
def run_on_plugin(run, pytestconfig, tmp_path):
    """Builds the plug-in for an ABI, and has it negate a vector."""

    def build_and_run(abi):
        root = pytestconfig.rootpath
        (tmp_path / "plugin.c").write_text(PLUGIN)
        sources = [tmp_path / "plugin.c", root / "backends/reference/reference.c"]
        flags = ["-shared", "-fPIC", f"-DABI={abi}", f"-I{root}/userspace/include"]
        run("cc", *flags, *sources, "-o", tmp_path / "device-vendor.so")
        text = '<ir_version: 8, opset_import: ["": 13]> g (float[2] x) => (float[2] y) {y = Neg(x)}'
        onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
        np.save(tmp_path / "x.npy", np.float32([1, -2]))
        arguments = ["run", "net.onnx", "-i", "x.npy", "-o", "out"]
        return subprocess.run(
            [os.environ["TRIGA"], *arguments, "--devices", "vendor", "--strict"],
            cwd=tmp_path,
            env={**os.environ, "TRIGA_PLUGIN_PATH": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )

    return build_and_run


def test_a_plugin_with_a_shorter_table_loads(run_on_plugin, tmp_path):
    result = run_on_plugin("TRIGA_DEVICE_ABI")
    assert result.returncode == 0, result.stderr
    assert np.load(tmp_path / "out/0_y.npy").tolist() == [-1, 2]


def test_a_plugin_of_another_abi_is_refused(run_on_plugin):
    result = run_on_plugin(2)
    assert result.returncode == 1
    assert "device-vendor.so cannot be loaded: the driver is made for ABI 2" in result.stderr
