# SPDX-License-Identifier: MIT
"""Where exported models are kept between runs, and the environments that export them."""

import os
import subprocess
import zlib
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
STORE = Path(os.environ.get("TRIGA_ZOO") or CACHE / "triga-build/zoo")


def folder_for(name: str, *sources: Path) -> Path:
    """A folder of the store that is another one once any of `sources` has changed."""
    checksum = zlib.crc32(b"".join(source.read_bytes() for source in sources))
    return STORE / f"{name}-{checksum:08x}"


def python_with(pins: Path) -> Path:
    """A Python of its own that has the modules in `pins`, a file of NAME==VERSION lines."""
    folder = folder_for(f"python-{pins.stem}", pins)
    modules = [line for line in pins.read_text().splitlines() if line and not line.startswith("#")]
    script = HERE.parents[1] / "tools/scripts/python-env.sh"
    environment = {**os.environ, "CONSTRAINTS": str(pins)}
    subprocess.run([script, folder, *modules], env=environment, check=True)
    return folder / "bin/python"
