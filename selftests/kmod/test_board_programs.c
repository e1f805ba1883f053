// SPDX-License-Identifier: MIT
/* Opaque programs, their relocations, and who may run them. */
#include <linux/capability.h>
#include <sys/syscall.h>

#include "board.h"

#define FIELD(name) offsetof(struct template_npu_command, name)
#define COMMAND_BYTES sizeof(struct template_npu_command)

static int create(const struct client *client, const void *commands, uint32_t size,
		  const struct drm_triga_relocation *relocations, uint32_t count,
		  struct drm_triga_program_create *program)
{
	*program = (struct drm_triga_program_create){ (uintptr_t)commands, size,
						      .relocations = ARRAY(relocations, count) };
	return CALL(client, PROGRAM_CREATE, program);
}

/* Waits, and then writes 42 to the second word of binding 0. */
static uint32_t make_filler(uint32_t microseconds)
{
	const struct template_npu_command commands[] = {
		{ TEMPLATE_NPU_DELAY, .value = microseconds },
		{ TEMPLATE_NPU_FILL, .count = 1, .value = 42 },
	};
	const struct drm_triga_relocation out = { COMMAND_BYTES + FIELD(out), .access = WRITE, 4,
						  4 };
	struct drm_triga_program_create program;

	REQUIRE(!create(&board, commands, sizeof(commands), &out, 1, &program));
	REQUIRE(program.binding_count == 1);
	return program.handle;
}

static int start_bound(const struct client *client, uint32_t program,
		       struct drm_triga_binding binding)
{
	return start_job(client, (struct drm_triga_submit){ 0, program, ARRAY(&binding, 1) });
}

static uint32_t device_flags(const struct client *client)
{
	struct drm_triga_device_info info;

	query_device(client, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	return info.flags;
}

BOARD_TEST(waiting_jobs_of_one_program_keep_their_own_bindings)
{
	const size_t step = TEMPLATE_NPU_ALIGNMENT / sizeof(uint32_t);
	struct buffer buffer;
	uint32_t program;
	int last = -1;

	plug_board("");
	program = make_filler(20000);
	buffer = make_buffer(&board, PAGE);
	for (uint64_t i = 0; i < 8; i++)
		last = start_bound(&board, program,
				   (struct drm_triga_binding){ buffer.handle, WRITE,
							       i * TEMPLATE_NPU_ALIGNMENT, 8 });
	ASSERT_EQ(0, finish(last));
	for (size_t i = 0; i < buffer.size / sizeof(uint32_t); i++)
		EXPECT_EQ(i % step == 1 && i < 8 * step ? 42 : 0, buffer.words[i]);
}

BOARD_TEST(submit_holds_bindings_against_the_relocations)
{
	uint32_t program, handle;

	plug_board("");
	program = make_filler(0);
	handle = make_buffer(&board, PAGE).handle;
	EXPECT_EQ(-ERANGE, start(&board, program, NULL, 0));
	EXPECT_EQ(-ERANGE, start_bound(&board, program, (struct drm_triga_binding){ 0 }));
	EXPECT_EQ(-ERANGE,
		  start_bound(&board, program, (struct drm_triga_binding){ handle, WRITE, 0, 7 }));
	EXPECT_EQ(-EACCES,
		  start_bound(&board, program, (struct drm_triga_binding){ handle, READ, 0, 8 }));
	EXPECT_EQ(-EINVAL,
		  start_bound(&board, program, (struct drm_triga_binding){ handle, WRITE, 32, 8 }));
	EXPECT_EQ(0, finish(start_bound(&board, program,
					(struct drm_triga_binding){ handle, WRITE, 64, 8 })));
}

BOARD_TEST(program_create_refuses_bad_relocations)
{
	static const struct drm_triga_relocation bad[] = {
		{ 57, DRM_TRIGA_RELOCATION_64, 0, READ, 0, 1 },
		{ 61, DRM_TRIGA_RELOCATION_32, 0, READ, 0, 1 },
		{ UINT32_MAX - 3, DRM_TRIGA_RELOCATION_64, 0, READ, 0, 1 },
		{ 15, DRM_TRIGA_RELOCATION_32, 0, READ, 0, 1 }, /* over the one before */
		{ 0, DRM_TRIGA_RELOCATION_32, 0, READ, 0, 1 },
		{ 16, DRM_TRIGA_RELOCATION_HIGH_32 + 1, 0, READ, 0, 1 },
		{ 16, 0, 64, READ, 0, 1 },
		{ 16, 0, 0, 0, 0, 1 },
		{ 16, 0, 0, 4, 0, 1 },
		{ 16, 0, 0, READ, 0, 0 },
		{ 16, 0, 0, READ, UINT64_MAX, 1 },
		{ 16, 0, DRM_TRIGA_BINDING_PROGRAM, WRITE, 0, 1 },
		{ 16, 0, DRM_TRIGA_BINDING_PROGRAM, READ, 60, 5 },
	};
	struct drm_triga_relocation pair[2] = { { 8, 0, 0, READ, 0, 1 },
						{ 56, 0, 63, READ, 0, 1 } };
	struct drm_triga_program_create program;
	static const char commands[64] = "";
	struct client validated = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);

	plug_board("");
	EXPECT_EQ(0, create(&board, commands, sizeof(commands), pair, 2, &program));
	EXPECT_EQ(64, program.binding_count);
	EXPECT_EQ(EINVAL, create(&validated, commands, sizeof(commands), pair, 2, &program));
	EXPECT_EQ(EINVAL, create(&board, commands, sizeof(commands), pair,
				 limits_of(&board).relocations + 1, &program));
	EXPECT_EQ(EFAULT, create(&board, commands, sizeof(commands), (void *)NOWHERE, 1, &program));
	for (size_t i = 0; i < COUNT(bad); i++) {
		pair[1] = bad[i];
		EXPECT_EQ(ENOEXEC, create(&board, commands, sizeof(commands), pair, 2, &program));
		EXPECT_EQ(bad[i].offset, program.fault_offset);
	}
}

