// SPDX-License-Identifier: MIT
/* Each engine against the reference, bit for bit, and against values worked out by hand. */
#include <math.h>
#include <stdbool.h>

#include "engines/engines.h"
#include "generate.h"
#include "reference.h"
#include "testing.h"

#define TRIALS 150

static uint8_t sram[REFNPU_SRAM_BYTES], before[REFNPU_SRAM_BYTES];
static struct engine *engines[4]; /* one for each set of loops, and then NULL */
static atomic_bool abort_flag;
static struct engine_cost cost;

/* Binding 0 is the SRAM once more, in pages of 7 bytes. */
static enum refnpu_fault map(void *context, uint32_t binding, uint64_t offset, size_t bytes,
			     bool write, void **host, size_t *run)
{
	*host = sram + offset;
	*run = bytes < 7 - offset % 7 ? bytes : 7 - offset % 7;
	return binding || offset + bytes > sizeof(sram) ? REFNPU_FAULT_BOUNDS : REFNPU_FAULT_NONE;
}

static enum refnpu_fault execute_on(struct engine *engine, const struct refnpu_command *command)
{
	return engine_execute(engine, command, &(struct engine_port){ sram, &abort_flag, map },
			      &cost);
}

static enum refnpu_fault execute(struct refnpu_command command)
{
	return execute_on(engines[0], &command);
}

static bool is_nan(const struct refnpu_tensor *tensor, uint32_t bits)
{
	return (tensor->type == REFNPU_FP16 && (bits & 0x7fff) > 0x7c00) ||
	       (tensor->type == REFNPU_FP32 && (bits & 0x7fffffff) > 0x7f800000);
}

static void check_output(const struct refnpu_command *command, int trial)
{
	const struct refnpu_tensor *out = &command->operands[REFNPU_OUT];

	for (size_t i = 0; i < reference_count(out); i++) {
		uint32_t expected = reference_element(command, before, i), got = 0;
		size_t offset = reference_offset(out, i);

		memcpy(&got, sram + offset, npu_type_bytes(out->type));
		memcpy(sram + offset, before + offset, npu_type_bytes(out->type));
		if (got != expected && !(is_nan(out, got) && is_nan(out, expected)))
			fail_msg("trial %d, element %zu of type %d: %#x, not %#x", trial, i,
				 out->type, got, expected);
	}
	assert_int_equal(memcmp(sram, before, sizeof(sram)), 0);
}

static void equals_the_reference(void **state)
{
	enum refnpu_opcode opcode = *(int *)*state;

	for (int trial = 0; trial < TRIALS; trial++) {
		uint64_t seed = opcode * 100000 + trial;
		struct refnpu_command command = generate_command(&seed, opcode), given = command;

		generate_inputs(&seed, &command, sram);
		memcpy(before, sram, sizeof(sram));
		for (size_t i = 0; engines[i]; i++) {
			assert_int_equal(execute_on(engines[i], &given), REFNPU_FAULT_NONE);
			check_output(&command, trial);
			for (int j = 0; j < REFNPU_OPERANDS && opcode < REFNPU_OP_COMPUTE; j++)
				given.operands[j].memory =
					given.operands[j].type ? REFNPU_BINDING(0) : 0;
		}
	}
}

static void fp16_converts_exactly(void **state)
{
	const struct engine_loops *sets[] = { &engine_loops_portable, engine_loops_at(0) };

	assert_int_equal(reference_half(1.0 / 3), 0x3555);
	assert_true(reference_float(0x7bff) == 65504 && reference_float(1) == 0x1p-24F);
	for (uint32_t half = 0; half < 2 * 0x10000; half++) {
		const struct engine_loops *loops = sets[half >> 16];
		float value = reference_float(half), next = reference_float(half + 1), widened[8];
		float tie = isinf(next) ? copysignf(65520, next) : (value + next) / 2;
		const float near[8] = { value, tie, nextafterf(tie, 0), nextafterf(tie, 2 * tie) };
		uint16_t halves[8] = { half };

		loops->widen(widened, halves, 8);
		assert_true(isnan(value) ? isnan(*widened) : bits_of(*widened) == bits_of(value));
		loops->narrow(halves, near, 8);
		for (int i = 0; i < 4; i++)
			assert_true(isnan(near[i]) ? (halves[i] & 0x7fff) > 0x7c00 :
						     halves[i] == reference_half(near[i]));
	}
}

