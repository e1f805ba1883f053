// SPDX-License-Identifier: MIT
#include "binding.h"

/* A shorter copy takes less time than getting the GIL back. */
#define LONG_COPY_BYTES 65536

static bool is_known(const struct triga_shape *shape)
{
	return triga_shape_elements(shape) != TRIGA_UNKNOWN;
}

int binding_init(struct binding *binding, struct triga_session *session, PyObject *dtypes)
{
	size_t inputs = triga_session_input_count(session);
	size_t outputs = triga_session_output_count(session);

	if (check_argument_count(PyTuple_Size(dtypes), inputs + outputs))
		return -1;
	binding->inputs = PyMem_Calloc(inputs + outputs, sizeof(struct port));
	if (!binding->inputs) {
		PyErr_NoMemory();
		return -1;
	}
	binding->session = session;
	binding->outputs = binding->inputs + inputs;
	binding->input_count = inputs;
	binding->output_count = outputs;
	for (size_t i = 0; i < inputs + outputs; i++) {
		struct port *port = &binding->inputs[i];

		port->tensor = i < inputs ? triga_session_input_at(session, i) :
					    triga_session_output_at(session, i - inputs);
		port->dtype = Py_NewRef(PyTuple_GetItem(dtypes, i));
		port->needed = i < inputs && triga_session_needs_input(session, i);
		port->fixed = is_known(triga_tensor_shape(port->tensor));
	}
	return 0;
}

void binding_clear(struct binding *binding)
{
	for (size_t i = 0; i < binding->input_count + binding->output_count; i++) {
		struct port *port = &binding->inputs[i];

		/* Also without a view, since a frame's dma-buf may be bound. */
		if (binding->session)
			triga_tensor_bind(port->tensor, NULL, 0);
		PyBuffer_Release(&port->view);
		port->used = false;
	}
}

void binding_free(struct binding *binding)
{
	binding->session = NULL;
	binding_clear(binding);
	for (size_t i = 0; i < binding->input_count + binding->output_count; i++) {
		Py_DECREF(binding->inputs[i].dtype);
		Py_XDECREF(binding->inputs[i].shape_tuple);
	}
	PyMem_Free(binding->inputs);
	Py_XDECREF(binding->input_index);
	Py_XDECREF(binding->adapt);
}

static struct port *port_at(struct port *ports, size_t count, PyObject *index)
{
	size_t at = PyLong_AsSize_t(index);

	if (at < count)
		return &ports[at];
	PyErr_SetString(PyExc_IndexError, "there is no such tensor");
	return NULL;
}

static int check(int err)
{
	return err ? raise_failure(err) : 0;
}

static int fail_input(struct binding *binding, const struct port *port, int code, const char *cause)
{
	return raise_failure(triga_fail(code, "%s: input \"%s\": %s",
					triga_model_name(triga_session_model(binding->session)),
					triga_tensor_name(port->tensor), cause));
}

static int mark_fed(struct binding *binding, struct port *port)
{
	if (port->used)
		return fail_input(binding, port, -EINVAL, "it is fed twice");
	port->used = true;
	return 0;
}

static bool has_dtype(PyObject *array, PyObject *wanted)
{
	PyObject *dtype = PyObject_GetAttr(array, borrowed.dtype_name);
	bool equal = dtype && PyObject_RichCompareBool(dtype, wanted, Py_EQ) > 0;

	Py_XDECREF(dtype);
	return equal;
}

/* Whether @value can be bound as it is. It leaves no exception. */
static bool view_input(const struct port *port, PyObject *value, Py_buffer *view)
{
	if ((PyObject *)Py_TYPE(value) != borrowed.ndarray)
		return false;
	if (!has_dtype(value, port->dtype) || PyObject_GetBuffer(value, view, PyBUF_C_CONTIGUOUS)) {
		PyErr_Clear();
		return false;
	}
	if (view->ndim <= TRIGA_MAX_RANK && (uintptr_t)view->buf % view->itemsize == 0)
		return true;
	PyBuffer_Release(view);
	return false;
}

/* It takes @view over, also on failure. */
static int bind_input(struct binding *binding, struct port *port, Py_buffer *view)
{
	struct triga_shape shape = { .rank = view->ndim };

	if (mark_fed(binding, port)) {
		PyBuffer_Release(view);
		return -1;
	}
	port->view = *view;
	for (int axis = 0; axis < view->ndim; axis++)
		shape.dims[axis] = view->shape[axis];
	if (!triga_shape_equal(&shape, triga_tensor_shape(port->tensor))) {
		binding->resized = true;
		if (check(triga_tensor_resize(port->tensor, &shape)))
			return -1;
	}
	return check(triga_tensor_bind(port->tensor, view->buf, view->len));
}

/* @adapted is an array for @port, or a tuple of the inputs that have been written. */
static int take_adapted(struct binding *binding, struct port *port, PyObject *adapted)
{
	Py_buffer view;

	if (port && view_input(port, adapted, &view))
		return bind_input(binding, port, &view);
	for (Py_ssize_t i = 0; i < PyTuple_Size(adapted); i++) {
		port = port_at(binding->inputs, binding->input_count, PyTuple_GetItem(adapted, i));
		if (!port || mark_fed(binding, port))
			return -1;
	}
	return PyErr_Occurred() ? -1 : 0;
}

