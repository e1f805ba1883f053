/* SPDX-License-Identifier: MIT */
/*
 * The engines of the reference NPU, which carry out one command at a time.
 * Documentation/refnpu-commands.md specifies them.
 */
#ifndef REFNPU_ENGINES_H
#define REFNPU_ENGINES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cycles.h"
#include "loops.h"
#include "refnpu_commands.h"

/* The working memory of one unit. One thread at a time may use it. */
struct engine;

/**
 * struct engine_port - What a unit is wired to.
 * @sram: the REFNPU_SRAM_BYTES of its core.
 * @abort: once set, a command ends soon, without a fault and with its output incomplete.
 * @map: the MMU. It gets a binding's index (from 0) and a range of at least one byte in it.
 *	It returns a fault, or sets *host to the first byte and *run to how many of the
 *	@bytes, at least one, are contiguous there. They must stay valid until the command ends.
 * @context: for @map.
 */
struct engine_port {
	uint8_t *sram;
	const atomic_bool *abort;
	enum refnpu_fault (*map)(void *context, uint32_t binding, uint64_t offset, size_t bytes,
				 bool write, void **host, size_t *run);
	void *context;
};

/**
 * struct engine_cost - What a command took, by the cycle model.
 * @cycles: for which its unit was busy.
 * @mac_cycles: which its multiplications would take on a MAC array with no idle cell.
 */
struct engine_cost {
	uint64_t cycles;
	uint64_t mac_cycles;
};

#define ENGINE_CLOCK_KHZ (1000 * CYCLES_PER_US)

/* Returns NULL if out of memory. */
struct engine *engine_create(const struct engine_loops *loops);
void engine_destroy(struct engine *engine);

/*
 * Checks and runs a command, which must not change meanwhile, and sets @cost (to zeros on a
 * fault). The caller sees to `core` and `waits`, and spends the time of a DELAY.
 */
enum refnpu_fault engine_execute(struct engine *engine, const struct refnpu_command *command,
				 const struct engine_port *port, struct engine_cost *cost);

#endif
