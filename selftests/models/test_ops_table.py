# SPDX-License-Identifier: MIT
"""The table of supported ops says what the code does."""

import ops_table
from harness import BUILD


def test_the_table_is_current(pytestconfig):
    top = pytestconfig.rootpath
    written = (top / "Documentation/ops.md").read_text()
    assert written == ops_table.page(top, BUILD), "run `make ops-table`"
