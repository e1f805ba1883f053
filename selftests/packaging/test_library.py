# SPDX-License-Identifier: MIT
"""The size, needs and exports of the library and its plug-ins."""

import os
import re
from pathlib import Path

LIBRARY = Path(os.environ["TRIGA_BUILD"], "lib/libtriga.so")
IMPORTER_ENTRY = "triga_importer_entry"
DEVICE_ENTRY = "triga_device_entry"


def exports(run, file):
    """Symbols without their versions. Those of type A are the versions' own names."""
    rows = [line.split() for line in run("nm", "-D", "--defined-only", file).splitlines()]
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def test_is_small(run, tmp_path):
    run("strip", "-o", tmp_path / "stripped", LIBRARY)
    assert (tmp_path / "stripped").stat().st_size < 800_000


def test_needs_only_libc_and_libm(run):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", LIBRARY))
    # The dynamic loader is a part of libc.
    assert {name for name in needed if not name.startswith("ld-linux")} == {
        "libc.so.6",
        "libm.so.6",
    }


def test_exports_the_public_functions(run, pytestconfig):
    public = set()
    for header in pytestconfig.rootpath.glob("userspace/include/triga/*.h"):
        public.update(re.findall(r"^TRIGA_API[^(;]*?(\w+)\(", header.read_text(), re.MULTILINE))
    assert exports(run, LIBRARY) == public - {IMPORTER_ENTRY, DEVICE_ENTRY}


def test_importers_export_their_entry_alone(run):
    importers = list(LIBRARY.parent.glob("triga/import-*.so"))
    assert importers
    for importer in importers:
        assert exports(run, importer) == {IMPORTER_ENTRY}
