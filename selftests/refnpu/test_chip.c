// SPDX-License-Identifier: MIT
/* The firmware on the simulated chip, with no validator to protect it. */
#include "rig.h"
#include "testing.h"

static uint32_t memory[4096];

static int create_rig(void **state)
{
	memset(memory, 0, sizeof(memory));
	*state = rig_create(REFNPU_STREAMS);
	return 0;
}

static int destroy_rig(void **state)
{
	rig_destroy(*state);
	return 0;
}

static const struct refnpu_job *run(struct rig *rig, const struct refnpu_command *commands,
				    size_t count, const struct refnpu_range *binding)
{
	const struct refnpu_job *job = rig_submit(rig, commands, count, binding, !!binding);

	assert_true(rig_interrupted(rig, RIG_PATIENCE_MS));
	return job;
}

static uint32_t fault_of(struct rig *rig, struct refnpu_command command,
			 const struct refnpu_range *binding)
{
	const struct refnpu_command commands[] = { npu_delay(0), command };
	const struct refnpu_job *job = run(rig, commands, COUNT(commands), binding);

	assert_int_equal(job->fault_command, job->fault ? 1 : 0);
	return job->fault;
}

static void the_ring_holds_several_jobs_and_wraps(void **state)
{
	struct refnpu_range binding = rig_range(*state, memory, sizeof(memory), REFNPU_WRITE);
	struct refnpu_command fills[3 * REFNPU_RING_JOBS];

	for (uint32_t i = 0; i < COUNT(fills); i++) {
		fills[i] = npu_fill(npu_words(REFNPU_BINDING(0), 4 * i, 2), 100 + i);
		rig_submit(*state, &fills[i], 1, &binding, 1);
		for (int j = 0; j < REFNPU_RING_JOBS && (i + 1) % REFNPU_RING_JOBS == 0; j++)
			assert_true(rig_interrupted(*state, RIG_PATIENCE_MS));
	}
	for (uint32_t i = 0; i < COUNT(fills); i++)
		assert_int_equal(memory[i], 100 + i);
}

static void the_hardware_keeps_a_job_in_its_bindings(void **state)
{
	struct refnpu_range binding = rig_range(*state, memory + 1, 8, REFNPU_WRITE);
	struct refnpu_tensor two = npu_words(REFNPU_BINDING(0), 0, 2);
	struct refnpu_tensor local = npu_moved(two, REFNPU_SRAM, REFNPU_SRAM_BYTES - 8);

	assert_int_equal(fault_of(*state, npu_fill(two, 7), &binding), REFNPU_FAULT_NONE);
	/* The last job's bindings are gone. */
	assert_int_equal(fault_of(*state, npu_fill(two, 9), NULL), REFNPU_FAULT_BOUNDS);
	assert_int_equal(fault_of(*state, npu_fill(npu_moved(two, 1, 4), 9), &binding),
			 REFNPU_FAULT_BOUNDS);
	assert_int_equal(fault_of(*state, npu_fill(npu_moved(two, 255, 0), 9), &binding),
			 REFNPU_FAULT_BOUNDS);
	assert_int_equal(fault_of(*state, npu_copy(local, two), &binding), REFNPU_FAULT_ACCESS);
	binding.access = REFNPU_READ;
	assert_int_equal(fault_of(*state, npu_copy(local, two), &binding), REFNPU_FAULT_NONE);
	assert_int_equal(fault_of(*state, npu_fill(two, 9), &binding), REFNPU_FAULT_ACCESS);
	binding.directory = 8;
	assert_int_equal(fault_of(*state, npu_copy(local, two), &binding), REFNPU_FAULT_BUS);
	local.offset += 4;
	assert_int_equal(fault_of(*state, npu_fill(local, 9), NULL), REFNPU_FAULT_SRAM);
	assert_memory_equal(memory, ((uint32_t[]){ 0, 7, 7, 0 }), 16);
}

static void the_firmware_refuses_what_would_never_end(void **state)
{
	struct refnpu_command no_core = npu_delay(0);
	struct rig *rig = *state;

	no_core.core = REFNPU_CORES;
	assert_int_equal(fault_of(rig, no_core, NULL), REFNPU_FAULT_COMMAND);
	assert_int_equal(fault_of(rig, npu_after(npu_delay(0), REFNPU_UNIT_COMPUTE, 2), NULL),
			 REFNPU_FAULT_COMMAND);
	assert_string_equal(rig->window->mailbox.log,
			    "firmware started, with interface 1\n"
			    "job 1: fault 1 at command 1\njob 2: fault 1 at command 1\n");
}

