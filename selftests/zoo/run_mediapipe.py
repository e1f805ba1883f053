# SPDX-License-Identifier: MIT
"""Usage: run_mediapipe.py FOLDER

Runs each NAME.tflite on the one input in NAME.npz, and writes its outputs, flat, to NAME.out.npz.
Beside the input, "outputs" is their number.
"""

import sys
from pathlib import Path

import mediapipe as mp
import numpy as np

START = """
input_stream: "x"
node {{ calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }}
node {{
  calculator: "TensorConverterCalculator" input_stream: "MATRIX:x" output_stream: "TENSORS:in"
}}
node {{
  calculator: "InferenceCalculator" input_side_packet: "OP_RESOLVER:ops"
  input_stream: "TENSORS:in" output_stream: "TENSORS:out"
  options {{ [mediapipe.InferenceCalculatorOptions.ext] {{
    model_path: "{model}" delegate {{ tflite {{}} }}
  }} }}
}}
"""
OUTPUT = """
node {{
  calculator: "SplitTensorVectorCalculator" input_stream: "out" output_stream: "part"
  options {{ [mediapipe.SplitVectorCalculatorOptions.ext] {{
    ranges {{ begin: {i} end: {end} }}
  }} }}
}}
node {{
  calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:part" output_stream: "FLOATS:y"
}}
"""


def infer(model: Path, x: np.ndarray, index: int) -> np.ndarray:
    config = START.format(model=model) + OUTPUT.format(i=index, end=index + 1)
    graph, results = mp.CalculatorGraph(graph_config=config), []
    graph.observe_output_stream(
        "y", lambda _, packet: results.append(mp.packet_getter.get_float_list(packet))
    )
    graph.start_run()
    graph.add_packet_to_input_stream("x", mp.packet_creator.create_matrix(x.reshape(-1, 1)).at(0))
    graph.close()
    return np.array(results[0], np.float32)


def main() -> None:
    for model in sorted(Path(sys.argv[1]).glob("*.tflite")):
        print(model.name, flush=True)
        feeds = dict(np.load(model.with_suffix(".npz")))
        count = int(feeds.pop("outputs"))
        (x,) = feeds.values()
        np.savez(model.with_suffix(".out.npz"), *[infer(model, x, i) for i in range(count)])


if __name__ == "__main__":
    main()
