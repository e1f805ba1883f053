# SPDX-License-Identifier: MIT
"""The manual pages of the C interface: triga(7), and in section 3 one for each header."""

import roff
from api_headers import Block, Entry, Header, mark_up, merged


def inline(text: str) -> str:
    def name(code: str) -> str:
        return roff.bold(code) if "triga" in code.lower() or code[0] == "-" else roff.italic(code)

    return mark_up(text, roff.escape, name)


def prose(blocks: list[Block]) -> list[str]:
    parts = []
    for block in blocks:
        parts.append(r".IP \(bu 2" if block.kind == "item" else ".PP")
        is_verbatim = block.kind == "verbatim"
        parts.append(roff.verbatim(block.text) if is_verbatim else roff.filled(inline(block.text)))
    return parts


def entry_parts(entry: Entry) -> list[str]:
    if not entry.code:
        return prose(entry.summary)
    declarations = [
        roff.filled(roff.escape(code).replace(name, roff.bold(name), 1))
        for name, code in zip(entry.names, entry.code, strict=True)
    ]
    body = prose(entry.summary)
    for codes, text in merged(entry.members):
        listed = ", ".join(map(roff.italic, codes))
        line = roff.filled(": ".join(filter(None, [listed, inline(text)])))
        body += [r".IP \(bu 2" if codes else ".PP", line]
    body += prose(entry.details)
    if body[:1] == [".PP"]:
        del body[0]
    return [".PP", "\n.br\n".join(declarations), *([".RS 4", *body, ".RE"] if body else [])]


def page_name(header: Header) -> str:
    return f"triga_{header.name}"


def synopsis(header: Header) -> list[str]:
    build = f"cc app.c $(pkg-config --cflags --libs {header.library})"
    include = roff.bold(f"#include <triga/{header.name}>")
    return [".SH SYNOPSIS", include, ".PP", roff.escape(build), ".SH DESCRIPTION"]


def header_page(header: Header, version: str) -> str:
    parts = [*synopsis(header), *prose(header.about), ".SH DECLARATIONS"]
    parts += [part for entry in header.entries for part in entry_parts(entry)]
    parts.append(roff.see_also([("triga", 7)]))
    return roff.page(page_name(header), 3, version, header.summary(), parts)


def overview(umbrella: Header, headers: list[Header], version: str) -> str:
    parts = [*synopsis(umbrella), *prose(umbrella.about), ".SH HEADERS"]
    parts += [
        roff.tagged(f"{roff.bold(page_name(header))}(3)", inline(header.summary()))
        for header in headers
    ]
    parts.append(roff.see_also([("triga", 1)]))
    return roff.page("triga", 7, version, "the C interface that runs neural networks", parts)


def pages(headers: list[Header], version: str) -> dict[str, str]:
    """By their paths in the folder man. A function's page is that of its header."""
    (umbrella,) = [header for header in headers if header.name == "triga.h"]
    others = [header for header in headers if header is not umbrella]
    made = {"man7/triga.7": overview(umbrella, others, version)}
    for header in others:
        path = f"man3/{page_name(header)}.3"
        made[path] = header_page(header, version)
        for entry in header.entries:
            made |= {f"man3/{function}.3": f".so {path}\n" for function in entry.functions}
    return made
