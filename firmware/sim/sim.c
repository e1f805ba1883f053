// SPDX-License-Identifier: MIT
/* The chip as a whole, and its control block. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sim.h"

#define REVISION 1

struct timespec sim_deadline(uint64_t microseconds)
{
	struct timespec time;
	uint64_t nanoseconds;

	clock_gettime(CLOCK_MONOTONIC, &time);
	nanoseconds = time.tv_nsec + microseconds * 1000;
	time.tv_sec += nanoseconds / 1000000000;
	time.tv_nsec = nanoseconds % 1000000000;
	return time;
}

bool sim_wait_until(struct refnpu_sim *sim, const struct timespec *deadline)
{
	return !pthread_cond_timedwait(&sim->stopped, &sim->lock, deadline);
}

static void power_off(struct refnpu_sim *sim)
{
	cpu_halt(sim);
	pthread_mutex_lock(&sim->lock);
	units_abort(sim, REFNPU_FAULT_FIRMWARE, 0);
	while (units_status(sim) & CHIP_STATUS_BUSY)
		pthread_cond_wait(&sim->stopped, &sim->lock);
	pthread_mutex_unlock(&sim->lock);
}

static void answer_request(struct refnpu_sim *sim)
{
	struct refnpu_window_map *window = sim->board.window;
	uint32_t asked = __atomic_load_n(&window->control.asked, __ATOMIC_ACQUIRE);
	uint32_t request = window->control.request;

	if (asked == window->control.answered)
		return;
	if (request == REFNPU_REQUEST_OFF || request == REFNPU_REQUEST_BOOT)
		power_off(sim);
	if (request == REFNPU_REQUEST_BOOT) {
		memset(&window->mailbox, 0, sizeof(window->mailbox));
		cpu_boot(sim);
	}
	__atomic_store_n(&window->control.answered, asked, __ATOMIC_RELEASE);
	if (request == REFNPU_REQUEST_ECHO)
		sim->board.interrupt(sim->board.context);
}

void refnpu_sim_ring(struct refnpu_sim *sim, enum refnpu_doorbell doorbell)
{
	if (doorbell == REFNPU_DOORBELL_CONTROL) {
		answer_request(sim);
		return;
	}
	pthread_mutex_lock(&sim->lock);
	cpu_wake(&sim->cpu);
	pthread_mutex_unlock(&sim->lock);
}

void refnpu_sim_inject(struct refnpu_sim *sim, enum refnpu_injection injection)
{
	pthread_mutex_lock(&sim->lock);
	sim->next_injection = injection;
	pthread_mutex_unlock(&sim->lock);
}

static const char *create_units(struct refnpu_sim *sim)
{
	for (int core = 0; core < REFNPU_CORES; core++) {
		sim->sram[core] = calloc(1, REFNPU_SRAM_BYTES);
		if (!sim->sram[core])
			return "out of memory";
	}
	for (int i = 0; i < REFNPU_STREAMS; i++) {
		struct stream *stream = &sim->streams[i];

		stream->engine = engine_create(engine_loops_at(0));
		stream->end_cycles = calloc(REFNPU_MAX_COMMANDS + 1, sizeof(*stream->end_cycles));
		if (!stream->engine || !stream->end_cycles)
			return "out of memory";
	}
	do {
		if (pthread_create(&sim->workers[sim->worker_count], NULL, units_work, sim))
			return "cannot start a thread";
		sim->worker_count++;
	} while (sim->worker_count < sim->board.threads && sim->worker_count < REFNPU_STREAMS);
	return NULL;
}

struct refnpu_sim *refnpu_sim_create(const struct refnpu_sim_board *board, const char **error)
{
	struct refnpu_sim *sim = calloc(1, sizeof(*sim));
	pthread_condattr_t monotonic;

	*error = "out of memory";
	if (!sim)
		return NULL;
	sim->board = *board;
	pthread_mutex_init(&sim->lock, NULL);
	pthread_cond_init(&sim->work, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sim->stopped, &monotonic);
	pthread_condattr_destroy(&monotonic);

	*error = cpu_init(&sim->cpu);
	if (!*error)
		*error = create_units(sim);
	if (*error) {
		refnpu_sim_destroy(sim);
		return NULL;
	}
	board->window->control = (struct refnpu_control){
		.signature = REFNPU_SIGNATURE,
		.chip = { REVISION, REFNPU_CORES, REFNPU_SRAM_BYTES, ENGINE_CLOCK_KHZ },
		.doorbell = board->doorbell,
	};
	return sim;
}

void refnpu_sim_destroy(struct refnpu_sim *sim)
{
	if (!sim)
		return;
	power_off(sim);
	pthread_mutex_lock(&sim->lock);
	sim->closing = true;
	pthread_cond_broadcast(&sim->work);
	pthread_mutex_unlock(&sim->lock);
	for (unsigned int i = 0; i < sim->worker_count; i++)
		pthread_join(sim->workers[i], NULL);

	for (int i = 0; i < REFNPU_STREAMS; i++) {
		engine_destroy(sim->streams[i].engine);
		free(sim->streams[i].end_cycles);
	}
	for (int core = 0; core < REFNPU_CORES; core++)
		free(sim->sram[core]);
	cpu_fini(&sim->cpu);
	pthread_cond_destroy(&sim->stopped);
	pthread_cond_destroy(&sim->work);
	pthread_mutex_destroy(&sim->lock);
	free(sim);
}
