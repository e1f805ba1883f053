# SPDX-License-Identifier: MIT
"""Small nets with most kinds of layer, and seeded batches for them."""

import numpy as np

from triga import train

CLASSES, SIDE = 5, 12
WORDS, TOKENS, WIDTH, HEADS, BLOCKS = 23, 9, 16, 4, 2


def convolutional(seed=0):
    net = train.Net(seed=seed)
    x = net.input("image", (None, SIDE, SIDE, 3))
    x = net.batch_norm("stem.norm", net.conv("stem", x, 8, 3, padding="same", bias=False))
    x = net.max_pool(x.relu(), 3, stride=2, padding=1)
    y = net.batch_norm("spread.norm", net.depthwise("spread", x, 3, padding=1, bias=False))
    x = x + net.conv("mix", y.relu6(), 8, 1)
    x = net.conv("down", x, 16, 3, stride=2, padding=1, groups=2).silu()
    x = net.batch_norm("down.norm", x)
    x = net.deconv("up", x, 8, 3, stride=2, padding=1, extra=1).tanh()
    logits = net.output("logits", net.linear("head", net.flatten(net.mean_pool(x, 2)), CLASSES))
    net.set_loss(net.cross_entropy(logits, net.input("label", (None,), "int64")))
    return net


def pictures(count, size=16):
    """A picture is its class's pattern and noise."""
    random = np.random.default_rng(1)
    patterns = random.standard_normal((CLASSES, SIDE, SIDE, 3))
    for _ in range(count):
        labels = random.integers(CLASSES, size=size)
        noise = random.standard_normal((size, SIDE, SIDE, 3))
        yield (patterns[labels] + noise).astype(np.float32), labels


def transformer(seed=0):
    net = train.Net(seed=seed)
    x = net.embedding("words", net.input("tokens", (None, TOKENS), "int64"), WORDS, WIDTH)
    x = x + net.parameter("places", shape=(TOKENS, WIDTH), deviation=0.1)
    for block in range(BLOCKS):
        y = net.layer_norm(f"{block}.first", x)
        x = x + net.attention(f"{block}.attention", y, heads=HEADS, causal=True)
        y = net.linear(f"{block}.wide", net.layer_norm(f"{block}.second", x), 4 * WIDTH)
        x = x + net.linear(f"{block}.narrow", y.gelu(), WIDTH)
    logits = net.output("logits", net.linear("head", net.layer_norm("last", x), WORDS))
    net.set_loss(net.cross_entropy(logits, net.input("next", (None, TOKENS), "int64")))
    return net


def sentences(count, size=16):
    """Each word is one or two after the word before."""
    random = np.random.default_rng(2)
    for _ in range(count):
        steps = random.integers(1, 3, (size, TOKENS + 1))
        words = (random.integers(WORDS, size=(size, 1)) + steps.cumsum(1)) % WORDS
        yield words[:, :-1], words[:, 1:]


NETS = {"convolutional": (convolutional, pictures), "transformer": (transformer, sentences)}
