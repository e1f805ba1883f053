// SPDX-License-Identifier: MIT
/* Sessions on Vulkan, with an eye on the calls that they make, and on an app's own device. */
#include <stdio.h>

#include <triga/gpu.h>

#include "allocations.h"
#include "faults.h"
#include "sessions.h"

#define COUNT 100
#define OUTPUT_AT 1024

struct app {
	struct triga_vulkan_context context;
	VkBuffer buffer;
	VkDeviceMemory memory;
	float *floats;
	bool locked;
	long locked_submissions;
};

static void a_steady_run_is_one_submission(void **state)
{
	long allocations = triga_allocations, made, submissions;
	struct triga_session *session = session_of(convnet_model(), ON("vulkan", .strict = 1));

	assert_true(convnet_agrees(session, 9, 7));
	assert_true(triga_allocations > allocations);
	allocations = triga_allocations;
	made = faults->made;
	submissions = faults->submissions;
	for (int run = 0; run < 3; run++)
		assert_true(convnet_agrees(session, 9, 7));
	assert_int_equal(faults->submissions - submissions, 3);
	assert_int_equal(faults->made, made);
	assert_int_equal(triga_allocations, allocations);
	triga_session_destroy(session);
	assert_int_equal(faults->alive, 0);
}

/* At this size the convolution is worth tuning. */
static void start_and_run(void)
{
	struct triga_session *session =
		session_of(convnet_model(), ON("vulkan", .strict = 1, .cache_dir = "plans"));

	faults->timings = 0;
	faults->pipelines = 0;
	faults->seeded_caches = 0;
	assert_true(convnet_agrees(session, 32, 32));
	triga_session_destroy(session);
}

static void a_cached_start_tunes_nothing_and_has_each_pipeline(void **state)
{
	setenv("TRIGA_GPU_TUNE_MS", "1000", 1);
	start_and_run();
	assert_true(faults->timings > 0);
	assert_int_equal(faults->seeded_caches, 0);
	start_and_run();
	assert_int_equal(faults->timings, 0);
	assert_true(faults->pipelines > 0);
	assert_int_equal(faults->seeded_caches, faults->pipelines);
	unsetenv("TRIGA_GPU_TUNE_MS");
}

static int run_chain(struct triga_session *session)
{
	struct triga_tensor *input = triga_session_input(session, "x");
	const float x[] = { 1, 2, 3 };
	float y[3];
	int err = triga_tensor_resize(input, TRIGA_SHAPE(3));

	if (!err)
		err = triga_tensor_write(input, x, sizeof(x), TRIGA_LAYOUT_DECLARED);
	if (!err)
		err = triga_session_run(session);
	if (!err)
		err = triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
					TRIGA_LAYOUT_DECLARED);
	if (!err)
		assert_true(floats_are_close(y, FLOATS(0, -2, -6)));
	return err;
}

static long polls_with(enum triga_wait wait)
{
	const struct triga_runtime_options *options =
		RUNTIME_OPTIONS(.devices = "vulkan", .wait = wait);
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.runtime_options = options));

	faults->polls = 0;
	expect_success(run_chain(session));
	triga_session_destroy(session);
	return faults->polls;
}

static void a_runtime_that_sleeps_never_polls(void **state)
{
	assert_true(polls_with(TRIGA_WAIT_ADAPTIVE) > 0);
	assert_int_equal(polls_with(TRIGA_WAIT_SLEEP), 0);
}

/* If not NULL, it holds the programs, which take long to compile. */
static struct triga_runtime *runtime;

/* A session that has lacked memory works once there is some. */
static int create_and_run(void)
{
	const struct triga_session_options *own = ON("vulkan", .strict = 1, .no_cache = 1);
	const struct triga_session_options *shared =
		SESSION_OPTIONS(.runtime = runtime, .strict = 1, .no_cache = 1);
	struct triga_model *model = chain_model();
	struct triga_session *session = NULL;
	int err = triga_session_create(model, runtime ? shared : own, &session);
	char message[512];

	if (!err)
		err = run_chain(session);
	snprintf(message, sizeof(message), "%s", triga_error());
	if (session && err)
		assert_int_equal(run_chain(session), faults->lost ? -ENODEV : 0);
	triga_session_destroy(session);
	triga_model_destroy(model);
	return err ? triga_fail(err, "%s", message) : 0;
}

static void any_call_may_lack_memory(void **state)
{
	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = "vulkan"), &runtime));
	expect_success(create_and_run());
	assert_true(sweep_faults(create_and_run, VK_ERROR_OUT_OF_DEVICE_MEMORY) > 20);
	triga_runtime_destroy(runtime);
	runtime = NULL;
	assert_int_equal(faults->alive, 0);
}

static void the_device_may_be_lost_at_any_call(void **state)
{
	assert_true(sweep_faults(create_and_run, VK_ERROR_DEVICE_LOST) > 2);
}

static void lock_queue(void *user, bool locked)
{
	struct app *app = user;

	if (app->locked == locked)
		abort();
	app->locked = locked;
	app->locked_submissions += locked ? -faults->submissions : faults->submissions;
}

static void create_device(struct triga_vulkan_context *context)
{
	VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO,
					  .apiVersion = VK_API_VERSION_1_1 };
	VkInstanceCreateInfo instance = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					  .pApplicationInfo = &application };
	VkDeviceQueueCreateInfo queue = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					  .queueCount = 1, .pQueuePriorities = &(float){ 1 } };
	VkDeviceCreateInfo device = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
				      .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue };
	uint32_t count = 1;

	assert_false(vkCreateInstance(&instance, NULL, (VkInstance *)&context->instance));
	assert_false(vkEnumeratePhysicalDevices(context->instance, &count,
						(VkPhysicalDevice *)&context->physical_device));
	assert_false(vkCreateDevice(context->physical_device, &device, NULL,
				    (VkDevice *)&context->device));
	vkGetDeviceQueue(context->device, 0, 0, (VkQueue *)&context->queue);
}

