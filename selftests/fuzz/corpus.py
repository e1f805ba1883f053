# SPDX-License-Identifier: MIT
"""Adds a format's seeds to the fuzzer's corpus: corpus.py FORMAT FOLDER."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SELFTESTS = Path(__file__).absolute().parent.parent
WEIGHTS = {".prototxt": ".caffemodel", ".param": ".bin", ".tnnproto": ".tnnmodel"}
DIVIDER = b"\n==== weights ====\n"  # as in model.c


def joined(file: Path) -> bytes:
    """The two files of a model become one input."""
    weights = file.with_suffix(WEIGHTS[file.suffix]) if file.suffix in WEIGHTS else None
    rest = DIVIDER + weights.read_bytes() if weights and weights.exists() else b""
    return file.read_bytes() + rest


def main() -> None:
    script, corpus = SELFTESTS / f"models/seeds_{sys.argv[1]}.py", Path(sys.argv[2])
    corpus.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "TRIGA_CACHE_DIR": os.devnull}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-B", script, folder], env=environment, check=True)
        for file in Path(folder).rglob("*"):
            if file.is_file() and file.suffix not in WEIGHTS.values():
                name = "-".join(file.relative_to(folder).parts)
                (corpus / f"seed-{name}").write_bytes(joined(file))


if __name__ == "__main__":
    main()
