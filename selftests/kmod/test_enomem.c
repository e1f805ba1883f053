// SPDX-License-Identifier: MIT
/*
 * Fails each allocation of each call in turn: once alone, and once with all after it, since some
 * are tried twice. It needs the debug kernel.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

#define FAULTS "/sys/kernel/debug/"
#define QUOTA_MIB 1
#define MOST_HANDLES 4

/* One call by a new client, whose tables have yet to grow. */
struct attempt {
	struct client client;
	unsigned long request; /* 0 to open the node */
	union {
		struct drm_triga_bo_create buffer;
		struct drm_triga_bo_sync sync;
		struct drm_triga_program_create program;
		struct drm_triga_queue_create queue;
		struct drm_triga_queue_query status;
		struct drm_triga_queue_destroy destroy;
		struct drm_triga_dev_query query;
		struct drm_triga_submit job;
		struct drm_triga_turn_begin begin;
		struct drm_triga_turn_end end;
		struct drm_prime_handle prime;
	};
};

static int fail_nth, make_it_fail;
static struct gate gates[2]; /* that a job waits for */

static void set_up_faults(void)
{
	const char *const settings[][2] = {
		{ "failslab/ignore-gfp-wait", "0" },
		{ "failslab/task-filter", "1" },
		{ "failslab/verbose", "0" },
		{ "failslab/times", "-1" },
		{ "failslab/probability", "100" },
		{ "fail_page_alloc/ignore-gfp-wait", "0" },
		{ "fail_page_alloc/ignore-gfp-highmem", "0" },
		{ "fail_page_alloc/min-order", "0" },
		{ "fail_page_alloc/verbose", "0" },
	};
	char path[128];

	for (size_t i = 0; i < COUNT(settings); i++) {
		snprintf(path, sizeof(path), FAULTS "%s", settings[i][0]);
		write_text(path, settings[i][1]);
	}
	fail_nth = open("/proc/self/fail-nth", O_RDWR);
	make_it_fail = open("/proc/self/make-it-fail", O_RDWR);
	/* A page fault would be failed too. */
	REQUIRE(fail_nth >= 0 && make_it_fail >= 0 && !mlockall(MCL_CURRENT));
}

static int perform(struct attempt *attempt)
{
	int fd;

	if (attempt->request)
		return call(&attempt->client, attempt->request, &attempt->buffer);
	fd = open("/dev/accel/accel0", O_RDWR);
	return fd < 0 ? errno : close(fd);
}

/* Sets @reached unless the call made fewer than @nth allocations. */
static int perform_failing(struct attempt *attempt, int nth, bool lasting, bool *reached)
{
	char text[16], left[16] = "";
	int length = snprintf(text, sizeof(text), "%d", nth), err;

	REQUIRE(write(fail_nth, text, length) == length);
	REQUIRE(write(make_it_fail, lasting ? "1" : "0", 1) == 1);
	err = perform(attempt);
	REQUIRE(write(make_it_fail, "0", 1) == 1);
	REQUIRE(pread(fail_nth, left, sizeof(left), 0) > 0 && write(fail_nth, "0", 1) == 1);
	*reached = left[0] == '0';
	return err;
}

/* With its handles closed, a client must have all its memory again. */
static void check_and_close(struct attempt *attempt)
{
	struct client *client = &attempt->client;

	if (attempt->request == DRM_IOCTL_TRIGA_SUBMIT) {
		for (size_t i = 0; i < COUNT(gates); i++) {
			open_gate(&gates[i]);
			close(gates[i].sync_file);
			close(gates[i].vgem);
		}
		EVENTUALLY(status_of(client).finished);
		REQUIRE(status_of(client).submitted == 1 && !status_of(client).failed);
	}
	if (attempt->request == DRM_IOCTL_PRIME_HANDLE_TO_FD)
		close(attempt->prime.fd);
	for (uint32_t handle = 1; handle <= MOST_HANDLES; handle++)
		drmCloseBufferHandle(client->fd, handle);
	EVENTUALLY(!CALL(client, BO_CREATE, &(struct drm_triga_bo_create){ QUOTA_MIB << 20 }));
	close(client->fd);
}

/* Returns how often the call was refused. */
static int sweep(const char *node, void (*prepare)(struct attempt *attempt))
{
	int refusals = 0, rounds = 0;

	set_up_faults();
	write_number(PARAMETER("client_memory_mib"), QUOTA_MIB);
	write_number(PARAMETER("client_jobs"), 1);
	write_text(NPU_FILE("power/control"), "on");
	for (int lasting = 0; lasting < 2; lasting++) {
		bool reached = true;

		for (int nth = 1; reached; nth++, rounds++) {
			struct attempt attempt = { { find_node(node) } };
			int err;

			prepare(&attempt);
			err = perform_failing(&attempt, nth, lasting, &reached);
			errno = err;
			REQUIRE(!err || (err == ENOMEM && reached && !perform(&attempt)));
			refusals += !!err;
			check_and_close(&attempt);
		}
	}
	write_text(NPU_FILE("power/control"), "auto");
	printf("# %d refusals in %d calls\n", refusals, rounds);
	return refusals;
}

