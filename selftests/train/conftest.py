# SPDX-License-Identifier: MIT
"""These tests share the helpers of the suite `zoo`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "zoo"))
