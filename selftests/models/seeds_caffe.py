# SPDX-License-Identifier: MIT
"""Writes the tests' Caffe nets into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from caffe_files import CASES, OLD_NET, OLD_WEIGHTS, PHASED_NET, caffemodel

DIVIDER = b"\n==== weights ====\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, case in enumerate(CASES):
        weights = DIVIDER + case.weights if case.blobs else b""
        (folder / f"{index}-{case.kind}").write_bytes(case.text.encode() + weights)
    for form in ("unpacked", "double", "raw", "old", "oldest"):
        (folder / form).write_bytes(OLD_NET.encode() + DIVIDER + caffemodel(OLD_WEIGHTS, form))
    (folder / "phases").write_text(PHASED_NET)


if __name__ == "__main__":
    main()