static struct refnpu_command unclamped(int opcode)
{
	return (struct refnpu_command){ .opcode = opcode,
					.low_bits = bits_of(-INFINITY),
					.high_bits = bits_of(INFINITY) };
}

static struct refnpu_tensor place(uint32_t offset, const void *data, int type, int h, int w, int c)
{
	struct refnpu_tensor tensor = npu_dense(REFNPU_SRAM, offset, type, 1, h, w, c);

	memcpy(sram + offset, data, reference_count(&tensor) * npu_type_bytes(type));
	return tensor;
}

static void requantising_rounds_ties_to_even_and_saturates(void **state)
{
	struct refnpu_command command = unclamped(REFNPU_OP_MATMUL);

	command.operands[REFNPU_OUT] = npu_dense(REFNPU_SRAM, 0, REFNPU_INT8, 1, 1, 6, 1);
	command.operands[REFNPU_OUT].zero_point = 1;
	command.operands[REFNPU_IN] =
		place(64, (int8_t[]){ 1, 3, -1, -3, 127, -128 }, REFNPU_INT8, 1, 6, 1);
	command.operands[REFNPU_SECOND] = place(128, (int8_t[]){ 3 }, REFNPU_INT8, 1, 1, 1);
	command.operands[REFNPU_SCALE] = place(192, (float[]){ 0.5F }, REFNPU_FP32, 1, 1, 1);
	assert_int_equal(execute(command), REFNPU_FAULT_NONE);
	assert_memory_equal(sram, ((int8_t[]){ 3, 5, -1, -3, 127, -128 }), 6);
}

static void integer_sums_are_exact_beyond_24_bits(void **state)
{
	struct refnpu_command command = unclamped(REFNPU_OP_DEPTHWISE);
	int32_t sum;

	memset(sram, 255, 2048);
	command.window = (struct refnpu_window){ { 1, 2001 }, { 1, 1 }, { 1, 1 } };
	command.operands[REFNPU_OUT] = npu_words(REFNPU_SRAM, 4096, 1);
	command.operands[REFNPU_IN] = npu_dense(REFNPU_SRAM, 0, REFNPU_UINT8, 1, 1, 2001, 1);
	command.operands[REFNPU_SECOND] = command.operands[REFNPU_IN];
	for (int i = 0; i < 2; i++) {
		assert_int_equal(execute(command), REFNPU_FAULT_NONE);
		memcpy(&sum, sram + 4096, sizeof(sum));
		assert_int_equal(sum, 2001 * 255 * 255);
		command.opcode = REFNPU_OP_CONV;
		command.operands[REFNPU_SECOND] =
			npu_dense(REFNPU_SRAM, 0, REFNPU_UINT8, 1, 2001, 1, 1);
	}
}

