# SPDX-License-Identifier: MIT
"""Reads what compiled programs rely on out of headers and libraries."""

import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from clang.cindex import CursorKind, Diagnostic, Index, TokenKind, TranslationUnit, TypeKind

# From "KIND NAME" to what holds for it.
Facts = dict[str, str]

# AArch64 lays out like the first. The last aligns 64 bits to 4 bytes.
TARGETS = ("x86_64-linux-gnu", "armv7-linux-gnueabihf", "i386-linux-gnu")
RECORDS = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL)
PROBE = "abi_probe_"
# An ioctl's number holds the size of its struct, which may grow.
IOCTL_SIZE_BITS = 0x3FFF << 16
CHANGING_MACROS = re.compile(r"_VERSION(_|$)")


class UnreadableError(Exception):
    pass


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UnreadableError(done.stderr.strip())
    return done.stdout


def parse(text: str, flags: Sequence[str]) -> Any:
    options = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    return Index.create().parse("abi.c", flags, [("abi.c", text)], options)


def errors(unit: Any) -> list[Any]:
    return [found for found in unit.diagnostics if found.severity >= Diagnostic.Error]


def member_facts(record: Any, prefix: str, start: int) -> Iterator[tuple[str, str]]:
    for field in record.get_fields():
        first = start + field.get_field_offsetof() // 8
        inner = field.type.get_declaration()
        if inner.kind in RECORDS and not inner.spelling:
            name = prefix + (f"{field.spelling}." if field.spelling else "")
            yield from member_facts(field.type.get_canonical(), name, first)
            continue
        open_ended = field.type.kind == TypeKind.INCOMPLETEARRAY
        end = first + (0 if open_ended else field.type.get_size())
        bits = ""
        if field.is_bitfield():
            bits = f", {field.get_bitfield_width()} bits from {field.get_field_offsetof()}"
        yield f"member {prefix}{field.spelling}", f"{first}..{end} {field.type.spelling}{bits}"


def starts_with_size(record: Any) -> bool:
    first = next(record.get_fields(), None)
    if first is None:
        return False
    if first.spelling == "head" and first.type.get_canonical().kind == TypeKind.RECORD:
        return starts_with_size(first.type.get_canonical())
    return (first.spelling, first.type.spelling) == ("size", "size_t")


def record_facts(cursor: Any) -> Iterator[tuple[str, str]]:
    name = cursor.spelling
    growth = "grows" if starts_with_size(cursor.type) or name.startswith("drm_") else "fixed"
    yield f"struct {name}", f"{cursor.type.get_size()} {growth}"
    yield f"alignment {name}", str(cursor.type.get_align())
    yield from member_facts(cursor.type, f"{name}.", 0)


def spellings(tokens: Iterable[Any]) -> list[str]:
    code = (token for token in tokens if token.kind != TokenKind.COMMENT)
    return [token.spelling.replace("\\\n", "") for token in code]


def positions(parameters: Iterable[str]) -> dict[str, str]:
    return {name: f"${number}" for number, name in enumerate(parameters, 1) if name != "..."}


def function_body(cursor: Any) -> str:
    places = positions(parameter.spelling for parameter in cursor.get_arguments())
    *_, body = cursor.get_children()
    # A member may have the name of a parameter.
    return " ".join(
        word if before in (".", "->") else places.get(word, word)
        for before, word in pairwise(["", *spellings(body.get_tokens())])
    )


def declaration_facts(cursor: Any) -> Iterator[tuple[str, str]]:
    if cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL):
        kind = "variable" if cursor.kind == CursorKind.VAR_DECL else "function"
        yield f"{kind} {cursor.spelling}", cursor.type.spelling
        if kind == "function" and cursor.is_definition():
            yield f"body {cursor.spelling}", function_body(cursor)
    elif cursor.kind == CursorKind.TYPEDEF_DECL:
        yield f"typedef {cursor.spelling}", cursor.underlying_typedef_type.spelling
    elif cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
        yield f"constant {cursor.spelling}", str(cursor.enum_value)
    elif cursor.kind in (CursorKind.ENUM_DECL, *RECORDS) and cursor.is_definition():
        if cursor.kind in RECORDS and cursor.spelling:
            yield from record_facts(cursor)
        for child in cursor.get_children():
            yield from declaration_facts(child)


