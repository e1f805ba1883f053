# SPDX-License-Identifier: MIT
"""Puts the compiled files in a wheel: those that `make wheel` has made, or else new ones."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TOP = Path(__file__).parents[2]
# What each Debian package gives.
LIBRARIES = {
    "libjansson-dev": "jansson",
    "libjpeg-dev": "libjpeg",
    "libpng-dev": "libpng",
    "zlib1g-dev": "zlib",
}


def version() -> str:
    header = (TOP / "userspace/include/triga/base.h").read_text("utf-8")
    return ".".join(re.findall(r"#define TRIGA_VERSION_[A-Z]+ (\d+)", header))


def succeeds(*command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def missing_packages() -> list[str]:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    pkg_config = shlex.split(os.environ.get("PKG_CONFIG") or "pkg-config")
    found = {
        "make": succeeds("make", "--version"),
        "gcc": succeeds(*compiler, "--version"),
        "libc6-dev": succeeds(*compiler, "-E", "-include", "stdio.h", "-x", "c", "-"),
        "pkgconf": succeeds(*pkg_config, "--version"),
        **{name: succeeds(*pkg_config, "--exists", module) for name, module in LIBRARIES.items()},
        "python3-dev": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    return [name for name, is_there in found.items() if not is_there]


def compile_into(scratch: Path) -> Path:
    if missing := missing_packages():
        raise SystemExit(
            "Triga is compiled from source here, which needs packages that are missing. "
            f"On Debian or Ubuntu, run:\n\n    sudo apt-get install {' '.join(missing)}\n"
        )
    folders = {sysconfig.get_path(name) for name in ("include", "platinclude")}
    settings = {
        "O": scratch / "build",
        "WHEEL_FILES": scratch / "files",
        "CFLAGS": os.environ.get("CFLAGS", "-O2"),
        "PYTHON_CFLAGS": " ".join(f"-isystem {shlex.quote(folder)}" for folder in sorted(folders)),
    }
    command = ["make", f"-j{len(os.sched_getaffinity(0))}", "wheel-files"]
    command += [f"{name}={value}" for name, value in settings.items()]
    if subprocess.run(command, cwd=TOP).returncode:
        raise SystemExit("Triga could not be compiled; the cause is above.")
    return scratch / "files"


class CompiledFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("To work on Triga in place: make python, and PYTHONPATH=build/python")
        self._scratch = tempfile.TemporaryDirectory(prefix="triga-")
        files = os.environ.get("TRIGA_WHEEL_FILES") or compile_into(Path(self._scratch.name))
        here = re.sub("[-.]", "_", sysconfig.get_platform())
        build_data["force_include"][str(Path(files).absolute())] = "triga"
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-{os.environ.get('TRIGA_WHEEL_PLATFORM', here)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