/* BT.601's colour bars for red and blue, in limited range, with a padded row stride. */
static void nv12_becomes_rgb(void **state)
{
	static const float bt601[] = { 1.164F,	0,	1.596F, -222.9F, 1.164F, -0.392F,
				       -0.813F, 135.6F, 1.164F, 2.017F,	 0,	 -276.8F };
	static const uint8_t red_and_blue[] = { 254, 0, 0, 254, 0, 0, 0, 0, 255 };
	struct refnpu_command command = { .opcode = REFNPU_OP_IMAGE,
					  .function = REFNPU_IMAGE_NV12,
					  .high_bits = bits_of(255) };
	struct refnpu_tensor *operands = command.operands;

	operands[REFNPU_OUT] = npu_dense(REFNPU_SRAM, 0, REFNPU_UINT8, 1, 2, 3, 3);
	operands[REFNPU_OUT].scale_bits = bits_of(1);
	operands[REFNPU_IN] =
		place(64, (uint8_t[]){ 81, 81, 41, 9, 81, 81, 41, 9 }, REFNPU_UINT8, 2, 4, 1);
	operands[REFNPU_IN].dims[REFNPU_W] = 3;
	operands[REFNPU_SECOND] =
		place(128, (uint8_t[]){ 90, 240, 240, 110 }, REFNPU_UINT8, 1, 2, 2);
	operands[REFNPU_SCALE] = place(192, bt601, REFNPU_FP32, 1, 3, 4);
	operands[REFNPU_BIAS] = place(256, (float[]){ 0, 0, 0, 1, 1, 1 }, REFNPU_FP32, 1, 2, 3);
	assert_int_equal(execute(command), REFNPU_FAULT_NONE);
	assert_memory_equal(sram, red_and_blue, 9);
	assert_memory_equal(sram + 9, red_and_blue, 9);
}

static void an_output_may_lie_on_an_input(void **state)
{
	struct refnpu_tensor in = place(0, (uint8_t[]){ 1, 2, 3, 4, 5, 6 }, REFNPU_UINT8, 1, 2, 3);
	struct refnpu_tensor transposed = in;

	transposed.strides[REFNPU_W] = 1;
	transposed.strides[REFNPU_C] = 2;
	assert_int_equal(execute(npu_copy(transposed, in)), REFNPU_FAULT_NONE);
	assert_memory_equal(sram, ((uint8_t[]){ 1, 4, 2, 5, 3, 6 }), 6);
}

static void cycles_follow_the_model(void **state)
{
	struct refnpu_tensor rows = npu_dense(REFNPU_SRAM, 0, REFNPU_UINT8, 1, 10, 11, 3);
	struct refnpu_command conv = unclamped(REFNPU_OP_CONV);

	conv.window = (struct refnpu_window){ { 3, 3 }, { 1, 1 }, { 1, 1 } };
	conv.operands[REFNPU_OUT] = npu_dense(REFNPU_SRAM, 0, REFNPU_FP16, 1, 8, 8, 20);
	conv.operands[REFNPU_IN] = npu_dense(REFNPU_SRAM, 0, REFNPU_FP16, 1, 10, 10, 24);
	conv.operands[REFNPU_SECOND] = npu_dense(REFNPU_SRAM, 0, REFNPU_FP16, 3, 3, 24, 20);
	assert_int_equal(execute(conv), REFNPU_FAULT_NONE);
	assert_int_equal(cost.cycles, 64 + 64 * 3 * 3 * 2);
	assert_int_equal(cost.mac_cycles, 64 * 20 * 9 * 24 / 512);

	assert_int_equal(execute(npu_fill(rows, 0)), REFNPU_FAULT_NONE);
	assert_int_equal(cost.cycles, 64 + 11);
	rows.strides[REFNPU_H] = 40;
	assert_int_equal(execute(npu_fill(rows, 0)), REFNPU_FAULT_NONE);
	assert_int_equal(cost.cycles, 64 + 10 * 2);
}

#define ASSERT_REFUSED(field, value)                                      \
	do {                                                              \
		struct refnpu_command changed = valid;                    \
		changed.field = (value);                                  \
		assert_int_equal(execute(changed), REFNPU_FAULT_COMMAND); \
	} while (0)