def macro_form(cursor: Any) -> str | None:
    """What a macro that is no number takes and says; None for an empty one, such as a guard."""
    name, *body = cursor.get_tokens()
    words = spellings(body)
    if not words:
        return None
    if words[0] == "(" and body[0].extent.start.offset == name.extent.end.offset:
        end = words.index(")")
        places = positions(word for word in words[1:end] if word != ",")
        placed = [places.get(word, word) for word in words]
        return " ".join(["".join(placed[: end + 1]), *placed[end + 1 :]])
    return "defined" if CHANGING_MACROS.search(name.spelling) else " ".join(words)


def macro_facts(forms: dict[str, str], text: str, flags: Sequence[str]) -> Facts:
    """A macro is a constant if the compiler takes it as the value of an enumerator."""
    names = [name for name in forms if not CHANGING_MACROS.search(name)]
    probes = [f"void {PROBE}{n}(void) {{ enum : long long {{ V = ({n}) }}; }}" for n in names]
    unit = parse(text + "\n".join(probes), [*flags, "-ferror-limit=0"])
    failed = {error.location.line for error in errors(unit)}
    facts = {f"macro {name}": form for name, form in forms.items()}
    for cursor in unit.cursor.get_children():
        if not cursor.spelling.startswith(PROBE) or cursor.location.line in failed:
            continue
        name = cursor.spelling.removeprefix(PROBE)
        for part in cursor.walk_preorder():
            if part.kind != CursorKind.ENUM_CONSTANT_DECL:
                continue
            if name.startswith("DRM_IOCTL_"):
                # Its macro stays, since only that names the struct.
                facts[f"constant {name}"] = str(part.enum_value & ~IOCTL_SIZE_BITS)
            elif facts.pop(f"macro {name}", None):
                facts[f"constant {name}"] = str(part.enum_value)
    return facts


def target_facts(headers: Sequence[Path], flags: Sequence[str]) -> Facts:
    ours = {str(header.resolve()) for header in headers}
    text = "".join(f'#include "{header}"\n' for header in sorted(ours))
    unit = parse(text, flags)
    if faults := errors(unit):
        raise UnreadableError(str(faults[0]))
    facts: Facts = {}
    forms: dict[str, str] = {}
    for cursor in unit.cursor.get_children():
        file = cursor.location.file
        if not file or str(Path(file.name).resolve()) not in ours:
            continue
        if cursor.kind != CursorKind.MACRO_DEFINITION:
            facts.update(declaration_facts(cursor))
        elif form := macro_form(cursor):
            forms[cursor.spelling] = form
    return facts | macro_facts(forms, text, flags)


def header_facts(headers: Sequence[Path], folders: Sequence[str]) -> Facts:
    """Where the targets differ in a fact's first word, it has them all, with slashes between."""
    system = ["/usr/include/" + output("cc", "-print-multiarch").strip(), "/usr/include"]
    flags = ["-std=gnu11", "-ffreestanding", "-w", *(f"-I{folder}" for folder in folders)]
    flags += [f"-idirafter{folder}" for folder in system]
    each = [target_facts(headers, [*flags, f"--target={target}"]) for target in TARGETS]
    facts = {}
    for key, value in each[0].items():
        firsts = [found.get(key, "none").partition(" ")[0] for found in each]
        differ = len(set(firsts)) > 1
        facts[key] = "/".join(firsts) + value.removeprefix(firsts[0]) if differ else value
    return facts


def library_facts(library: Path) -> Facts:
    soname = re.search(r"\(SONAME\).*\[(.*)\]", output("readelf", "--dynamic", library))
    if not soname:
        raise UnreadableError(f"{library} has no soname")
    listed = output("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
    facts = {}
    for _, kind, symbol in map(str.split, listed.splitlines()):
        if kind != "A":
            facts["symbol " + re.sub("@+", "@", symbol)] = soname[1]
    return facts
