# SPDX-License-Identifier: MIT
"""What Tab does in each shell, with the installed completion."""

import os
import pty
import select
import subprocess

import pytest

# What is typed, and what the last word then is.
CASES = [
    ("triga qu", "quantize"),
    ("triga help insp", "inspect"),
    ("triga run ne", "net.onnx"),
    ("triga run --strict --threads 2 ne", "net.onnx"),
    ("triga run net.onnx --lab", "--labels"),
    ("triga bench net.onnx --lab", "--lab"),
    ("triga run net.onnx --precision h", "high"),
    ("triga run net.onnx --precision=l", "--precision=low"),
    ("triga run net.onnx --fit le", "letterbox"),
    ("triga quantize net.onnx --mode weights-f", "weights-fp16"),
    ("triga train net.onnx --schedule cos", "cosine"),
    ("triga run net.onnx -i photo.", "photo.png"),
    ("triga run net.onnx -i x=photo.", "x=photo.png"),
    ("triga run net.onnx -o ph", "photos"),
    ("triga convert net.onnx -o photo.", "photo.png"),
    ("triga run net.onnx --threads ne", "ne"),
    ("triga run net.onnx --devices au", "auto"),
    ("triga run net.onnx --devices cpu,ref", "cpu,reference"),
    ("triga run net.onnx --devices=cpu,ref", "--devices=cpu,reference"),
    ("triga run net.onnx --pin ref", "reference"),
    ("triga conform ref", "reference"),
    ("triga trace -o out.json -- md5su", "md5sum"),
]


@pytest.fixture(scope="module")
def place(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "photos").mkdir()
    (folder / "photo.png").touch()
    (folder / "net.onnx").touch()
    home = tmp_path_factory.mktemp("home")
    path = f"{prefix}/bin:/usr/bin:/bin"
    env = {"PATH": path, "HOME": home, "TERM": "dumb", "SHARE": prefix / "share"}
    return {"cwd": folder, "env": env}


def bare(word):
    """Shells differ in what they put after a word that may go on."""
    return word.strip().rstrip("/=,")


def typed(command, setup, place):
    """The last word of each case, from a shell on a terminal that gets it with a Tab."""
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, **place
    )
    answers = place["env"]["HOME"] / command[0]

    def send(keys):
        os.write(ours, keys.encode())
        shown = b""
        while b"READY>" not in shown.rpartition(b"DONE")[2] or b"DONE" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)

    try:
        # The quotes keep the echo of the keys from looking like the answer.
        last = f"last() {{ echo ${{@: -1}} >>{answers}; echo DO''NE; }}"
        send(f"PS1=READY\\>; {setup}; {last}; echo DO''NE\n")
        for line, _ in CASES:
            send(f"{line}\t\x01last \n")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
    return dict(zip(dict(CASES), map(bare, answers.read_text().splitlines()), strict=True))


def test_bash(run, prefix, place):
    run("shellcheck", prefix / "share/bash-completion/completions/triga")
    setup = '. "$SHARE/bash-completion/completions/triga"'
    assert typed(["bash", "--norc", "-i"], setup, place) == dict(CASES)


def test_zsh(place):
    setup = 'bindkey -e; fpath+=("$SHARE/zsh/site-functions"); autoload compinit; compinit -uD'
    assert typed(["zsh", "-fi"], setup, place) == dict(CASES)


def test_fish(place):
    script = """source $SHARE/fish/vendor_completions.d/triga.fish
        for line in $argv; echo (complete -C $line | cut -f1); end"""
    printed = subprocess.check_output(["fish", "-c", script, *dict(CASES)], text=True, **place)
    for (line, word), offered in zip(CASES, printed.splitlines(), strict=True):
        start = line.split()[-1]
        # It also offers what merely has these letters.
        fitting = [bare(each) for each in offered.split() if each.startswith(start)]
        assert (fitting or [start])[0] == word, line
