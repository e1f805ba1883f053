# SPDX-License-Identifier: MIT
"""Data sets."""

import itertools
import weakref
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_char_p, c_void_p, pointer
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _arguments
from .._arguments import Path
from .._callbacks import Callbacks
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._library import check, decode
from .._preprocess import Preprocess, given_or_plain
from .._structs import NCHW, NHWC
from .._types import check_rank, dtype_of, make_shape
from . import _structs
from ._library import ON_SAMPLE, training
from ._memory import as_it_is, converted, dims_of, field_of, shaped, type_code, wide, window

Layout: TypeAlias = Literal["nchw", "nhwc"]
Reader: TypeAlias = Callable[[int], tuple[ArrayLike, ...]]
LAYOUTS = {"nchw": NCHW, "nhwc": NHWC}


@dataclass(frozen=True)
class Field:
    """One of the arrays that each sample has."""

    shape: tuple[int, ...]
    """Without the axis that counts the samples."""
    dtype: np.dtype[Any]


def read_fields(field_at: Callable[[int], int | None]) -> tuple[Field, ...]:
    addresses = itertools.takewhile(bool, map(field_at, itertools.count()))
    structs = (_structs.Field.from_address(address or 0) for address in addresses)
    return tuple(Field(dims_of(x.shape)[1:], dtype_of(x.type)) for x in structs)


def write_sample(sample: _structs.Sample, fields: Sequence[Field], arrays: Sequence[Any]) -> None:
    if len(arrays) != len(fields):
        raise InvalidArgumentError(f"a sample must have {len(fields)} fields, not {len(arrays)}")
    for index, (field, array) in enumerate(zip(fields, arrays, strict=True)):
        data = shaped(f"field {index}", array, field.dtype, field.shape)
        window(sample.fields[index], field.dtype, field.shape)[...] = data


def _call(read: Reader, index: int) -> tuple[ArrayLike, ...]:
    arrays = read(index)
    if not isinstance(arrays, tuple):
        raise _arguments.wrong_type("what read returns", arrays, "a tuple")
    return arrays


def _read_sample(read: Reader, fields: Sequence[Field], address: int) -> None:
    sample = _structs.Sample.from_address(address)
    write_sample(sample, fields, _call(read, sample.index))


class Dataset:
    """Samples, each of which has a field for each input of a net.

    `arrays` are the fields, whose first axes count the samples. A contiguous one is read where it
    lies, so leave it unchanged.
    """

    def __init__(self, *arrays: ArrayLike) -> None:
        dense = [as_it_is(f"field {index}", array) for index, array in enumerate(arrays)]
        self._create([field_of(f"field {index}", x) for index, x in enumerate(dense)], dense)

    def _create(
        self, fields: Sequence[_structs.Field], kept: object, reader: Callbacks | None = None
    ) -> "Dataset":
        options = _structs.DatasetOptions(
            fields=(_structs.Field * len(fields))(*fields), field_count=len(fields)
        )
        if reader:
            options.read, options.user = ON_SAMPLE, reader.user
        handle = c_void_p()
        check(training.dataset_create(byref(options), byref(handle)))
        return self._own(handle, kept, reader)

    def _own(
        self, handle: c_void_p, kept: object = None, reader: Callbacks | None = None
    ) -> "Dataset":
        self._handle, self._kept, self._reader = handle, kept, reader
        weakref.finalize(self, training.dataset_destroy, handle).atexit = False
        return self

    @classmethod
    def from_function(cls, read: Reader, count: int) -> "Dataset":
        """`read` gives the fields of a sample from its index, perhaps on a loader's threads.

        Sample 0 is read now, for the shapes and types.
        """
        if not callable(read):
            raise _arguments.wrong_type("read", read, "a function")
        count = _arguments.integer("count", count, 1, 2**62)
        fields, structs = [], []
        for index, given in enumerate(_call(read, 0)):
            array = as_it_is(name := f"field {index}", given)
            check_rank(f"a batch of {name}", array.ndim + 1)
            fields.append(Field(array.shape, array.dtype))
            shape = make_shape((count, *array.shape))
            structs.append(_structs.Field(type_code(name, array.dtype), 0, shape))
        reader = Callbacks(partial(_read_sample, read, fields))
        return cls.__new__(cls)._create(structs, None, reader)

    @classmethod
    def from_idx(cls, *paths: Path) -> "Dataset":
        """Reads IDX files, as MNIST has them, one for each field. They may be gzipped."""
        listed = (c_char_p * len(paths))(*(_arguments.path("each of paths", x) for x in paths))
        handle = c_void_p()
        check(training.dataset_open_idx(listed, len(paths), byref(handle)), about_file=True)
        return cls.__new__(cls)._own(handle)

    @classmethod
    def from_folder(
        cls,
        path: Path,
        preprocess: Preprocess | None = None,
        *,
        classes: Iterable[str] | None = None,
        dtype: DTypeLike = "float32",
        layout: Layout = "nhwc",
    ) -> "Dataset":
        """The PNG and JPEG files in a subfolder for each class, and their int32 labels.

        Unless `preprocess` has a size, all get that of the first. `classes` gives the subfolders'
        names in the order of their labels; by default they are sorted.
        """
        options = _structs.FolderOptions(
            preprocess=pointer(given_or_plain(preprocess)._struct),
            type=type_code("dtype", dtype),
            layout=_arguments.choice("layout", layout, LAYOUTS),
        )
        if classes is not None:
            names = _arguments.listed("classes", classes)
            options.classes, options.class_count = _arguments.texts("classes", names), len(names)
        handle, folder = c_void_p(), _arguments.path("path", path)
        check(training.dataset_open_folder(folder, byref(options), byref(handle)), about_file=True)
        return cls.__new__(cls)._own(handle)

    def __len__(self) -> int:
        return int(training.dataset_count(self._handle))

    @property
    def fields(self) -> tuple[Field, ...]:
        return read_fields(partial(training.dataset_field, self._handle))

    @property
    def classes(self) -> list[str]:
        """Of a folder, by label."""
        names = (training.dataset_class(self._handle, label) for label in itertools.count())
        return [decode(name) for name in itertools.takewhile(bool, names)]

    def _part(self, handle: c_void_p) -> "Dataset":
        return Dataset.__new__(Dataset)._own(handle, self, self._reader)

    def subset(self, indices: ArrayLike) -> "Dataset":
        """Those samples, which may repeat."""
        picks, handle = converted("indices", indices, np.dtype(np.uint64)), c_void_p()
        if picks.ndim != 1 or np.asarray(indices).dtype.kind == "b":
            raise ArgumentTypeError("indices must be a list of integers")
        check(training.dataset_subset(self._handle, picks.ctypes.data, picks.size, byref(handle)))
        return self._part(handle)

    def split(
        self,
        *,
        count: int | None = None,
        share: float | None = None,
        by_class: bool = False,
        seed: int = 0,
    ) -> tuple["Dataset", "Dataset"]:
        """So many samples, or that share of them, drawn at random; and the rest.

        With `by_class`, that is drawn from each class of the second field.
        """
        options = _structs.SplitOptions(
            seed=wide("seed", seed),
            count=wide("count", count, 1),
            share=_arguments.positive("share", share),
            by_class=bool(by_class),
        )
        drawn, rest = c_void_p(), c_void_p()
        check(training.dataset_split(self._handle, *map(byref, (options, drawn, rest))))
        return self._part(drawn), self._part(rest)

    def __reduce__(self) -> Any:
        raise TypeError("a data set cannot be copied or pickled")
