/* SPDX-License-Identifier: MIT */
/* A host for the simulated chip, in this process. It ends the process if the chip misbehaves. */
#ifndef TRIGA_TEST_RIG_H
#define TRIGA_TEST_RIG_H

#include <semaphore.h>

#include "commands.h"
#include "refnpu_sim.h"

#define RIG_PATIENCE_MS 60000
#define RIG_SPANS 16

struct rig {
	struct refnpu_sim *sim;
	struct refnpu_window_map *window;
	sem_t interrupts;
	struct refnpu_sim_span spans[RIG_SPANS]; /* of a program's first commands */
	void *tables[64];
	size_t table_count;
};

/* Returns a chip that has booted. */
struct rig *rig_create(unsigned int threads);
void rig_destroy(struct rig *rig);
void rig_request(struct rig *rig, enum refnpu_request request);
void rig_boot(struct rig *rig);
/* Waits for a word of the window to have a value. */
void rig_await(const uint32_t *word, uint32_t value);

/* Page lists for some memory, which last until rig_forget_ranges(). */
struct refnpu_range rig_range(struct rig *rig, const void *memory, size_t bytes, uint32_t access);
void rig_forget_ranges(struct rig *rig);

/* Puts a job in the ring, and returns its slot. */
struct refnpu_job *rig_submit(struct rig *rig, const struct refnpu_command *commands, size_t count,
			      const struct refnpu_range *bindings, size_t binding_count);
bool rig_interrupted(struct rig *rig, int timeout_ms);

/*
 * Validates a program. If it passes, runs it for up to @timeout_ms with no more than the validator
 * says that it needs. Returns its fault (none, if it was cut short), or -1 if it did not pass.
 */
int rig_try(struct rig *rig, const struct refnpu_command *commands, size_t bytes, int timeout_ms);

#endif
