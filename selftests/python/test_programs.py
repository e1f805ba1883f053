# SPDX-License-Identifier: MIT
"""The example and the benchmark."""

import re
import subprocess
import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.testing import assert_allclose
from tokenizers import Tokenizer

from installs import BUILD, TOP

MODEL = "Xenova/all-MiniLM-L6-v2"


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, "-B", TOP / script, *arguments], text=True)


def test_embeddings_beside_onnx_runtime():
    query, *sentences = "A cat sits on the mat.", "Taxes rise.", "A kitten rests on a small rug."
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()

    def embed(sentence):
        """Alone, and so without padding."""
        ids = np.int64([tokenizer.encode(sentence, padding=None).ids])
        feeds = {"input_ids": ids, "token_type_ids": 0 * ids, "attention_mask": 0 * ids + 1}
        mean = session.run(None, feeds)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    lines = output_of("tools/examples/embeddings.py", query, *sentences).splitlines()
    scores, ranked = zip(*(line.split(maxsplit=1) for line in lines[1:]), strict=True)
    assert list(ranked) == sentences[::-1]
    assert_allclose(np.float32(scores), [embed(query) @ embed(x) for x in ranked], atol=1e-4)


def test_the_benchmark_has_all_its_rows():
    arguments = [BUILD / "bench/c_calls", "--runs", "10", "--rounds", "1"]
    output = output_of("tools/bench/python_calls.py", *arguments)
    assert len(re.findall(r"( +-?\d+\.\d\d){4}\n", output)) == 3
    assert re.findall(r"(\w+) +\d+ +\d+ +[\d.]+x\n", output) == ["triga", "onnxruntime"]
