# SPDX-License-Identifier: MIT
"""Writes the tests' GraphDefs into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

import graphdef_flows as flows
from graphdef_cases import CASES, SHAPES, floats


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    graphs = [case.graph(shapes)[0] for case in CASES for shapes in SHAPES]
    graphs += [flows.switched(), flows.switched("off"), flows.framed(), flows.functional()]
    graphs += [flows.chosen("If"), flows.chosen("Case"), flows.dilated(floats(3, 3, 4, 2))]
    graphs += [flows.chosen("_SwitchN"), flows.filtered(floats(8).view("complex64"))]
    graphs += [flows.ragged_array(), flows.ragged_list()]
    for index, graph in enumerate(graphs):
        (folder / f"{index}.pb").write_bytes(graph.encode())


if __name__ == "__main__":
    main()
