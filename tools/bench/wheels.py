# SPDX-License-Identifier: MIT
"""Takes single files out of wheels that are not installed, once for each Python environment."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CONSTRAINTS = Path(__file__).parents[1] / "scripts/constraints.txt"


def wheel_file(requirement: str, member: str) -> Path:
    path = Path(sys.prefix, requirement, member)
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=sys.prefix) as folder:
            fetch = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
            pip = [sys.executable, "-m", "pip", *fetch, "--constraint", str(CONSTRAINTS)]
            subprocess.run([*pip, requirement], check=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                Path(wheel.extract(member, folder)).replace(path)
    return path