static void a_fault_stops_the_other_units(void **state)
{
	struct refnpu_range binding = rig_range(*state, memory, sizeof(memory), REFNPU_WRITE);
	struct refnpu_command commands[200];

	commands[0] = npu_delay(UINT32_MAX);
	commands[1] = npu_fill(npu_words(REFNPU_BINDING(1), 0, 1), 1);
	for (size_t i = 2; i < COUNT(commands); i++)
		commands[i] = npu_fill(npu_words(REFNPU_BINDING(0), 0, 1), 1);
	assert_int_equal(run(*state, commands, COUNT(commands), &binding)->fault_command, 1);
	assert_int_equal(memory[0], 0);
}

static void units_overlap_in_cycles_on_any_number_of_threads(void **state)
{
	struct refnpu_command commands[] = {
		npu_delay(3),
		npu_fill(npu_words(REFNPU_SRAM, 0, 800), 0),
		npu_after(npu_delay(5), REFNPU_UNIT_DMA, 1),
		npu_after(npu_fill(npu_words(REFNPU_SRAM, 0, 8), 0), REFNPU_UNIT_COMPUTE, 1),
	};

	commands[2].core = 1;
	for (unsigned int threads = 1; threads <= REFNPU_STREAMS; threads++) {
		struct rig *rig = rig_create(threads);

		assert_int_equal(run(rig, commands, COUNT(commands), NULL)->cycles, 164 + 5064);
		assert_int_equal(rig->spans[1].end_cycle, 164);
		assert_int_equal(rig->spans[2].stream, REFNPU_STREAM(1, REFNPU_UNIT_COMPUTE));
		assert_int_equal(rig->spans[3].start_cycle, 3064);
		rig_destroy(rig);
	}
}

static void the_heartbeat_goes_on_in_a_hung_job(void **state)
{
	struct refnpu_command delay = npu_delay(0);
	struct rig *rig = *state;

	refnpu_sim_inject(rig->sim, REFNPU_INJECT_HANG);
	rig_submit(rig, &delay, 1, NULL, 0);
	for (uint32_t beat = 1; beat < 4; beat++) {
		assert_false(rig_interrupted(rig, 20));
		rig->window->mailbox.ping = beat;
		refnpu_sim_ring(rig->sim, REFNPU_DOORBELL_FIRMWARE);
		rig_await(&rig->window->mailbox.pong, beat);
	}
	rig_boot(rig);
	assert_int_equal(fault_of(rig, delay, NULL), REFNPU_FAULT_NONE);
}

static void tags_inject_nothing_unless_asked(void **state)
{
	struct rig *rig = *state;

	rig->window->mailbox.ring[0].tag = REFNPU_INJECT_TAG(REFNPU_INJECT_DMA_FAULT);
	assert_int_equal(fault_of(rig, npu_delay(0), NULL), REFNPU_FAULT_NONE);
	assert_int_equal(rig->spans[0].tag, REFNPU_INJECT_TAG(REFNPU_INJECT_DMA_FAULT));
}

static void firmware_that_spins_can_be_replaced(void **state)
{
	const uint32_t jump_to_itself = 0x6f;
	struct rig *rig = *state;
	uint8_t *first = rig->window->image + sizeof(struct refnpu_firmware_header), saved[4];

	memcpy(saved, first, sizeof(saved));
	memcpy(first, &jump_to_itself, sizeof(saved));
	for (int pause_ms = 0; pause_ms < 10; pause_ms++) {
		rig_request(rig, REFNPU_REQUEST_BOOT);
		assert_false(rig_interrupted(rig, pause_ms));
		assert_int_equal(rig->window->mailbox.ready, 0);
	}
	rig_request(rig, REFNPU_REQUEST_ECHO);
	assert_true(rig_interrupted(rig, 0));
	memcpy(first, saved, sizeof(saved));
	rig_boot(rig);
	assert_int_equal(fault_of(rig, npu_delay(0), NULL), REFNPU_FAULT_NONE);
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, create_rig, destroy_rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_ring_holds_several_jobs_and_wraps),
		RIG_TEST(the_hardware_keeps_a_job_in_its_bindings),
		RIG_TEST(the_firmware_refuses_what_would_never_end),
		RIG_TEST(a_fault_stops_the_other_units),
		cmocka_unit_test(units_overlap_in_cycles_on_any_number_of_threads),
		RIG_TEST(the_heartbeat_goes_on_in_a_hung_job),
		RIG_TEST(tags_inject_nothing_unless_asked),
		RIG_TEST(firmware_that_spins_can_be_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
