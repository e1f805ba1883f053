# SPDX-License-Identifier: MIT
"""Completion for bash, zsh and fish: each shell's script in completion/, with the tables filled in.

What a word may be is one of: none, text, file, named-file, folder, device, devices, pin, pid,
command, program, or else its choices.
"""

import shlex
from pathlib import Path

from cli_table import Command, Flag

KINDS = {"FILE": "file", "[NAME=]FILE": "named-file", "DIR": "folder", "PID": "pid", "": "none"}
OPERANDS = {"MODEL": "file", "DEVICE": "device", "": "none"}


def value_kind(flag: Flag) -> str:
    if flag.choices:
        return "choices"
    if flag.value.startswith("DEVICE="):
        return "pin"
    return "devices" if flag.name == "devices" else KINDS.get(flag.value, "text")


def operand_kind(command: Command) -> str:
    if "-- COMMAND" in command.synopsis:
        return "program"
    return OPERANDS.get(command.operand, "file")


def bash_tables(commands: list[Command]) -> str:
    def arm(pattern: str, answer: str) -> str:
        return f"\t{pattern}) answer='{answer}' ;;"

    names = " ".join(command.name for command in commands)
    arms = [arm("commands", names), arm("help", "command")]
    for command in commands:
        arms.append(arm(command.name, operand_kind(command)))
        arms.append(arm(f"{command.name}/flags", " ".join(f"--{f.name}" for f in command.flags)))
        for flag in command.flags:
            if flag.value:
                pattern = " | ".join(f"{command.name}/{word}" for word in flag.spellings())
                arms.append(arm(pattern, " ".join([value_kind(flag), *flag.choices])))
    return "\n".join(arms)


ZSH_ACTIONS = {
    "text": " ",
    "file": "_files",
    "named-file": "_triga_named_file",
    "folder": "_files -/",
    "device": "_triga_device",
    "devices": "_sequence _triga_device_or_auto",
    "pin": "_triga_device -S =",
    "pid": "_pids",
}


def zsh_flag(flag: Flag, word: str) -> str:
    about = flag.help.translate({ord(c): f"\\{c}" for c in "[]:\\"})
    repeat = "*" if "may repeat" in flag.help else ""
    if not flag.value:
        return f"{word}[{about}]"
    action = f"({' '.join(flag.choices)})" if flag.choices else ZSH_ACTIONS[value_kind(flag)]
    name = flag.value.replace(":", "\\:")
    return f"{repeat}{word}{'=' if word.startswith('--') else '+'}[{about}]:{name}:{action}"


def zsh_tables(commands: list[Command]) -> str:
    def arm(pattern: str, words: list[str]) -> str:
        lines = "".join(f"\t\t{shlex.quote(word)}\n" for word in words)
        return f"\t{pattern}) reply=(\n{lines}\t) ;;"

    arms = [arm("commands", [f"{command.name}:{command.summary}" for command in commands])]
    for command in commands:
        specs = [zsh_flag(flag, word) for flag in command.flags for word in flag.spellings()]
        if (kind := operand_kind(command)) in ZSH_ACTIONS:
            specs.append(f":{command.operand}:{ZSH_ACTIONS[kind]}")
        elif kind == "program":
            specs.append("*:::program:_normal")
        arms.append(arm(command.name, specs))
    return "\n".join(arms)


FISH_VALUES = {
    "none": "",
    "text": "-x",
    "file": "-rF",
    "named-file": "-rF",
    "folder": "-xa '(__fish_complete_directories)'",
    "devices": "-xa '(__triga_device_list)'",
    "pin": "-xa '(__triga_devices)='",
    "pid": "-xa '(__fish_complete_pids)'",
}
FISH_OPERANDS = {
    "file": "-F",
    "device": "-a '(__triga_devices)'",
    "program": "-a '(__triga_program)'",
}


def fish_tables(commands: list[Command]) -> str:
    lines = []
    for command in commands:
        summary = shlex.quote(command.summary)
        lines.append(f"complete -c triga -n __triga_needs_command -a {command.name} -d {summary}")
        start = f"complete -c triga -n '__triga_in {command.name}'"
        if operand := FISH_OPERANDS.get(operand_kind(command)):
            lines.append(f"{start} {operand}")
        for flag in command.flags:
            choices = " ".join(flag.choices)
            value = f"-xa '{choices}'" if choices else FISH_VALUES[value_kind(flag)]
            letter = f"-s {flag.letter}" if flag.letter else ""
            words = [start, letter, f"-l {flag.name}", value, f"-d {shlex.quote(flag.help)}"]
            lines.append(" ".join(filter(None, words)))
    return "\n".join(lines)


def files(commands: list[Command]) -> dict[str, str]:
    """By their paths in the folder share."""

    def script(name: str, tables: str) -> str:
        text = (Path(__file__).parent / "completion" / name).read_text("utf-8")
        return text.replace("# @TABLES@", tables)

    return {
        "bash-completion/completions/triga": script("bash.sh", bash_tables(commands)),
        "zsh/site-functions/_triga": script("triga.zsh", zsh_tables(commands)),
        "fish/vendor_completions.d/triga.fish": script("triga.fish", fish_tables(commands)),
    }
