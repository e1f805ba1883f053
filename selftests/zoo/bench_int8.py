# SPDX-License-Identifier: MIT
"""Times quantised models in Triga beside LiteRT, ONNX Runtime and Triga's own float32."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download

from store import HERE

sys.path.insert(0, str(HERE.parents[1] / "tools/bench"))

import peers  # noqa: E402
from racing import Engine, cpu_name, positive, write_net  # noqa: E402

ENCODER = ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")


class Entry(NamedTuple):
    engine: Engine
    case: list[object]


Race = tuple[str, Entry, Entry]


def peer(name: str) -> Engine:
    return Engine(name, [sys.executable, "-B", peers.__file__, name], [])


def tflite_races(triga: Engine, models: list[Path], folder: Path) -> Iterator[Race]:
    for model in models:
        described = json.loads(triga._replace(flags=[]).call("inspect", model, "--json"))
        port = described["inputs"][0]
        sample = folder / f"{model.stem}.npy"
        np.save(
            sample, np.random.default_rng(1).integers(0, 256, port["shape"]).astype(port["type"])
        )
        case: list[object] = [model, "-i", sample]
        yield model.stem, Entry(triga, case), Entry(peer("litert")._replace(name="LiteRT"), case)


def encoder_races(triga: Engine, folder: Path) -> Iterator[Race]:
    for length in (16, 128):
        tokens = np.random.default_rng(1).integers(1000, 30000, (1, length))
        case: list[object] = [hf_hub_download(*ENCODER)]
        for index, array in enumerate([tokens, np.ones_like(tokens), np.zeros_like(tokens)]):
            np.save(folder / f"{length}-{index}.npy", array)
            case += ["-i", folder / f"{length}-{index}.npy"]
        yield f"MiniLM, {length} tokens", Entry(triga, case), Entry(peer("onnxruntime"), case)


def own_races(triga: Engine, nets: list[str], folder: Path) -> Iterator[Race]:
    for net in nets:
        model, _, sample = write_net(net, folder)
        samples, quantised = folder / net, folder / f"{net}.triga"
        samples.mkdir()
        (samples / "0.npy").symlink_to(str(sample))
        triga._replace(flags=[]).call("quantize", model, "--calibrate", samples, "-o", quantised)
        floats = Entry(triga._replace(name="float32"), [model, "-i", sample])
        yield net, Entry(triga, [quantised, "-i", sample]), floats


def time_race(race: Race, threads: int, options: argparse.Namespace) -> None:
    name = race[0]
    flags = ["--threads", threads, "--runs", options.runs, "--json"]
    rounds = [
        [json.loads(entry.engine.call("bench", *entry.case, *flags)) for entry in race[1:]]
        for _ in range(options.rounds)
    ]
    ours, theirs = (min(turn["min_ms"] for turn in turns) for turns in zip(*rounds, strict=True))
    usual = statistics.median(other["median_ms"] / own["median_ms"] for own, other in rounds)
    print(f"{name:30}{threads:8}  {race[2].engine.name:12}{ours:8.2f}{theirs:8.2f}", end="")
    print(f"{theirs / ours:8.2f}x{usual:8.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--triga", default=os.environ.get("TRIGA", "build/bin/triga"))
    add("--tflite", nargs="+", type=Path, default=[], help="quantised files, to run beside LiteRT")
    add("--nets", nargs="*", default=["mobilenet_v2", "resnet50"], help="to quantise")
    add("--threads", nargs="+", type=positive, default=[1, 2])
    add("--rounds", type=positive, default=5, help="turns of each engine")
    add("--runs", type=positive, default=25, help="timed runs in a turn")
    options = parser.parse_args()
    triga = Engine("triga", [options.triga], ["--devices", "cpu"])
    print(f"{cpu_name()}. The fastest runs in ms, the other's over Triga's, and that of medians.\n")
    print(f"{'model':30}{'threads':>8}  {'beside':12}{'Triga':>8}{'other':>8}{'ratio':>9}", end="")
    print(f"{'median':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        races = [*tflite_races(triga, options.tflite, folder), *encoder_races(triga, folder)]
        for race in [*races, *own_races(triga, options.nets, folder)]:
            for threads in options.threads:
                time_race(race, threads, options)


if __name__ == "__main__":
    main()
