# SPDX-License-Identifier: MIT
"""Whole models against ONNX Runtime, with no op on the CPU."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import nets
from harness import SHARED, assert_close, peer, run
from op_models import SMALL_TILE, TOLERANCES, write_case
from triga_command import outputs

SIGMOID_ERROR = 2e-7  # ONNX Runtime's is absolute, which shows where all of an output is tiny
SMALL_NETS = {
    "small_resnet18": lambda: nets.resnet([1, 1], bottleneck=False, side=44),
    "small_resnet50": lambda: nets.resnet([2, 1], bottleneck=True, side=44),
    "small_mobilenet_v2": lambda: nets.mobilenet_v2(side=44),
    "small_squeezenet": lambda: nets.squeezenet(side=51),
    "small_googlenet": lambda: nets.googlenet(side=44),
    "small_bert": lambda: nets.bert(layers=1, tokens=19),
}
NETS = SMALL_NETS | nets.NETS
# Compiling takes the time, so these are spread over the devices.
QUICK = {
    ("small_resnet18", "normal"): ["opencl"],
    ("small_resnet50", "normal"): ["gles"],
    ("small_mobilenet_v2", "normal"): ["vulkan"],
    ("small_squeezenet", "normal"): ["vulkan"],
    ("small_googlenet", "normal"): ["gles"],
    ("small_bert", "normal"): ["gles"],
    ("small_bert", "low"): ["vulkan"],
}
CASES = [
    pytest.param(*case, marks=pytest.mark.quick_on(*QUICK.get(case, [])))
    for case in itertools.product(NETS, TOLERANCES)
]
PATTERNS = ["ultraface*.onnx", "yunet*.onnx"]
STORED = [path for name in PATTERNS if SHARED for path in SHARED.glob(f"models/onnx/{name}")]
QUANTISED = sorted(SHARED.glob("models/tflite/*_int8.tflite")) if SHARED else []


@pytest.mark.parametrize(("name", "precision"), CASES)
def test_net_agrees(name, precision, device, monkeypatch):
    if name in SMALL_NETS:
        monkeypatch.setenv("TRIGA_GPU_TILE", str(SMALL_TILE))
    case, expected = write_case(NETS[name]())
    got = outputs(*case, "--devices", device, "--strict", "--precision", precision)
    assert_close(got, expected, TOLERANCES[precision])


@pytest.mark.quick_on()
@pytest.mark.parametrize("precision", TOLERANCES)
def test_sentence_encoder_agrees(precision, device):
    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokens = np.random.default_rng(0).integers(1000, 30000, (2, 33))
    mask = np.ones_like(tokens)
    mask[-1, 25:] = 0
    inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": tokens % 2}
    got = run(model, inputs, Path(), "--devices", device, "--strict", "--precision", precision)
    assert_close(got, peer(model).run(None, inputs), TOLERANCES[precision])


# Without models to give it, pytest would count the test as skipped.
if STORED:

    @pytest.mark.quick_on()
    @pytest.mark.parametrize("precision", TOLERANCES)
    @pytest.mark.parametrize("model", sorted(STORED), ids=lambda path: path.stem)
    def test_trained_model_agrees(model, precision, device):
        with np.load(model.with_suffix(".npz")) as stored:
            ((name, x),) = [(key[3:], stored[key]) for key in stored if key.startswith("in:")]
        np.save("x.npy", x)
        flags = ["--devices", device, "--strict", "--precision", precision]
        got = outputs(model, "-i", "x.npy", *flags)
        assert_close(got, peer(model).run(None, {name: x}), TOLERANCES[precision], SIGMOID_ERROR)


if QUANTISED:

    @pytest.mark.quick_on()
    @pytest.mark.parametrize("precision", TOLERANCES)
    @pytest.mark.parametrize("model", QUANTISED, ids=lambda path: path.stem)
    def test_quantised_model_agrees_with_the_cpu(model, precision, device):
        """To one step, since its softmax is in floats."""
        with np.load(model.with_suffix(".npz")) as stored:
            np.save("x.npy", *(stored[key] for key in stored if key.startswith("in:")))
        flags = ["--devices", device, "--strict", "--precision", precision]
        (got,) = outputs(model, "-i", "x.npy", *flags)
        (expected,) = outputs(model, "-i", "x.npy", "--devices", "cpu")
        np.testing.assert_allclose(np.int32(got), expected, 0, 1)
