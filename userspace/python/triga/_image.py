# SPDX-License-Identifier: MIT
"""Images in memory, in dma-bufs and in files."""

import errno
from collections.abc import Sequence
from ctypes import byref, c_void_p
from functools import partial
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments, _arrays, _pixels, _structs
from ._arguments import Descriptor, File, Path
from ._errors import InvalidArgumentError, UnsupportedError
from ._formats import (
    ENCODING_NAMES,
    ENCODINGS,
    PLANES,
    Encoding,
    following_stride,
    format_code,
    format_name,
)
from ._library import check, codec, imaging
from ._matrix import Mapping
from ._pixels import Rows
from ._preprocess import Preprocess, given_or_plain
from ._targets import Layout, array_target, target_size

MAX_OFFSET = 2**63
FIRST_PIXEL = Preprocess(crop=(0, 0, 1, 1), sampling="nearest")
UNREAD_PIXEL, UNREAD = array_target((1, 1), FIRST_PIXEL, None, "hwc", None, None)
# Where the first plane has luma, whose black the library paints for the limited range.
LUMA: dict[str, Any] = {
    **dict.fromkeys(("nv12", "nv21", "i420", "yv12"), ...),
    "yuyv": (..., 0),
    "uyvy": (..., 1),
}


class Plane(NamedTuple):
    """Where a plane lies in a dma-buf. The default stride is that of rows without gaps."""

    fd: File
    offset: int = 0
    stride: int | None = None


def describe(format: str | int, width: int, height: int, encoding: Encoding) -> _structs.Image:
    return _structs.Image(
        format=format_code(format),
        width=_arguments.integer("width", width, 1),
        height=_arguments.integer("height", height, 1),
        encoding=_arguments.choice("encoding", encoding, ENCODINGS),
    )


def _count_planes(struct: _structs.Image, given: int, or_one: bool) -> None:
    name = format_name(struct.format)
    if given != len(PLANES[name]) and not (or_one and given == 1):
        raise InvalidArgumentError(f"planes has {given} items, but {name} has {len(PLANES[name])}")
    struct.plane_count = given


