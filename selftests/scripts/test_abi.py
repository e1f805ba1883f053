# SPDX-License-Identifier: MIT
"""The check of the recorded ABI, on a small header and library of its own."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools/abi/abi.py"
HEADER = """
#include <asm/ioctl.h>
#include <stddef.h>
#include <stdint.h>
#define X_VERSION_MINOR 1
#define X_FLAG (1u << 3)
#define X_NAME "x"
#define X_PAIR(a, b) { a, b }
enum x_kind { X_ONE, X_TWO };
typedef void (*x_callback)(void *user);
struct x_point { float x; float y; };
struct x_options { size_t size; uint32_t reserved[2]; union { int a; float b; }; char last; };
struct x_table { size_t size; int (*run)(struct x_point *point); };
struct drm_x { uint64_t pointer; };
#define DRM_IOCTL_X _IOWR('d', 0x40, struct drm_x)
struct x_window { uint32_t padding; uint32_t pad2; };
static inline float x_along(struct x_point p, float x) { return p.x * x; }
struct x_context { size_t size; };
struct x_gpu { struct x_context head; void *queue; };
struct x_line { struct x_point head; float reach; };
struct x_tail { size_t size; char used; char pad; };
int x_run(const struct x_options *options, size_t count);
"""
SOURCE = "int x_run(void) { return 0; }\n"


def check(folder, *flags):
    command = ["/usr/bin/python3", "-B", SCRIPT, *flags, "record.txt", "x.h", "libx.so"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def link(folder, source=SOURCE, soname="libx.so.0", version="X_1"):
    (folder / "x.map").write_text(version + " { global: x_*; local: *; };")
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname},--version-script,x.map", "-o", "libx.so"]
    subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, cwd=folder, check=True)


def edit(folder, old, new):
    assert HEADER.count(old) == 1
    (folder / "x.h").write_text(HEADER.replace(old, new))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "x.h").write_text(HEADER)
    (tmp_path / "record.txt").touch()
    link(tmp_path)
    assert check(tmp_path, "--add").returncode == 0
    return tmp_path


def test_the_record_has_each_data_model(folder):
    lines = (folder / "record.txt").read_text().splitlines()
    assert {
        "struct x_options: 24/20/20 grows",
        "member x_options.b: 16..20/12..16/12..16 float",
        "struct x_point: 8 fixed",
        "constant X_FLAG: 8",
        f"constant DRM_IOCTL_X: {0xC0006440}",
        "symbol x_run@X_1: libx.so.0",
    } <= set(lines)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("1u << 3", "1u << 4", "X_FLAG was 8, and is 16"),
        ('"x"', '"y"', "X_NAME"),
        ("X_PAIR(a, b)", "X_PAIR(a, b, c)", "X_PAIR"),
        ("X_ONE,", "X_NONE, X_ONE,", "X_TWO was 1, and is 2"),
        ("void *user", "int user", "x_callback"),
        ("float x; float y;", "float y; float x;", "x_point.x"),
        ("float y;", "int y;", "x_point.y"),
        ("float y;", "float height;", "x_point.y is gone"),
        ("float y;", "float y; float z;", "x_point was 8 fixed"),
        ("char last;", "char last; char more;", "x_options.more lies neither"),
        ("*point)", "*point, int more)", "x_table.run"),
        ("uint64_t pointer;", "uint64_t pointer; uint32_t more;", "differs between 32-bit"),
        ("0x40", "0x41", "DRM_IOCTL_X"),
        ("size_t count", "uint64_t count", "function x_run"),
        ("uint32_t padding;", "uint32_t stride;", "x_window.padding is gone"),
        ("{ a, b }", "{ b, a }", "X_PAIR was ($1,$2) { $1 , $2 }, and is ($1,$2) { $2 , $1 }"),
        ("p.x * x", "p.y * x", "body x_along"),
        ("struct drm_x)", "struct x_point)", "macro DRM_IOCTL_X"),
        ("float reach;", "float reach; float more;", "x_line was 12 fixed"),
        ("char last;", "char last; char reserved2[3];", "x_options.reserved2 lies neither"),
        ("char pad;", "char pad[3];", "x_tail.pad lies neither"),
        (
            "struct x_window {",
            "struct __attribute__((aligned(8))) x_window {",
            "alignment x_window",
        ),
        ("void *queue;", "void *queue; uint64_t more;", "x_gpu was 8/4/4, and is 8/8/4"),
        ("int x_run", "int x_start", "function x_run is gone"),
    ],
)
def test_a_break_is_named_and_never_recorded(folder, old, new, named):
    record = (folder / "record.txt").read_text()
    edit(folder, old, new)
    done = check(folder, "--add")
    assert done.returncode == 1
    assert named in done.stderr
    assert (folder / "record.txt").read_text() == record


@pytest.mark.parametrize(
    "change",
    [{"source": "int x_other;"}, {"soname": "libx.so.1"}, {"version": "X_2"}],
)
def test_a_lost_symbol_is_a_break(folder, change):
    link(folder, **change)
    done = check(folder, "--add")
    assert done.returncode == 1
    assert "symbol x_run@X_1" in done.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("X_TWO", "X_TWO, X_THREE"),
        ("void *queue;", "void *queue; uint32_t flags; uint32_t reserved;"),
        ("void *queue;", "void *queue; void *device;"),
        ("uint32_t pad2;", "uint32_t stride;"),
        ("uint32_t reserved[2];", "uint32_t flags; uint32_t reserved[1];"),
        ("*point);", "*point); void (*stop)(void);"),
        ("uint64_t pointer;", "uint64_t pointer; uint64_t more;"),
    ],
)
def test_an_addition_only_needs_recording(folder, old, new):
    edit(folder, old, new)
    assert 'run "make abi"' in check(folder).stderr
    assert check(folder, "--add").returncode == 0
    assert check(folder).returncode == 0


def test_names_of_parameters_and_versions_may_change(folder):
    (folder / "x.h").write_text(HEADER.replace("count", "length").replace("MINOR 1", "MINOR 2"))
    assert check(folder).returncode == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a, b) { a, b }", "(b, c) { b, /* then */ c \\\n}"),
        ("x) { return p.x * x; }", "by)\n{\n/* Scaled. */ return p.x * by;\n}"),
    ],
)
def test_a_body_may_have_other_parameters_comments_and_layout(folder, old, new):
    edit(folder, old, new)
    assert check(folder).returncode == 0


def test_a_header_that_does_not_compile_is_no_pass(folder):
    edit(folder, "<stdint.h>", "<missing.h>")
    done = check(folder)
    assert done.returncode == 2
    assert "missing.h" in done.stderr
