# SPDX-License-Identifier: MIT
"""Usage: export_tflite.py FOLDER

Converts small nets to TFLite in several precisions, each beside an .npy with its input.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from export_tensorflow import decoder_model
from tensorflow_ops import floats

TOKENS = np.random.default_rng(0).integers(0, 50, (2, 9), np.int32)


def attention_model() -> keras.Model:
    tokens = keras.Input([9], 2, "int32")
    x = layers.Embedding(50, 64)(tokens)
    x = x + layers.MultiHeadAttention(2, 32)(x, x, use_causal_mask=True)
    x = layers.LayerNormalization()(x)
    x = layers.Conv1D(24, 3, padding="causal", dilation_rate=2, activation="gelu")(x)
    return keras.Model(tokens, x)


def recurrent_model() -> keras.Model:
    tokens = keras.Input([9], 2, "int32")
    x = layers.Embedding(50, 32, mask_zero=True)(tokens)
    x = layers.Bidirectional(layers.LSTM(16, return_sequences=True))(x)
    return keras.Model(tokens, layers.Dense(5)(layers.GRU(8, dropout=0.1)(x)))


@tf.function(input_signature=[tf.TensorSpec([None])], autograph=False)
def listener(sound):
    """Mel features of a sound of any length, and a loop with a branch in it."""
    bank = tf.signal.linear_to_mel_weight_matrix(16, 129, 16000, 125, 7500)
    features = tf.math.log(tf.abs(tf.signal.stft(sound, 200, 80, 256)) @ bank + 0.001)

    def step(i, total):
        return i + 1, tf.cond(i % 3 == 0, lambda: total / 2, lambda: total + features[i])

    return tf.while_loop(lambda i, _: i < tf.shape(features)[0], step, [0, tf.ones(16)])[1]


def convert(converter: tf.lite.TFLiteConverter, precision: str, x: np.ndarray) -> bytes:
    if precision != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "half":
        converter.target_spec.supported_types = [tf.float16]
    if precision.startswith("int"):
        converter.representative_dataset = lambda: [[x]]
    if precision == "int16":
        converter.target_spec.supported_ops = [
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
            tf.lite.OpsSet.TFLITE_BUILTINS,
        ]
    return converter.convert()


def main() -> None:
    folder, source = Path(sys.argv[1]), tf.lite.TFLiteConverter
    keras.utils.set_random_seed(0)
    for name, model, x, precisions in [
        ("attention", attention_model(), TOKENS, "float half weights int8"),
        ("recurrent", recurrent_model(), TOKENS, "float half weights"),
        ("decoder", decoder_model(), floats(2, 16, 24, 3), "float half int8 int16"),
        ("listener", listener, floats(2000), "float"),
    ]:
        for precision in precisions.split():
            if isinstance(model, keras.Model):
                converter = source.from_keras_model(model)
            else:
                converter = source.from_concrete_functions([model.get_concrete_function()], model)
            (folder / f"{name}-{precision}.tflite").write_bytes(convert(converter, precision, x))
            np.save(folder / f"{name}-{precision}.npy", x)


if __name__ == "__main__":
    main()
