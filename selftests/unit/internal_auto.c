// SPDX-License-Identifier: MIT
/* What "auto" chooses. Toys stand for the drivers, and a made-up /dev for the machine's. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "runtime/auto.h"
#include "runtime/runtime.h"
#include "sessions.h"
#include "toy_device.h"

enum {
	VULKAN,
	OPENCL,
	GLES,
	NPU,
	SIMULATOR,
	ACME,
	DRIVERS
};

/* A letter for each device: real, software, of 16 bits, that with integers, a CPU, or faulty. */
static const char *units[DRIVERS];
static unsigned int probes[DRIVERS];
static struct text warnings;
static char root[32] = "/tmp/triga-auto-XXXXXX";
static int root_fd;

static int probe_as(int driver, unsigned int index, struct triga_device_info *info)
{
	probes[driver]++;
	if (!units[driver] || index >= strlen(units[driver]))
		return -ENODEV;
	info->kind = units[driver][index] == 'c' ? TRIGA_DEVICE_CPU : TRIGA_DEVICE_GPU;
	info->flags = (units[driver][index] == 's' ? TRIGA_DEVICE_SOFTWARE : 0) |
		      (units[driver][index] == 'h' ? TRIGA_DEVICE_LOW_PRECISION : 0);
	if (units[driver][index] == 'i')
		info->flags = TRIGA_DEVICE_LOW_PRECISION | TRIGA_DEVICE_INTEGERS;
	return units[driver][index] == 'f' ? triga_fail(-EIO, "it is stuck") : 0;
}

#define PROBE(driver)                                                                 \
	static int probe_##driver(unsigned int index, struct triga_device_info *info) \
	{                                                                             \
		return probe_as(driver, index, info);                                 \
	}

PROBE(VULKAN)
PROBE(OPENCL)
PROBE(GLES)
PROBE(NPU)
PROBE(SIMULATOR)
PROBE(ACME)

static int allocate(void *runtime, uint64_t bytes)
{
	return -EOPNOTSUPP;
}

static void keep_warning(void *user, enum triga_log_level level, const char *message)
{
	if (level == TRIGA_LOG_WARNING)
		text_add(&warnings, "; ", "%s", message);
}

static int register_drivers(void **state)
{
	static const struct triga_device_ops own[] = {
		{ .name = "gles", .probe = probe_GLES },
		{ .name = "acme", .probe = probe_ACME },
		{ .name = "opencl", .probe = probe_OPENCL },
		{ .name = "npu-sim", .probe = probe_SIMULATOR },
		{ .name = "npu", .probe = probe_NPU },
		{ .name = "vulkan", .probe = probe_VULKAN },
	};
	struct triga_device_ops ops = toy_device_ops;
	int err = 0;

	ops.flags = TRIGA_DRIVER_DMABUF;
	ops.allocate = allocate;
	for (size_t i = 0; i < LENGTH(own) && !err; i++) {
		ops.name = own[i].name;
		ops.probe = own[i].probe;
		err = triga_device_register(&ops);
	}
	triga_set_log(keep_warning, NULL);
	root_fd = mkdtemp(root) ? open(root, O_DIRECTORY | O_CLOEXEC) : -1;
	return err || mkdirat(root_fd, "dev", 0700) || mkdirat(root_fd, "dev/dri", 0700) ||
	       mkdirat(root_fd, "dev/accel", 0700);
}

static int remove_root(void **state)
{
	return unlinkat(root_fd, "dev/dri", AT_REMOVEDIR) ||
	       unlinkat(root_fd, "dev/accel", AT_REMOVEDIR) ||
	       unlinkat(root_fd, "dev", AT_REMOVEDIR) || close(root_fd) || rmdir(root);
}

static int reset(void **state)
{
	memset(units, 0, sizeof(units));
	memset(probes, 0, sizeof(probes));
	warnings = (struct text){ 0 };
	toy.fault = TOY_WORKS;
	return 0;
}

