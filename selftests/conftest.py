# SPDX-License-Identifier: MIT
"""No test reads or writes the user's compile cache. One that needs a cache names its own."""

import os

os.environ["TRIGA_CACHE_DIR"] = os.devnull
