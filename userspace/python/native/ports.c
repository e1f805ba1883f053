// SPDX-License-Identifier: MIT
/*
 * The type Ports, which runs a session on arrays. A run begins and ends within one call, or one of
 * each for a stream, so that no exception of Python's can part the session from its arrays.
 * The GIL guards the fields.
 */
#include "binding.h"

struct ports {
	PyObject head;
	struct binding binding;
	PyObject *wanted; /* of the run in progress; NULL while there is none */
	unsigned long long ticket; /* counts the runs */
	bool cancelled;
};

static PyObject *ports_type;

static PyObject *ports_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	PyObject *dtypes, *index, *adapt;
	unsigned long long session;
	struct ports *ports;

	if (!PyArg_ParseTuple(args, "KO!O!O", &session, &PyTuple_Type, &dtypes, &PyDict_Type,
			      &index, &adapt))
		return NULL;
	ports = (struct ports *)PyType_GenericAlloc(type, 0);
	if (!ports)
		return NULL;
	ports->binding.input_index = Py_NewRef(index);
	ports->binding.adapt = Py_NewRef(adapt);
	if (!binding_init(&ports->binding, (void *)(uintptr_t)session, dtypes))
		return &ports->head;
	Py_DECREF(&ports->head);
	return NULL;
}

static void ports_dealloc(struct ports *ports)
{
	PyTypeObject *type = Py_TYPE(&ports->head);

	binding_free(&ports->binding);
	Py_XDECREF(ports->wanted);
	PyObject_Free(ports);
	Py_DECREF((PyObject *)type);
}

static void end(struct ports *ports)
{
	binding_clear(&ports->binding);
	Py_CLEAR(ports->wanted);
}

static int begin(struct ports *ports, PyObject *feeds, PyObject *wanted, bool plan_new_shapes)
{
	int err;

	if (!PyDict_Check(feeds) || !PyTuple_Check(wanted))
		return raise_failure(triga_fail(-EINVAL, "a run takes a dict and a tuple"));
	if (!ports->binding.session)
		return raise_failure(triga_fail(-EBADF, "the session is closed"));
	if (ports->wanted)
		return raise_failure(triga_fail(-EBUSY, "the session is in the middle of a run"));
	ports->wanted = Py_NewRef(wanted);
	ports->ticket++;
	ports->cancelled = false;
	err = binding_feed(&ports->binding, feeds);
	if (!err)
		err = binding_make_outputs(&ports->binding, wanted, plan_new_shapes);
	if (!err && ports->cancelled)
		err = raise_failure(triga_fail(-ECANCELED, "the run was cancelled"));
	if (err)
		end(ports);
	return err;
}

static int compute(struct triga_session *session, const struct triga_run_options *options)
{
	PyThreadState *thread = PyEval_SaveThread();
	int err = options ? triga_session_start(session, options) : triga_session_run(session);

	if (options && !err)
		err = triga_session_wait(session, -1);
	PyEval_RestoreThread(thread);
	return err;
}

static PyObject *finish(struct ports *ports, int err)
{
	PyObject *results = NULL;

	/* A plan keeps the last run's shape for an output that depends on data, and it can grow. */
	if (err == -ENOSPC && binding_give_up_guesses(&ports->binding))
		err = compute(ports->binding.session, NULL);
	if (err)
		raise_failure(err);
	else
		results = binding_results(&ports->binding, ports->wanted);
	end(ports);
	return results;
}

static PyObject *ports_run(struct ports *ports, PyObject *const *args, Py_ssize_t count)
{
	if (check_argument_count(count, 3) || begin(ports, args[0], args[1], true))
		return NULL;
	return finish(ports, compute(ports->binding.session, PyLong_AsVoidPtr(args[2])));
}

/* The stream plans for new shapes itself, since it knows when the devices are idle. */
static PyObject *ports_start(struct ports *ports, PyObject *const *args, Py_ssize_t count)
{
	const struct triga_run_options *options;
	struct triga_stream *stream;
	PyThreadState *thread;
	int err;

	if (check_argument_count(count, 4) || begin(ports, args[0], args[1], false))
		return NULL;
	options = PyLong_AsVoidPtr(args[2]);
	stream = PyLong_AsVoidPtr(args[3]);
	thread = PyEval_SaveThread();
	err = triga_stream_start(stream, options);
	PyEval_RestoreThread(thread);
	if (!err)
		return Py_NewRef(Py_None);
	raise_failure(err);
	end(ports);
	return NULL;
}

PyObject *ports_collect(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
	struct triga_session *session;
	int err;

	if (check_argument_count(count, 2))
		return NULL;
	err = triga_stream_wait(PyLong_AsVoidPtr(args[0]), 0, &session);
	if (err == -ETIME)
		return Py_NewRef(Py_None);
	for (Py_ssize_t i = 0; session && i < PyTuple_Size(args[1]); i++) {
		PyObject *item = PyTuple_GetItem(args[1], i);
		struct ports *ports = (struct ports *)item;

		if ((PyObject *)Py_TYPE(item) == ports_type && ports->binding.session == session)
			return finish(ports, err);
	}
	raise_failure(err);
	return NULL;
}

/* It keeps the GIL, so the next run cannot begin, and be cancelled in this one's place. */
static PyObject *ports_cancel(struct ports *ports, PyObject *ticket)
{
	bool running = PyLong_AsUnsignedLongLong(ticket) == ports->ticket && ports->wanted;

	if (PyErr_Occurred())
		return NULL;
	if (running && ports->binding.session) {
		ports->cancelled = true;
		triga_session_cancel(ports->binding.session);
	}
	return PyBool_FromLong(running);
}

static PyObject *ports_ticket(struct ports *ports, PyObject *unused)
{
	return PyLong_FromUnsignedLongLong(ports->wanted ? ports->ticket : 0);
}

static PyObject *ports_detach(struct ports *ports, PyObject *unused)
{
	ports->binding.session = NULL;
	return Py_NewRef(Py_None);
}

static PyObject *ports_release(struct ports *ports, PyObject *unused)
{
	if (!ports->binding.session)
		end(ports);
	return Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
	{ "run", METHOD(ports_run), METH_FASTCALL },
	{ "start", METHOD(ports_start), METH_FASTCALL },
	{ "cancel", METHOD(ports_cancel), METH_O },
	{ "ticket", METHOD(ports_ticket), METH_NOARGS },
	{ "detach", METHOD(ports_detach), METH_NOARGS },
	{ "release", METHOD(ports_release), METH_NOARGS },
	{ NULL },
};

PyObject *ports_create_type(void)
{
	static PyType_Slot slots[] = {
		{ Py_tp_new, ports_new },
		{ Py_tp_dealloc, ports_dealloc },
		{ Py_tp_methods, methods },
		{ 0 },
	};
	static PyType_Spec spec = {
		.name = "triga._native.Ports",
		.basicsize = sizeof(struct ports),
		.flags = Py_TPFLAGS_DEFAULT,
		.slots = slots,
	};

	ports_type = PyType_FromSpec(&spec);
	return Py_XNewRef(ports_type);
}
