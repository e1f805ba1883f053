# SPDX-License-Identifier: MIT
"""The libraries beside this file, through ctypes, which lets go of the GIL for each call."""

import contextlib
import ctypes
import errno
import logging
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from . import _native
from ._errors import Error, FileError, make_error
from ._structs import Shape

# A signature is a letter for the result, and one for each argument.
TYPES: dict[str, Any] = {
    "-": None,
    "b": c_bool,
    "d": c_double,
    "f": ctypes.c_float,
    "h": POINTER(Shape),
    "i": c_int,
    "l": ctypes.c_int64,
    "L": ctypes.c_uint64,
    "p": c_void_p,
    "s": c_char_p,
    "u": c_uint,
    "z": c_size_t,
}
FOLDER = os.path.dirname(os.path.abspath(__file__))
LOGGER = logging.getLogger("triga")
LOG_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)


class Library:
    """Its attributes are the functions, without `triga_`. The first one used loads the file."""

    def __init__(self, name: str, *bundled: str, **signatures: str) -> None:
        self.bundled = bundled
        self.path = os.path.join(FOLDER, "lib", f"lib{name}.so.0")
        self.signatures = signatures

    def __getattr__(self, name: str) -> Any:
        if name not in self.signatures:
            raise AttributeError(name)
        # A wheel's copy would also serve all that the process loads later, so it comes last.
        for soname in self.bundled:
            with contextlib.suppress(OSError):
                ctypes.CDLL(soname)
        try:
            function = ctypes.CDLL(self.path)[f"triga_{name}"]
        except OSError as error:
            raise FileError(f"cannot load {self.path}: {error}", errno.ELIBBAD) from None
        result, arguments = self.signatures[name].split(":")
        function.restype = TYPES[result]
        function.argtypes = [TYPES[letter] for letter in arguments]
        setattr(self, name, function)
        return function


core = Library(
    "triga",
    version="s:",
    error="s:",
    type_name="s:i",
    device_query="i:up",
    device_missing="i:up",
    runtime_create="i:pp",
    runtime_destroy="-:p",
    runtime_threads="u:p",
    runtime_device="i:pup",
    model_open="i:spp",
    model_load="i:pzpp",
    model_save="i:psp",
    model_compile="i:ppp",
    model_compiled="i:pzp",
    model_destroy="-:p",
    model_name="s:p",
    model_format="s:p",
    model_label_count="z:p",
    model_label="s:pz",
    model_graph="p:p",
    graph_input_count="z:p",
    graph_output_count="z:p",
    graph_input="p:pz",
    graph_output="p:pz",
    graph_look_up="p:ps",
    graph_metadata="b:pzpp",
    value_name="s:p",
    value_type="i:p",
    value_shape="h:p",
    value_usual_shape="h:p",
    value_dim_name="s:pi",
    value_layout="i:p",
    session_create="i:ppp",
    session_destroy="-:p",
    session_model="p:p",
    session_input_count="z:p",
    session_output_count="z:p",
    session_input_at="p:pz",
    session_output_at="p:pz",
    session_needs_input="b:pz",
    session_prepare="i:p",
    session_step_count="z:p",
    session_step="p:pz",
    session_set_callbacks="-:pppp",
    session_set_timing="-:pb",
    session_memory="i:pp",
    session_save_cache="i:ppzp",
    session_trim="i:pu",
    session_predict="i:p",
    session_schedule="i:pp",
    session_job="i:pzp",
    session_transfer="i:pzp",
    step_index="z:p",
    step_name="s:p",
    step_type="s:p",
    step_kernel="s:p",
    step_device="s:p",
    step_reason="s:p",
    step_flops="L:p",
    step_nanoseconds="l:p",
    step_span="z:p",
    step_input_count="z:p",
    step_output_count="z:p",
    step_input="p:pz",
    step_output="p:pz",
    stream_create="i:ppp",
    stream_destroy="-:p",
    stream_session="p:pz",
    stream_next="p:p",
    stream_pending="z:p",
    stream_fd="i:p",
    tensor_name="s:p",
    tensor_type="i:p",
    tensor_shape="h:p",
    tensor_set_layout="i:pi",
    tensor_resize="i:pp",
    tensor_write="i:ppzi",
    tensor_read="i:ppzi",
    tensor_bind="i:ppz",
)
imaging = Library(
    "triga-image",
    format_name="s:u",
    format_find="u:s",
    image_create="i:uuup",
    image_destroy="-:p",
    image_convert="i:pppp",
    image_to_array="i:pppp",
    image_to_tensor="i:pppzp",
    model_attach="i:psppp",
    model_frame="i:pspp",
    session_set_frame="i:psp",
    matrix_then="-:pp",
    matrix_translate="-:pdd",
    matrix_scale="-:pdd",
    matrix_rotate="-:pddd",
    matrix_invert="i:p",
    matrix_apply="-:ppz",
    matrix_fit="i:pippz",
    boxes_decode="i:ppzpzpp",
    boxes_suppress="i:ppp",
    boxes_to_source="i:ppp",
    points_to_source="i:ppz",
    head_priors="i:ppzp",
)
codec = Library(
    "triga-codec",
    "libjpeg.so.62",
    "libpng16.so.16",
    image_decode="i:pzp",
    image_open="i:sp",
    image_save="i:ps",
)
quant = Library("triga-quant", model_quantize="i:pppp", quantize_report_destroy="-:p")

# Now, since loading it after a failure would take time in which the message could change.
_message = core.error


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def forward_log() -> None:
    for level, line in _native.take_log() or ():
        LOGGER.log(LOG_LEVELS[level], "%s", line.decode(errors="backslashreplace"))


def failure(result: int, about_file: bool = False) -> Error:
    return make_error(-result, _message(), about_file)


def check(result: int, about_file: bool = False) -> None:
    """Raises the error of a call that has just returned `result` on this thread."""
    error = failure(result, about_file) if result < 0 else None
    forward_log()
    if error:
        raise error
