// SPDX-License-Identifier: MIT
/* The chip's RISC-V CPU: a thread that runs the firmware under Unicorn from boot to halt. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

/* Nothing is mapped here. An injected crash is a jump to it. */
#define WILD_ADDRESS 0xdead0000
#define MAILBOX_BYTES \
	(offsetof(struct refnpu_window_map, image) - offsetof(struct refnpu_window_map, mailbox))

_Static_assert(sizeof(struct chip_shared) <= SIM_PAGE_BYTES, "the shared block is one page");

static bool load_unicorn(struct unicorn *unicorn)
{
	void *library = dlopen(REFNPU_SIM_EMULATOR, RTLD_LAZY | RTLD_NODELETE);

	if (!library)
		return false;
	*unicorn = (struct unicorn){
		.library = library,
		.open = dlsym(library, "uc_open"),
		.close = dlsym(library, "uc_close"),
		.mem_map_ptr = dlsym(library, "uc_mem_map_ptr"),
		.mmio_map = dlsym(library, "uc_mmio_map"),
		.emu_start = dlsym(library, "uc_emu_start"),
		.emu_stop = dlsym(library, "uc_emu_stop"),
		.reg_read = dlsym(library, "uc_reg_read"),
	};
	return unicorn->open && unicorn->close && unicorn->mem_map_ptr && unicorn->mmio_map &&
	       unicorn->emu_start && unicorn->emu_stop && unicorn->reg_read;
}

const char *cpu_init(struct cpu *cpu)
{
	pthread_cond_init(&cpu->wake, NULL);
	cpu->ram = aligned_alloc(SIM_PAGE_BYTES, CHIP_RAM_BYTES);
	cpu->shared = aligned_alloc(SIM_PAGE_BYTES, SIM_PAGE_BYTES);
	if (!cpu->ram || !cpu->shared)
		return "out of memory";
	if (!load_unicorn(&cpu->unicorn))
		return "cannot load " REFNPU_SIM_EMULATOR ", which Debian has in libunicorn2";
	return NULL;
}

void cpu_fini(struct cpu *cpu)
{
	if (cpu->unicorn.library)
		dlclose(cpu->unicorn.library);
	free(cpu->ram);
	free(cpu->shared);
	pthread_cond_destroy(&cpu->wake);
}

void cpu_wake(struct cpu *cpu)
{
	cpu->event = true;
	pthread_cond_signal(&cpu->wake);
}

static uint64_t on_read(uc_engine *emulator, uint64_t offset, unsigned int bytes, void *context)
{
	struct refnpu_sim *sim = context;
	uint32_t value;

	pthread_mutex_lock(&sim->lock);
	value = register_read(sim, offset / sizeof(uint32_t));
	pthread_mutex_unlock(&sim->lock);
	return value;
}

static void on_write(uc_engine *emulator, uint64_t offset, unsigned int bytes, uint64_t value,
		     void *context)
{
	struct refnpu_sim *sim = context;

	pthread_mutex_lock(&sim->lock);
	if (!sim->cpu.crashing)
		register_write(sim, offset / sizeof(uint32_t), value);
	if (sim->cpu.crashing)
		sim->cpu.unicorn.emu_stop(emulator);
	pthread_mutex_unlock(&sim->lock);
}

static void set_state(struct refnpu_sim *sim, enum refnpu_state state, uint32_t crash_pc)
{
	struct refnpu_control *control = &sim->board.window->control;

	control->crash_pc = crash_pc;
	__atomic_store_n(&control->state, state, __ATOMIC_RELEASE);
}

