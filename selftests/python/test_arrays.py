# SPDX-License-Identifier: MIT
"""Arrays in and out: without copies where they can be, and right in any case."""

import array
import contextlib
import errno
import types
import weakref

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import triga
from small_models import arithmetic, floats, identity, nonzero, parse


class Tensor:
    """Another library's, which has only DLPack."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **keywords):
        return self.source.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class OldTensor(Tensor):
    """From before DLPack had versions."""

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


FORMS = {
    "columns": np.asfortranarray,
    "gaps": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "misaligned": misaligned,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "subclass": lambda x: x.view(np.recarray),
    "list": np.ndarray.tolist,
    "buffer": memoryview,
    "dlpack": Tensor,
    "old dlpack": OldTensor,
    "dlpack with gaps": lambda x: Tensor(np.asfortranarray(x)),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_input_in_each_form(form):
    a, b = floats(3, 4), floats(3, 4, seed=1)
    feeds = types.MappingProxyType({"a": FORMS[form](a), "b": b})
    assert_array_equal(triga.InferenceSession(arithmetic()).run(None, feeds), [a + b, a * b])


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, Tensor])
@pytest.mark.parametrize("shape", ["[64, 4]", "[n, 4]"])
def test_nothing_is_copied(wrap, shape):
    session, a = triga.InferenceSession(arithmetic(shape)), np.zeros((64, 4), np.float32)
    late_write = triga.RunOptions(before_step=lambda step: a.fill(3))
    (total,) = session.run(["sum"], {"a": wrap(a), "b": wrap(a)}, late_write)
    assert (total == 6).all()
    session = triga.InferenceSession(arithmetic(shape))
    session.run(None, {"a": wrap(a), "b": wrap(a)})
    assert session.get_memory_use().tensors == 0


def test_results_are_never_overwritten_and_outlive_the_session():
    session = triga.InferenceSession(arithmetic())
    inputs = [floats(rows, 4, seed=seed) for seed, rows in enumerate([2, 2, 7, 0, 1, 2])]
    results = [session.run(None, {"a": x, "b": x}) for x in inputs]
    session.close()
    for x, (total, product) in zip(inputs, results, strict=True):
        assert_array_equal([total, product], [x + x, x * x], strict=True)
        assert total.flags.writeable and total.flags.owndata


def test_an_output_that_is_its_input_is_a_copy():
    x = floats(4)
    (y,) = triga.InferenceSession(identity("[4]")).run(None, {"x": x})
    assert_array_equal(y, x)
    assert not np.shares_memory(x, y)


@pytest.mark.parametrize("b", [floats(2, 4), floats(3, 4), None])
def test_no_array_is_held_after_a_run_or_a_failure(b):
    session, a = triga.InferenceSession(arithmetic()), floats(2, 4)
    held = [weakref.ref(a)]
    try:
        held += map(weakref.ref, session.run(None, {"a": a, "b": b}))
    except triga.Error:
        assert b is None or len(b) == 3
    del a
    assert [ref() for ref in held] == [None] * len(held)


def test_shapes_that_depend_on_data():
    session = triga.InferenceSession(nonzero())
    inputs = [np.float32(np.arange(8) < count) for count in (2, 8, 0, 5, 5)]
    for x, (where,) in [(x, session.run(None, {"x": x})) for x in inputs]:
        assert_array_equal(where, np.nonzero(x), strict=True)


def test_a_shape_that_is_an_input():
    model = parse("(float[1] x, int64[2] to) => (float[a, b] y) { y = Expand(x, to) }")
    session = triga.InferenceSession(model)
    for shape in [(2, 3), (3, 2), (40, 50), (1, 1)]:
        (y,) = session.run(None, {"x": [7], "to": shape})
        assert_array_equal(y, np.full(shape, 7, np.float32), strict=True)


@pytest.mark.parametrize("counts", [(None, 1, 8), (None, 8, 1), (3, None, 8, None, 1)])
def test_a_shape_that_depends_on_data_in_one_branch(counts):
    model = parse(
        """(bool find, float[8] x) => (int64[1, n] y) {
            y = If(find) <
                then_branch = a () => (int64[1, n] found) { found = NonZero(x) },
                else_branch = b () => (int64[1, 3] same) { same = Identity(three) }
            >
        }""",
        three=np.int64([[5, 6, 7]]),
    )
    session = triga.InferenceSession(model)
    for count in counts:
        x = np.float32(np.arange(8) < (count or 0))
        (y,) = session.run(None, {"find": count is not None, "x": x})
        assert y.tolist() == [[5, 6, 7] if count is None else list(range(count))]


ELEMENTS = "float16 bfloat16 double int8 uint16 int32 int64 uint64 bool float8e4m3fn float8e5m2"


@pytest.mark.parametrize("element", [*ELEMENTS.split(), "int4", "uint4"])
def test_each_type_in_and_out(element):
    code = getattr(onnx.TensorProto, element.upper())
    model = parse(
        f"""({element}[4] x, float[4] f) => (float[4] wide, {element}[4] narrow) {{
            wide = Cast<to = 1>(x)
            narrow = Cast<to = {code}>(f)
        }}"""
    )
    session, dtype = triga.InferenceSession(model), onnx.helper.tensor_dtype_to_np_dtype(code)
    x = np.float32([0, 1, 3, 6 if element.startswith(("u", "bool")) else -6]).astype(dtype)
    assert session.get_inputs()[0].type == f"tensor({element})"
    for feed in (x, np.repeat(x, 2)[::2], x.tolist()):
        wide, narrow = session.run(None, {"x": feed, "f": x.astype(np.float32)})
        assert_array_equal(wide, x.astype(np.float32))
        assert_array_equal(narrow, x, strict=True)


@pytest.mark.parametrize("wrap", [Tensor, OldTensor])
@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_through_dlpack(name, wrap):
    x = floats(4).astype(getattr(ml_dtypes, name))
    tensor = wrap(triga.to_dlpack(x))
    # A NumPy that lacks the type refuses it, as it would not if it were marked as integers.
    with contextlib.suppress(BufferError, RuntimeError):
        assert np.from_dlpack(tensor).dtype == x.dtype
    assert np.shares_memory(triga.from_dlpack(tensor), x)
    session = triga.InferenceSession(identity("[4]", name.replace("_", "")))
    assert_array_equal(session.run(None, {"x": tensor})[0], x, strict=True)


def test_scalars_and_wide_integers():
    session = triga.InferenceSession(identity("", "int64"))
    for feed in (2**62 + 1, np.int64(2**62 + 1), np.array(2**62 + 1, np.longlong)):
        assert_array_equal(session.run(None, {"x": feed})[0], np.array(2**62 + 1), strict=True)
    session = triga.InferenceSession(identity("[2]", "uint64"))
    for feed in ([1, 2**64 - 1], array.array("Q", [1, 2**64 - 1])):
        assert session.run(None, {"x": feed})[0].tolist() == [1, 2**64 - 1]


@pytest.mark.parametrize(
    ("element", "feed", "kind", "words"),
    [
        ("float", np.zeros(2), TypeError, "takes float32, not float64"),
        ("float", np.zeros(2, np.int32), TypeError, "takes float32, not int32"),
        ("float", np.zeros(3, np.float32), ValueError, r"shape \[2\], not \[3\]"),
        ("float", np.zeros([1] * 9, np.float32), ValueError, "9 axes"),
        ("float", None, TypeError, "not NoneType"),
        ("float", [None, 1], ValueError, "not all real numbers"),
        ("float", ["1", "2"], ValueError, "not all real numbers"),
        ("float", [[1], [2, 3]], ValueError, "cannot make float32"),
        ("float", [1e300, 0], ValueError, "does not fit float32"),
        ("int64", [1.5, 2], ValueError, "1.5 does not fit int64"),
        ("uint8", [1, 256], ValueError, "256 does not fit uint8"),
        ("uint64", [1, -1], ValueError, "-1 does not fit uint64"),
        ("bool", [1, 2], ValueError, "2 does not fit bool"),
    ],
)
def test_a_bad_feed(element, feed, kind, words):
    session = triga.InferenceSession(identity("[2]", element))
    with pytest.raises(kind, match=f'input "x".*{words}'):
        session.run(None, {"x": feed})
    assert session.run(None, {"x": [1, 0]})[0].tolist() == [1, 0]


def test_bad_names():
    session, x = triga.InferenceSession(arithmetic()), floats(1, 4)
    session.run(None, {"a": x, "b": x})
    with pytest.raises(ValueError, match='input "b": it is missing') as caught:
        session.run(None, {"a": x})
    assert caught.value.errno == errno.ENODATA
    with pytest.raises(ValueError, match='no input "c"; it has "a", "b"'):
        session.run(None, {"a": x, "b": x, "c": x})
    with pytest.raises(ValueError, match='no output "total"; the session has "sum", "product"'):
        session.run(["total"], {"a": x, "b": x})
    with pytest.raises(TypeError, match="output_names must be a list"):
        session.run("sum", {"a": x, "b": x})
    with pytest.raises(TypeError, match="input_feed must be a dict"):
        session.run(None, [x, x])
    with pytest.raises(TypeError, match="name must be a string"):
        session.run(None, {0: x})
