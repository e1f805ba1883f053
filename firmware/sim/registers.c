// SPDX-License-Identifier: MIT
/* The registers through which the firmware drives the hardware. */
#include <string.h>

#include "sim.h"

static enum refnpu_injection choose_injection(struct refnpu_sim *sim, uint64_t tag)
{
	enum refnpu_injection injection = sim->next_injection;
	uint64_t by_tag = tag - REFNPU_INJECT_TAG(0);

	sim->next_injection = REFNPU_INJECT_NOTHING;
	return sim->board.inject_by_tag && by_tag <= REFNPU_INJECT_BOOT_FAILURE ? by_tag :
										  injection;
}

static void begin_job(struct refnpu_sim *sim, uint32_t flags)
{
	const struct chip_shared *shared = sim->cpu.shared;
	struct refnpu_window_map *window = sim->board.window;
	struct job *job = &sim->job;

	if (units_status(sim) & CHIP_STATUS_BUSY)
		return;
	/* The firmware may see a job before its doorbell, which else orders the host's writes. */
	(void)__atomic_load_n(&window->mailbox.submitted, __ATOMIC_ACQUIRE);
	*job = (struct job){ .program = shared->program, .tag = shared->tag };
	memcpy(job->bindings, shared->bindings, sizeof(job->bindings));
	job->injection = choose_injection(sim, job->tag);
	sim->cpu.crashing = job->injection == REFNPU_INJECT_FIRMWARE_CRASH;
	sim->fail_boot |= job->injection == REFNPU_INJECT_BOOT_FAILURE;
	atomic_store(&sim->abort, false);
	for (int i = 0; i < REFNPU_STREAMS; i++) {
		sim->streams[i].issued = 0;
		sim->streams[i].ended = 0;
	}
	for (int core = 0; core < REFNPU_CORES && flags & REFNPU_JOB_CLEAR_SRAM; core++) {
		if (sim->sram_used[core])
			memset(sim->sram[core], 0, REFNPU_SRAM_BYTES);
		sim->sram_used[core] = false;
	}
}

static void fetch(struct refnpu_sim *sim, uint32_t index)
{
	enum refnpu_fault fault = mmu_fetch(sim, index, &sim->cpu.shared->command);

	sim->job.fetched = index;
	if (fault)
		units_abort(sim, fault, index);
}

static uint64_t job_cycles(const struct refnpu_sim *sim)
{
	uint64_t cycles = 0;

	for (int i = 0; i < REFNPU_STREAMS; i++) {
		const struct stream *stream = &sim->streams[i];

		if (stream->end_cycles[stream->ended] > cycles)
			cycles = stream->end_cycles[stream->ended];
	}
	return cycles;
}

void register_write(struct refnpu_sim *sim, enum chip_register name, uint32_t value)
{
	switch (name) {
	case CHIP_BEGIN:
		begin_job(sim, value);
		break;
	case CHIP_FETCH:
		fetch(sim, value);
		break;
	case CHIP_ISSUE:
		units_issue(sim, value);
		break;
	case CHIP_ABORT:
		units_abort(sim, value ? value : REFNPU_FAULT_COMMAND, sim->job.fetched);
		break;
	case CHIP_END:
		sim->cpu.shared->cycles = job_cycles(sim);
		break;
	case CHIP_INTERRUPT:
		if (sim->job.injection != REFNPU_INJECT_LOST_INTERRUPT)
			sim->board.interrupt(sim->board.context);
		break;
	default:
		break;
	}
}

uint32_t register_read(struct refnpu_sim *sim, enum chip_register name)
{
	if (name == CHIP_STATUS)
		return units_status(sim);
	if (name == CHIP_FAULT)
		return sim->job.fault;
	return name == CHIP_FAULT_COMMAND ? sim->job.fault_command : 0;
}
