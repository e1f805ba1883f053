# SPDX-License-Identifier: MIT
"""Records what MNN and ncnn make of the small cases, for the suite `models`.

Run it after a change to the cases, with the Python of `make check-zoo` and selftests/models in
PYTHONPATH.
"""

import tempfile
from pathlib import Path

import mnn_cases
import mnn_int8_cases
import ncnn_cases
import ncnn_int8_cases
from answers import record
from mnn_runtime import mnn_answer
from ncnn_runtime import ncnn_answer

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, cases in [("mnn", mnn_cases), ("mnn_int8", mnn_int8_cases)]:
            record(name, cases.CASES, lambda case: mnn_answer(case, Path(scratch)))
        for name, cases in [("ncnn", ncnn_cases), ("ncnn_int8", ncnn_int8_cases)]:
            record(name, cases.CASES, lambda case: ncnn_answer(case, Path(scratch)))
