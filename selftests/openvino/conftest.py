# SPDX-License-Identifier: MIT
"""These tests share the helpers of the models' tests, and the benchmark's nets."""

import sys
from pathlib import Path

TOP = Path(__file__).parents[2]
sys.path += [str(TOP / "selftests/models"), str(TOP / "tools/bench")]
