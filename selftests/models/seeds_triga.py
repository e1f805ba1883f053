# SPDX-License-Identifier: MIT
"""Writes seeds for the fuzzer: files from the specification, and ONNX's seeds converted."""

import subprocess
import sys
import tempfile
from pathlib import Path

import triga_file
from harness import triga


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for net in (triga_file.image_net, triga_file.flow_net, triga_file.packed_net):
        (folder / net.__name__).write_bytes(bytes(net()))
    form = triga_file.compiled_form()
    (folder / "program").write_bytes(bytes(form))
    (folder / "carrying").write_bytes(bytes(triga_file.carrying(form, form)))
    flags = ["--devices", "npu", "--shape", "1x5x5x3", "-o", folder / "compiled"]
    triga("convert", folder / "image_net", *flags)
    with tempfile.TemporaryDirectory() as seeds:
        script = Path(__file__).with_name("seeds_onnx.py")
        subprocess.run([sys.executable, "-B", script, seeds], check=True)
        for seed in Path(seeds).iterdir():
            triga("convert", seed, "-o", folder / seed.name)


if __name__ == "__main__":
    main()