static int take(void *names, const struct device *device)
{
	text_add(names, ",", "%s", device->name);
	return 0;
}

static void expect_found(const char *node, const char *expected)
{
	struct text names = { 0 };
	int err;

	assert_int_equal(mknodat(root_fd, node, S_IFREG | 0600, 0), 0);
	err = auto_search(&(struct auto_search){ root, .take = take, .user = &names });
	unlinkat(root_fd, node, 0);
	expect_success(err);
	assert_string_equal(names.chars, expected);
}

static void our_drivers_are_asked_only_with_a_node(void **state)
{
	units[VULKAN] = "r";
	units[OPENCL] = "r";
	units[GLES] = "r";
	units[NPU] = "r";
	units[SIMULATOR] = "r";
	expect_found("dev/dri/card0", "");
	for (int driver = VULKAN; driver <= SIMULATOR; driver++)
		assert_int_equal(probes[driver], 0);
	expect_found("dev/accel/accel3", "npu");
	expect_found("dev/nvidiactl", "vulkan");
}

/* The nodes here are plain files, whose device number is 0:0. */
static void sysfs_tells_an_npus_render_node_from_a_gpus(void **state)
{
	const char *const folders[] = { "sys", "sys/dev", "sys/dev/char", "sys/dev/char/0:0",
					"sys/dev/char/0:0/triga_device" };

	units[VULKAN] = "r";
	units[NPU] = "r";
	expect_found("dev/dri/renderD128", "vulkan,npu");
	for (size_t i = 0; i + 1 < LENGTH(folders); i++)
		assert_int_equal(mkdirat(root_fd, folders[i], 0700), 0);
	expect_found("dev/dri/renderD128", "vulkan");
	expect_found("dev/accel/accel0", "npu");
	assert_int_equal(mkdirat(root_fd, folders[LENGTH(folders) - 1], 0700), 0);
	expect_found("dev/dri/renderD128", "npu");
	for (size_t i = LENGTH(folders); i--;)
		assert_int_equal(unlinkat(root_fd, folders[i], AT_REMOVEDIR), 0);
}

static void the_first_api_with_a_real_gpu_serves(void **state)
{
	units[VULKAN] = "rrs";
	units[OPENCL] = "r";
	units[GLES] = "r";
	units[ACME] = "r";
	expect_found("dev/dri/renderD129", "vulkan,vulkan:1,acme");
	assert_int_equal(probes[OPENCL] + probes[GLES], 0);
	units[VULKAN] = "s";
	expect_found("dev/mali0", "opencl,acme");
	units[OPENCL] = "f";
	expect_found("dev/mali0", "gles,acme");
	assert_string_equal(warnings.chars, "auto leaves out device opencl: it is stuck");
}

static void expect_listed(const char *devices, const char *expected, bool prefers_dmabufs)
{
	struct triga_device_info info = { .size = sizeof(info) };
	struct triga_runtime *runtime;
	struct text names = { 0 };

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = devices), &runtime));
	for (unsigned int i = 0; !triga_runtime_device(runtime, i, &info); i++)
		text_add(&names, ",", "%s", info.name);
	assert_string_equal(names.chars, expected);
	assert_int_equal(runtime_prefers_dmabufs(runtime), prefers_dmabufs);
	triga_runtime_destroy(runtime);
	assert_int_equal(toy.runtimes, 0);
}

static void a_runtime_gets_the_cpu_and_the_real_devices(void **state)
{
	units[ACME] = "srchr";
	expect_listed(NULL, "cpu,acme:1,acme:3,acme:4", false);
	expect_listed("acme:4,auto,acme", "acme:4,cpu,acme,acme:1", true);
	expect_listed("cpu", "cpu", false);
	assert_int_equal(warnings.length, 0);
}

