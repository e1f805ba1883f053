# SPDX-License-Identifier: MIT
"""What the package says of the headers, which ctypes takes on trust, is what they say."""

import ctypes
import re
import subprocess
from pathlib import Path

import pytest

from triga import (
    _arguments,
    _formats,
    _library,
    _matrix,
    _options,
    _preprocess,
    _quantize,
    _runtime,
    _structs,
    detect,
)
from triga.train import _library as training_library
from triga.train import _structs as training_structs
from triga.train import _trainer, _value

INCLUDE = Path(__file__).parents[2] / "userspace/include"
HEADERS = sorted(INCLUDE.glob("triga/*.h"))
TEXT = re.sub(r"/\*.*?\*/", "", "".join(file.read_text() for file in HEADERS), flags=re.DOTALL)
LETTERS = {
    "void": "-",
    "bool": "b",
    "double": "d",
    "float": "f",
    "int": "i",
    "int64_t": "l",
    "uint64_t": "L",
    "unsigned int": "u",
    "uint32_t": "u",
    "size_t": "z",
    "triga_step_fn": "p",
    "const char *": "s",
}
ENUMS = {
    "": _arguments.numbered(_formats.Encoding) | _value.FUNCTIONS,
    "WARP_": _matrix.WARPS,
    "FIT_": _preprocess.ENUMS["fit"],
    "SAMPLING_": _preprocess.ENUMS["sampling"],
    "BORDER_": _preprocess.ENUMS["border"],
    **{f"{name}_": choices for name, choices in _options.ENUMS.items()},
    "GOAL_": _arguments.numbered(_options.Goal),
    "CORES_": _arguments.numbered(_runtime.Cores),
    "WAIT_": _arguments.numbered(_runtime.Wait),
    "DEVICE_": _arguments.numbered(_runtime.DeviceKind),
    "QUANTIZE_": _arguments.numbered(_quantize.Mode),
    "CALIBRATION_": _arguments.numbered(_quantize.Calibration),
    "OPTIMISER_": _arguments.numbered(_trainer.Optimiser),
    "RATE_": _arguments.numbered(_trainer.Schedule),
    "SCORES_": _arguments.numbered(detect.Scores),
    "HEAD_": _arguments.numbered(detect.Kind, 1) | detect._FLAGS,
    "HEAD_BACKGROUND_": {name: detect._BACKGROUNDS[name] for name in ("first", "last")},
}


def claims():
    declared = [*vars(_structs).items(), *vars(training_structs).items()]
    for name, struct in declared:
        if not (isinstance(struct, type) and issubclass(struct, ctypes.Structure)):
            continue
        if struct is _structs.Sized:
            continue
        theirs = "struct triga" + re.sub("([A-Z])", r"_\1", name).lower()
        yield f"sizeof({theirs}) == {ctypes.sizeof(struct)}"
        for field, kind in struct._fields_:
            yield f"offsetof({theirs}, {field}) == {getattr(struct, field).offset}"
            yield f"sizeof((({theirs} *)0)->{field}) == {ctypes.sizeof(kind)}"
    for prefix, choices in ENUMS.items():
        yield from (f"TRIGA_{prefix}{name}".upper() + f" == {x}" for name, x in choices.items())
    yield from (f"TRIGA_{name} == {x}" for name, x in declared if type(x) is int)
    yield f"sizeof(struct triga_box) == {detect._RECORD.itemsize}"
    for name, (_, offset) in detect._RECORD.fields.items():
        yield f"offsetof(struct triga_box, {name.replace('corners', 'left')}) == {offset}"


def test_structs_and_enums():
    program = "".join(f"#include <{file}>\n" for file in HEADERS)
    program += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims())
    command = ["cc", f"-I{INCLUDE}", "-fsyntax-only", "-x", "c", "-"]
    done = subprocess.run(command, input=program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def letter(declared):
    kind = " ".join(declared.split())
    return LETTERS.get(kind) or ("p" if "*" in kind else "i" if kind.startswith("enum") else kind)


@pytest.mark.parametrize("library", ["core", "imaging", "codec", "quant", "builder", "training"])
def test_signatures(library):
    libraries = vars(_library) | vars(training_library)
    for name, signature in libraries[library].signatures.items():
        result, listed = re.search(rf"TRIGA_API ([^;(]*?)triga_{name}\(([^)]*)\)", TEXT).groups()
        arguments = [] if listed == "void" else [re.sub(r"\w+$", "", x) for x in listed.split(",")]
        theirs = f"{letter(result)}:{''.join(map(letter, arguments))}"
        assert (name, signature.replace("h", "p")) == (name, theirs)


def test_formats():
    names = {name.lower() for name in re.findall(r"TRIGA_FORMAT_(\w+) = ", TEXT)}
    assert names == set(_formats.PLANES)
