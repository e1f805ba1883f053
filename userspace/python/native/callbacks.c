// SPDX-License-Identifier: MIT
/*
 * The library's callbacks, which call Python and keep what it raises. Those of ctypes would drop an
 * exception that comes before their first statement, as Ctrl-C's does, and let the work go on.
 *
 * Their @user is a tuple of two functions and a list for the exceptions.
 */
#include "native.h"

#include <math.h>

#include <triga/quantize.h>
#include <triga/train.h>

enum {
	FIRST,
	SECOND,
	ERRORS
};

/* The message has the exception's id(), by which Python finds it among those of other threads. */
static int keep_exception(PyObject *errors)
{
	PyObject *type, *error, *traceback;
	unsigned long id;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	if (traceback)
		PyException_SetTraceback(error, traceback);
	if (PyList_Append(errors, error))
		PyErr_Clear();
	id = (unsigned long)error;
	Py_XDECREF(type);
	Py_XDECREF(error);
	Py_XDECREF(traceback);
	return triga_fail(-ECANCELED, "a callback has raised an exception (%lu)", id);
}

static int call(PyObject *user, int function, const char *format, ...)
{
	PyGILState_STATE gil = PyGILState_Ensure();
	PyObject *arguments, *result;
	va_list values;
	int err;

	va_start(values, format);
	arguments = Py_VaBuildValue(format, values);
	va_end(values);
	result = arguments ? PyObject_CallObject(PyTuple_GetItem(user, function), arguments) : NULL;
	err = result ? 0 : keep_exception(PyTuple_GetItem(user, ERRORS));
	Py_XDECREF(arguments);
	Py_XDECREF(result);
	PyGILState_Release(gil);
	return err;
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

static int on_sample(void *user, const struct triga_sample *item)
{
	return call(user, FIRST, "(k)", (unsigned long)item);
}

static int on_update(void *user, const struct triga_update *update)
{
	return call(user, FIRST, "(k)", (unsigned long)update);
}

/* The function writes the rate. The trainer refuses one that is not a number. */
static double rate_at(void *user, uint64_t step)
{
	double rate = NAN;

	return call(user, SECOND, "(Kk)", (unsigned long long)step, (unsigned long)&rate) ? NAN :
											    rate;
}

static int on_fit(void *user, const struct triga_metrics *metrics,
		  const struct triga_loader_position *next)
{
	return call(user, FIRST, "(kk)", (unsigned long)metrics, (unsigned long)next);
}

PyObject *callbacks_training_addresses(PyObject *module, PyObject *unused)
{
	struct triga_trainer_options trainer = { .update = on_update, .rate_at = rate_at };
	struct triga_dataset_options dataset = { .read = on_sample };
	triga_fit_fn fit = on_fit;

	return Py_BuildValue("(kkkk)", (unsigned long)dataset.read, (unsigned long)trainer.update,
			     (unsigned long)trainer.rate_at, (unsigned long)fit);
}
