# SPDX-License-Identifier: MIT
"""Models that other people trained and exported."""

from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from harness import DEVICES, SHARED, assert_close, peer, run
from library import infer, session_of

TOLERANCE = 3e-4
SIGMOID_ERROR = 2e-7  # ONNX Runtime's is absolute, which shows where all of an output is tiny
PATTERNS = ["mnist*.onnx", "ultraface*.onnx", "yunet*.onnx"]
STORED = [path for name in PATTERNS if SHARED for path in SHARED.glob(f"models/onnx/{name}")]


# Without models to give it, pytest would count the test as skipped.
if STORED:

    @pytest.mark.parametrize("device", [*DEVICES, "npu-sim"])
    @pytest.mark.parametrize("model", sorted(STORED), ids=lambda path: path.stem)
    def test_agrees_with_its_stored_outputs(model, device, tmp_path):
        with np.load(model.with_suffix(".npz")) as stored:
            inputs = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
            outputs = {key[4:]: stored[key] for key in stored if key.startswith("out:")}
            stride = int(stored.get("stride", 0))
        wanted = [word for name in outputs for word in ("--output", name)]
        got = run(model, inputs, tmp_path, "--devices", device, *wanted)
        if stride:
            got = [output.ravel()[::stride] for output in got]
        assert_close(
            got, outputs.values(), 2e-2 if device == "npu-sim" else TOLERANCE, SIGMOID_ERROR
        )


def test_sentence_encoder_at_three_lengths_in_one_session():
    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    reference = peer(model)
    random = np.random.default_rng(0)
    with session_of(model) as session:
        for batch, length in [(1, 7), (2, 33), (1, 128), (1, 7)]:
            tokens = random.integers(1000, 30000, (batch, length))
            mask = np.ones_like(tokens)
            mask[-1, length - length // 4 :] = 0
            inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": tokens % 2}
            assert_close(infer(session, inputs), reference.run(None, inputs), TOLERANCE)
