# SPDX-License-Identifier: MIT
"""The manual pages of section 1: triga, and one for each of its commands."""

import itertools

import roff
from cli_table import Command, Flag

DESCRIPTION = """Runs a neural network as it was exported, on this machine's CPU, GPUs and NPUs.
Flags go before or after MODEL, as --flag VALUE or --flag=VALUE. Messages and warnings go to
standard error."""

ENVIRONMENT = {
    "TRIGA_PLUGIN_PATH": "Folders, divided by colons, in which to look for importers and devices "
    "before the folder triga beside the library.",
    "TRIGA_CACHE_DIR": "Where compiled models are kept. By default it is $XDG_CACHE_HOME/triga, "
    "or else $HOME/.cache/triga.",
}

EXIT_STATUS = ".SH EXIT STATUS\n0 for success, 1 for failure, 2 for wrong usage."


def flag_text(flag: Flag) -> str:
    tag = ", ".join(map(roff.bold, flag.spellings()))
    text = flag.help
    if flag.value:
        tag += " " + roff.italic(flag.value)
    if flag.choices and flag.value.isalpha() and flag.choices[-1] not in text:
        text += f"; {flag.value} is one of {', '.join(flag.choices)}"
    return roff.tagged(tag, roff.escape(text))


def command_page(command: Command, version: str) -> str:
    synopsis = f"{roff.bold('triga ' + command.name)} {roff.escape(command.synopsis)}"
    parts = [".SH SYNOPSIS", roff.filled(synopsis), ".SH DESCRIPTION"]
    for paragraph in command.details.strip().split("\n\n"):
        parts += [".PP", roff.filled(roff.escape(paragraph))]
    parts += [".SH OPTIONS", "Defaults are in parentheses."]
    for heading, flags in itertools.groupby(command.flags, lambda flag: flag.heading):
        parts += [*([f".SS {heading}"] if heading else []), *map(flag_text, flags)]
    parts += [EXIT_STATUS, ".SH EXAMPLES", roff.verbatim(command.examples)]
    parts.append(roff.see_also([("triga", 1)]))
    return roff.page(f"triga-{command.name}", 1, version, command.summary, parts)


def overview(commands: list[Command], version: str) -> str:
    forms = [("triga", " COMMAND [MODEL | DEVICE] [FLAG]..."), ("triga help", " [COMMAND]")]
    parts = [
        ".SH SYNOPSIS",
        *(f"{roff.bold(words)}{rest}\n.br" for words, rest in forms),
        roff.bold("triga --version"),
        ".SH DESCRIPTION",
        roff.filled(roff.escape(DESCRIPTION)),
        ".SH COMMANDS",
        *(roff.tagged(roff.bold(each.name), roff.escape(each.summary)) for each in commands),
        ".SH ENVIRONMENT",
        *(roff.tagged(roff.bold(name), roff.escape(text)) for name, text in ENVIRONMENT.items()),
        EXIT_STATUS,
        roff.see_also([*sorted((f"triga-{each.name}", 1) for each in commands), ("triga", 7)]),
    ]
    return roff.page("triga", 1, version, "run neural networks on CPUs, GPUs and NPUs", parts)


def pages(commands: list[Command], version: str) -> dict[str, str]:
    """By their paths in the folder man."""
    each = {f"man1/triga-{command.name}.1": command_page(command, version) for command in commands}
    return {"man1/triga.1": overview(commands, version), **each}
