# SPDX-License-Identifier: MIT
"""Measures the overhead of an op, as its whole time in a long chain of ops on 32 numbers."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from entrants import REFERENCE, Field, one_and_two, race_parser, triga_on_cpu
from nets import Net
from racing import cpu_name, positive

SHAPE = (1, 8, 2, 2)
ROW = "{:10} {:>7} {:>12} {:>16} {:>7}"


def rotation(size: int) -> np.ndarray:
    """Weights that keep the numbers as they are, so that none becomes subnormal or infinite."""
    return np.roll(np.eye(size), 1, 0)


# Each adds one op, given the last value and the one before it.
LINKS: dict[str, Callable[[Net, str, str], str]] = {
    "conv": lambda net, x, _: net.conv_with(x, rotation(8)[..., None, None], np.zeros(8)),
    "matmul": lambda net, x, _: net.op("MatMul", x, net.const(rotation(2))),
    "max_pool": lambda net, x, _: net.max_pool(x, 3, 1, 1),
    "softmax": lambda net, x, _: net.op("Softmax", x, axis=3),
    "sub": lambda net, x, before: net.op("Sub", x, before),
}


def chain(kind: str, length: int) -> onnx.ModelProto:
    net = Net(*SHAPE)
    x, before = "x", net.random(1, *SHAPE)
    for _ in range(length):
        x, before = LINKS[kind](net, x, before), x
    return net.finish(x)


def count_ops(field: Field) -> int:
    profile = field.ours.engine.call("bench", *field.ours.case, "--runs", 1, "--ops", "--json")
    return len(json.loads(profile)["ops"])


def main() -> None:
    parser = race_parser(__doc__)
    parser.add_argument("--ops", nargs="+", choices=LINKS, default=list(LINKS))
    parser.add_argument("--length", type=positive, default=1000, help="ops in a chain")
    parser.add_argument("--threads", nargs="+", type=positive, default=one_and_two())
    options = parser.parse_args()
    print(f"{cpu_name()}\nMicroseconds per op in the fastest run; above 1.00x Triga is ahead.\n")
    print(ROW.format("op", "threads", "triga", REFERENCE, "ratio"))
    for kind in options.ops:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, f"{kind}.onnx")
            onnx.save(chain(kind, options.length), model)
            field = Field(triga_on_cpu(options.build), model, Path(folder))
            if (count := count_ops(field)) < options.length:
                sys.exit(f"Triga makes {count} ops of the chain of {kind}, so it is no measure")
            field.invite([REFERENCE])
            for threads in options.threads:
                race = field.race(threads, options.rounds, options.runs)
                ours, theirs = (1e3 * own["min_ms"] / options.length for own in race.values())
                cells = [f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}x"]
                print(ROW.format(kind, threads, *cells), flush=True)


if __name__ == "__main__":
    main()
