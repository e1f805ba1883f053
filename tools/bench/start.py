# SPDX-License-Identifier: MIT
"""Measures the time from opening a model to its first result, beside ONNX Runtime's."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import peers
from nets import NETS
from racing import Engine, agree, cpu_name, positive, write_net

LEGEND = """\
The best of several new processes, in ms, and ONNX Runtime's time over it. A cold start has an empty
compile cache; a warm one finds the packed weights there. The files are in the page cache."""
COLUMNS = ["onnxruntime", "cold .onnx", "warm .onnx", "cold .triga", "warm .triga"]


def first_result(engine: Engine, case: list[object]) -> float:
    return float(json.loads(engine.call("bench", *case, "--runs", 1, "--json"))["first_result_ms"])


def one_round(
    triga: Engine, peer: Engine, cases: list[list[object]], cache: Path, check: bool
) -> list[float]:
    times = [first_result(peer, cases[0])]
    for case in cases:
        shutil.rmtree(cache, ignore_errors=True)
        times.append(first_result(triga, case))
        times.append(min(first_result(triga, case) for _ in range(2)))
        if check and not agree(triga.outputs(case), peer.outputs(cases[0])):
            sys.exit(f"{case[0]}: the outputs of Triga and ONNX Runtime differ")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("--nets", nargs="+", choices=NETS, default=["resnet50"])
    parser.add_argument("--threads", nargs="+", type=positive, default=[1, 2])
    parser.add_argument("--rounds", type=positive, default=5, help="turns of each engine")
    options = parser.parse_args()
    triga = Engine("triga", [options.triga], ["--devices", "cpu"])
    peer = Engine("onnxruntime", [sys.executable, "-B", peers.__file__, "onnxruntime"], [])

    print(f"{cpu_name()}\n{LEGEND}\n")
    print(f"{'net':14}{'threads':>7}" + "".join(f"{title:>16}" for title in COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        cache, converted = Path(folder, "cache"), Path(folder, "net.triga")
        os.environ["TRIGA_CACHE_DIR"] = str(cache)
        for net in options.nets:
            model, *feed = write_net(net, Path(folder))
            triga._replace(flags=[]).call("convert", model, "-o", converted)
            for threads in options.threads:
                cases = [[file, *feed, "--threads", threads] for file in (model, converted)]
                rounds = [
                    one_round(triga, peer, cases, cache, check=not turn)
                    for turn in range(options.rounds)
                ]
                best = [min(times) for times in zip(*rounds, strict=True)]
                cells = "".join(f"{ms:9.1f}{best[0] / ms:6.2f}x" for ms in best)
                print(f"{net:14}{threads:7}{cells}", flush=True)


if __name__ == "__main__":
    main()
