# SPDX-License-Identifier: MIT
"""Writes the tests' TNN nets into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from tnn_files import CASES

DIVIDER = b"\n==== weights ====\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, case in enumerate(CASES):
        weights = DIVIDER + case.weights if case.resource or case.constants else b""
        (folder / f"{index}-{case.kind}").write_bytes(case.text.encode() + weights)


if __name__ == "__main__":
    main()
