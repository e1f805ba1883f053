// SPDX-License-Identifier: MIT
/*
 * The library's callbacks, which call Python and keep what it raises. Those of ctypes would drop an
 * exception that comes before their first statement, as Ctrl-C's does, and let the work go on.
 *
 * Their @user is a tuple of two functions and a list for the exceptions.
 */
#include "native.h"

#include <triga/quantize.h>

enum {
	FIRST,
	SECOND,
	ERRORS
};

static void keep_exception(PyObject *errors)
{
	PyObject *type, *error, *traceback;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	if (traceback)
		PyException_SetTraceback(error, traceback);
	if (PyList_Append(errors, error))
		PyErr_Clear();
	Py_XDECREF(type);
	Py_XDECREF(error);
	Py_XDECREF(traceback);
}

static int call(PyObject *user, int function, const char *format, ...)
{
	PyGILState_STATE gil = PyGILState_Ensure();
	PyObject *arguments, *result;
	va_list values;
	bool raised;

	va_start(values, format);
	arguments = Py_VaBuildValue(format, values);
	va_end(values);
	result = arguments ? PyObject_CallObject(PyTuple_GetItem(user, function), arguments) : NULL;
	raised = !result;
	if (raised)
		keep_exception(PyTuple_GetItem(user, ERRORS));
	Py_XDECREF(arguments);
	Py_XDECREF(result);
	PyGILState_Release(gil);
	return raised ? triga_fail(-ECANCELED, "a callback has raised an exception") : 0;
}

static int before_step(void *user, const struct triga_step *step)
{
	return call(user, FIRST, "(k)", (unsigned long)step);
}

static int after_step(void *user, const struct triga_step *step)
{
	return call(user, SECOND, "(k)", (unsigned long)step);
}

static int sample(void *user, size_t index, struct triga_session *session)
{
	return call(user, FIRST, "(kk)", (unsigned long)index, (unsigned long)session);
}

static int progress(void *user, const char *stage, size_t done, size_t total)
{
	return call(user, SECOND, "(skk)", stage, (unsigned long)done, (unsigned long)total);
}

PyObject *callbacks_addresses(PyObject *module, PyObject *unused)
{
	triga_step_fn before = before_step, after = after_step;
	triga_progress_fn reporter = progress;
	triga_sample_fn sampler = sample;

	return Py_BuildValue("(kkkk)", (unsigned long)before, (unsigned long)after,
			     (unsigned long)sampler, (unsigned long)reporter);
}