static void malformed_commands_are_refused(void **state)
{
	for (uint64_t trial = 0; trial < 200; trial++) {
		uint64_t seed = trial;
		struct refnpu_command valid = generate_command(&seed, 0);
		const struct refnpu_tensor *out = &valid.operands[REFNPU_OUT];

		memcpy(before, sram, sizeof(sram));
		ASSERT_REFUSED(opcode, 4);
		ASSERT_REFUSED(function, 8);
		ASSERT_REFUSED(reserved[5], 1);
		ASSERT_REFUSED(low_bits, bits_of(NAN));
		ASSERT_REFUSED(high_bits,
			       valid.low_bits == bits_of(-INFINITY) ? bits_of(NAN) : bits_of(-9));
		ASSERT_REFUSED(window.stride[1], !valid.window.stride[1]);
		ASSERT_REFUSED(operands[REFNPU_OUT].type, REFNPU_ABSENT);
		ASSERT_REFUSED(operands[REFNPU_OUT].dims[REFNPU_W], 0);
		ASSERT_REFUSED(operands[REFNPU_OUT].zero_point, 256);
		ASSERT_REFUSED(operands[REFNPU_OUT].scale_bits, bits_of(-1));
		if (out->type > REFNPU_UINT8)
			ASSERT_REFUSED(operands[REFNPU_OUT].offset, out->offset + 1);
		if (valid.opcode != REFNPU_OP_FILL) {
			ASSERT_REFUSED(value, 1);
			ASSERT_REFUSED(operands[REFNPU_OUT].dims[REFNPU_C],
				       out->dims[REFNPU_C] + 1);
			ASSERT_REFUSED(operands[REFNPU_OUT].dims[REFNPU_N],
				       out->dims[REFNPU_N] + 1);
		}
		if (valid.opcode >= REFNPU_OP_COMPUTE)
			ASSERT_REFUSED(operands[REFNPU_IN].memory, REFNPU_BINDING(0));
		assert_int_equal(memcmp(sram, before, sizeof(sram)), 0);
	}
}

/* The engine's arrays still hold the last command's data, which may be another client's. */
static void a_command_that_is_cut_short_writes_nothing(void **state)
{
	struct refnpu_tensor words = npu_words(REFNPU_SRAM, 0, 16);

	memcpy(before, sram, sizeof(sram));
	assert_int_equal(execute(npu_copy(words, npu_moved(words, REFNPU_BINDING(1), 0))),
			 REFNPU_FAULT_BOUNDS);
	abort_flag = true;
	for (uint64_t seed = 0; seed < 50; seed++)
		assert_int_equal(execute(generate_command(&(uint64_t){ seed }, 0)),
				 REFNPU_FAULT_NONE);
	abort_flag = false;
	assert_int_equal(memcmp(sram, before, sizeof(sram)), 0);
}

#define OP_TEST(op)                                                                        \
	{                                                                                  \
#op " equals the reference", equals_the_reference, .initial_state = &(int) \
		{                                                                          \
			REFNPU_OP_##op                                                     \
		}                                                                          \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		OP_TEST(COPY),
		OP_TEST(FILL),
		OP_TEST(IMAGE),
		OP_TEST(CONV),
		OP_TEST(DEPTHWISE),
		OP_TEST(MATMUL),
		OP_TEST(POOL),
		OP_TEST(ELEMENTWISE),
		OP_TEST(TABLE),
		OP_TEST(RESIZE),
		cmocka_unit_test(fp16_converts_exactly),
		cmocka_unit_test(requantising_rounds_ties_to_even_and_saturates),
		cmocka_unit_test(integer_sums_are_exact_beyond_24_bits),
		cmocka_unit_test(nv12_becomes_rgb),
		cmocka_unit_test(an_output_may_lie_on_an_input),
		cmocka_unit_test(cycles_follow_the_model),
		cmocka_unit_test(malformed_commands_are_refused),
		cmocka_unit_test(a_command_that_is_cut_short_writes_nothing),
	};
	int failures;

	for (int i = 0; engine_loops_at(i); i++)
		engines[i] = engine_create(engine_loops_at(i));
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	for (int i = 0; engines[i]; i++)
		engine_destroy(engines[i]);
	return failures;
}