/* Unicorn returns without an error at a `wfi`, and when it is told to stop. */
static void *run_firmware(void *context)
{
	uint32_t pc = CHIP_RAM + sizeof(struct refnpu_firmware_header);
	struct refnpu_sim *sim = context;
	struct cpu *cpu = &sim->cpu;
	uc_err err = UC_ERR_OK;

	pthread_mutex_lock(&sim->lock);
	while (!cpu->halting && !err) {
		if (!cpu->event && !cpu->crashing) {
			pthread_cond_wait(&cpu->wake, &sim->lock);
			continue;
		}
		if (cpu->crashing)
			pc = WILD_ADDRESS;
		cpu->event = false;
		cpu->executing = true;
		pthread_mutex_unlock(&sim->lock);
		err = cpu->unicorn.emu_start(cpu->emulator, pc, 0, 0, 0);
		cpu->unicorn.reg_read(cpu->emulator, UC_RISCV_REG_PC, &pc);
		pthread_mutex_lock(&sim->lock);
		cpu->executing = false;
	}
	if (err)
		set_state(sim, REFNPU_STATE_CRASHED, pc);
	pthread_cond_broadcast(&sim->stopped);
	pthread_mutex_unlock(&sim->lock);
	return NULL;
}

static bool map_memory(struct refnpu_sim *sim, uc_engine *emulator)
{
	const uint32_t data = UC_PROT_READ | UC_PROT_WRITE;
	const struct unicorn *unicorn = &sim->cpu.unicorn;

	return !unicorn->mem_map_ptr(emulator, CHIP_RAM, CHIP_RAM_BYTES, UC_PROT_ALL,
				     sim->cpu.ram) &&
	       !unicorn->mem_map_ptr(emulator, CHIP_MAILBOX, MAILBOX_BYTES, data,
				     &sim->board.window->mailbox) &&
	       !unicorn->mem_map_ptr(emulator, CHIP_SHARED, SIM_PAGE_BYTES, data,
				     sim->cpu.shared) &&
	       !unicorn->mmio_map(emulator, CHIP_REGISTERS, SIM_PAGE_BYTES, on_read, sim, on_write,
				  sim);
}

/* A new emulator each time, since an old one keeps its translation of the old image. */
void cpu_boot(struct refnpu_sim *sim)
{
	struct cpu *cpu = &sim->cpu;

	memset(cpu->shared, 0, SIM_PAGE_BYTES);
	memset(cpu->ram, 0, CHIP_RAM_BYTES);
	memcpy(cpu->ram, sim->board.window->image, REFNPU_FIRMWARE_BYTES);
	set_state(sim, REFNPU_STATE_RUNNING, 0);

	pthread_mutex_lock(&sim->lock);
	cpu->halting = false;
	cpu->crashing = sim->fail_boot;
	cpu->event = true;
	sim->fail_boot = false;
	if (cpu->unicorn.open(UC_ARCH_RISCV, UC_MODE_RISCV32, &cpu->emulator)) {
		cpu->emulator = NULL;
	} else if (!map_memory(sim, cpu->emulator) ||
		   pthread_create(&cpu->thread, NULL, run_firmware, sim)) {
		cpu->unicorn.close(cpu->emulator);
		cpu->emulator = NULL;
	}
	if (!cpu->emulator)
		set_state(sim, REFNPU_STATE_CRASHED, 0);
	pthread_mutex_unlock(&sim->lock);
}

void cpu_halt(struct refnpu_sim *sim)
{
	struct cpu *cpu = &sim->cpu;

	if (cpu->emulator) {
		pthread_mutex_lock(&sim->lock);
		cpu->halting = true;
		pthread_cond_signal(&cpu->wake);
		/* Unicorn misses a stop that comes just as it starts. */
		while (cpu->executing) {
			struct timespec deadline = sim_deadline(1000);

			if (!sim_wait_until(sim, &deadline) && cpu->executing)
				cpu->unicorn.emu_stop(cpu->emulator);
		}
		pthread_mutex_unlock(&sim->lock);
		pthread_join(cpu->thread, NULL);
		cpu->unicorn.close(cpu->emulator);
		cpu->emulator = NULL;
	}
	set_state(sim, REFNPU_STATE_OFF, 0);
}
