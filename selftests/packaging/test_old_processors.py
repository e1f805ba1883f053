# SPDX-License-Identifier: MIT
"""On x86-64, the library uses no instruction that the processor lacks: QEMU would stop it."""

import json
import os
import platform

import pytest

if platform.machine() == "x86_64":

    @pytest.mark.parametrize(
        ("processor", "kernels"), [("Penryn", "sse41"), ("qemu64", "portable")]
    )
    def test_conforms(run, processor, kernels):
        command = ["qemu-x86_64", "-cpu", processor, os.environ["TRIGA"]]
        for case in "graph", "floor", "scaled-matmul":
            arguments = ["conform", "cpu", "--case", case, "--json"]
            assert json.loads(run(*command, *arguments, TRIGA_CPU_KERNELS=kernels))["conforms"]
