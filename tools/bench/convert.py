# SPDX-License-Identifier: MIT
"""Converts a model for a peer that cannot read it, by that peer's own converter if it has one."""

import argparse
import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import onnx

from onnx_to_tflite import translate
from pnnx_program import pnnx

MNN_FRAMEWORKS = {".onnx": "ONNX", ".tflite": "TFLITE", ".pb": "TF"}


def to_mnn(source: Path, target: Path) -> None:
    if source.suffix == target.suffix:
        shutil.copy(source, target)
        return
    flags = ["-f", MNN_FRAMEWORKS[source.suffix], "--modelFile", source, "--MNNModel", target]
    flags.append("--useOriginRNNImpl")  # else an LSTM becomes a loop, which a session cannot run
    # The wrapper MNN.tools is left alone: it installs a package, and reports each use to a server.
    importlib.import_module("_tools").mnnconvert(["mnnconvert", *map(str, flags)])


def to_ncnn(source: Path, target: Path) -> None:
    copy = Path(shutil.copy(source, target.with_name("copy.onnx")))
    names = [f"ncnnparam={target.name}", f"ncnnbin={target.with_suffix('.bin').name}"]
    subprocess.run([pnnx(), copy.name, "fp16=0", *names], cwd=target.parent, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, help="in a folder of its own")
    parser.add_argument("--inputs", nargs="+", required=True, help="their names, in order")
    parser.add_argument("--outputs", nargs="+", required=True)
    options = parser.parse_args()
    source, target = options.source, options.target
    if target.suffix == ".mnn" and source.suffix in [*MNN_FRAMEWORKS, ".mnn"]:
        to_mnn(source, target)
        target.with_suffix(".json").write_text(json.dumps([options.inputs, options.outputs]))
    elif (source.suffix, target.suffix) == (".onnx", ".param"):
        to_ncnn(source, target)
    elif (source.suffix, target.suffix) == (".onnx", ".tflite"):
        target.write_bytes(translate(onnx.load(source)))
    else:
        sys.exit(f"nothing converts {source.suffix} to {target.suffix}")


if __name__ == "__main__":
    main()