static int feed(struct binding *binding, PyObject *name, PyObject *value)
{
	PyObject *index = PyDict_GetItem(binding->input_index, name), *adapted;
	struct port *port = index ? port_at(binding->inputs, binding->input_count, index) : NULL;
	Py_buffer view;
	int err;

	if (index && !port)
		return -1;
	if (port && view_input(port, value, &view))
		return bind_input(binding, port, &view);
	adapted = PyObject_CallFunctionObjArgs(binding->adapt, name, value, NULL);
	if (!adapted)
		return -1;
	err = take_adapted(binding, port, adapted);
	Py_DECREF(adapted);
	return err;
}

int binding_feed(struct binding *binding, PyObject *feeds)
{
	PyObject *name, *value;
	Py_ssize_t at = 0;
	int err = 0;

	binding->resized = false;
	while (!err && PyDict_Next(feeds, &at, &name, &value)) {
		/* Adapting runs Python, which may empty the dict. */
		Py_INCREF(name);
		Py_INCREF(value);
		err = feed(binding, name, value);
		Py_DECREF(name);
		Py_DECREF(value);
	}
	for (size_t i = 0; i < binding->input_count && !err; i++) {
		const struct port *port = &binding->inputs[i];

		if (port->needed && !port->used)
			err = fail_input(binding, port, -ENODATA, "it is missing from the feed");
	}
	return err;
}

static PyObject *tuple_of(const struct triga_shape *shape)
{
	PyObject *tuple = PyTuple_New(shape->rank);

	for (int axis = 0; tuple && axis < shape->rank; axis++) {
		PyObject *dim = PyLong_FromLongLong(shape->dims[axis]);

		if (!dim || PyTuple_SetItem(tuple, axis, dim))
			Py_CLEAR(tuple);
	}
	return tuple;
}

/* A new array of the output's present shape, which only @view holds. */
static int view_new_array(struct port *port, Py_buffer *view)
{
	const struct triga_shape *shape = triga_tensor_shape(port->tensor);
	PyObject *array;
	int err;

	if (!port->shape_tuple || !triga_shape_equal(shape, &port->shape)) {
		Py_XDECREF(port->shape_tuple);
		port->shape = *shape;
		port->shape_tuple = tuple_of(shape);
		if (!port->shape_tuple)
			return -1;
	}
	array = PyObject_CallFunctionObjArgs(borrowed.empty, port->shape_tuple, port->dtype, NULL);
	if (!array)
		return -1;
	err = PyObject_GetBuffer(array, view, PyBUF_WRITABLE);
	Py_DECREF(array);
	return err;
}

static int prepare(struct binding *binding)
{
	PyThreadState *thread = PyEval_SaveThread();
	int err = triga_session_prepare(binding->session);

	PyEval_RestoreThread(thread);
	if (err)
		return raise_failure(err);
	binding->prepared = true;
	for (size_t i = 0; i < binding->output_count; i++)
		binding->outputs[i].late |=
			!is_known(triga_tensor_shape(binding->outputs[i].tensor));
	return 0;
}

int binding_make_outputs(struct binding *binding, PyObject *wanted, bool plan_new_shapes)
{
	bool plans = false;

	for (Py_ssize_t i = 0; i < PyTuple_Size(wanted); i++) {
		struct port *port = port_at(binding->outputs, binding->output_count,
					    PyTuple_GetItem(wanted, i));

		if (!port)
			return -1;
		port->used = true;
		plans |= !port->fixed && !port->late;
	}
	plans &= plan_new_shapes || !binding->resized || !binding->prepared;
	if (plans && prepare(binding))
		return -1;
	for (size_t i = 0; i < binding->output_count; i++) {
		struct port *port = &binding->outputs[i];

		if (!port->used || port->late || !(port->fixed || plans))
			continue;
		if (view_new_array(port, &port->view) ||
		    check(triga_tensor_bind(port->tensor, port->view.buf, port->view.len)))
			return -1;
	}
	return 0;
}

bool binding_give_up_guesses(struct binding *binding)
{
	bool any = false;

	for (size_t i = 0; i < binding->output_count; i++) {
		struct port *port = &binding->outputs[i];

		if (!port->view.obj || port->fixed)
			continue;
		triga_tensor_bind(port->tensor, NULL, 0);
		PyBuffer_Release(&port->view);
		port->late = true;
		any = true;
	}
	return any;
}

/* The new array takes the place of one that was bound. */
static int copy_output(struct port *port)
{
	PyThreadState *thread = NULL;
	Py_buffer view;
	int err;

	if (view_new_array(port, &view))
		return -1;
	if (view.len >= LONG_COPY_BYTES)
		thread = PyEval_SaveThread();
	err = triga_tensor_read(port->tensor, view.buf, view.len, TRIGA_LAYOUT_DECLARED);
	if (thread)
		PyEval_RestoreThread(thread);
	err = check(err);
	if (port->view.obj) {
		triga_tensor_bind(port->tensor, NULL, 0);
		PyBuffer_Release(&port->view);
		port->late = true;
	}
	port->view = view;
	return err;
}

PyObject *binding_results(struct binding *binding, PyObject *wanted)
{
	Py_ssize_t count = PyTuple_Size(wanted);
	PyObject *results = PyList_New(count);

	for (Py_ssize_t i = 0; results && i < count; i++) {
		struct port *port = &binding->outputs[PyLong_AsSize_t(PyTuple_GetItem(wanted, i))];
		bool is_there = port->view.obj &&
				triga_shape_equal(&port->shape, triga_tensor_shape(port->tensor));

		if ((!is_there && copy_output(port)) ||
		    PyList_SetItem(results, i, Py_NewRef(port->view.obj)))
			Py_CLEAR(results);
	}
	return results;
}
