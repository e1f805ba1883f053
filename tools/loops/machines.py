# SPDX-License-Identifier: MIT
"""How objdump spells what matters to a loop, for each architecture."""

import re
from dataclasses import dataclass


@dataclass
class Machine:
    """Patterns that match from the start of an instruction."""

    triple: str
    branch: re.Pattern[str]
    no_way_on: re.Pattern[str]
    multiply_add: re.Pattern[str]
    # A vector goes to or from the register `base` plus the constant `offset`.
    vector_access: re.Pattern[str]
    store: re.Pattern[str]
    # The register `to` becomes `base` plus `offset`.
    copy: re.Pattern[str]
    # The register `to` changes.
    write: re.Pattern[str]
    # The instruction that makes a frame pointer, and that register.
    frame_pointer: tuple[str, str]
    # The bytes that an access moves, by the first of these that is found in it.
    widths: dict[str, int]


X86_64 = Machine(
    triple="x86_64-linux-gnu",
    branch=re.compile(r"j"),
    no_way_on=re.compile(r"(notrack )?jmp|ret|ud2"),
    multiply_add=re.compile(r"vfn?m(add|sub)\d+ps|(\{vex\} )?vpdp|vpmadd"),
    vector_access=re.compile(
        r"(?!vp?broadcast|vpinsr|vinsertps|vpextr|vextractps|vmov[dq] |v(?!p)\w+s[sd][lq]? )"
        r"(?=.*%[xyz]mm).*[ ,](?P<offset>-?\w+)?\(%r(?P<base>\w+)\)(?!\{1to)"
    ),
    store=re.compile(r".*\)(\{%k\d\})?$"),
    copy=re.compile(r"(mov |lea (?P<offset>-?\w+)?\()%r(?P<base>\w+)\)?,%r(?P<to>\w+)$"),
    write=re.compile(r"(?!cmp|test|push).*[ ,]%[re](?P<to>\d+|[a-z]+)d?$"),
    frame_pointer=("mov %rsp,%rbp", "bp"),
    widths={"%zmm": 64, "%ymm": 32, "": 16},
)

AARCH64 = Machine(
    triple="aarch64-linux-gnu",
    branch=re.compile(r"(b|b\.\w+|[ct]bn?z) "),
    no_way_on=re.compile(r"br? |ret|brk"),
    multiply_add=re.compile(r"(fml[as]|[su]+dot|[su]+mmla|[su]ml[as]l2?|[su]mull2?|ml[as]) v"),
    vector_access=re.compile(
        r"(ld|st)(u?r|p|1) ([qd]\d|\{[^}]*\},).*\[x?(?P<base>\w+)(, #(?P<offset>-?\w+))?\]$"
    ),
    store=re.compile(r"st"),
    copy=re.compile(r"(mov|add) x(?P<to>\d+), x?(?P<base>\w+)(, #(?P<offset>\w+))?$"),
    write=re.compile(r"(?!st|cm|cc|tst|[ct]bn?z)\w+ [xw](?P<to>\d+)"),
    frame_pointer=("mov x29, sp", "29"),
    widths={"p q": 32, "r d": 8, "": 16},
)

# By the number in an ELF header.
MACHINES = {62: X86_64, 183: AARCH64}
