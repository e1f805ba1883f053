// SPDX-License-Identifier: MIT
/* What the plug-in kit passes on to a driver, and the declarations that are refused. */
#include <triga/builder.h>
#include <triga/kit.h>
#include <triga/quantize.h>

#include "sessions.h"

#define HELD_BYTES 12345
#define PRIORITY (-1)

static int runtime, backends;

static int probe(unsigned int index, struct triga_device_info *info)
{
	info->flags = TRIGA_DEVICE_SOFTWARE;
	return index ? -ENODEV : 0;
}

static int open_device(unsigned int index, const struct triga_runtime_options *options,
		       void **result)
{
	*result = &runtime;
	return 0;
}

static int create_backend(void *handle, const struct triga_backend_options *options, void **result)
{
	assert_ptr_equal(handle, &runtime);
	assert_int_equal(options->priority, PRIORITY);
	backends++;
	*result = &backends;
	return 0;
}

static void destroy_backend(void *backend)
{
	--*(int *)backend;
}

static uint64_t held_bytes(void *backend)
{
	assert_ptr_equal(backend, &backends);
	return HELD_BYTES;
}

/* The graph is a softmax over the last axis of [1, 2, 3, 4]. */
static int supports(void *backend, const struct triga_kit_node *node, struct triga_cost *cost)
{
	const struct triga_kit_tensor *x = triga_kit_input(node, 0);

	assert_ptr_equal(backend, &backends);
	assert_true(triga_shape_equal(&x->shape, TRIGA_SHAPE(1, 4, 2, 3)));
	assert_int_equal(((const struct triga_softmax_attrs *)node->attrs)->axis, 1);
	assert_false(triga_kit_attrs_fit(node, 0));
	assert_null(triga_kit_input(node, 1));
	assert_int_equal(triga_kit_read(x, NULL), -EINVAL);
	return 0;
}

static int compile(void *backend, const struct triga_kit_graph *graph,
		   struct triga_compile *request, void **execution)
{
	*execution = malloc(1);
	request->scratch_bytes = 1;
	return 0;
}

/* Element i of the input is i + 1. */
static int run(void *backend, void *execution, const struct triga_kit_job *job)
{
	static const float two_channels[] = {
		1, 5, 9, 0, 13, 17, 21, 0, 2, 6, 10, 0, 14, 18, 22, 0
	};

	assert_memory_equal(job->inputs[0], two_channels, sizeof(two_channels));
	assert_int_equal(((uintptr_t)job->inputs[0] | (uintptr_t)job->outputs[0]) % 65536, 0);
	assert_true(job->scratch && (uintptr_t)job->scratch % 65536 == 0);
	return triga_fail(-EIO, "the chip is too hot");
}

static const struct triga_device_ops good_ops = {
	.size = sizeof(good_ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = "kitted",
	.probe = probe,
	.open = open_device,
	.backend_create = create_backend,
	.backend_destroy = destroy_backend,
	.execution_destroy = free,
	.memory = held_bytes,
};

static const struct triga_kit_driver good_driver = {
	.size = sizeof(good_driver),
	.ops = &good_ops,
	.layout = TRIGA_NCHW,
	.rank = 4,
	.alignment = 65536,
	.row_alignment = 16,
	.supports = supports,
	.compile = compile,
	.run = run,
};

static struct triga_model *softmax_model(void)
{
	struct triga_softmax_attrs attrs = { .axis = 3 };
	const struct triga_value *x;
	struct triga_graph *graph;
	struct triga_model *model;

	assert_int_equal(triga_graph_create(&graph), 0);
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, 2, 3, 4));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &attrs, x);
	triga_graph_add_output(graph, triga_graph_name(graph, x, "y"));
	assert_int_equal(triga_model_from_graph(graph, NULL, &model), 0);
	return model;
}

