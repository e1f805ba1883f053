/* SPDX-License-Identifier: MIT */
/* triga._native: what is too hot, or too delicate, for ctypes. _native.pyi describes it. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

/* The stable ABI of CPython 3.11, the first that has buffers. */
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <triga/stream.h>
#include <triga/triga.h>

/* For functions whose arguments are not those of a PyCFunction. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* What the module keeps from its start. */
struct borrowed {
	PyObject *ndarray;
	PyObject *empty;
	PyObject *dtype_name;
	PyObject *make_error;
};

extern struct borrowed borrowed;

PyMODINIT_FUNC PyInit__native(void);

/* Raise the exception for @code and the calling thread's message. Returns -1. */
int raise_failure(int code);

int check_argument_count(Py_ssize_t given, Py_ssize_t wanted);

PyObject *ports_create_type(void);
PyObject *ports_collect(PyObject *module, PyObject *const *args, Py_ssize_t count);

void log_start(void);
PyObject *log_take(PyObject *module, PyObject *unused);

PyObject *callbacks_addresses(PyObject *module, PyObject *unused);
PyObject *callbacks_training_addresses(PyObject *module, PyObject *unused);

PyObject *dlpack_retype(PyObject *module, PyObject *args);

#endif