static void a_device_that_does_not_open_is_left_out(void **state)
{
	units[ACME] = "r";
	toy.fault = TOY_FAILS_OPEN;
	expect_listed("auto", "cpu", false);
	assert_string_equal(warnings.chars, "auto leaves out device acme: the lid is shut");
}

static void strict_allows_the_cpu(void **state)
{
	struct triga_session *session;

	units[ACME] = "r";
	session = session_of(convnet_model(), SESSION_OPTIONS(.strict = 1, .no_cache = 1));
	assert_true(convnet_agrees(session, 4, 4));
	triga_session_destroy(session);
}

static void a_pin_gives_a_16_bit_device_no_other_node(void **state)
{
	const struct triga_pin *pins[] = {
		TRIGA_OPTIONS(triga_pin, .device = "acme", .node = "flip"), NULL
	};
	struct triga_session *session;

	units[ACME] = "h";
	session = session_of(chain_model(),
			     SESSION_OPTIONS(.pins = pins, .mix = TRIGA_MIX_FORCE, .no_cache = 1));
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -6));
	for (size_t i = 0; i < triga_session_step_count(session); i++)
		assert_string_equal(triga_step_device(triga_session_step(session, i)),
				    i ? "cpu" : "acme");
	triga_session_destroy(session);
}

/* The toy takes the negation, of floats, and the maximum, of bytes. */
static struct triga_model *quantised_model(void)
{
	struct triga_quantise_attrs to_bytes = { TRIGA_INT8 };
	struct triga_graph *graph = new_graph();
	const struct triga_value *half = triga_graph_add_scalar(graph, TRIGA_FLOAT32, 0.5);
	const struct triga_value *x, *limit;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));
	limit = triga_graph_add_input(graph, "limit", TRIGA_INT8, TRIGA_SHAPE(2));
	x = triga_graph_add_unary(graph, TRIGA_NEG, x);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, &to_bytes, x, half);
	x = triga_graph_add_binary(graph, TRIGA_MAX, x, limit);
	x = triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0, TRIGA_INPUTS(x, half), NULL);
	add_named_output(graph, x, "y");
	return model_of(graph);
}

static size_t count_steps_on_acme(const char *unit)
{
	size_t taken = 0;

	units[ACME] = unit;
	for (uint32_t seed = 0; seed <= 16; seed++) {
		uint32_t mix = seed ? TRIGA_MIX_FORCE : TRIGA_MIX_AUTO;
		struct triga_session *session =
			session_of(quantised_model(),
				   SESSION_OPTIONS(.mix = mix, .mix_seed = seed, .no_cache = 1));

		expect_success(triga_session_prepare(session));
		for (size_t i = 0; i < triga_session_step_count(session); i++) {
			const struct triga_step *step = triga_session_step(session, i);

			if (strcmp(triga_step_device(step), "acme") != 0)
				continue;
			assert_string_equal(triga_step_type(step), "max");
			taken++;
		}
		triga_session_destroy(session);
	}
	return taken;
}

static void a_16_bit_device_gets_only_the_bytes_of_a_quantised_model(void **state)
{
	assert_true(count_steps_on_acme("i"));
	assert_false(count_steps_on_acme("h"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(our_drivers_are_asked_only_with_a_node, reset),
		cmocka_unit_test_setup(sysfs_tells_an_npus_render_node_from_a_gpus, reset),
		cmocka_unit_test_setup(the_first_api_with_a_real_gpu_serves, reset),
		cmocka_unit_test_setup(a_runtime_gets_the_cpu_and_the_real_devices, reset),
		cmocka_unit_test_setup(a_device_that_does_not_open_is_left_out, reset),
		cmocka_unit_test_setup(strict_allows_the_cpu, reset),
		cmocka_unit_test_setup(a_pin_gives_a_16_bit_device_no_other_node, reset),
		cmocka_unit_test_setup(a_16_bit_device_gets_only_the_bytes_of_a_quantised_model,
				       reset),
	};

	return cmocka_run_group_tests(tests, register_drivers, remove_root);
}
