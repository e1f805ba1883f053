// SPDX-License-Identifier: MIT
/* Runs one job: sets up the MMU, and deals the commands out to the units' queues. */
#include "firmware.h"

static void copy_range(volatile struct refnpu_range *to, const volatile struct refnpu_range *from)
{
	to->directory = from->directory;
	to->offset = from->offset;
	to->bytes = from->bytes;
	to->access = from->access;
}

static void set_up_mmu(const volatile struct refnpu_job *job)
{
	static uint32_t open_count;
	uint32_t count = job->binding_count;

	if (count > REFNPU_MAX_BINDINGS)
		count = REFNPU_MAX_BINDINGS;
	copy_range(&shared.program, &job->program);
	for (uint32_t i = 0; i < count; i++)
		copy_range(&shared.bindings[i], &job->bindings[i]);
	for (uint32_t i = count; i < open_count; i++)
		shared.bindings[i].bytes = 0;
	open_count = count;
}

/* The fetched command's stream, or -1 if it has none or waits for what is not yet issued. */
static int choose_stream(const uint32_t *issued)
{
	const volatile struct refnpu_command *command = &shared.command;
	int unit = command->opcode < REFNPU_OP_COMPUTE ? REFNPU_UNIT_DMA : REFNPU_UNIT_COMPUTE;

	if (command->core >= REFNPU_CORES)
		return -1;
	for (int stream = 0; stream < REFNPU_STREAMS; stream++)
		if (command->waits[stream] > issued[stream])
			return -1;
	return REFNPU_STREAM(command->core, unit);
}

static bool issue(uint32_t index, uint32_t *issued)
{
	uint32_t status;
	int stream;

	registers[CHIP_FETCH] = index;
	stream = choose_stream(issued);
	if (stream < 0) {
		registers[CHIP_ABORT] = REFNPU_FAULT_COMMAND;
		return false;
	}
	while ((status = registers[CHIP_STATUS]) & CHIP_STATUS_FULL(stream))
		sleep_until_event();
	if (status & CHIP_STATUS_FAULT)
		return false;
	registers[CHIP_ISSUE] = stream;
	issued[stream]++;
	return true;
}

void run_job(volatile struct refnpu_job *job)
{
	uint64_t bytes = job->program.bytes;
	uint32_t count = (uint32_t)bytes / sizeof(struct refnpu_command);
	uint32_t issued[REFNPU_STREAMS] = { 0 };

	set_up_mmu(job);
	shared.tag = job->tag;
	registers[CHIP_BEGIN] = job->flags;
	if (count > REFNPU_MAX_COMMANDS || count * sizeof(struct refnpu_command) != bytes) {
		registers[CHIP_ABORT] = REFNPU_FAULT_COMMAND;
		count = 0;
	}
	for (uint32_t i = 0; i < count && issue(i, issued); i++)
		answer_heartbeat();
	while (registers[CHIP_STATUS] & CHIP_STATUS_BUSY)
		sleep_until_event();

	registers[CHIP_END] = 1;
	job->fault = registers[CHIP_FAULT];
	job->fault_command = registers[CHIP_FAULT_COMMAND];
	job->cycles = shared.cycles;
}
