# SPDX-License-Identifier: MIT
"""Writes the tests' MNN models into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

import mnn_int8_cases
from mnn_cases import CASES
from mnn_files import write_net

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, case in enumerate(CASES):
        write_net(case.net(), folder, f"{index}-{case.kind}")
    for index, net in enumerate(mnn_int8_cases.CASES):
        write_net(net.net(), folder, f"{index}-int8")