/* Type 1 is the host's memory on the "card". The device has no features or extensions enabled. */
static int start_app(void **state)
{
	VkBufferCreateInfo buffer = { VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 2 * OUTPUT_AT,
				      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT };
	VkMemoryAllocateInfo memory = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
					.allocationSize = 2 * OUTPUT_AT, .memoryTypeIndex = 1 };
	static struct app app;

	app = (struct app){
		.context = { { sizeof(app.context), "vulkan" }, .lock = lock_queue, .user = &app }
	};
	create_device(&app.context);
	assert_false(vkCreateBuffer(app.context.device, &buffer, NULL, &app.buffer));
	assert_false(vkAllocateMemory(app.context.device, &memory, NULL, &app.memory));
	assert_false(vkBindBufferMemory(app.context.device, app.buffer, app.memory, 0));
	assert_false(vkMapMemory(app.context.device, app.memory, 0, VK_WHOLE_SIZE, 0,
				 (void **)&app.floats));
	*state = &app;
	return 0;
}

static int end_app(void **state)
{
	struct app *app = *state;

	vkDestroyBuffer(app->context.device, app->buffer, NULL);
	vkFreeMemory(app->context.device, app->memory, NULL);
	vkDestroyDevice(app->context.device, NULL);
	vkDestroyInstance(app->context.instance, NULL);
	return faults->alive != 0;
}

static int create_on(const struct triga_vulkan_context *context, uint32_t precision,
		     struct triga_session **session)
{
	const struct triga_context *contexts[] = { &context->head, NULL };
	struct triga_model *model = chain_model();
	int err = triga_session_create(
		model,
		SESSION_OPTIONS(.runtime_options =
					RUNTIME_OPTIONS(.devices = "vulkan", .contexts = contexts),
				.precision = precision, .strict = 1),
		session);

	triga_model_destroy(model);
	return err;
}

static void an_apps_queue_is_used_under_its_lock(void **state)
{
	long submissions = faults->submissions;
	struct triga_session *session;
	struct app *app = *state;

	/* The validation layer would object to 16-bit types. */
	expect_success(create_on(&app->context, TRIGA_PRECISION_LOW, &session));
	expect_success(run_chain(session));
	triga_session_destroy(session);
	assert_false(app->locked);
	assert_true(app->locked_submissions > 0);
	assert_int_equal(app->locked_submissions, faults->submissions - submissions);
}

static int bind_range(struct triga_tensor *tensor, const struct app *app, uint64_t offset)
{
	return triga_tensor_bind_buffer(tensor,
					TRIGA_OPTIONS(triga_buffer, .handle = (uint64_t)app->buffer,
						      .offset = offset, .bytes = OUTPUT_AT));
}

static void an_apps_buffer_is_used_in_place(void **state)
{
	struct triga_session *session;
	struct app *app = *state;
	float *y = app->floats + OUTPUT_AT / sizeof(float);

	expect_success(create_on(&app->context, TRIGA_PRECISION_NORMAL, &session));
	expect_success(triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(COUNT)));
	expect_success(bind_range(triga_session_input(session, "x"), app, 0));
	expect_success(bind_range(triga_session_output(session, "y"), app, OUTPUT_AT));
	for (int run = 0; run < 2; run++) {
		for (int i = 0; i < COUNT; i++)
			app->floats[i] = (float)(i + run);
		y[COUNT] = 7;
		expect_success(triga_session_run(session));
		for (int i = 0; i < COUNT; i++)
			assert_float_equal(y[i], (1 - i - run) * (i + run), 0);
		assert_float_equal(y[COUNT], 7, 0);
	}
	expect_success(bind_range(triga_session_output(session, "y"), app, 64 * OUTPUT_AT));
	expect_failure(triga_session_run(session), -EINVAL, "the VkBuffer has at most");
	triga_session_destroy(session);
}

static void a_bad_context_is_refused(void **state)
{
	const struct app *app = *state;
	struct triga_vulkan_context context = app->context;
	struct triga_session *session;

	context.head.size = sizeof(context.head);
	expect_failure(create_on(&context, 0, &session), -EINVAL, "size field");
	context = app->context;
	context.queue = NULL;
	expect_failure(create_on(&context, 0, &session), -EINVAL, "or queue");
	context = app->context;
	context.queue_family = 9;
	expect_failure(create_on(&context, 0, &session), -EINVAL, "no queue family 9");
	context = app->context;
	context.enabled = TRIGA_VULKAN_HOST_MEMORY;
	expect_failure(create_on(&context, 0, &session), -EINVAL,
		       "VK_EXT_external_memory_host is not enabled");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_run_is_one_submission),
		cmocka_unit_test(a_cached_start_tunes_nothing_and_has_each_pipeline),
		cmocka_unit_test(a_runtime_that_sleeps_never_polls),
		cmocka_unit_test(any_call_may_lack_memory),
		cmocka_unit_test(the_device_may_be_lost_at_any_call),
		cmocka_unit_test_setup_teardown(an_apps_queue_is_used_under_its_lock, start_app,
						end_app),
		cmocka_unit_test_setup_teardown(an_apps_buffer_is_used_in_place, start_app,
						end_app),
		cmocka_unit_test_setup_teardown(a_bad_context_is_refused, start_app, end_app),
	};

	return run_with_faults(tests, argv);
}
