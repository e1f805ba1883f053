# SPDX-License-Identifier: MIT
"""Manual pages and shell completion: manuals.py install|uninstall VERSION SHARE_FOLDER."""

import os
import sys
from pathlib import Path

import manual_api
import manual_commands
import shell_completion
from api_headers import read_headers
from cli_table import read_commands


def files(top: Path, version: str) -> dict[str, str]:
    """By their paths in the folder share."""
    commands = read_commands(top)
    pages = manual_commands.pages(commands, version) | manual_api.pages(read_headers(top), version)
    return {f"man/{path}": text for path, text in pages.items()} | shell_completion.files(commands)


def main(action: str, version: str, share: str) -> None:
    os.umask(0o022)
    for name, text in files(Path(__file__).parents[2], version).items():
        path = Path(share, name)
        path.unlink(missing_ok=True)
        if action == "install":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("install", "uninstall"):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (OSError, ValueError) as error:
        sys.exit(f"manuals.py: {error}")
