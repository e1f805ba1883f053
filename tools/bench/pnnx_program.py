# SPDX-License-Identifier: MIT
"""Fetches ncnn's converter."""

from pathlib import Path

from wheels import wheel_file


def pnnx() -> Path:
    """The program in the wheel needs no PyTorch, though the package asks for it."""
    program = wheel_file("pnnx", "pnnx/pnnx")
    program.chmod(0o755)
    return program
