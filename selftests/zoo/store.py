# SPDX-License-Identifier: MIT
"""Where exported models are kept between runs, and the environments that export them.

As a program, with the arguments of python_with(), it prints the result.
"""

import os
import subprocess
import sys
import zlib
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
STORE = Path(os.environ.get("TRIGA_ZOO") or CACHE / "triga-build/zoo")


def folder_for(name: str, *sources: Path) -> Path:
    """A folder of the store that is another one once any of `sources` has changed."""
    checksum = zlib.crc32(b"".join(source.read_bytes() for source in sources))
    return STORE / f"{name}-{checksum:08x}"


def python_with(pins: Path, *more: str) -> Path:
    """A Python of its own that has the modules in `pins`, a file of NAME==VERSION lines."""
    folder = folder_for(f"python-{pins.stem}", pins)
    modules = [line for line in pins.read_text().splitlines() if line and not line.startswith("#")]
    script = HERE.parents[1] / "tools/scripts/python-env.sh"
    environment = {**os.environ, "CONSTRAINTS": str(pins)}
    subprocess.run([script, folder, *modules, *more], env=environment, check=True)
    return folder / "bin/python"


if __name__ == "__main__":
    print(python_with(Path(sys.argv[1]), *sys.argv[2:]))
