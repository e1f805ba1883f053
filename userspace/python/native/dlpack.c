// SPDX-License-Identifier: MIT
/* Lets the types that NumPy's DLPack lacks pass through it as unsigned integers. */
#include "native.h"

#define DLPACK_MAJOR 1

/* The start of DLPack's DLTensor. */
struct dlpack_tensor {
	void *data;
	int32_t device[2];
	int32_t rank;
	uint8_t type_code;
	uint8_t type_bits;
};

/* The start of DLManagedTensorVersioned. The older DLManagedTensor starts with its tensor. */
struct dlpack_versioned {
	uint32_t major;
	uint32_t minor;
	void *context;
	void (*deleter)(struct dlpack_versioned *self);
	uint64_t flags;
	struct dlpack_tensor tensor;
};

static struct dlpack_tensor *tensor_of(PyObject *capsule)
{
	struct dlpack_versioned *versioned;

	if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
		return PyCapsule_GetPointer(capsule, "dltensor");
	versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
	if (versioned->major == DLPACK_MAJOR)
		return &versioned->tensor;
	PyErr_Format(PyExc_BufferError, "DLPack %u is unknown", versioned->major);
	return NULL;
}

PyObject *dlpack_retype(PyObject *module, PyObject *args)
{
	struct dlpack_tensor *tensor;
	PyObject *capsule, *old;
	int code;

	if (!PyArg_ParseTuple(args, "Oi", &capsule, &code))
		return NULL;
	tensor = tensor_of(capsule);
	if (!tensor)
		return NULL;
	old = Py_BuildValue("ii", tensor->type_code, tensor->type_bits);
	if (old && code >= 0)
		tensor->type_code = code;
	return old;
}
