# SPDX-License-Identifier: MIT
"""Usage: run_litert.py FOLDER

Runs each NAME.tflite on the inputs in NAME.npz, and writes its outputs to NAME.out.npz.
"""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def infer(model: Path, feeds: dict[str, np.ndarray], kernels: OpResolverType) -> list[np.ndarray]:
    peer = Interpreter(str(model), num_threads=1, experimental_op_resolver_type=kernels)
    ports = {port["name"]: port for port in peer.get_input_details()}
    for name, array in feeds.items():
        if tuple(ports[name]["shape"]) != array.shape:
            peer.resize_tensor_input(ports[name]["index"], array.shape)
    peer.allocate_tensors()
    for name, array in feeds.items():
        peer.set_tensor(ports[name]["index"], array)
    peer.invoke()
    return [np.asarray(peer.get_tensor(port["index"])) for port in peer.get_output_details()]


def main() -> None:
    for model in sorted(Path(sys.argv[1]).glob("*.tflite")):
        print(model.name, flush=True)
        feeds = dict(np.load(model.with_suffix(".npz")))
        # Only the XNNPACK delegate has MediaPipe's transposed convolution.
        delegated = b"Convolution2DTransposeBias" in model.read_bytes()
        plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        outputs = infer(model, feeds, OpResolverType.AUTO if delegated else plain)
        np.savez(model.with_suffix(".out.npz"), *outputs)


if __name__ == "__main__":
    main()
