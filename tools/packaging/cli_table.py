# SPDX-License-Identifier: MIT
"""Reads the commands and their flags from the C tables of the triga command.

The source is read, and the command not run, so that a cross-build has its pages too.
"""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'
STRINGS = rf"(?:{STRING}\s*)+"
FLAG_ROW = re.compile(
    rf"\{{\s*({STRING}),\s*({STRINGS}|NULL),\s*([\w\s|]+),\s*(\w+),[^\"]*({STRINGS})([^}}]*)\}},\s*"
)


@dataclass
class Flag:
    name: str
    letter: str
    value: str
    help: str
    heading: str
    choices: list[str]
    sets: set[str]

    def spellings(self) -> list[str]:
        return [*([f"-{self.letter}"] if self.letter else []), f"--{self.name}"]


@dataclass
class Command:
    name: str
    synopsis: str
    summary: str
    details: str
    examples: str
    operand: str
    flags: list[Flag]


def text_of(literals: str) -> str:
    return "".join(ast.literal_eval(each) for each in re.findall(STRING, literals))


def find(pattern: str, source: str) -> str:
    """The pattern's one group."""
    found = re.search(pattern, source, re.DOTALL | re.MULTILINE)
    if not found:
        raise ValueError(f"the command's source has nothing that matches {pattern}")
    return found[1]


def sets_of(expression: str, source: str) -> set[str]:
    sets = set()
    for name in re.findall(r"FLAGS_\w+", expression):
        definition = find(rf"^#define {name} +(\(.*?\))$", source)
        sets |= sets_of(definition, source) or {name}
    return sets


def choices_of(value: str, parser: str, source: str) -> list[str]:
    """Choices that are too long for the help are in a flag of the parser's own."""
    if value.isalpha():
        body = find(rf"^(?:static )?int {parser}\([^;{{]*\{{(.*?)^\}}", source)
        inner = re.search(rf"\.value = ({STRINGS})", body)
        value = text_of(inner[1]) if inner else value
    words = re.sub(r"\[.*?\]", "", value).split("|")
    return [word for word in words if len(words) > 1 and re.fullmatch(r"[a-z0-9-]+", word)]


def read_flags(source: str) -> list[Flag]:
    switch = find(r"^static const char \*heading_of\((.*?)^\}", source)
    table = find(r"^const struct flag flags\[\] = \{(.*?)^\};", source)
    table = re.sub(r"^\s*/\*.*?\*/", "", table, flags=re.DOTALL | re.MULTILINE).lstrip()
    flags = []
    while table:
        row = FLAG_ROW.match(table)
        if not row:
            raise ValueError(f"cannot read this row of the flags: {table.splitlines()[0]}")
        name, value, sets, parser, help_text, rest = row.groups()
        heading = re.search(rf"case {re.escape(sets)}:[^\"]*({STRING})", switch)
        letter = re.search(r"\.letter = '(.)'", rest)
        flags.append(
            Flag(
                name=text_of(name),
                letter=letter[1] if letter else "",
                value=text_of(value),
                help=text_of(help_text),
                heading=text_of(heading[1]) if heading else "",
                choices=choices_of(text_of(value), parser, source),
                sets=sets_of(sets, source),
            )
        )
        table = table[row.end() :]
    return flags


def read_command(symbol: str, flags: list[Flag], source: str) -> Command:
    body = find(rf"^const struct command {symbol} = \{{(.*?)^\}};", source)
    texts = {key: text_of(text) for key, text in re.findall(rf"\.(\w+) =\s*({STRINGS})", body)}
    sets = sets_of(find(r"^\t\.flags =([^,]*),", body), source) | {"FLAGS_GENERAL"}
    return Command(**{"operand": "", **texts}, flags=[flag for flag in flags if flag.sets & sets])


def read_commands(top: Path) -> list[Command]:
    """In the order of `triga help`."""
    files = [*top.glob("tools/cli/**/*.[ch]"), *top.glob("tools/profiler/*.c")]
    source = "".join(file.read_text("utf-8") for file in sorted(files))
    flags = read_flags(source)
    listed = find(r"struct command \*const commands\[\] = \{(.*?)\};", source)
    return [read_command(symbol, flags, source) for symbol in re.findall(r"&(\w+)", listed)]
