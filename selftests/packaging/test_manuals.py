# SPDX-License-Identifier: MIT
"""The manual pages and the API reference say what the command and the headers say."""

import os
import re
import shutil
import subprocess

import pytest

import api_headers
import api_reference
import cli_table

TRIGA = os.environ["TRIGA"]


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def man(prefix):
    def man(page):
        command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-s", page]
        done = subprocess.run(command, cwd=prefix / "share/man", capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return squeezed(done.stdout)

    return man


def test_pages_pass_mandoc(run, prefix):
    pages = [page for page in prefix.glob("share/man/*/*") if page.read_text().startswith(".TH")]
    assert len(pages) > 30
    assert run("mandoc", "-Tlint", "-Wwarning", *pages) == ""


def test_each_command_has_a_page_with_all_its_help(run, man):
    commands = re.findall(r"^  (?!triga)(\w+) +(.*)", run(TRIGA, "help"), re.MULTILINE)
    assert len(commands) > 10
    overview = man("man1/triga.1")
    for name, summary in commands:
        page, helped = man(f"man1/triga-{name}.1"), run(TRIGA, "help", name)
        assert f"{name} {summary}" in overview
        for line in helped.removeprefix("usage:").splitlines():
            assert line.endswith(":") or squeezed(line) in page
        assert set(re.findall(r"--[\w-]+", page)) == set(re.findall(r"--[\w-]+", helped))


def test_choices_are_those_that_the_command_takes(pytestconfig):
    commands = cli_table.read_commands(pytestconfig.rootpath)
    flags = {(f.name, f.value): (each, f) for each in commands for f in each.flags if f.value}
    with_choices = 0
    for command, flag in flags.values():
        start = [TRIGA, command.name, f"--{flag.name}"]
        complaint = subprocess.run([*start, "?", "--help"], capture_output=True, text=True).stderr
        if listed := re.search(r"takes one of ([\w|-]+)", complaint):
            assert flag.choices == listed[1].split("|")
            with_choices += 1
        for choice in flag.choices:
            assert subprocess.run([*start, choice, "--help"], capture_output=True).returncode == 0
    assert with_choices > 10


def test_each_function_has_a_page_that_names_its_library(run, man, prefix, public_functions):
    for header, functions in public_functions.items():
        name = min(functions, default=f"triga_{header}")
        page = man("man7/triga.7" if header == "triga.h" else f"man3/{name}.3")
        library = re.search(r"--libs ([\w-]+)", page)[1]
        exported = run("nm", "-D", "--defined-only", prefix / f"lib/lib{library}.so")
        for function in functions:
            assert f"{function}(" in page
            assert f" {function}@" in exported or function.endswith("_entry")
            assert header in (prefix / f"share/man/man3/{function}.3").read_text()


def test_reference_is_current(pytestconfig):
    written = (pytestconfig.rootpath / "Documentation/reference.md").read_text()
    is_current = written == api_reference.page(pytestconfig.rootpath)
    assert is_current, "run `make reference`"


def test_reference_loses_no_word_of_the_headers(pytestconfig):
    words = set(re.findall(r"\w+", api_reference.page(pytestconfig.rootpath)))
    for header in pytestconfig.rootpath.glob("userspace/include/triga/*.h"):
        text = header.read_text().partition("\n")[2]
        comments = " ".join(re.findall(r"/\*.*?\*/", text, re.DOTALL))
        names = re.findall(r"\b(?:triga_\w+|TRIGA_(?!API|\w+_H\b)\w+)(?=[(,]| \{| =)", text)
        assert {*re.findall(r"\w+", comments), *names} <= words


@pytest.mark.parametrize(
    ("name", "added", "complaint"),
    [
        ("sound.h", "TRIGA_API int triga_beep(void);", r"sound.h \(triga_beep\) is in none"),
        ("base.h", "int triga_beep(void);", "base.h: cannot read this declaration: int triga_beep"),
        ("base.h", "/** triga_old() - A. */\nTRIGA_API int triga_new(void);", "before triga_new"),
        ("base.h", "/**\n * triga_f() - A.\n * @b: B.\n */\nTRIGA_API int triga_f(int c);", "@b,"),
    ],
)
def test_reference_refuses(pytestconfig, tmp_path, name, added, complaint):
    folder = "userspace/include/triga"
    shutil.copytree(pytestconfig.rootpath / folder, tmp_path / folder)
    (tmp_path / folder / name).write_text(f"/* MIT */\n/* About. */\n\n{added}\n")
    with pytest.raises(ValueError, match=complaint):
        api_reference.page(tmp_path)


def test_kernel_doc_covers_one_declaration_and_a_plain_comment_its_group():
    first, second = "TRIGA_API int triga_a(void);", "TRIGA_API int triga_b(void);"
    for comment, groups in [
        ("/** triga_a() - A. */", [["triga_a"], ["triga_b"]]),
        ("/* Both. */", [["triga_a", "triga_b"]]),
    ]:
        entries = api_headers.entries_of(f"{comment}\n{first}\n{second}\n")
        assert [entry.names for entry in entries] == groups
