# SPDX-License-Identifier: MIT
"""Ranks sentences by how near their meaning is to a query's.

It needs triga, tokenizers 1 and huggingface_hub, and downloads a model of 90 MB at first.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import triga

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
QUERY = "How do I bake bread?"
SENTENCES = [
    "The train to Berlin leaves at noon.",
    "Knead the dough, let it rise, and put it in a hot oven.",
    "A chariot with three horses is called a triga.",
]


def find(model: str, file: str) -> str:
    return str(Path(model, file)) if Path(model).is_dir() else hf_hub_download(model, file)


class Embedder:
    def __init__(self, model: str) -> None:
        self.session = triga.InferenceSession(find(model, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(find(model, "tokenizer.json")).compile()

    def embed(self, sentences: list[str]) -> NDArray[np.float32]:
        """A vector of length 1 for each: the mean over its tokens."""
        batch = self.tokenizer.encode_batch(
            sentences, padding=Padding(), truncation=Truncation(MAX_TOKENS)
        )
        mask = np.array([tokens.attention_mask for tokens in batch], np.int64)
        known = {
            "input_ids": np.array([tokens.ids for tokens in batch], np.int64),
            "token_type_ids": np.array([tokens.type_ids for tokens in batch], np.int64),
            "attention_mask": mask,
        }
        feeds = {input.name: known[input.name] for input in self.session.get_inputs()}
        (states,) = self.session.run(["last_hidden_state"], feeds)
        sums = np.sum(states, axis=1, where=mask[..., None] == 1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=MODEL, help="on Hugging Face, or a folder like it")
    options = parser.parse_args()
    query, *others = Embedder(options.model).embed([options.query, *options.sentences])
    print(options.query)
    scores = [float(query @ other) for other in others]
    for score, sentence in sorted(zip(scores, options.sentences, strict=True), reverse=True):
        print(f"{score:7.4f}  {sentence}")


if __name__ == "__main__":
    main()
