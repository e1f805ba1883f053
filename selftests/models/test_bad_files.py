# SPDX-License-Identifier: MIT
"""Files that are cut, damaged, foreign or against ONNX's rules."""

import random
import zlib

import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import SHARED, attempt, floats, ints, make_model, node, refusal, save
from library import TrigaError, model_of, recognises

INPUTS = {"x": floats(1, 2, 4, 4)}


def small_model():
    nodes = [
        node("Conv", "x w", "c", pads=[1] * 4, name="conv"),
        node("MaxPool", "c", "p", kernel_shape=[2, 2], strides=[2, 2]),
        node("Reshape", "p s", "r"),
        node("Softmax", "r"),
    ]
    model = make_model(nodes, INPUTS, {"w": floats(1, 2, 2, 2), "s": ints(1, -1)})
    model.producer_name = "maker"
    return model


def failure_of(data):
    with pytest.raises(TrigaError) as caught, model_of(data):
        pass
    return str(caught.value)


def test_every_truncation_is_called_one():
    data = small_model().SerializeToString()
    for length in range(2, len(data)):
        assert "truncated" in failure_of(data[:length]), length


def test_every_truncation_of_a_tensor_is_called_one():
    data = numpy_helper.from_array(floats(3, 2), "t").SerializeToString()
    for length in range(len(b"\x08\x03\x08\x02\x10\x01"), len(data)):
        assert "truncated" in failure_of(data[:length]), length


def test_the_command_reports_a_truncation(tmp_path):
    data = small_model().SerializeToString()
    assert "truncated: the graph has only" in refusal(save(data[:100], tmp_path))


def test_damage_never_ends_in_a_signal(tmp_path):
    data = small_model().SerializeToString()
    chance = random.Random(1)
    statuses = set()
    for _ in range(400):
        damaged = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        done = attempt(save(bytes(damaged), tmp_path), INPUTS, tmp_path)
        assert done.returncode == 0 or done.stderr, damaged.hex()
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def field(number, content):
    length, encoded = len(content), bytearray()
    while length > 127:
        encoded.append(length & 127 | 128)
        length >>= 7
    return bytes([number << 3 | 2, *encoded, length]) + content


FOREIGN = {
    "text": b"Dear reader,\nthis is no model.\n",
    "blank line first": b"\n\nname: 'net'\nlayer { type: 'Input' }\n",
    "png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17),
    "zlib": zlib.compress(bytes(100)),
    "zeros": bytes(64),
    "tflite": b"\x08\0\0\0TFL3" + bytes(32),
    "graphdef": field(1, field(1, b"input") + field(2, b"Placeholder")),
    "saved model": b"\x08\x01" + field(2, field(1, field(4, b"serve"))),
    "caffemodel": field(1, b"net") + b"\xa2\x06\x06" + field(1, b"conv"),
    "caffe blob": b"\x08\x01\x10\x03\x18\x02\x20\x02" + field(5, bytes(48)),
}
for path in SHARED.glob("models/*/*") if SHARED else []:
    if path.parent.name != "onnx":
        FOREIGN[f"{path.parent.name}/{path.name}"] = path


def is_claimed(source):
    message = failure_of(source)
    return "this is " not in message


@pytest.mark.parametrize("name", sorted(FOREIGN))
def test_a_foreign_file_is_not_claimed(name):
    source = FOREIGN[name]
    assert not recognises("onnx", source if isinstance(source, bytes) else source.read_bytes())


def test_random_bytes_are_not_claimed():
    chance = random.Random(2)
    assert not any(is_claimed(chance.randbytes(200)) for _ in range(3000))


def branch(*nodes):
    return helper.make_graph(nodes, "branch", [], [])


def test_all_unsupported_ops_are_listed_at_once(tmp_path):
    inner = branch(node("Novel", "x", name="deep"), node("Relu", "x"), node("StringSplit", "x"))
    nodes = [
        node("StringSplit", "x", "a", name="first"),
        node("Conv", "missing", "b"),
        node("Relu", "x", "c", domain="com.example"),
        node("Switch", "x", then_branch=inner, name="choice"),
    ]
    assert (
        'unsupported ops: StringSplit (2 nodes, first "first"), com.example.Relu (node 2), '
        'Switch (node "choice"), Novel (node "deep")'
    ) in refusal(save(make_model(nodes, INPUTS), tmp_path))


def test_a_list_too_long_for_a_message_counts_the_rest():
    nodes = [node(f"Op{i}", "x", name="n" * 200) for i in range(500)]
    message = failure_of(make_model(nodes, INPUTS).SerializeToString())
    assert message.endswith(f"and {500 - message.count('(node')} more nodes")


def test_nesting_is_limited():
    graph = b""
    for _ in range(2000):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    assert "limit of 100" in failure_of(b"\x08\x08" + field(7, graph))


def first_weights(model):
    return model.graph.initializer[0]


FAULTS = {
    "the graph has no outputs": lambda m: m.graph.ClearField("output"),
    "it has no graph": lambda m: m.ClearField("graph"),
    "it has no opset": lambda m: m.ClearField("opset_import"),
    "no opset for ai.onnx": lambda m: setattr(m.opset_import[0], "domain", "ai.onnx.ml"),
    "opset 30 is not supported": lambda m: setattr(m.opset_import[0], "version", 30),
    'output "z": no node computes it': lambda m: m.graph.output.add(name="z"),
    '"conv" (Conv): its input "v" is not in': lambda m: m.graph.node[0].input.append("v"),
    "the graph has a cycle": lambda m: m.graph.node[0].input.append("r"),
    'two tensors are called "c"': lambda m: m.graph.node.append(node("Neg", "x", "c")),
    "(Neg): it has no outputs": lambda m: m.graph.node.append(node("Neg", "x", "")),
    "holds a NUL character": lambda m: m.graph.node.append(node("Neg", "x", "c\0d")),
    '"pads" appears twice': lambda m: m.graph.node[0].attribute.add(name="pads"),
    "the element type undefined": lambda m: m.graph.sparse_initializer.add(),
    "takes 64 bytes, but the tensor has 32": lambda m: first_weights(m).dims.append(2),
    '"w": a dimension is -2': lambda m: first_weights(m).dims.append(-2),
    "past the limit of 65536 MiB": lambda m: first_weights(m).dims.extend([2**62] * 2),
    "rank is past the limit of 8": lambda m: first_weights(m).dims.extend([1] * 5),
    "type 99 is unknown": lambda m: setattr(first_weights(m), "data_type", 99),
    'input "z": its rank is 9': lambda m: m.graph.input.append(
        helper.make_tensor_value_info("z", TensorProto.FLOAT, [1] * 9)
    ),
    'input "z": it is not declared as a dense tensor': lambda m: m.graph.input.append(
        helper.make_tensor_sequence_value_info("z", TensorProto.FLOAT, [1])
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_broken_rule_is_named(cause, tmp_path):
    model = small_model()
    FAULTS[cause](model)
    assert cause in refusal(save(model, tmp_path))


def test_a_second_graph_is_not_dropped():
    data = small_model().SerializeToString()
    assert "the graph appears twice" in failure_of(data + field(7, b""))


def test_an_op_that_needs_a_rank_says_so(tmp_path):
    model = make_model([node("TransposeMatMul", "x x", domain="com.microsoft", transA=1)], INPUTS)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert 'the rank of "x"' in refusal(save(model, tmp_path))
