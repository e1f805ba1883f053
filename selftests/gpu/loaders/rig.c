// SPDX-License-Identifier: MIT
#include <sys/eventfd.h>
#include <unistd.h>

#include "open_files.h"
#include "rig.h"

const char *device;
static int fds_before;

/* Drivers open files of their own at their first use. */
void rig_start(int argc, char **argv)
{
	struct triga_session *session;

	if (argc < 2)
		exit(2);
	device = argv[1];
	if (argc > 2)
		cmocka_set_test_filter(argv[2]);
	expect_success(net_create(ON(device, .strict = 1), &session));
	expect_success(net_run(session));
	triga_session_destroy(session);
}

int rig_begin_test(void **state)
{
	shim = (struct shim){ FAULT_NONE };
	fds_before = count_open_files();
	return 0;
}

int rig_end_test(void **state)
{
	assert_int_equal(shim.alive, 0);
	assert_int_equal(count_open_files(), fds_before);
	return 0;
}

int net_create(const struct triga_session_options *options, struct triga_session **session)
{
	struct triga_reduce_attrs max = { .kind = TRIGA_REDUCE_MAX };
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *y;
	struct triga_model *model;
	int err;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(COUNT));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &max, x, triga_graph_add_ints(graph, INTS(0)));
	y = triga_graph_add_binary(graph, TRIGA_SUB, y, x);
	add_named_output(graph, triga_graph_add_binary(graph, TRIGA_MUL, y, x), "y");
	model = model_of(graph);
	err = triga_session_create(model, options, session);
	triga_model_destroy(model);
	return err;
}

void net_fill(float *x)
{
	static atomic_int calls;
	int first = calls++ % 1000;

	for (int i = 0; i < COUNT; i++)
		x[i] = (float)(first + i);
}

/* The last is the largest. */
bool net_is_right(const float *x, const float *y)
{
	for (int i = 0; i < COUNT; i++) {
		if (y[i] != (x[COUNT - 1] - x[i]) * x[i])
			return false;
	}
	return true;
}

int net_run(struct triga_session *session)
{
	float x[COUNT], y[COUNT];
	int err;

	net_fill(x);
	err = triga_tensor_write(triga_session_input(session, "x"), x, sizeof(x), TRIGA_NCHW);
	if (!err)
		err = triga_session_run(session);
	if (!err)
		err = triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
					TRIGA_NCHW);
	return err || net_is_right(x, y) ? err : triga_fail(-EDOM, "the result is wrong");
}

int start_behind_sync_file(struct triga_session *session)
{
	int sync_file = eventfd(0, EFD_CLOEXEC);
	long waits = shim.sync_file_waits;

	expect_success(triga_session_start(session, TRIGA_OPTIONS(triga_run_options,
								  .sync_files = &sync_file,
								  .sync_file_count = 1)));
	for (int ms = 0; shim.sync_file_waits == waits; ms++) {
		assert_true(ms < 60000);
		assert_int_equal(triga_session_wait(session, 1000000), -ETIME);
	}
	return sync_file;
}

void signal_and_close(int sync_file)
{
	assert_false(eventfd_write(sync_file, 1));
	close(sync_file);
}
