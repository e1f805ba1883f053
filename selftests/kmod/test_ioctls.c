// SPDX-License-Identifier: MIT
/* What the reference NPU and the GPU queues answer and refuse, beyond conform/test_ioctls.c. */
#include "harness.h"

TRIGA_TEST(the_nodes_describe_themselves)
{
	drmVersionPtr version = drmGetVersion(npu.fd);
	struct drm_triga_device_info info;
	struct refnpu_chip_info chip;

	EXPECT_STREQ("triga", version->name);
	drmFreeVersion(version);
	query_device(&npu, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	EXPECT_STREQ("1.1", info.firmware);
	EXPECT_EQ(REFNPU_COMMAND_VERSION, info.command_version);
	EXPECT_EQ(DRM_TRIGA_DEVICE_ISOLATED, info.flags);
	EXPECT_EQ(1, info.engine_count);
	EXPECT_EQ(info.client, fdinfo(&npu, "drm-client-id"));
	query_device(&npu, REFNPU_QUERY_CHIP, &chip, sizeof(chip));
	EXPECT_EQ(REFNPU_CORES, chip.cores);
	EXPECT_EQ(REFNPU_SRAM_BYTES, chip.sram_bytes);
	query_device(&gpu, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	EXPECT_EQ(DRM_TRIGA_DEVICE_TURNS, info.flags);
}

TRIGA_TEST(the_npus_own_query_refuses)
{
	static char answer[4097];
	struct drm_triga_dev_query valid = { REFNPU_QUERY_CHIP, 0, (uintptr_t)answer, 4096 };

	EXPECT_WITH(0, &npu, DEV_QUERY, index, 0);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, index, 1);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, type, REFNPU_QUERY_CHIP + 1);
	EXPECT_WITH(EINVAL, &gpu, DEV_QUERY, type, REFNPU_QUERY_CHIP);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, size, 4097);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, pad, 1);
	EXPECT_WITH(EFAULT, &npu, DEV_QUERY, pointer, NOWHERE);
}

TRIGA_TEST(program_create_refuses)
{
	size_t count = REFNPU_MAX_COMMANDS + 1;
	struct refnpu_command *commands = malloc(count * sizeof(*commands));
	struct drm_triga_program_create valid = { (uintptr_t)commands, 2 * sizeof(*commands) };

	REQUIRE(commands);
	for (size_t i = 0; i < count; i++)
		commands[i] = npu_fill(npu_words(REFNPU_BINDING(2), 0, 1), 0);
	EXPECT_WITH(0, &npu, PROGRAM_CREATE, size, limits_of(&npu).program_bytes);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, size, count * sizeof(*commands));
	EXPECT_WITH(ENOEXEC, &npu, PROGRAM_CREATE, size, valid.size - 1);
	EXPECT_EQ(EOPNOTSUPP, CALL(&gpu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(0, CALL(&npu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(3, valid.binding_count);

	commands[1].opcode = REFNPU_OP_RESIZE + 1;
	EXPECT_EQ(ENOEXEC, CALL(&npu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(sizeof(*commands), valid.fault_offset);
	commands[1] = commands[0];
	write_number(PARAMETER("client_memory_mib"), 1);
	EXPECT_EQ(EDQUOT, CALL(&npu, PROGRAM_CREATE, &valid));
	free(commands);
}

TRIGA_TEST(a_binding_between_two_may_be_empty_and_the_last_may_end_with_its_buffer)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(2), 0, 4), npu_words(REFNPU_BINDING(0), 0, 4));
	uint32_t handle = make_buffer(&npu, PAGE).handle;
	struct drm_triga_binding bindings[] = { { handle, READ, 0, 16 },
						{ 0 },
						{ handle, WRITE, PAGE - 16, 16 } };
	struct drm_triga_submit valid = { npu.queue, make_program(&npu, &copy, 1),
					  ARRAY(bindings, 3) };

	EXPECT_EQ(0, finish(start_job(&npu, valid)));
	EXPECT_WITH(ERANGE, &npu, SUBMIT, bindings.count, 2);
	EXPECT_EQ(EOPNOTSUPP, CALL(&gpu, SUBMIT, &valid));
}

TRIGA_TEST(a_high_priority_for_turns_needs_the_capability)
{
	struct drm_triga_queue_create create = { .priority = DRM_TRIGA_PRIORITY_HIGH };

	drop_capability(CAP_SYS_NICE);
	EXPECT_EQ(EACCES, CALL(&gpu, QUEUE_CREATE, &create));
}

TRIGA_TEST(turn_begin_refuses)
{
	struct drm_triga_turn_begin valid = { gpu.queue };

	EXPECT_WITH(ENOENT, &gpu, TURN_BEGIN, queue, UNKNOWN);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, flags, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, deadline_ns, -1);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, flags, DRM_TRIGA_TURN_RENEW);
	EXPECT_WITH(EOPNOTSUPP, &npu, TURN_BEGIN, queue, npu.queue);
	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &valid));
	EXPECT_WITH(ETIME, &gpu, TURN_BEGIN, deadline_ns, 1);
	EXPECT_WITH(ETIME, &gpu, TURN_BEGIN, deadline_ns, now_ns() + 20 * MS);
	valid.flags = DRM_TRIGA_TURN_RENEW;
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, turn, 2);
	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &valid));
	EXPECT_EQ(2, valid.turn);
	EXPECT_EQ(0, valid.flags);
}

TRIGA_TEST(turn_end_refuses)
{
	struct drm_triga_turn_end valid = { .queue = gpu.queue, .turn = 1 };
	struct gate gate = make_gate();
	uint64_t turn = 0;

	EXPECT_EQ(EINVAL, CALL(&gpu, TURN_END, &valid));
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	EXPECT_WITH(ENOENT, &gpu, TURN_END, queue, UNKNOWN);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, queue, make_queue(&gpu, 0));
	EXPECT_WITH(EINVAL, &gpu, TURN_END, turn, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, flags, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, pad, 1);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, gate.sync_file);
	EXPECT_WITH(EOPNOTSUPP, &npu, TURN_END, queue, npu.queue);
	valid.flags = DRM_TRIGA_TURN_ON_FENCE;
	valid.sync_file = gate.sync_file;
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, gpu.fd);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, -1);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, flags, DRM_TRIGA_TURN_ON_FENCE | 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, turn, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, pad, 1);
	EXPECT_EQ(0, CALL(&gpu, TURN_END, &valid));
	EXPECT_EQ(EINVAL, CALL(&gpu, TURN_END, &valid));
	EXPECT_EQ(EINVAL, end_turn(&gpu, turn));
	EXPECT_EQ(EINVAL, begin_turn(&gpu, DRM_TRIGA_TURN_RENEW, 0, &turn));
}

TEST_HARNESS_MAIN
