# SPDX-License-Identifier: MIT
"""Reads the declarations of the public headers, with their comments."""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = r"/\*(?:(?!\*/).)*\*/"
TOP_LEVEL = re.compile(
    rf"""(?P<comment>{COMMENT})
    | (?P<conditional>\#ifdef\s.*?^\#endif)
    | (?P<macro>\#define\s(?:[^\n\\]|\\.)*)
    | (?P<other>\#[^\n]* | struct\s\w+;)
    | (?P<type>(?:struct|enum|union)\s\w+\s\{{.*?^\}};)
    | (?P<inline>static\sinline\s.*?^\}})
    | (?P<typedef>typedef\s[^;]*;)
    | (?P<function>TRIGA_API\s[^;]*;)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
NAME_IN_TEXT = re.compile(
    r"`[^`]+`|<triga/\w+\.h>|(?<!\w)@\w+|&(?:struct|enum) \w+|(?<![\w-])-E[A-Z0-9]{2,}\b"
    r"|\b(?:(?:struct|enum) )?triga_\w+(?:\(\))?|\bTRIGA_\w+(?:\*|\(\))?"
)


@dataclass
class Block:
    """A paragraph, an item of a list, or lines whose layout matters."""

    kind: str
    text: str


@dataclass
class Member:
    """A field, a constant or a parameter. Without code, it is a remark among them."""

    code: str
    text: str = ""


@dataclass
class Entry:
    """Declarations that share a comment. Without any, it is a remark among them."""

    names: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    summary: list[Block] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    details: list[Block] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)


@dataclass
class Header:
    name: str
    library: str
    about: list[Block]
    entries: list[Entry]

    def summary(self) -> str:
        return re.split(r"[.;:](?: |$)", self.about[0].text)[0]


def one_line(text: str) -> str:
    return " ".join(text.split())


def mark_up(text: str, plain: Callable[[str], str], name: Callable[[str], str]) -> str:
    """Formats the names of C in a comment's text, and the prose between them."""
    names = [name(found.strip("`@&")) for found in NAME_IN_TEXT.findall(text)]
    pieces = zip(NAME_IN_TEXT.split(text), [*names, ""], strict=True)
    return "".join(plain(prose) + code for prose, code in pieces)


def comment_text(comment: str) -> str:
    inside = comment.removeprefix("/*").removesuffix("*/").removeprefix("*")
    return re.sub(
        r"^\s*\* ?", lambda found: "\n" * found[0].count("\n"), inside, flags=re.M
    ).strip()


def blocks_of(text: str) -> list[Block]:
    blocks = []
    for paragraph in filter(None, text.split("\n\n")):
        if paragraph.startswith("- "):
            items = re.split(r"^- ", paragraph, flags=re.M)[1:]
            blocks += [Block("item", one_line(item)) for item in items]
        elif paragraph.startswith("Return:"):
            blocks.append(Block("text", one_line(paragraph)))
        elif re.search(r"\t|^ ", paragraph, re.M):
            blocks.append(Block("verbatim", textwrap.dedent(paragraph.expandtabs())))
        else:
            parts = re.split(r"\n(?=\w+(?:_\w+)+: )", paragraph)
            blocks += [Block("text", one_line(part)) for part in parts]
    return blocks


def name_in(code: str) -> str:
    found = re.search(r"\(\*(\w+)\)\(|(\w+)(?=$|[(\[]| =)", code)
    if not found:
        raise ValueError(f"cannot find the name in {code!r}")
    return found[1] or found[2]


def members_of(declaration: str) -> Iterator[Member]:
    body = declaration[declaration.index("{") + 1 : declaration.rindex("}")]
    end = r",(?![^\n(]*\))|$" if declaration.startswith("enum") else ";"
    pattern = rf"\s*(?:({COMMENT})|(\S.*?)\s*(?:{end})(?: +({COMMENT}))?)"
    for remark, code, trailing in re.findall(pattern, body, re.DOTALL):
        yield Member(one_line(code), one_line(comment_text(remark or trailing)))


def declare(entry: Entry, kind: str, text: str) -> None:
    code = one_line(re.sub(COMMENT, "", text, flags=re.DOTALL).replace("\\\n", ""))
    if kind == "type":
        code = name = code[: code.index(" {")]
        entry.members += members_of(text)
    elif kind == "macro":
        name = re.split(r"[ (]", code)[1]
        if code.startswith(f"#define {name}("):
            code = code[: code.index(")") + 1]
        entry.members += [
            Member(name, one_line(comment_text(comment))) for comment in re.findall(COMMENT, text)
        ]
    else:
        code = re.sub(r"^TRIGA_API | TRIGA_PRINTF\(.*|;$| \{.*", "", code).replace(
            "* triga_", "*triga_"
        )
        name = name_in(code)
        if kind != "typedef":
            entry.functions.append(name)
    entry.names.append(name)
    entry.code.append(code)


def describe(entry: Entry, comment: str) -> None:
    """Takes a plain comment, or kernel-doc: `name - summary`, `@member: text`, paragraphs."""
    text = comment_text(comment)
    if not comment.startswith("/**"):
        entry.summary = blocks_of(text)
        return
    head, _, details = text.partition("\n\n")
    title, *described = re.split(r"\n@(?=\w+:)", head)
    name, _, summary = one_line(title).partition(" - ")
    if name.removesuffix("()").removeprefix("typedef ") not in entry.names:
        raise ValueError(f"the comment on {name} is before {', '.join(entry.names) or 'nothing'}")
    entry.summary, entry.details = blocks_of(summary), blocks_of(details)
    known = {name_in(member.code): member for member in entry.members if member.code}
    for each in described:
        name, _, about = one_line(each).partition(": ")
        if name in known:
            known[name].text = f"{about} {known[name].text}".strip()
        elif re.search(rf"\b{name}\b", " ".join(entry.code)):
            entry.members.append(Member(name, about))
        else:
            raise ValueError(f"the comment on {entry.names[0]} has @{name}, which it lacks")


def groups_of(source: str) -> Iterator[list[tuple[str, str]]]:
    """The kind and text of each piece. A plain comment covers all up to an empty line."""
    group: list[tuple[str, str]] = []
    position = 0
    while rest := source[position:].lstrip():
        start = len(source) - len(rest)
        piece = TOP_LEVEL.match(source, start)
        if not piece or not piece.lastgroup:
            raise ValueError(f"cannot read this declaration: {rest.splitlines()[0]}")
        is_full = len(group) > 1 and group[0][1].startswith("/**")
        if group and (is_full or piece.lastgroup == "comment" or "\n\n" in source[position:start]):
            yield group
            group = []
        group.append((piece.lastgroup, piece[0]))
        position = piece.end()
    yield group


def entries_of(source: str) -> Iterator[Entry]:
    for group in groups_of(source):
        entry = Entry()
        for kind, text in group:
            is_guard = re.fullmatch(r"#define TRIGA_\w+_H", text)
            if kind not in ("comment", "conditional", "other") and not is_guard:
                declare(entry, kind, text)
        if group[0][0] == "comment":
            describe(entry, group[0][1])
        if entry.code or entry.summary:
            yield entry


def read_header(file: Path) -> Header:
    source = file.read_text("utf-8")
    try:
        _licence, about, *entries = entries_of(source)
        if about.code:
            raise ValueError("a comment that says what it is for must follow the licence")
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
    library = re.search(r"link with \D*?(triga-\w+)", about.summary[0].text, re.IGNORECASE)
    return Header(file.name, library[1] if library else "triga", about.summary, entries)


def read_headers(top: Path) -> list[Header]:
    return [read_header(file) for file in sorted(top.glob("userspace/include/triga/*.h"))]


def merged(members: list[Member]) -> list[tuple[list[str], str]]:
    """The code and text of each line of a listing. Neighbours without text share one."""
    lines: list[tuple[list[str], str]] = []
    for member in members:
        if lines and not member.text and not lines[-1][1]:
            lines[-1][0].append(member.code)
        else:
            lines.append(([member.code] if member.code else [], member.text))
    return lines
