// SPDX-License-Identifier: MIT
/* The faults that only the reference NPU can be made to have. */
#include "conform/bystander.h"
#include "harness.h"

TRIGA_TEST(a_command_that_the_engine_refuses)
{
	const struct refnpu_command commands[] = {
		npu_delay(0),
		npu_copy(npu_words(REFNPU_SRAM, 0, 2), npu_words(REFNPU_SRAM, 64, 3)),
	};

	write_text(NPU_FILE("power/control"), "on");
	EXPECT_EQ(EINVAL, finish(start(&npu, make_program(&npu, commands, 2), NULL, 0)));
	EXPECT_EQ(DRM_TRIGA_CAUSE_COMMAND, status_of(&npu).cause);
	EXPECT_EQ(REFNPU_DETAIL(REFNPU_FAULT_COMMAND, 1), status_of(&npu).detail);
	EXPECT_TRUE(file_has(NPU_DEBUG_FILE("log"), ": fault 1 at command 1\n"));
	write_text(NPU_FILE("power/control"), "auto");
}

TRIGA_TEST(a_failed_reset_is_tried_again)
{
	struct client other = open_subject(0);
	uint64_t resets = engine_of(&npu).resets;
	uint32_t delay = make_delay(&npu, 0);
	struct gate gate = make_gate();
	struct bystander bystander;
	int crash;

	ASSERT_LE(0, start_after(&npu, delay, NULL, gate.sync_file));
	ASSERT_LE(0, start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_BOOT_FAILURE)));
	crash = start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_FIRMWARE_CRASH));
	bystander = start_bystander(other, crash);
	open_gate(&gate);
	EXPECT_EQ(EIO, finish(crash));
	EXPECT_TRUE(is_unharmed(&bystander));
	EXPECT_EQ(resets + 2, engine_of(&npu).resets);
}

TEST_HARNESS_MAIN
