/* SPDX-License-Identifier: MIT */
/*
 * The reference NPU's hardware, simulated. It runs the real firmware image under Unicorn, and its
 * engines on host threads. A host drives it as uapi/refnpu_mailbox.h says.
 */
#ifndef REFNPU_SIM_H
#define REFNPU_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "refnpu_mailbox.h"

/* The library that refnpu_sim_create() loads. */
#define REFNPU_SIM_EMULATOR "libunicorn.so.2"

struct refnpu_sim;

/**
 * struct refnpu_sim_span - A command that has ended, as the trace port reports it.
 * @tag: its job's.
 * @command: its index in the program.
 * @stream: which unit ran it.
 * @start_cycle: by the cycle model, from the start of the job.
 * @end_cycle: likewise.
 * @mac_cycles: that its multiplications would take on a MAC array with no idle cell.
 */
struct refnpu_sim_span {
	uint64_t tag;
	uint32_t command;
	uint32_t stream;
	uint64_t start_cycle;
	uint64_t end_cycle;
	uint64_t mac_cycles;
};

/**
 * struct refnpu_sim_board - What the chip is wired to.
 * @window: zeroed, aligned to 4 KiB, and there for as long as the simulator.
 * @doorbell: for &refnpu_control.doorbell.
 * @threads: on which the engines run, from 1 to REFNPU_STREAMS; more count as that many.
 * @inject_by_tag: obey REFNPU_INJECT_TAG().
 * @bus: returns the memory at a bus address, or NULL if not all of it is there.
 * @interrupt: the interrupt line.
 * @trace: optional; called for one span at a time.
 * @context: for those three, which run on any thread and must not call the simulator.
 */
struct refnpu_sim_board {
	struct refnpu_window_map *window;
	uint32_t doorbell;
	unsigned int threads;
	bool inject_by_tag;
	void *(*bus)(void *context, uint64_t address, size_t bytes);
	void (*interrupt)(void *context);
	void (*trace)(void *context, const struct refnpu_sim_span *span);
	void *context;
};

/* Returns a chip that is off, or NULL and sets @error to a string that need not be freed. */
struct refnpu_sim *refnpu_sim_create(const struct refnpu_sim_board *board, const char **error);
void refnpu_sim_destroy(struct refnpu_sim *sim);

/* One thread at a time may ring REFNPU_DOORBELL_CONTROL, which returns with the answer given. */
void refnpu_sim_ring(struct refnpu_sim *sim, enum refnpu_doorbell doorbell);

/*
 * For a board whose bus addresses are the process's own: a directory with its lists behind it,
 * whose first page starts at @memory. The caller frees it. Returns NULL if out of memory.
 */
uint64_t *refnpu_sim_page_lists(const void *memory, uint64_t bytes);

/* The next job to begin meets this fault. */
void refnpu_sim_inject(struct refnpu_sim *sim, enum refnpu_injection injection);

#endif
