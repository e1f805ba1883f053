# SPDX-License-Identifier: MIT
"""Feeds other than arrays that can be bound as they are."""

import errno
from collections.abc import Mapping as Dictionary
from collections.abc import Sequence
from ctypes import byref
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _arrays, _structs
from ._errors import InvalidArgumentError
from ._formats import PLANES
from ._image import Image
from ._library import check, core, decode, imaging
from ._matrix import Mapping
from ._preprocess import Preprocess, given_or_plain
from ._targets import tensor_shape
from ._types import dtype_of, make_shape, read_shape

Feeds: TypeAlias = Dictionary[str, Any]
PLANE_NAMES = {1: ("pixels",), 2: ("y", "uv"), 3: ("y", "u", "v")}


class ImageInput:
    """One image or a batch, to be preprocessed straight into the input that it is fed to.

    Where the model leaves the size open, it is that of `preprocess`, or else the first picture's.
    """

    def __init__(
        self, images: Image | Sequence[Image], preprocess: Preprocess | None = None
    ) -> None:
        listed = [images] if isinstance(images, Image) else images
        if not isinstance(listed, Sequence):
            raise _arguments.wrong_type("images", images, "a triga.Image or a list of them")
        self._images = tuple(_arguments.instance("each of images", x, Image) for x in listed)
        if not self._images:
            raise InvalidArgumentError("images is empty")
        self._preprocess = given_or_plain(preprocess)
        self._mappings: list[_structs.Mapping] = []

    @property
    def mappings(self) -> list[Mapping]:
        """For each image, the way back from the input that it was last fed to."""
        if not self._mappings:
            raise InvalidArgumentError("there is no mapping before a run", errno.ENODATA)
        return [Mapping._from_struct(mapping) for mapping in self._mappings]

    @property
    def mapping(self) -> Mapping:
        """That of the only image."""
        if len(self._images) > 1:
            raise InvalidArgumentError(f"there are {len(self._images)} images, so use mappings")
        return self.mappings[0]


def as_dict(feeds: Feeds) -> dict[str, Any]:
    if not isinstance(feeds, Dictionary):
        raise _arguments.wrong_type("input_feed", feeds, "a dict from names to arrays")
    return dict(feeds)


@dataclass(frozen=True)
class Input:
    index: int
    tensor: int
    value: int
    dtype: np.dtype[Any]
    needed: bool
    place: str  # for messages


class Inputs:
    """Those of one session of the library."""

    def __init__(self, session: int) -> None:
        self._session = session
        self._model = core.session_model(session)
        self._graph = core.model_graph(self._model)
        self._model_name = decode(core.model_name(self._model))
        self.by_name: dict[str, Input] = {}
        for index in range(core.session_input_count(session)):
            tensor = core.session_input_at(session, index)
            name = core.tensor_name(tensor)
            self.by_name[decode(name)] = Input(
                index=index,
                tensor=tensor,
                value=core.graph_input(self._graph, index) or core.graph_look_up(self._graph, name),
                dtype=dtype_of(core.tensor_type(tensor)),
                needed=core.session_needs_input(session, index),
                place=f'{self._model_name}: input "{decode(name)}"',
            )

    def find(self, name: str) -> Input:
        _arguments.text("an input's name", name)
        if name in self.by_name:
            return self.by_name[name]
        names = ", ".join(f'"{other}"' for other in self.by_name) or "none"
        message = f'{self._model_name}: there is no input "{name}"; it has {names}'
        raise InvalidArgumentError(message, errno.ENOENT)

    def adapt(self, name: str, value: Any) -> NDArray[Any] | tuple[int, ...]:
        """An array to bind, or the indices of the inputs that have been written."""
        if name not in self.by_name and self._takes_frames(name):
            return self._set_frame(name, value)
        input = self.find(name)
        is_batch = isinstance(value, list | tuple) and value and isinstance(value[0], Image)
        if is_batch or isinstance(value, Image):
            value = ImageInput(value)
        if not isinstance(value, ImageInput):
            return _arrays.dense(input.place, value, input.dtype)
        self._write_images(input, value)
        return (input.index,)

    def write(self, feeds: Feeds) -> None:
        """Copies all feeds in, for a session that someone else runs."""
        written: set[int] = set()
        for name, value in as_dict(feeds).items():
            adapted = self.adapt(name, value)
            if isinstance(adapted, tuple):
                written.update(adapted)
                continue
            input = self.by_name[name]
            self.resize(input, adapted.shape)
            data = adapted.ctypes.data, adapted.nbytes
            check(core.tensor_write(input.tensor, *data, _structs.LAYOUT_DECLARED))
            written.add(input.index)
        for input in self.by_name.values():
            if input.needed and input.index not in written:
                message = f"{input.place}: it is missing from the feed"
                raise InvalidArgumentError(message, errno.ENODATA)

    @staticmethod
    def resize(input: Input, dims: Sequence[int]) -> None:
        check(core.tensor_resize(input.tensor, byref(make_shape(dims))))

    def _write_images(self, input: Input, feed: ImageInput) -> None:
        images, how = feed._images, feed._preprocess
        declared = read_shape(core.value_shape(input.value))
        if (usual := core.value_usual_shape(input.value)) and (dims := read_shape(usual)):
            batch = declared[:-3] if declared else dims[:-3]
            declared = (*batch, *dims[-3:])
        try:
            layout = core.value_layout(input.value)
            shape, layout = tensor_shape(declared, layout, images[0].size, how, len(images))
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{input.place}: {error}") from None
        self.resize(input, shape)
        check(core.tensor_set_layout(input.tensor, layout))
        mappings = [_structs.Mapping() for _ in images]
        for item, (image, mapping) in enumerate(zip(images, mappings, strict=True)):
            source = byref(image._struct), byref(how._struct)
            check(imaging.image_to_tensor(*source, input.tensor, item, byref(mapping)))
        feed._mappings = mappings

    def _takes_frames(self, name: str) -> bool:
        encoded = _arguments.text("an input's name", name)
        return not imaging.model_frame(self._model, encoded, None, None)

    def _set_frame(self, name: str, frame: Any) -> tuple[int, ...]:
        place = f'{self._model_name}: input "{name}" has attached preprocessing, so its feed'
        image = _arguments.instance(place, frame, Image)
        encoded = _arguments.text("an input's name", name)
        check(imaging.session_set_frame(self._session, encoded, byref(image._struct)))
        planes = PLANE_NAMES[len(PLANES[image.format])]
        return tuple(self.find(f"{name}.{plane}").index for plane in planes)
