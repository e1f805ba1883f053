// SPDX-License-Identifier: MIT
/*
 * The four units. Each takes commands from its queue in order, once their waits are met. Any
 * worker thread serves any unit, and cycles come from the model, so their number changes no result.
 */
#include <sys/prctl.h>

#include "sim.h"

uint32_t units_status(const struct refnpu_sim *sim)
{
	uint32_t status = sim->job.fault ? CHIP_STATUS_FAULT : 0;

	for (int i = 0; i < REFNPU_STREAMS; i++) {
		const struct stream *stream = &sim->streams[i];
		uint32_t queued = sim->job.fault ? 0 : stream->issued - stream->ended;

		if (queued || stream->executing)
			status |= CHIP_STATUS_BUSY;
		if (queued == CHIP_QUEUE_COMMANDS)
			status |= CHIP_STATUS_FULL(i);
	}
	return status;
}

void units_abort(struct refnpu_sim *sim, enum refnpu_fault fault, uint32_t command)
{
	if (sim->job.fault)
		return;
	sim->job.fault = fault;
	sim->job.fault_command = command;
	atomic_store(&sim->abort, true);
	pthread_cond_broadcast(&sim->stopped);
	cpu_wake(&sim->cpu);
}

static struct queued_command *next_command(struct stream *stream)
{
	return &stream->queue[stream->ended % CHIP_QUEUE_COMMANDS];
}

static bool is_ready(struct refnpu_sim *sim, struct stream *stream)
{
	if (sim->job.fault || stream->executing || stream->ended == stream->issued)
		return false;
	for (int i = 0; i < REFNPU_STREAMS; i++)
		if (next_command(stream)->command.waits[i] > sim->streams[i].ended)
			return false;
	return true;
}

/* Compute first: what DMA has just brought in is still in the host's cache. */
static struct stream *find_ready(struct refnpu_sim *sim)
{
	for (int unit = REFNPU_UNITS - 1; unit >= 0; unit--)
		for (int core = 0; core < REFNPU_CORES; core++)
			if (is_ready(sim, &sim->streams[REFNPU_STREAM(core, unit)]))
				return &sim->streams[REFNPU_STREAM(core, unit)];
	return NULL;
}

void units_issue(struct refnpu_sim *sim, uint32_t number)
{
	struct stream *stream = &sim->streams[number % REFNPU_STREAMS];

	if (number >= REFNPU_STREAMS || stream->issued - stream->ended == CHIP_QUEUE_COMMANDS ||
	    stream->issued == REFNPU_MAX_COMMANDS) {
		units_abort(sim, REFNPU_FAULT_FIRMWARE, sim->job.fetched);
		return;
	}
	stream->queue[stream->issued++ % CHIP_QUEUE_COMMANDS] =
		(struct queued_command){ sim->cpu.shared->command, sim->job.fetched };
	if (is_ready(sim, stream))
		pthread_cond_signal(&sim->work);
}

static enum refnpu_fault execute(struct refnpu_sim *sim, struct stream *stream,
				 struct engine_cost *cost)
{
	const struct refnpu_command *command = &next_command(stream)->command;
	int core = (stream - sim->streams) / REFNPU_UNITS;
	const struct engine_port port = { sim->sram[core], &sim->abort, mmu_map, sim };
	struct timespec delay_end = sim_deadline(command->value);
	enum refnpu_fault fault;

	if (sim->job.injection == REFNPU_INJECT_DMA_FAULT)
		return REFNPU_FAULT_BUS;
	while (sim->job.injection == REFNPU_INJECT_HANG && !sim->job.fault)
		pthread_cond_wait(&sim->stopped, &sim->lock);

	sim->sram_used[core] |= command->operands[REFNPU_OUT].type &&
				command->operands[REFNPU_OUT].memory == REFNPU_SRAM;
	pthread_mutex_unlock(&sim->lock);
	fault = engine_execute(stream->engine, command, &port, cost);
	pthread_mutex_lock(&sim->lock);

	if (!fault && command->opcode == REFNPU_OP_DELAY && command->value)
		while (!sim->job.fault && sim_wait_until(sim, &delay_end))
			continue;
	return fault;
}

static void count_cycles(struct refnpu_sim *sim, struct stream *stream,
			 const struct engine_cost *cost)
{
	const struct queued_command *queued = next_command(stream);
	struct refnpu_sim_span span = {
		.tag = sim->job.tag,
		.command = queued->index,
		.stream = stream - sim->streams,
		.start_cycle = stream->end_cycles[stream->ended],
		.mac_cycles = cost->mac_cycles,
	};

	for (int i = 0; i < REFNPU_STREAMS; i++) {
		uint64_t met = sim->streams[i].end_cycles[queued->command.waits[i]];

		if (met > span.start_cycle)
			span.start_cycle = met;
	}
	span.end_cycle = span.start_cycle + cost->cycles;
	stream->end_cycles[++stream->ended] = span.end_cycle;
	if (sim->board.trace)
		sim->board.trace(sim->board.context, &span);
}

static void serve(struct refnpu_sim *sim, struct stream *stream)
{
	struct engine_cost cost = { 0 };
	enum refnpu_fault fault;

	stream->executing = true;
	if (find_ready(sim))
		pthread_cond_signal(&sim->work);
	fault = execute(sim, stream, &cost);
	stream->executing = false;

	if (fault)
		units_abort(sim, fault, next_command(stream)->index);
	if (sim->job.fault)
		pthread_cond_broadcast(&sim->stopped);
	else
		count_cycles(sim, stream, &cost);
	if (!(units_status(sim) & CHIP_STATUS_BUSY) ||
	    stream->issued - stream->ended == CHIP_QUEUE_COMMANDS / 2)
		cpu_wake(&sim->cpu);
}

void *units_work(void *context)
{
	struct refnpu_sim *sim = context;

	prctl(PR_SET_TIMERSLACK, 1000); /* the default would add 50 us to a DELAY */
	pthread_mutex_lock(&sim->lock);
	while (!sim->closing) {
		struct stream *stream = find_ready(sim);

		if (stream)
			serve(sim, stream);
		else
			pthread_cond_wait(&sim->work, &sim->lock);
	}
	pthread_mutex_unlock(&sim->lock);
	return NULL;
}
