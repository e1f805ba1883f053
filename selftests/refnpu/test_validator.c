// SPDX-License-Identifier: MIT
/* The kernel's validator, built for userspace. */
#include <errno.h>

#include "generate.h"
#include "rig.h"
#include "testing.h"
#include "validate.h"

static struct refnpu_needs needs;

static struct refnpu_command valid_copy(void)
{
	struct refnpu_tensor local = npu_dense(REFNPU_SRAM, 0, REFNPU_FP16, 2, 3, 4, 5);

	return npu_after(npu_copy(local, npu_moved(local, REFNPU_BINDING(63), 100)),
			 REFNPU_UNIT_COMPUTE, 1);
}

static int validate_second(struct refnpu_command command)
{
	const struct refnpu_command commands[] = { npu_delay(0), command };
	int err = refnpu_validate(commands, sizeof(commands), &needs);

	assert_int_equal(needs.fault_offset, err ? sizeof(command) : 0);
	return err;
}

#define ASSERT_WITH(error, field, value)                           \
	do {                                                       \
		struct refnpu_command changed = valid_copy();      \
		changed.field = (value);                           \
		assert_int_equal(validate_second(changed), error); \
	} while (0)

static void each_rule_refuses(void **state)
{
	for (int opcode = 0; opcode < 256; opcode++)
		ASSERT_WITH(opcode == REFNPU_OP_COPY ? 0 : -ENOEXEC, opcode, opcode);
	ASSERT_WITH(-ENOEXEC, function, 1);
	ASSERT_WITH(0, core, 1);
	ASSERT_WITH(-ENOEXEC, core, 2);
	ASSERT_WITH(-ENOEXEC, pad, 1);
	ASSERT_WITH(-ENOEXEC, reserved[0], 1);
	ASSERT_WITH(-ENOEXEC, waits[REFNPU_STREAM(0, REFNPU_UNIT_COMPUTE)], 2);
	ASSERT_WITH(-ENOEXEC, waits[REFNPU_STREAM(0, REFNPU_UNIT_DMA)], 1);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_IN], (struct refnpu_tensor){ 0 });
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_SECOND], valid_copy().operands[REFNPU_IN]);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_SECOND].scale_bits, 1);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_IN].type, REFNPU_INT32 + 1);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_IN].memory, REFNPU_BINDING(64));
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_IN].dims[REFNPU_H], 0);
	ASSERT_WITH(0, operands[REFNPU_IN].dims[REFNPU_H], REFNPU_MAX_ELEMENTS / 40);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_IN].dims[REFNPU_H], REFNPU_MAX_ELEMENTS / 40 + 1);
	ASSERT_WITH(0, operands[REFNPU_OUT].offset, REFNPU_SRAM_BYTES - 240);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_OUT].offset, REFNPU_SRAM_BYTES - 239);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_OUT].offset, UINT32_MAX);
	ASSERT_WITH(-ENOEXEC, operands[REFNPU_OUT].strides[REFNPU_H], 1U << 31);
}

static void a_program_is_whole_commands(void **state)
{
	static struct refnpu_command commands[REFNPU_MAX_COMMANDS + 1];

	for (size_t i = 0; i < COUNT(commands); i++)
		commands[i] = npu_delay(0);
	assert_int_equal(refnpu_validate(commands, 0, &needs), -ENOEXEC);
	assert_int_equal(refnpu_validate(commands, sizeof(*commands) + 1, &needs), -ENOEXEC);
	assert_int_equal(needs.fault_offset, sizeof(*commands));
	assert_int_equal(refnpu_validate(commands, sizeof(commands), &needs), -ENOEXEC);
	assert_int_equal(refnpu_validate(commands, sizeof(commands) - sizeof(*commands), &needs),
			 0);
}

static void needs_do_not_overflow(void **state)
{
	struct refnpu_command command = valid_copy();

	assert_int_equal(validate_second(command), 0);
	assert_int_equal(needs.bytes[63], 340);
	assert_int_equal(needs.access[63], REFNPU_READ);
	assert_int_equal(needs.access[0], 0);

	command.operands[REFNPU_OUT] =
		npu_dense(REFNPU_BINDING(63), UINT32_MAX, REFNPU_FP32, 1, 1, 16, 65535);
	memset(command.operands[REFNPU_OUT].strides, 0xff, sizeof(command.operands->strides));
	assert_int_equal(validate_second(command), 0);
	assert_int_equal(needs.bytes[63], (1 + 15 + 65534ULL) * UINT32_MAX + 4);
	assert_int_equal(needs.access[63], REFNPU_READ | REFNPU_WRITE);
}

/* A quick, seeded part of what `make fuzz-refnpu` does. */
static void what_it_accepts_stays_in_bounds(void **state)
{
	struct rig *rig = rig_create(1);
	int refused = 0, ran = 0;
	uint64_t seed = 1;

	for (int trial = 0; trial < 1500; trial++) {
		struct refnpu_command command = generate_with_bindings(&seed);
		int fault;

		if (trial < 100)
			assert_int_equal(rig_try(rig, &command, sizeof(command), RIG_PATIENCE_MS),
					 0);
		((uint8_t *)&command)[npu_random(&seed, offsetof(struct refnpu_command,
								 operands[REFNPU_BIAS]))] ^=
			1 << trial % 8;
		fault = rig_try(rig, &command, sizeof(command), 100);
		assert_true(fault <= REFNPU_FAULT_COMMAND);
		refused += fault < 0;
		ran += !fault;
	}
	assert_true(refused > 200 && ran > 200);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_rule_refuses),
		cmocka_unit_test(a_program_is_whole_commands),
		cmocka_unit_test(needs_do_not_overflow),
		cmocka_unit_test(what_it_accepts_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
