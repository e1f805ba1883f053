# SPDX-License-Identifier: MIT
"""Writes the tests' ncnn nets into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

import ncnn_int8_cases
from ncnn_cases import CASES


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, case in enumerate([*CASES, *ncnn_int8_cases.CASES]):
        path = folder / f"{index}.param"
        path.write_text(case.text(["declared", "fixed", "fixed", "absent"][index % 4]))
        if case.weights:
            path.with_suffix(".bin").write_bytes(b"".join(case.weights))


if __name__ == "__main__":
    main()
