# SPDX-License-Identifier: MIT
"""Models of a few elements that between them reach every kernel, for slow or faked drivers."""

import re
import tempfile
from pathlib import Path

import numpy as np

from harness import floats, peer
from op_models import BACKEND, assert_near, write
from triga_command import succeed

KERNELS = {file.stem for file in BACKEND.glob("kernels/*.cl")}

# The text, the outputs, the inputs and the constants. Most lengths leave a part of a quad over.
# They reach all kernels but "winograd".
MODELS = {
    "elementwise": (
        """
        sum = Add (x, row)
        soft = Sigmoid (sum)
        more = Greater (soft, x)
        picked = Where (more, x, soft)
        squares = Mul (quads, quads)
        widened = Cast <to = 1> (bytes)
        scaled = Mul (widened, row)
        """,
        "more picked squares scaled",
        {
            "x": np.round(floats(3, 5) * 2) - 0.25,
            "row": floats(5),
            "quads": floats(2, 8),
            "bytes": np.arange(20, dtype=np.uint8).reshape(4, 5),
        },
        {},
    ),
    "movement": (
        """
        turned = Transpose (x)
        filled = Pad (x, pads)
        mirrored = Pad <mode = "reflect"> (x, pads)
        joined = Concat <axis = 0> (quads, quads)
        rows = Gather (quads, indices)
        columns = Gather <axis = 1> (x, indices)
        """,
        "turned filled mirrored joined rows columns",
        {"x": floats(3, 5), "quads": floats(3, 8), "indices": np.arange(19) % 6 - 3},
        {"pads": [1, 2, 0, 1]},
    ),
    "images": (
        """
        most = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (x)
        mean = AveragePool <kernel_shape = [2, 2]> (quads)
        near = Resize (quads, , scales)
        smooth = Resize <mode = "linear"> (x, , scales)
        """,
        "most mean near smooth",
        {"x": floats(1, 3, 3, 4), "quads": floats(1, 4, 2, 3)},
        {"scales": np.float32([1, 1, 1.5, 2])},
    ),
    "convolutions": (
        """
        deep = Conv <group = 5, pads = [1, 1, 1, 1]> (x, taps, bias)
        point = Conv (deep, mixer, bias)
        sum = Add (point, deep)
        y = Relu (sum)
        up = ConvTranspose <strides = [2, 1]> (x, spreader)
        """,
        "y up",
        {"x": floats(1, 5, 2, 5)},
        {
            "taps": floats(5, 1, 3, 3) / 3,
            "mixer": floats(5, 5, 1, 1) / 2,
            "spreader": floats(5, 2, 2, 1) / 2,
            "bias": floats(5),
        },
    ),
    "rows": (
        """
        shares = Softmax (x)
        normed = LayerNormalization (quads, scale, scale)
        down = ReduceSum (tall, zero)
        where = ArgMax <axis = 1> (x)
        """,
        "shares normed down where",
        {"x": floats(2, 67), "quads": floats(2, 8), "tall": floats(9, 3)},
        {"scale": floats(8), "zero": [0]},
    ),
    "attention": (
        """
        turned = Transpose <perm = [0, 1, 3, 2]> (k)
        scores = MatMul (q, turned)
        masked = Add (scores, mask)
        shares = Softmax (masked)
        y = MatMul (shares, v)
        """,
        "y",
        {
            "q": floats(1, 1, 3, 6) / 2,
            "k": floats(1, 1, 67, 6),
            "v": floats(1, 1, 67, 5),
            "mask": floats(3, 67),
        },
        {},
    ),
    # The scales are powers of two, so that ONNX Runtime's floats are exact.
    "quantised": (
        """
        real_taps = DequantizeLinear (taps, fine)
        real_mixer = DequantizeLinear (mixer, fine)
        x_bytes = QuantizeLinear (x, step, zero)
        x_real = DequantizeLinear (x_bytes, step, zero)
        deep = Conv <group = 5, pads = [1, 1, 1, 1]> (x_real, real_taps)
        deep_bytes = QuantizeLinear (deep, step, zero)
        deep_real = DequantizeLinear (deep_bytes, step, zero)
        point = Conv (deep_real, real_mixer)
        point_bytes = QuantizeLinear (point, step, zero)
        point_real = DequantizeLinear (point_bytes, step, zero)
        mean = AveragePool <kernel_shape = [2, 2]> (point_real)
        y = QuantizeLinear (mean, step, zero)
        spread = Conv <group = 5, pads = [1, 1, 1, 1]> (other, real_taps)
        z = Conv (spread, real_mixer)
        """,
        "y z",
        {"x": np.round(floats(1, 5, 2, 5) * 64) / 64, "other": floats(1, 5, 2, 3)},
        {
            "taps": np.int8(floats(5, 1, 3, 3) * 30),
            "mixer": np.int8(floats(5, 5, 1, 1) * 30),
            "fine": np.float32(1 / 64),
            "step": np.float32(1 / 32),
            "zero": np.uint8(120),
        },
    ),
}


def winograd_model(outputs, images=1):
    """The least that is planned with the transforms, where each image pays for two units."""
    return (
        "summed = Conv <pads = [1, 1, 1, 0]> (x, weights, bias) y = Add (summed, residual)",
        "y",
        {"x": floats(images, 29, 13, 15), "residual": floats(images, outputs, 13, 14)},
        {"weights": floats(outputs, 29, 3, 3) / 64, "bias": floats(outputs)},
    )


class Trial:
    """A model in the current folder, which any threads may run."""

    def __init__(self, body, results, inputs, constants):
        self.arguments = write(body, results, inputs, constants)
        outputs = peer(Path("model.onnx")).run(None, inputs)
        self.expected = dict(zip(results.split(), outputs, strict=True))

    def run(self, *flags, env, tolerance=2e-5):
        """Compares with ONNX Runtime, and returns the log. The driver must print nothing."""
        env = {"TRIGA_CACHE_DIR": "/dev/null", "TRIGA_GPU_TUNE_MS": 0, **env}
        with tempfile.TemporaryDirectory() as out:
            log = succeed("run", *self.arguments, *flags, "-o", out, "--verbose", env=env).stderr
            assert re.fullmatch(r"(triga: .*\n|\d+ warnings? generated.\n)*", log), log
            for index, (name, theirs) in enumerate(self.expected.items()):
                ours = np.load(f"{out}/{index}_{name}.npy")
                assert_near(ours, theirs, tolerance, tolerance, f"{name}\n{log}")
        return log

    def programs(self, device, precision, env):
        """Runs on @device alone. Returns the kernel and the constants of each program."""
        flags = ["--devices", device, "--strict", "--precision", precision]
        log = self.run(*flags, env=env, tolerance=1e-2 if precision == "low" else 2e-5)
        return re.findall(r'builds kernel "(\w+)", variant \d+, constants (.*)', log)


def kernels_of(models, device, precision, env):
    """Runs and checks each."""
    return {name for model in models for name, _ in Trial(*model).programs(device, precision, env)}
