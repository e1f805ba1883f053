/* SPDX-License-Identifier: MIT */
/* The simulator's own state. */
#ifndef REFNPU_SIM_PRIVATE_H
#define REFNPU_SIM_PRIVATE_H

#include <pthread.h>
#include <unicorn/unicorn.h>

#include "../refnpu/chip.h"
#include "engines/engines.h"
#include "refnpu_sim.h"

#define SIM_PAGE_BYTES 4096

/* Unicorn is under the GPL, so the system's copy is loaded at run time, and never linked. */
struct unicorn {
	void *library;
	typeof(uc_open) *open;
	typeof(uc_close) *close;
	typeof(uc_mem_map_ptr) *mem_map_ptr;
	typeof(uc_mmio_map) *mmio_map;
	typeof(uc_emu_start) *emu_start;
	typeof(uc_emu_stop) *emu_stop;
	typeof(uc_reg_read) *reg_read;
};

struct cpu {
	struct unicorn unicorn;
	uc_engine *emulator; /* set from boot to halt */
	pthread_t thread;
	pthread_cond_t wake;
	uint8_t *ram;
	struct chip_shared *shared;
	bool event, halting, crashing, executing;
};

struct queued_command {
	struct refnpu_command command;
	uint32_t index;
};

/* A unit and its queue. The counts start again with each job. */
struct stream {
	struct engine *engine;
	struct queued_command queue[CHIP_QUEUE_COMMANDS];
	uint32_t issued, ended;
	bool executing;
	uint64_t *end_cycles; /* by how many commands have ended */
};

/* What CHIP_BEGIN takes over, and what follows from it. */
struct job {
	struct refnpu_range program, bindings[REFNPU_MAX_BINDINGS];
	uint64_t tag;
	enum refnpu_injection injection;
	uint32_t fetched;
	enum refnpu_fault fault;
	uint32_t fault_command;
};

struct refnpu_sim {
	struct refnpu_sim_board board;
	pthread_t workers[REFNPU_STREAMS];
	unsigned int worker_count;
	atomic_bool abort;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t work; /* for workers: a command may be ready */
	pthread_cond_t stopped; /* abort was set, or since then a unit or the CPU came to rest */
	struct cpu cpu;
	struct job job;
	struct stream streams[REFNPU_STREAMS];
	uint8_t *sram[REFNPU_CORES];
	bool sram_used[REFNPU_CORES];
	enum refnpu_injection next_injection;
	bool fail_boot, closing;
};

/* sim.c: waits on sim->stopped, with the lock held. Returns false when the time is up. */
struct timespec sim_deadline(uint64_t microseconds);
bool sim_wait_until(struct refnpu_sim *sim, const struct timespec *deadline);

/* cpu.c: only cpu_wake() is called with the lock held. */
const char *cpu_init(struct cpu *cpu);
void cpu_fini(struct cpu *cpu);
void cpu_boot(struct refnpu_sim *sim);
void cpu_halt(struct refnpu_sim *sim);
void cpu_wake(struct cpu *cpu);

/* registers.c, with the lock held. */
uint32_t register_read(struct refnpu_sim *sim, enum chip_register name);
void register_write(struct refnpu_sim *sim, enum chip_register name, uint32_t value);

/* units.c: all but units_work() with the lock held. */
void *units_work(void *context);
uint32_t units_status(const struct refnpu_sim *sim);
void units_issue(struct refnpu_sim *sim, uint32_t stream);
void units_abort(struct refnpu_sim *sim, enum refnpu_fault fault, uint32_t command);

/* mmu.c: mmu_map() is an engine_port's map, on the simulator. */
enum refnpu_fault mmu_map(void *context, uint32_t binding, uint64_t offset, size_t bytes,
			  bool write, void **host, size_t *run);
enum refnpu_fault mmu_fetch(struct refnpu_sim *sim, uint32_t index, struct refnpu_command *command);

#endif