class Image:
    """Pixels, and how they lie. It shows the memory that it is given, and keeps that alive.

    `data` is a buffer, a uint8 array or a DLPack tensor:

    - [height, width] or [height, width, channels], whose format is by default grey, RGB or RGBA;
    - [height * 3 / 2, width] for NV12, NV21, I420 and YV12, as in OpenCV;
    - flat, with `format`, `width` and `height`. Planes then follow each other, as in V4L2.

    Gaps between rows cost no copy. An array with other strides is copied now.
    `format` is a name such as "nv12", or DRM's fourcc as a number.
    """

    __slots__ = ("__weakref__", "_files", "_rows", "_struct")
    _files: tuple[Descriptor, ...]
    _rows: tuple[Rows, ...]
    _struct: _structs.Image

    def __init__(
        self,
        data: Any,
        format: str | int | None = None,
        width: int | None = None,
        height: int | None = None,
        *,
        stride: int | None = None,
        offset: int = 0,
        encoding: Encoding = "bt601",
    ) -> None:
        array = _pixels.pixel_array("data", data)
        asked = None if format is None else format_name(format_code(format))
        _pixels.check_mode(data, asked)
        name = asked or _pixels.guess_format(array)
        if array.ndim > 1:
            columns, rows = _pixels.whole_size(array, name)
            width, height = columns if width is None else width, rows if height is None else height
        elif width is None or height is None:
            raise InvalidArgumentError("flat data needs a width and a height")
        struct = describe(name, width, height, encoding)
        if array.ndim > 1:
            array = _pixels.check_whole(array, name, struct.width, struct.height)
        offset = _arguments.integer("offset", offset, 0, MAX_OFFSET)
        self._show(
            struct, _pixels.rows_of("data", array, offset, _arguments.count("stride", stride))
        )
        self._check()

    def _show(self, struct: _structs.Image, *rows: Rows) -> None:
        self._struct, self._rows, self._files = struct, rows, ()
        for plane, (span, offset, stride) in zip(struct.planes, rows, strict=False):
            plane.data, plane.bytes = span.address, span.bytes
            plane.offset, plane.stride = offset, stride

    def _check(self) -> None:
        """The library checks an image when it is used, and one pixel is use enough."""
        how = FIRST_PIXEL._struct
        check(imaging.image_to_array(byref(self._struct), byref(how), byref(UNREAD), None))

    @staticmethod
    def from_planes(
        planes: Sequence[Any],
        format: str | int,
        width: int | None = None,
        height: int | None = None,
        *,
        strides: Sequence[int] | None = None,
        encoding: Encoding = "bt601",
    ) -> "Image":
        """Of an array or buffer for each plane. Flat ones need the size, and may have `strides`."""
        name = format_name(format_code(format))
        arrays = [
            _pixels.pixel_array(f"plane {index}", plane)
            for index, plane in enumerate(_arguments.listed("planes", planes))
        ]
        if arrays and arrays[0].ndim > 1:
            columns, rows = _pixels.plane_size("plane 0", arrays[0], name, 0)
            width, height = columns if width is None else width, rows if height is None else height
        elif width is None or height is None:
            raise InvalidArgumentError("flat planes need a width and a height")
        struct = describe(name, width, height, encoding)
        _count_planes(struct, len(arrays), or_one=False)
        steps = [None] * len(arrays) if strides is None else _arguments.listed("strides", strides)
        if len(steps) != len(arrays):
            raise InvalidArgumentError(f"there are {len(arrays)} planes, but {len(steps)} strides")
        found = []
        for index, (array, form, step) in enumerate(zip(arrays, PLANES[name], steps, strict=True)):
            what = f"plane {index}"
            if array.ndim > 1:
                _pixels.plane_size(what, array, name, index)
                _pixels.check_covers(what, array, form.rows(height), form.row_bytes(width))
            found.append(_pixels.rows_of(what, array, 0, _arguments.count("strides", step)))
        image = Image.__new__(Image)
        image._show(struct, *found)
        image._check()
        return image

    @staticmethod
    def from_dmabuf(
        planes: File | Plane | Sequence[Plane],
        format: str | int,
        width: int,
        height: int,
        *,
        encoding: Encoding = "bt601",
        modifier: int = 0,
        fence: File | None = None,
        fence_timeout: float | None = 10,
    ) -> "Image":
        """Of dma-bufs, or other files that can be mapped. All fds are duplicated.

        One fd or Plane stands for planes that follow each other. Each use of the image waits for
        the sync_file `fence`, for up to `fence_timeout` seconds, and checks the buffers' sizes.
        """
        if isinstance(planes, Plane) or not isinstance(planes, Sequence):
            planes = [planes if isinstance(planes, Plane) else Plane(planes)]
        struct = describe(format, width, height, encoding)
        _count_planes(struct, len(planes), or_one=True)
        struct.flags = _structs.IMAGE_DMABUF
        struct.modifier = _arguments.integer("modifier", modifier, 0, 2**64 - 1)
        files = []
        for index, given in enumerate(planes):
            what, plane = f"plane {index}", struct.planes[index]
            fd, offset, stride = _arguments.instance(what, given, Plane)
            files.append(Descriptor(what, fd))
            plane.fd = files[-1].fileno()
            plane.offset = _arguments.integer(f"{what}: offset", offset, 0, MAX_OFFSET)
            plane.stride = _arguments.count(f"{what}: stride", stride)
        if fence is not None:
            files.append(Descriptor("fence", fence))
            struct.flags |= _structs.IMAGE_FENCE
            struct.fence = files[-1].fileno()
        struct.fence_timeout_ms = _arguments.milliseconds("fence_timeout", fence_timeout)
        image = Image.__new__(Image)
        image._struct, image._rows, image._files = struct, (), tuple(files)
        if modifier:
            image._check()  # which refuses it before any wait
        return image

    @staticmethod
    def _adopt(handle: c_void_p) -> "Image":
        assert handle.value
        struct = _structs.Image.from_buffer_copy(_structs.Image.from_address(handle.value))
        whole = struct.planes[0]
        span = _pixels.library_span(whole.data, whole.bytes, imaging.image_destroy, handle.value)
        image = Image.__new__(Image)
        image._show(struct, Rows(span, whole.offset, whole.stride))
        return image

    @staticmethod
    def new(format: str | int, width: int, height: int, *, encoding: Encoding = "bt601") -> "Image":
        """A black image without gaps."""
        wanted, handle = describe(format, width, height, encoding), c_void_p()
        check(imaging.image_create(wanted.format, wanted.width, wanted.height, byref(handle)))
        image = Image._adopt(handle)
        image._struct.encoding = wanted.encoding
        if encoding.endswith("_full") and image.format in LUMA:
            image.planes[0][LUMA[image.format]] = 0
        return image

    @staticmethod
    def open(path: Path) -> "Image":
        """Of a PNG or JPEG file: upright, and grey, RGB or RGBA."""
        handle = c_void_p()
        check(codec.image_open(_arguments.path("path", path), byref(handle)), about_file=True)
        return Image._adopt(handle)

    @staticmethod
    def decode(data: Any) -> "Image":
        """The same, of a file's bytes."""
        content, handle = _arrays.flat_bytes("data", data), c_void_p()
        check(codec.image_decode(content.ctypes.data, content.size, byref(handle)))
        return Image._adopt(handle)

    def save(self, path: Path) -> None:
        """As PNG or JPEG, by the end of `path`."""
        check(codec.image_save(byref(self._struct), _arguments.path("path", path)), about_file=True)

    @property
    def format(self) -> str:
        return format_name(self._struct.format)

    @property
    def fourcc(self) -> int:
        """DRM's number for the format."""
        return int(self._struct.format)

    @property
    def width(self) -> int:
        return int(self._struct.width)

    @property
    def height(self) -> int:
        return int(self._struct.height)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._struct.width, self._struct.height

    @property
    def encoding(self) -> Encoding:
        return ENCODING_NAMES[int(self._struct.encoding)]

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, for each plane."""
        forms, planes = PLANES[self.format], self._struct.planes
        if self._struct.plane_count > 1:
            return tuple(planes[i].stride or x.row_bytes(self.width) for i, x in enumerate(forms))
        first = planes[0].stride or forms[0].row_bytes(self.width)
        return first, *(following_stride(forms, first, self.width) for _ in forms[1:])

    @property
    def planes(self) -> tuple[NDArray[np.uint8], ...]:
        """Views of the pixels, [rows, columns] or [rows, columns, channels]."""
        if not self._rows:
            message = "an image in dma-bufs has no arrays; convert() it first"
            raise UnsupportedError(message, errno.EOPNOTSUPP)
        arrays, (span, offset, _) = [], self._rows[0]
        for index, (form, stride) in enumerate(zip(PLANES[self.format], self.strides, strict=True)):
            if index < len(self._rows):
                span, offset, _ = self._rows[index]
            arrays.append(Rows(span, offset, stride).array(form, self.width, self.height))
            offset += stride * form.rows(self.height)
        return tuple(arrays)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """The only plane; or all as OpenCV has them, [height * 3 / 2, width]."""
        planes = self.planes
        if len(planes) == 1:
            whole = planes[0]
        elif self.width % 2 or self.height % 2:
            raise InvalidArgumentError(f"{self!r} has an odd side, so use its planes")
        elif len(self._rows) == 1 and self.strides[0] == self.width:
            span, offset, _ = self._rows[0]
            shape = (self.height * 3 // 2, self.width)
            whole = np.ndarray(shape, np.uint8, np.asarray(span), offset)
        elif copy is False:
            raise InvalidArgumentError(f"the planes of {self!r} become one array only by a copy")
        else:
            whole = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, self.width)
        return np.array(whole, dtype) if copy else np.asarray(whole, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        restore = partial(Image.from_planes, encoding=self.encoding)
        return restore, (self.planes, self.format, self.width, self.height)

    def __repr__(self) -> str:
        return f"<triga.Image {self.format} {self.width}x{self.height}>"

    @overload
    def convert(
        self,
        format: str | int | None = None,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        encoding: Encoding | None = None,
        out: "Image | None" = None,
        return_mapping: Literal[False] = False,
    ) -> "Image": ...

    @overload
    def convert(
        self,
        format: str | int | None = None,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        encoding: Encoding | None = None,
        out: "Image | None" = None,
        return_mapping: Literal[True],
    ) -> tuple["Image", Mapping]: ...

    def convert(
        self,
        format: str | int | None = None,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        encoding: Encoding | None = None,
        out: "Image | None" = None,
        return_mapping: bool = False,
    ) -> "Image | tuple[Image, Mapping]":
        """A new image, or `out`, of another format, (width, height) or encoding."""
        how = given_or_plain(preprocess)
        asked = target_size(size, how)
        if out is None:
            width, height = asked or how._picture_size(self.width, self.height)
            name = self.format if format is None else format
            out = Image.new(name, width, height, encoding=encoding or self.encoding)
        else:
            _arguments.instance("out", out, Image)._check_target(format, asked, encoding)
        mapping = _structs.Mapping()
        structs = self._struct, how._struct, out._struct, mapping
        check(imaging.image_convert(*map(byref, structs)))
        return (out, Mapping._from_struct(mapping)) if return_mapping else out

    def _check_target(
        self,
        format: str | int | None,
        size: tuple[int, int] | None,
        encoding: Encoding | None,
    ) -> None:
        name = None if format is None else format_name(format_code(format))
        for asked, actual in ((name, self.format), (size, self.size), (encoding, self.encoding)):
            if asked is not None and asked != actual:
                raise InvalidArgumentError(f"{asked} is asked for, but out has {actual}")
        if not all(rows.span.writable for rows in self._rows):
            raise InvalidArgumentError("out is read-only, or a copy of an array without dense rows")

    @overload
    def to_array(
        self,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        layout: Layout = "hwc",
        dtype: DTypeLike | None = None,
        out: Any = None,
        return_mapping: Literal[False] = False,
    ) -> NDArray[Any]: ...

    @overload
    def to_array(
        self,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        layout: Layout = "hwc",
        dtype: DTypeLike | None = None,
        out: Any = None,
        return_mapping: Literal[True],
    ) -> tuple[NDArray[Any], Mapping]: ...

    def to_array(
        self,
        preprocess: Preprocess | None = None,
        *,
        size: tuple[int, int] | None = None,
        layout: Layout = "hwc",
        dtype: DTypeLike | None = None,
        out: Any = None,
        return_mapping: bool = False,
    ) -> NDArray[Any] | tuple[NDArray[Any], Mapping]:
        """Converts, resamples and normalises in one pass, into a new array or a dense `out`.

        `size` is (width, height). The default `dtype` is float32 with a mean or a scale, and
        else uint8. The channels are RGB unless `preprocess` or the shape of `out` says otherwise.
        """
        how = given_or_plain(preprocess)
        array, target = array_target(self.size, how, size, layout, dtype, out)
        mapping = _structs.Mapping()
        check(imaging.image_to_array(*map(byref, (self._struct, how._struct, target, mapping))))
        return (array, Mapping._from_struct(mapping)) if return_mapping else array
