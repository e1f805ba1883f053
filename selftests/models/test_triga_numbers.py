# SPDX-License-Identifier: MIT
"""The headers against triga_numbers.txt, the record of all that a .triga file stores of them."""

import re
from pathlib import Path

HEADERS = Path(__file__).parents[2] / "userspace/include/triga"
RECORD = Path(__file__).with_name("triga_numbers.txt")


def declared():
    """Lines such as "enum triga_op 1 TRIGA_OP_RESHAPE", for each member in its order."""
    text = "".join((HEADERS / name).read_text() for name in ("types.h", "ops.h"))
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    lines = re.findall(r"^#(define TRIGA_MAX_(?:RANK|SPATIAL) .*)", text, re.MULTILINE)
    for name, body in re.findall(r"((?:enum|struct) \w+) {(.*?)};", text, re.DOTALL):
        members = [" ".join(each.split()) for each in re.split("[,;]", body) if each.strip()]
        if name != "struct triga_shape":
            lines += [f"{name} {place} {member}" for place, member in enumerate(members)]
    return [line for line in lines if not line.endswith("_INPUTS")]


def recorded():
    return [line for line in RECORD.read_text().splitlines() if not line.startswith("#")]


def test_nothing_that_files_store_has_moved():
    assert not set(recorded()) - set(declared()), "stored files would change their meaning"


def test_all_that_files_store_is_on_record():
    assert not set(declared()) - set(recorded()), f"add these lines to {RECORD.name}"


def test_a_struct_within_another_has_not_grown():
    inner = set(re.findall(r" \d+ (struct \w+)", "\n".join(declared())))
    counts = {name: sum(line.startswith(f"{name} ") for line in declared()) for name in inner}
    assert counts == {
        "struct triga_window": 5,
        "struct triga_unary_attrs": 3,
        "struct triga_rnn_function": 3,
    }
