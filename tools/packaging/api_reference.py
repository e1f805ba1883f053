# SPDX-License-Identifier: MIT
"""Writes the API reference from the public headers: api_reference.py FILE."""

import re
import sys
import textwrap
from pathlib import Path

from api_headers import Block, Entry, Header, mark_up, merged, read_headers

SECTIONS = {
    "Running models": "triga base types model session tensor runtime stream schedule ahead gpu",
    "Images": "image matrix codec detect",
    "Graphs and quantisation": "graph builder flow ops custom quantize",
    "Training": "train net layers loader gradient",
    "Plug-ins": "device kit pool importer",
}

INTRODUCTION = """# API reference

`make reference` writes this page from the headers. [api.md](api.md) is the guide. Once Triga is
[installed](install.md), `man 7 triga` and `man triga_session_run` have the same text.

| section | headers |
|---|---|"""


def inline(text: str) -> str:
    return mark_up(text, lambda prose: re.sub(r"([*<\\]|\](?=\())", r"\\\1", prose), "`{}`".format)


def block_text(block: Block) -> str:
    if block.kind == "verbatim":
        return f"```\n{block.text}\n```"
    return ("- " if block.kind == "item" else "") + inline(block.text)


def prose(blocks: list[Block]) -> str:
    return re.sub(r"^(- .*\n)\n(?=- )", r"\1", "\n\n".join(map(block_text, blocks)), flags=re.M)


def entry_text(entry: Entry) -> str:
    if not entry.code:
        return f"\n{prose(entry.summary)}\n"
    declarations = [f"`{code}`" for code in entry.code]
    blocks = [*entry.summary, *entry.details]
    if all(block.kind == "text" for block in blocks):
        blocks = [Block("text", " ".join(block.text for block in blocks))] if blocks else []
    lines = ["<br>".join([*declarations, *([prose(blocks)] if blocks else [])])]
    for codes, text in merged(entry.members):
        listed = ", ".join(f"`{code}`" for code in codes)
        lines.append("- " + ": ".join(filter(None, [listed, inline(text)])))
    return "- " + textwrap.indent("\n".join(lines), "  ").lstrip()


def header_text(header: Header) -> str:
    source = f"../userspace/include/triga/{header.name}"
    title = f"### {header.name}\n\n[`<triga/{header.name}>`]({source}), in `lib{header.library}`."
    return "\n".join([title, "", prose(header.about), "", *map(entry_text, header.entries), ""])


def page(top: Path) -> str:
    left = {header.name.removesuffix(".h"): header for header in read_headers(top)}
    contents, body = [INTRODUCTION], []
    for title, names in SECTIONS.items():
        headers = [left.pop(name) for name in names.split() if name in left]
        links = [f"[{header.name}](#{header.name.replace('.', '')})" for header in headers]
        contents.append(f"| {title} | {', '.join(links)} |")
        body += [f"## {title}\n", *map(header_text, headers)]
    for header in left.values():
        lost = ", ".join(name for entry in header.entries for name in entry.functions)
        raise ValueError(f"{header.name} ({lost}) is in none of the SECTIONS of api_reference.py")
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*contents, "", *body]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        Path(sys.argv[1]).write_text(page(Path(__file__).parents[2]), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"api_reference.py: {error}")
