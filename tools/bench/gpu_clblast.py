# SPDX-License-Identifier: MIT
"""CLBlast as a peer, on a model of one MatMul or Conv. The weights stay on the device."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import partial

import numpy as np
import onnx
from onnx import helper, numpy_helper

from engines import Array
from gpu_worker import Case, EngineError, Setting

CL_DEVICE_TYPE_ALL = c_uint64(0xFFFFFFFF)
CL_DEVICE_NAME = 0x102B
CL_MEM_READ_WRITE = c_uint64(1)
ROW_MAJOR, AS_IT_IS, TRANSPOSED, CROSS_CORRELATION = 101, 111, 112, 151
MAX_HANDLES = 64
START = c_size_t(0)


def check(status: int, call: str) -> None:
    if status:
        raise EngineError(f"{call} gave status {status}")


def sizes(*values: int) -> list[c_size_t]:
    return [c_size_t(value) for value in values]


class Queue:
    """An OpenCL queue on the device that Triga describes so, with a case's input and output."""

    def __init__(self, description: str, case: Case) -> None:
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        self.blas = ctypes.CDLL("libclblast.so.1")
        device = self.find_device(description)
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.handle = self.create("clCreateCommandQueue", self.context, device, c_uint64(0))
        self.x, self.y = case.array("input"), np.zeros_like(case.array("expected"))
        self.source, self.result = self.upload(self.x), self.upload(self.y)

    def handles(self, call: str, *arguments: object) -> list[c_void_p]:
        found, count = (c_void_p * MAX_HANDLES)(), c_uint32()
        getattr(self.cl, call)(*arguments, MAX_HANDLES, found, byref(count))
        return [c_void_p(handle) for handle in found[: count.value]]

    def find_device(self, description: str) -> c_void_p:
        name = ctypes.create_string_buffer(1024)
        for platform in self.handles("clGetPlatformIDs"):
            for device in self.handles("clGetDeviceIDs", platform, CL_DEVICE_TYPE_ALL):
                status = self.cl.clGetDeviceInfo(device, CL_DEVICE_NAME, *sizes(1024), name, None)
                if not status and name.value.decode().strip() in description:
                    return device
        raise EngineError(f'it has no device "{description}"')

    def create(self, call: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.cl, call), c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        check(status.value, call)
        return c_void_p(handle)

    def transfer(self, call: str, buffer: c_void_p, array: Array, blocking: bool) -> None:
        span = (START, c_size_t(array.nbytes), c_void_p(array.ctypes.data))
        check(getattr(self.cl, call)(self.handle, buffer, blocking, *span, 0, None, None), call)

    def upload(self, array: Array) -> c_void_p:
        size = c_size_t(array.nbytes)
        buffer = self.create("clCreateBuffer", self.context, CL_MEM_READ_WRITE, size, None)
        self.transfer("clEnqueueWriteBuffer", buffer, np.ascontiguousarray(array), True)
        return buffer

    def setting(self, name: str, routine: Callable[[], int]) -> Setting:
        def frame() -> Array:
            self.transfer("clEnqueueWriteBuffer", self.source, self.x, False)
            check(routine(), name)
            self.transfer("clEnqueueReadBuffer", self.result, self.y, True)
            return self.y

        return Setting(name, frame)


def gemm(queue: Queue, name: str, weights: Array, transposed: bool) -> Setting:
    """With its scratch buffer made once, which plain Sgemm would make in each call."""
    (m, k), n = queue.x.shape, weights.shape[1]
    stored = weights.T if transposed else weights
    shape = [ROW_MAJOR, AS_IT_IS, TRANSPOSED if transposed else AS_IT_IS, *sizes(m, n, k)]
    a, b, c = sizes(0, k), sizes(0, stored.shape[1]), sizes(0, n)
    handle, scratch_bytes = byref(queue.handle), c_size_t()
    status = queue.blas.CLBlastSGemmTempBufferSize(*shape, *a, *b, *c, handle, byref(scratch_bytes))
    check(status, "CLBlastSGemmTempBufferSize")
    scratch = queue.upload(np.zeros(scratch_bytes.value, np.uint8)) if scratch_bytes.value else None
    operands = [
        c_float(1),
        queue.source,
        *a,
        queue.upload(stored),
        *b,
        c_float(0),
        queue.result,
        *c,
    ]
    routine = queue.blas.CLBlastSgemmWithTempBuffer
    return queue.setting(name, partial(routine, *shape, *operands, handle, None, scratch))


def convolution(queue: Queue, weights: Array, node: onnx.NodeProto) -> Setting:
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    window = [*weights.shape[2:], *given["pads"][:2], *given["strides"], 1, 1]
    shape = sizes(*queue.x.shape[1:], *window, len(weights), len(queue.x))
    operands = [queue.source, START, queue.upload(weights), START, queue.result, START]
    arguments = [CROSS_CORRELATION, *shape, *operands, byref(queue.handle), None]
    return queue.setting("Convgemm", partial(queue.blas.CLBlastSconvgemm, *arguments))


def open_clblast(description: str, search: bool, case: Case) -> list[Setting]:
    queue = Queue(description, case)
    graph = onnx.load(case.model).graph
    (node,), (tensor,) = graph.node, graph.initializer
    weights = numpy_helper.to_array(tensor)
    if node.op_type == "Conv":
        return [convolution(queue, weights, node)]
    layouts = {"Sgemm": False} | ({"Sgemm, weights transposed": True} if search else {})
    return [gemm(queue, name, weights, transposed) for name, transposed in layouts.items()]
