# SPDX-License-Identifier: MIT
"""Writes the tests' small models into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from onnx import numpy_helper

from diffusion_forms import DIFFUSION
from forms import FORMS, MATRIX
from newest_forms import BLOCK_FORMATS, NEWEST, blocks_of
from programs import PROGRAMS
from rare_forms import QUANTISED_LSTM, RARE_FORMS


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tensor").write_bytes(numpy_helper.from_array(MATRIX).SerializeToString())
    newest = [form for form, _ in [*NEWEST, *DIFFUSION]] + [*map(blocks_of, BLOCK_FORMATS)]
    for index, form in enumerate([*FORMS, *RARE_FORMS, QUANTISED_LSTM, *newest, *PROGRAMS]):
        for dynamic in (False, True):
            path = folder / f"{index}-{form.name}-{'dynamic' if dynamic else 'static'}"
            path.write_bytes(form.model(dynamic).SerializeToString())


if __name__ == "__main__":
    main()
