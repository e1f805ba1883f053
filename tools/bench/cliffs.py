# SPDX-License-Identifier: MIT
"""Looks for cliffs: the nets with a batch of 8, at odd sizes, and with odd channel counts."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import onnx

from engines import PEERS
from entrants import Field, Race, one_and_two, race_parser, triga_on_cpu
from nets import NETS
from racing import cpu_name, positive

LEGEND = """\
Times are of the fastest run. "Per FLOP" is the time per FLOP over that on the regular net, so a
cliff is well above 1.00x. "Lead" is the best peer's time over Triga's."""
ROW = "{:13} {:9} {:>7} {:>9} {:>9}  {:11} {:>9} {:>9} {:>7}"
TITLES = ["net", "variant", "threads", "ms", "per FLOP", "best peer", "ms", "per FLOP", "lead"]


class Variant(NamedTuple):
    batch: int = 1
    sides: tuple[int, int] = (224, 224)
    tokens: int = 128
    trim: int = 0


REGULAR = "regular"
VARIANTS = {
    "batch8": Variant(batch=8),
    "larger": Variant(sides=(225, 225), tokens=129),
    "oblong": Variant(sides=(199, 211), tokens=101),
    "channels": Variant(trim=3),
}


class Result(NamedTuple):
    flops: float
    ms: float
    peer: str
    peer_ms: float


def vary(name: str, variant: Variant) -> onnx.ModelProto:
    """No weight of these nets depends on the batch or on the size of the input."""
    net = NETS[name](trim=variant.trim)
    dims = net.graph.input[0].type.tensor_type.shape.dim
    dims[0].dim_value = variant.batch
    if len(dims) == 4:
        dims[2].dim_value, dims[3].dim_value = variant.sides
    else:
        dims[1].dim_value = variant.tokens
    net.graph.output[0].ClearField("type")
    return onnx.shape_inference.infer_shapes(net, strict_mode=True)


def prepare(net: str, variant: str, folder: Path, options: argparse.Namespace) -> Field:
    folder.mkdir()
    model = folder / f"{net}-{variant}.onnx"
    onnx.save(vary(net, VARIANTS.get(variant, Variant())), model)
    field = Field(triga_on_cpu(options.build), model, folder)
    for peer, reason in field.invite(options.peers).items():
        print(f"{net:13} {variant:9} {peer} is left out: {reason}")
    return field


def best_of(field: Field, races: list[Race]) -> Result:
    times = {engine: min(race[engine]["min_ms"] for race in races) for engine in races[0]}
    ours, peer = times.pop("triga"), min(times, key=times.__getitem__)
    return Result(field.flops, ours, peer, times[peer])


def measure(net: str, options: argparse.Namespace) -> Iterator[tuple[int, dict[str, Result]]]:
    """By thread count and variant. The variants take turns, since a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as folder:
        names = [REGULAR, *options.variants]
        fields = {name: prepare(net, name, Path(folder, name), options) for name in names}
        for threads in options.threads:
            races: dict[str, list[Race]] = {name: [] for name in fields}
            for name in names * options.rounds:
                races[name].append(fields[name].race(threads, 1, options.runs))
            yield threads, {name: best_of(field, races[name]) for name, field in fields.items()}


def report(options: argparse.Namespace) -> None:
    print(f"{cpu_name()}\n{LEGEND}\n\n{ROW.format(*TITLES)}")
    ratios: dict[str, list[tuple[float, float]]] = {variant: [] for variant in options.variants}
    for net in options.nets:
        for threads, results in measure(net, options):
            base = results[REGULAR]
            for variant, it in results.items():
                work, lead = it.flops / base.flops, it.peer_ms / it.ms
                cost, peer_cost = it.ms / base.ms / work, it.peer_ms / base.peer_ms / work
                cells = [f"{it.ms:.2f}", f"{cost:.2f}x", it.peer, f"{it.peer_ms:.2f}"]
                cells += [f"{peer_cost:.2f}x", f"{lead:.2f}x"]
                print(ROW.format(net, variant, threads, *cells), flush=True)
                if variant != REGULAR:
                    ratios[variant].append((cost, lead))
    mean = statistics.geometric_mean
    for variant, pairs in ratios.items():
        costs, leads = zip(*pairs, strict=True)
        summary = {"geom. mean": (mean(costs), mean(leads)), "worst": (max(costs), min(leads))}
        for title, (cost, lead) in summary.items():
            print(ROW.format(title, variant, "", "", f"{cost:.2f}x", "", "", "", f"{lead:.2f}x"))


def main() -> None:
    parser = race_parser(__doc__)
    add = parser.add_argument
    add("--nets", nargs="+", choices=NETS, default=list(NETS))
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add("--peers", nargs="+", choices=PEERS, default=["onnxruntime", "openvino", "mnn"])
    add("--threads", nargs="+", type=positive, default=one_and_two())
    add("--save", type=Path, help="only write the variants, to this folder")
    options = parser.parse_args()
    if not options.save:
        report(options)
        return
    options.save.mkdir(parents=True, exist_ok=True)
    for net in options.nets:
        for variant in options.variants:
            onnx.save(vary(net, VARIANTS[variant]), options.save / f"{net}-{variant}.onnx")


if __name__ == "__main__":
    main()
