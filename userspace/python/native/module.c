// SPDX-License-Identifier: MIT
/* The module's start, and its exceptions. */
#include "native.h"

struct borrowed borrowed;

int raise_failure(int code)
{
	PyObject *error = PyObject_CallFunction(borrowed.make_error, "iy", -code, triga_error());

	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	Py_XDECREF(error);
	return -1;
}

int check_argument_count(Py_ssize_t given, Py_ssize_t wanted)
{
	if (given == wanted)
		return 0;
	PyErr_Format(PyExc_TypeError, "it takes %zd arguments, not %zd", wanted, given);
	return -1;
}

static bool borrow(PyObject **object, const char *module_name, const char *name)
{
	PyObject *module = PyImport_ImportModule(module_name);

	*object = module ? PyObject_GetAttrString(module, name) : NULL;
	Py_XDECREF(module);
	return *object;
}

static PyMethodDef functions[] = {
	{ "callback_addresses", callbacks_addresses, METH_NOARGS },
	{ "collect", METHOD(ports_collect), METH_FASTCALL },
	{ "retype_capsule", dlpack_retype, METH_VARARGS },
	{ "take_log", log_take, METH_NOARGS },
	{ "training_callback_addresses", callbacks_training_addresses, METH_NOARGS },
	{ NULL },
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "triga._native",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module, *type;

	borrowed.dtype_name = PyUnicode_InternFromString("dtype");
	if (!borrowed.dtype_name || !borrow(&borrowed.ndarray, "numpy", "ndarray") ||
	    !borrow(&borrowed.empty, "numpy", "empty") ||
	    !borrow(&borrowed.make_error, "triga._errors", "make_error"))
		return NULL;
	module = PyModule_Create(&definition);
	if (!module)
		return NULL;
	type = ports_create_type();
	if (PyModule_AddObjectRef(module, "Ports", type))
		Py_CLEAR(module);
	else
		log_start();
	Py_XDECREF(type);
	return module;
}
