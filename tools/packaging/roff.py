# SPDX-License-Identifier: MIT
"""Pieces of a manual page, in the man macros."""

import os
import re
import textwrap
import time

GLYPHS = {"\\": r"\e", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti", '"': r"\(dq"}


def escape(text: str) -> str:
    text = "".join(GLYPHS.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)
    return text.replace("-", r"\-")


def bold(text: str) -> str:
    return rf"\fB{escape(text)}\fR"


def italic(text: str) -> str:
    return rf"\fI{escape(text)}\fR"


def guard(lines: str) -> str:
    """A line that starts with a dot would be a request."""
    return re.sub(r"^\.", r"\\&.", lines, flags=re.MULTILINE)


def filled(escaped: str) -> str:
    return guard(textwrap.fill(escaped, 76, break_long_words=False, break_on_hyphens=False))


def verbatim(text: str) -> str:
    return f".EX\n{guard(escape(text.rstrip()))}\n.EE"


def tagged(tag: str, escaped: str) -> str:
    return f".TP\n{guard(tag)}\n{filled(escaped)}"


def see_also(pages: list[tuple[str, int]]) -> str:
    return ".SH SEE ALSO\n" + ",\n".join(f".BR {escape(name)} ({at})" for name, at in pages)


def page(name: str, section: int, version: str, summary: str, parts: list[str]) -> str:
    """It is neither justified nor hyphenated, which would tear long names apart."""
    now = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    title = f'.TH {escape(name.upper())} {section} {time.strftime("%F", now)} "Triga {version}"'
    head = [title, ".nh", ".ad l", ".SH NAME", filled(rf"{escape(name)} \- {escape(summary)}")]
    return re.sub(r"^(\.S[HS] .*\n)\.PP\n", r"\1", "\n".join([*head, *parts, ""]), flags=re.M)
