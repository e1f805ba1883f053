// SPDX-License-Identifier: MIT
/*
 * Keeps the library's log until Python takes it. The library holds a lock while it logs, so no
 * Python may run then: a handler or a finaliser could call the library again.
 */
#include "native.h"

#include <stdatomic.h>

#define MAX_KEPT_LINES 65536

struct line {
	struct line *next;
	enum triga_log_level level;
	char text[];
};

/* A stack without a lock, which a fork could leave held. */
static struct line *_Atomic newest;
static atomic_uint kept;

static void keep(void *user, enum triga_log_level level, const char *message)
{
	size_t bytes = strlen(message) + 1;
	struct line *line;

	if (atomic_fetch_add(&kept, 1) >= MAX_KEPT_LINES)
		return;
	line = malloc(sizeof(*line) + bytes);
	if (!line)
		return;
	line->level = level;
	memcpy(line->text, message, bytes);
	line->next = atomic_load(&newest);
	while (!atomic_compare_exchange_weak(&newest, &line->next, line))
		;
}

void log_start(void)
{
	triga_set_log(keep, NULL);
}

PyObject *log_take(PyObject *module, PyObject *unused)
{
	struct line *line, *next;
	PyObject *lines;

	if (!atomic_load(&newest))
		return Py_NewRef(Py_None);
	line = atomic_exchange(&newest, NULL);
	atomic_store(&kept, 0);
	for (lines = PyList_New(0); line; line = next) {
		PyObject *pair = lines ? Py_BuildValue("iy", line->level, line->text) : NULL;

		if (!pair || PyList_Append(lines, pair))
			Py_CLEAR(lines);
		Py_XDECREF(pair);
		next = line->next;
		free(line);
	}
	if (lines)
		PyList_Reverse(lines);
	return lines;
}