static void prepare_open(struct attempt *attempt)
{
}

static void prepare_buffer(struct attempt *attempt)
{
	attempt->request = DRM_IOCTL_TRIGA_BO_CREATE;
	attempt->buffer = (struct drm_triga_bo_create){ 2 * PAGE };
}

static uint32_t make_handle(const struct client *client)
{
	struct drm_triga_bo_create create = { PAGE };

	REQUIRE(!CALL(client, BO_CREATE, &create));
	return create.handle;
}

static void prepare_program(struct attempt *attempt)
{
	static struct refnpu_command delay;

	delay = npu_delay(0);
	attempt->request = DRM_IOCTL_TRIGA_PROGRAM_CREATE;
	attempt->program = (struct drm_triga_program_create){ (uintptr_t)&delay, sizeof(delay) };
}

static void prepare_queue(struct attempt *attempt)
{
	attempt->request = DRM_IOCTL_TRIGA_QUEUE_CREATE;
	attempt->queue = (struct drm_triga_queue_create){ 0 };
}

static void prepare_export(struct attempt *attempt)
{
	attempt->request = DRM_IOCTL_PRIME_HANDLE_TO_FD;
	attempt->prime = (struct drm_prime_handle){ make_handle(&attempt->client) };
}

static int foreign;

static void prepare_import(struct attempt *attempt)
{
	attempt->request = DRM_IOCTL_PRIME_FD_TO_HANDLE;
	attempt->prime = (struct drm_prime_handle){ .fd = foreign };
}

/* Two waits that have yet to signal, so that they must be merged, and two points. */
static void prepare_job(struct attempt *attempt)
{
	static struct drm_triga_sync waits[2], signals[2];
	static struct drm_triga_binding bindings[2];
	struct client *client = &attempt->client;

	client->queue = make_queue(client, 0);
	for (int i = 0; i < 2; i++) {
		gates[i] = make_gate();
		bindings[i] = (struct drm_triga_binding){ make_handle(client), WRITE, 0, 4 };
		signals[i] = (struct drm_triga_sync){ make_syncobj(client), 0, 1 };
		waits[i].handle = make_syncobj(client);
		REQUIRE(!drmSyncobjImportSyncFile(client->fd, waits[i].handle, gates[i].sync_file));
	}
	attempt->request = DRM_IOCTL_TRIGA_SUBMIT;
	attempt->job = (struct drm_triga_submit){ client->queue, make_writer(client, 0, 1),
						  ARRAY(bindings, 2), ARRAY(waits, 2),
						  ARRAY(signals, 2) };
}

TRIGA_TEST(opening)
{
	EXPECT_LT(0, sweep("refnpu", prepare_open));
}

TRIGA_TEST(bo_create)
{
	EXPECT_LT(0, sweep("refnpu", prepare_buffer));
}

TRIGA_TEST(program_create)
{
	EXPECT_LT(0, sweep("refnpu", prepare_program));
}

TRIGA_TEST(queue_create)
{
	EXPECT_LT(0, sweep("refnpu", prepare_queue));
	EXPECT_LT(0, sweep("gpuq", prepare_queue));
}

TRIGA_TEST(export)
{
	EXPECT_LT(0, sweep("refnpu", prepare_export));
}

/* From the GPU queues, so that the exporter is ours too. */
TRIGA_TEST(import)
{
	foreign = export_buffer(&gpu, make_handle(&gpu));
	EXPECT_LT(0, sweep("refnpu", prepare_import));
}

TRIGA_TEST(submit)
{
	EXPECT_LT(0, sweep("refnpu", prepare_job));
	EVENTUALLY(file_has(NPU_FILE("power/runtime_status"), "suspended"));
}

TRIGA_TEST(the_other_ioctls_need_no_memory)
{
	struct attempt attempts[] = {
		{ npu, DRM_IOCTL_TRIGA_DEV_QUERY, .query = { 0 } },
		{ npu, DRM_IOCTL_TRIGA_BO_SYNC,
		  .sync = { make_handle(&npu), DRM_TRIGA_SYNC_TO_CPU, 0, 1 } },
		{ npu, DRM_IOCTL_TRIGA_QUEUE_QUERY, .status = { npu.queue } },
		{ npu, DRM_IOCTL_TRIGA_QUEUE_DESTROY, .destroy = { npu.queue } },
		{ gpu, DRM_IOCTL_TRIGA_TURN_BEGIN, .begin = { gpu.queue } },
		{ gpu, DRM_IOCTL_TRIGA_TURN_END, .end = { gpu.queue, 0, 1 } },
	};
	bool reached;

	set_up_faults();
	for (size_t i = 0; i < COUNT(attempts); i++)
		EXPECT_EQ(0, perform_failing(&attempts[i], 1, true, &reached));
}

TEST_HARNESS_MAIN