BOARD_TEST(relocations_count_against_the_clients_memory)
{
	static struct drm_triga_relocation many[40000];
	static char commands[4 * COUNT(many)];
	struct drm_triga_program_create program;

	plug_board("");
	for (size_t i = 0; i < COUNT(many); i++)
		many[i] = (struct drm_triga_relocation){ 4 * i, DRM_TRIGA_RELOCATION_32, 0, READ, 0,
							 1 };
	write_number(PARAMETER("client_memory_mib"), 1);
	EXPECT_EQ(EDQUOT, create(&board, commands, sizeof(commands), many, COUNT(many), &program));
	EXPECT_EQ(0, create(&board, commands, sizeof(commands), many, COUNT(many) / 2, &program));
}

BOARD_TEST(a_program_reads_data_of_its_own)
{
	const struct template_npu_command commands[] = {
		{ TEMPLATE_NPU_COPY, .count = 1 },
		{ TEMPLATE_NPU_DELAY, .count = 0x600d },
	};
	const struct drm_triga_relocation relocations[] = {
		{ FIELD(out), DRM_TRIGA_RELOCATION_32, 0, WRITE, 0, 4 },
		{ FIELD(a), 0, DRM_TRIGA_BINDING_PROGRAM, READ, COMMAND_BYTES + FIELD(count), 4 },
	};
	struct drm_triga_program_create program;
	struct buffer buffer;

	plug_board("");
	buffer = make_buffer(&board, PAGE);
	ASSERT_EQ(0, create(&board, commands, sizeof(commands), relocations, 2, &program));
	EXPECT_EQ(0, finish(start(&board, program.handle, &buffer, 0)));
	EXPECT_EQ(0x600d, buffer.words[0]);
}

