# SPDX-License-Identifier: MIT
"""Batches of a data set's samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import POINTER, byref, c_void_p
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from numpy.typing import DTypeLike, NDArray

from .. import _arguments
from .._callbacks import Callbacks
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._library import check, failure
from .._preprocess import ENUMS, Flip, PerChannel, _per_channel
from . import _structs
from ._dataset import LAYOUTS, Dataset, Field, Layout, read_fields, write_sample
from ._library import ON_SAMPLE, training
from ._memory import copy_of, type_code, wide, window
from ._turns import Closable, Handle, Turns


@dataclass(frozen=True, slots=True)
class Sample:
    """One sample, for a transform to change."""

    fields: list[NDArray[Any]]
    """Change them in place, or put others of their shapes in the list."""
    index: int
    """In the data set; for a subset, in the one that was made first."""
    epoch: int
    seed: int
    """Take all chance from it, and a resumed run has the same batches."""


@dataclass(frozen=True)
class Position:
    """Which batch comes next. Both count from 0."""

    epoch: int
    batch: int


Transform: TypeAlias = Callable[[Sample], object]


def _transform_sample(transform: Transform, fields: Sequence[Field], address: int) -> None:
    struct = _structs.Sample.from_address(address)
    arrays = [window(struct.fields[at], x.dtype, x.shape).copy() for at, x in enumerate(fields)]
    if transform(Sample(arrays, struct.index, struct.epoch, struct.seed)) is not None:
        raise ArgumentTypeError("a transform must change the sample's fields, and return nothing")
    write_sample(struct, fields, arrays)


def _channels(name: str, values: PerChannel) -> tuple[float, ...]:
    given = _per_channel(name, values)
    return given if isinstance(given, tuple) else (given,)


class Loader(Closable):
    """Iterating gives the batches that are left of an epoch, each a tuple of new arrays.

    A batch depends only on the data, these options, its epoch and its number. So many `threads`
    make batches ahead. `drop_last` leaves out an epoch's last batch if it is smaller.

    Each sample goes through the other options in their order. The first field is taken for a
    picture in `stored_layout`: by default a folder's own, or else "nhwc". Each `flip` is done to
    half of the samples, and they move by up to `shift` pixels. `layout` is the batch's, with an
    axis for the channels. `dtypes` has float32, int32, int64 or None for each field. With `mean` or
    `scale`, the picture becomes the float32 (x - mean) * scale.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 32,
        *,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        threads: int = 0,
        stored_layout: Layout | None = None,
        flip: Flip = "none",
        shift: int = 0,
        layout: Layout | None = None,
        dtypes: Iterable[DTypeLike | None] = (),
        mean: PerChannel | None = None,
        scale: PerChannel | None = None,
        transform: Transform | None = None,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise _arguments.wrong_type("dataset", dataset, "a triga.train.Dataset")
        types = _arguments.listed("dtypes", dtypes)
        if len(types) > len(dataset.fields):
            raise InvalidArgumentError(f"there are more dtypes than {len(dataset.fields)} fields")
        options = _structs.LoaderOptions(
            seed=wide("seed", seed),
            batch_size=_arguments.integer("batch_size", batch_size, 1),
            shuffle=bool(shuffle),
            drop_last=bool(drop_last),
            threads=_arguments.integer("threads", threads),
            flip=_arguments.choice("flip", flip, ENUMS["flip"]),
            shift=_arguments.integer("shift", shift),
            types=tuple(0 if x is None else type_code("dtypes", x) for x in types),
        )
        for name, given in (("stored_layout", stored_layout), ("layout", layout)):
            if given is not None:
                setattr(options, name, _arguments.choice(name, given, LAYOUTS))
        if mean is not None or scale is not None:
            _normalise(options, 0 if mean is None else mean, 1 if scale is None else scale)
        self._callbacks = [dataset._reader] if dataset._reader else []
        fields: list[Field] = []  # known before the first batch is asked for
        if transform is not None:
            if not callable(transform):
                raise _arguments.wrong_type("transform", transform, "a function")
            self._callbacks.append(Callbacks(partial(_transform_sample, transform, fields)))
            options.transform, options.user = ON_SAMPLE, self._callbacks[-1].user
        handle, kept = c_void_p(), (dataset, self._callbacks)
        check(training.loader_create(dataset._handle, byref(options), byref(handle)))
        self._fields = read_fields(partial(training.loader_field, handle))
        fields += self._fields
        self._own(Handle(handle, training.loader_destroy, Turns("loader"), kept))

    @property
    def fields(self) -> tuple[Field, ...]:
        """As the batches have them."""
        return self._fields

    def _check(self, result: int) -> None:
        """For the calls that make batches."""
        if result < 0:
            error = failure(result, about_file=True)
            for callbacks in self._callbacks:
                callbacks.raise_error_of(str(error))
            raise error

    def _tell(self) -> _structs.LoaderPosition:
        position = _structs.LoaderPosition()
        with self._held(in_fit=True) as loader:
            check(training.loader_tell(loader, byref(position)))
        return position

    def __len__(self) -> int:
        """The batches of an epoch."""
        return int(self._tell().batches)

    @property
    def position(self) -> Position:
        position = self._tell()
        return Position(position.epoch, position.batch)

    def seek(self, epoch: int, batch: int = 0) -> None:
        position = _structs.LoaderPosition(epoch=wide("epoch", epoch), batch=wide("batch", batch))
        with self._held() as loader:
            check(training.loader_seek(loader, byref(position)))

    def next(self) -> tuple[NDArray[Any], ...]:
        """The next batch; after an epoch's last one, the next epoch's first."""
        batch = POINTER(_structs.Batch)()
        with self._held() as loader:
            self._check(training.loader_next(loader, byref(batch)))
            return tuple(map(copy_of, batch.contents.fields[: batch.contents.field_count]))

    def __iter__(self) -> Iterator[tuple[NDArray[Any], ...]]:
        epoch = self.position.epoch
        while self.position.epoch == epoch:
            yield self.next()


def _normalise(options: _structs.LoaderOptions, mean: PerChannel, scale: PerChannel) -> None:
    means, scales = _channels("mean", mean), _channels("scale", scale)
    if 0 in scales:  # to the library, it would mean 1
        raise InvalidArgumentError(f"scale must not be 0, but is {scale}")
    count = max(len(means), len(scales))
    if {len(means), len(scales)} - {1, count}:
        raise InvalidArgumentError(f"mean has {len(means)} numbers, but scale has {len(scales)}")
    options.mean, options.scale = means * (count // len(means)), scales * (count // len(scales))