static void a_driver_gets_its_own_objects_and_form(void **state)
{
	struct triga_runtime_options devices = { sizeof(devices), "kitted" };
	struct triga_session_options options = { sizeof(options), .runtime_options = &devices,
						 .strict = 1, .priority = PRIORITY };
	struct triga_memory_use use = { sizeof(use) };
	struct triga_model *model = softmax_model();
	struct triga_session *session;
	float x[24];

	for (size_t i = 0; i < 24; i++)
		x[i] = (float)i + 1;
	assert_int_equal(triga_device_register(triga_kit_wrap(&good_driver)), 0);
	assert_ptr_equal(triga_kit_wrap(&good_driver), triga_kit_wrap(&good_driver));
	assert_int_equal(triga_session_create(model, &options, &session), 0);
	feed_floats(session, "x", TRIGA_SHAPE(1, 2, 3, 4), x, 24);
	assert_int_equal(triga_session_run(session), -EIO);
	assert_non_null(strstr(triga_error(), "the chip is too hot"));
	assert_int_equal(triga_session_memory(session, &use), 0);
	assert_int_equal(use.device, HELD_BYTES);
	assert_int_equal(backends, 1);
	triga_session_destroy(session);
	triga_model_destroy(model);
	assert_int_equal(backends, 0);
}

static void assert_refused(const struct triga_kit_driver *driver, const char *cause)
{
	assert_null(triga_kit_wrap(driver));
	assert_non_null(strstr(triga_error(), cause));
}

static void wrong_declarations_are_refused(void **state)
{
	struct triga_kit_driver driver = good_driver;
	struct triga_device_ops ops = good_ops;

	assert_refused(NULL, "its layout");
	driver.layout = TRIGA_NC4HW4;
	assert_refused(&driver, "its layout");
	driver = good_driver;
	driver.row_alignment = 24;
	assert_refused(&driver, "a power of two");
	driver = good_driver;
	driver.run = NULL;
	assert_refused(&driver, "\"run\"");
	driver = good_driver;
	driver.ops = &ops;
	ops.flags = TRIGA_DRIVER_DMABUF;
	assert_refused(&driver, "host memory");
}

static void add_device(const char *name, const struct triga_scheme *scheme)
{
	struct triga_kit_driver driver = good_driver;
	struct triga_device_ops ops = good_ops;
	const struct triga_scheme *found;

	ops.name = name;
	ops.scheme = scheme;
	driver.ops = &ops;
	assert_int_equal(triga_device_register(triga_kit_wrap(&driver)), 0);
	assert_int_equal(triga_device_scheme(name, &found), 0);
	assert_ptr_equal(found, scheme);
}

static int give_nothing(void *user, size_t index, struct triga_session *session)
{
	return 0;
}

static void assert_not_quantised_for(const char *devices, const char *cause)
{
	struct triga_quantize_options options = { sizeof(options), .sample_count = 1,
						  .sample = give_nothing, .devices = devices };
	struct triga_model *model = softmax_model(), *result;

	assert_true(triga_model_quantize(model, &options, &result, NULL) < 0);
	assert_non_null(strstr(triga_error(), cause));
	triga_model_destroy(model);
}

static void schemes_that_cannot_be_obeyed_are_refused(void **state)
{
	static const struct triga_scheme schemes[] = {
		{ sizeof(*schemes), TRIGA_INT8, TRIGA_INT8 },
		{ sizeof(*schemes), TRIGA_UINT8, TRIGA_INT8 },
		{ sizeof(*schemes), TRIGA_INT16, TRIGA_INT8 },
		{ sizeof(*schemes), TRIGA_INT8, TRIGA_INT8, UINT64_C(1) << 63 },
	};

	add_device("signed", &schemes[0]);
	add_device("unsigned", &schemes[1]);
	add_device("wide", &schemes[2]);
	add_device("newer", &schemes[3]);
	assert_not_quantised_for("signed,unsigned", "signed and unsigned want different types");
	assert_not_quantised_for("wide", "device wide: its scheme has a type that is not int8");
	assert_not_quantised_for("newer", "device newer: its scheme has a flag");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_driver_gets_its_own_objects_and_form),
		cmocka_unit_test(wrong_declarations_are_refused),
		cmocka_unit_test(schemes_that_cannot_be_obeyed_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