/* The first 8 bytes of a program of ones, as the mock's @engine finds them; or a negative errno. */
static int64_t patched(uint32_t engine, uint64_t address, struct drm_triga_relocation relocation)
{
	struct client mock = open_client("mock", DRM_TRIGA_PRIORITY_NORMAL);
	struct drm_triga_queue_create queue = { engine };
	const uint64_t commands = 0x1111111111111111;
	struct drm_triga_program_create program;
	char text[32];
	int job;

	REQUIRE(!CALL(&mock, QUEUE_CREATE, &queue));
	mock.queue = queue.queue;
	REQUIRE(!create(&mock, &commands, sizeof(commands), &relocation, 1, &program));
	snprintf(text, sizeof(text), "%llu", (unsigned long long)address);
	write_text("/sys/module/triga_mock/parameters/address", text);
	job = start_bound(&mock, program.handle,
			  (struct drm_triga_binding){ make_buffer(&mock, PAGE).handle, READ, 64,
						      64 });
	if (job < 0)
		return job;
	REQUIRE(finish(job) == EINVAL);
	return (int64_t)status_of(&mock).detail;
}

BOARD_TEST(each_type_writes_its_bytes_on_each_engine)
{
	static const struct {
		uint64_t address;
		struct drm_triga_relocation relocation;
		int64_t result;
	} cases[] = {
		{ 0xabc12345000, { 0, DRM_TRIGA_RELOCATION_64, 0, READ, 3, 1 }, 0xabc12345043 },
		{ 0xabc12345000,
		  { 1, DRM_TRIGA_RELOCATION_LOW_32, 0, READ, 3, 1 },
		  0x1111111234504311 },
		{ 0xabc12345000,
		  { 4, DRM_TRIGA_RELOCATION_HIGH_32, 0, READ, 3, 1 },
		  0xabc11111111 },
		{ 0xabc12345000, { 0, DRM_TRIGA_RELOCATION_32, 0, READ, 3, 1 }, -EOVERFLOW },
		{ 0xffffffa0, { 0, DRM_TRIGA_RELOCATION_32, 0, READ, 16, 16 }, 0x11111111fffffff0 },
		{ 0xffffffa0, { 0, DRM_TRIGA_RELOCATION_32, 0, READ, 16, 17 }, -EOVERFLOW },
	};

	ASSERT_EQ(0, load_module("/stack/triga_mock.ko", "flags=0x10"));
	for (size_t i = 0; i < 2 * COUNT(cases); i++)
		EXPECT_EQ(cases[i / 2].result,
			  patched(i % 2, cases[i / 2].address, cases[i / 2].relocation));
}

BOARD_TEST(opaque_programs_and_a_validator_get_no_node)
{
	ASSERT_EQ(0, load_module("/stack/triga_mock.ko", "flags=0x10 flaw=table"));
	EXPECT_EQ(-1, find_node("mock"));
}

static void hold_raw_io(bool held)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	REQUIRE(!syscall(SYS_capget, &header, sets));
	sets[0].effective &= ~CAP_TO_MASK(CAP_SYS_RAWIO);
	sets[0].effective |= held ? CAP_TO_MASK(CAP_SYS_RAWIO) : 0;
	REQUIRE(!syscall(SYS_capset, &header, sets));
}

BOARD_TEST(a_device_that_does_not_isolate_needs_privilege_or_consent)
{
	const uint32_t flags = DRM_TRIGA_DEVICE_CONTIGUOUS | DRM_TRIGA_DEVICE_OPAQUE;
	struct client isolated = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	struct buffer buffer;
	uint32_t program;

	plug_board("");
	program = make_filler(0);
	buffer = make_buffer(&board, PAGE);
	hold_raw_io(false);
	EXPECT_EQ(flags | DRM_TRIGA_DEVICE_FORBIDDEN, device_flags(&board));
	EXPECT_EQ(-EPERM, start(&board, program, &buffer, 0));
	EXPECT_EQ(0, status_of(&board).submitted);
	EXPECT_EQ(DRM_TRIGA_DEVICE_ISOLATED, device_flags(&isolated));
	EXPECT_TRUE(works(&isolated));

	write_text(PARAMETER("allow_unisolated"), "1");
	EXPECT_EQ(flags, device_flags(&board));
	EXPECT_EQ(0, finish(start(&board, program, &buffer, 0)));
	write_text(PARAMETER("allow_unisolated"), "0");
	EXPECT_EQ(-EPERM, start(&board, program, &buffer, 0));

	hold_raw_io(true);
	EXPECT_EQ(flags, device_flags(&board));
	EXPECT_EQ(0, finish(start(&board, program, &buffer, 0)));
}

TEST_HARNESS_MAIN
