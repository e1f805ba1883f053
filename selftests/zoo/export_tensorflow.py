# SPDX-License-Identifier: MIT
"""Usage: export_tensorflow.py FAMILY FOLDER

Writes frozen GraphDefs and TFLite files, each beside an .npz with inputs and with what
their own runtime computes of them. FAMILY is "ops", "layers" or one of Keras's applications.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_ops import PROGRAMS, floats

v1 = tf.compat.v1


def save(stem: Path, inputs: dict[str, np.ndarray], outputs: dict[str, np.ndarray]) -> None:
    arrays = {f"in:{name}": array for name, array in inputs.items()}
    np.savez(stem, **arrays, **{f"out:{name}": array for name, array in outputs.items()})


def freeze(
    stem: Path, function: Callable, inputs: Sequence[np.ndarray], shapes: Sequence, lower: bool
) -> None:
    """As TensorFlow 2 does it. With `lower`, control flow becomes that of TensorFlow 1."""
    specs = [tf.TensorSpec(shapes[i], x.dtype, f"x{i}") for i, x in enumerate(inputs)]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=lower)
    results = tf.nest.flatten(traced(*map(tf.constant, inputs)))
    stem.with_suffix(".pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    outputs = {y.name: result.numpy() for y, result in zip(frozen.outputs, results, strict=True)}
    save(stem, {x.name: array for x, array in zip(frozen.inputs, inputs, strict=True)}, outputs)


def record(stem: Path, function: Callable, inputs: Sequence[np.ndarray], shapes: Sequence) -> None:
    """As TensorFlow 1 does it, with no optimiser to take ops out."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        fed = [v1.placeholder(x.dtype, shapes[i], f"x{i}") for i, x in enumerate(inputs)]
        results = [tf.identity(y, f"y{i}") for i, y in enumerate(function(*fed))]
        feeds = {x.name: array for x, array in zip(fed, inputs, strict=True)}
        save(stem, feeds, session.run({y.name: y for y in results}, feeds))
        pruned = v1.graph_util.extract_sub_graph(graph.as_graph_def(), [y.op.name for y in results])
    stem.with_suffix(".pb").write_bytes(pruned.SerializeToString())


def export_ops(folder: Path) -> None:
    for name, program in PROGRAMS.items():
        forms = {"static": [x.shape for x in program.inputs]}
        forms["dynamic"] = [[None] * x.ndim for x in program.inputs]
        if program.any_rank:
            forms["unknown"] = [None for _ in program.inputs]
        for form, shapes in forms.items():
            record(folder / f"{name}-{form}", program.function, program.inputs, shapes)
    control = PROGRAMS["control"]
    shapes = [x.shape for x in control.inputs]
    freeze(folder / "control-lowered", control.function, control.inputs, shapes, True)
    v1.disable_control_flow_v2()
    record(folder / "control-frames", control.function, control.inputs, shapes)


def sequence_model() -> keras.Model:
    layers = keras.layers
    tokens = keras.Input([None], dtype="int32")
    x = layers.Embedding(50, 16)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8)(x, x, use_causal_mask=True))
    x = layers.Conv1D(12, 3, padding="causal", dilation_rate=2, activation="gelu")(x)
    x = layers.Bidirectional(layers.LSTM(8, return_sequences=True))(x)
    return keras.Model(tokens, layers.Dense(5)(layers.GRU(8)(x)))


def decoder_model() -> keras.Model:
    layers = keras.layers
    image = keras.Input([None, None, 3])
    x = layers.SeparableConv2D(8, 3, padding="same", dilation_rate=2, activation="swish")(image)
    skip = layers.GroupNormalization(2)(x)
    x = layers.Conv2D(8, 3, 2, "same", groups=2)(layers.MaxPooling2D()(skip))
    x = layers.UpSampling2D()(layers.PReLU(shared_axes=[1, 2])(x))
    x = layers.Conv2DTranspose(8, 3, 2, "same")(layers.Dropout(0.5)(x))
    return keras.Model(image, layers.Conv2D(2, 1)(layers.Concatenate()([x, skip])))


def export_layers(folder: Path) -> None:
    tokens = np.random.default_rng(0).integers(0, 50, (2, 9), np.int32)
    keras.utils.set_random_seed(0)
    models = {
        "sequence": (sequence_model(), tokens),
        "decoder": (decoder_model(), floats(2, 16, 24, 3)),
    }
    for name, (model, x) in models.items():
        freeze(folder / f"{name}-lowered", model, [x], [model.input_shape], True)
        freeze(folder / f"{name}-functions", model, [x], [x.shape], False)


def interpret(model: Path, image: np.ndarray) -> None:
    interpreter = tf.lite.Interpreter(str(model))
    (x,), (y,) = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(x["index"], image.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(x["index"], image)
    interpreter.invoke()
    save(model.with_suffix(""), {x["name"]: image}, {y["name"]: interpreter.get_tensor(y["index"])})


def export_application(folder: Path, name: str) -> None:
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None, classifier_activation=None)
    images = np.random.default_rng(0).uniform(0, 255, (4, 224, 224, 3)).astype(np.float32)
    # Without statistics that suit the random weights, the signal would die away.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    freeze(folder / name, partial(model, training=False), [images[:1]], [model.input_shape], True)
    lite = folder / f"{name}-lite.tflite"
    lite.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    interpret(lite, images[:1])


if __name__ == "__main__":
    families = {"ops": export_ops, "layers": export_layers}
    families.get(sys.argv[1], partial(export_application, name=sys.argv[1]))(Path(sys.argv[2]))
