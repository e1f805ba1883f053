// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "rig.h"
#include "validate.h"

/* Bus addresses are the process's own, but for a buffer of any length whose pages are all one. */
#define ENDLESS_DIRECTORY (1ULL << 62)
#define ENDLESS_LIST (1ULL << 61)

static void *bus(void *context, uint64_t address, size_t bytes)
{
	static uint64_t list = ENDLESS_LIST;
	static char page[REFNPU_PAGE_BYTES];
	static void *page_address = page;

	if (address >= ENDLESS_DIRECTORY)
		return &list;
	if (address >= ENDLESS_LIST)
		return (void *)&page_address;
	return address < REFNPU_PAGE_BYTES ? NULL : (void *)(uintptr_t)address;
}

static void interrupt(void *context)
{
	sem_post(&((struct rig *)context)->interrupts);
}

static void trace(void *context, const struct refnpu_sim_span *span)
{
	if (span->command < RIG_SPANS)
		((struct rig *)context)->spans[span->command] = *span;
}

static void load_firmware(struct refnpu_window_map *window)
{
	char program[PATH_MAX] = { 0 }, path[PATH_MAX + 64];
	FILE *file;

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		err(1, "/proc/self/exe");
	snprintf(path, sizeof(path), "%s/../../firmware/" REFNPU_FIRMWARE_FILE, dirname(program));
	file = fopen(path, "rb");
	if (!file || !fread(window->image, 1, sizeof(window->image), file))
		err(1, "%s", path);
	fclose(file);
}

struct rig *rig_create(unsigned int threads)
{
	struct refnpu_sim_board board = { .threads = threads, .bus = bus, interrupt, trace };
	struct rig *rig = calloc(1, sizeof(*rig));
	const char *error;

	board.window = aligned_alloc(REFNPU_PAGE_BYTES, REFNPU_WINDOW_BYTES);
	if (!rig || !board.window)
		errx(1, "out of memory");
	memset(board.window, 0, REFNPU_WINDOW_BYTES);
	board.context = rig;
	sem_init(&rig->interrupts, 0, 0);
	rig->window = board.window;
	rig->sim = refnpu_sim_create(&board, &error);
	if (!rig->sim)
		errx(1, "%s", error);
	load_firmware(rig->window);
	rig_boot(rig);
	return rig;
}

void rig_destroy(struct rig *rig)
{
	refnpu_sim_destroy(rig->sim);
	rig_forget_ranges(rig);
	free(rig->window);
	free(rig);
}

void rig_await(const uint32_t *word, uint32_t value)
{
	for (int tries = 0; __atomic_load_n(word, __ATOMIC_ACQUIRE) != value; tries++) {
		if (tries > RIG_PATIENCE_MS * 5)
			errx(1, "a word of the window is %u, and never became %u", *word, value);
		usleep(200);
	}
}

void rig_request(struct rig *rig, enum refnpu_request request)
{
	rig->window->control.request = request;
	rig->window->control.asked++;
	refnpu_sim_ring(rig->sim, REFNPU_DOORBELL_CONTROL);
	rig_await(&rig->window->control.answered, rig->window->control.asked);
}

void rig_boot(struct rig *rig)
{
	rig_request(rig, REFNPU_REQUEST_BOOT);
	while (!sem_trywait(&rig->interrupts))
		continue;
	rig_await(&rig->window->mailbox.ready, REFNPU_INTERFACE);
}

struct refnpu_range rig_range(struct rig *rig, const void *memory, size_t bytes, uint32_t access)
{
	size_t offset = (uintptr_t)memory % REFNPU_PAGE_BYTES;
	uint64_t *directory = refnpu_sim_page_lists((const char *)memory - offset, offset + bytes);

	if (!directory || rig->table_count == sizeof(rig->tables) / sizeof(*rig->tables))
		errx(1, "no room for page lists");
	rig->tables[rig->table_count++] = directory;
	return (struct refnpu_range){ (uintptr_t)directory, offset, bytes, access };
}

void rig_forget_ranges(struct rig *rig)
{
	while (rig->table_count)
		free(rig->tables[--rig->table_count]);
}

struct refnpu_job *rig_submit(struct rig *rig, const struct refnpu_command *commands, size_t count,
			      const struct refnpu_range *bindings, size_t binding_count)
{
	struct refnpu_mailbox *mailbox = &rig->window->mailbox;
	struct refnpu_job *job = &mailbox->ring[mailbox->submitted % REFNPU_RING_JOBS];

	job->program = rig_range(rig, commands, count * sizeof(*commands), REFNPU_READ);
	job->binding_count = binding_count;
	for (size_t i = 0; i < binding_count; i++)
		job->bindings[i] = bindings[i];
	__atomic_fetch_add(&mailbox->submitted, 1, __ATOMIC_RELEASE);
	refnpu_sim_ring(rig->sim, REFNPU_DOORBELL_FIRMWARE);
	return job;
}

bool rig_interrupted(struct rig *rig, int timeout_ms)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += timeout_ms * 1000000L;
	deadline.tv_sec += deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;
	while (sem_timedwait(&rig->interrupts, &deadline))
		if (errno != EINTR)
			return false;
	return true;
}

int rig_try(struct rig *rig, const struct refnpu_command *commands, size_t bytes, int timeout_ms)
{
	struct refnpu_range bindings[REFNPU_MAX_BINDINGS];
	struct refnpu_needs needs;
	struct refnpu_job *job;
	int fault = REFNPU_FAULT_NONE;

	if (refnpu_validate(commands, bytes, &needs))
		return -1;
	for (int i = 0; i < REFNPU_MAX_BINDINGS; i++)
		bindings[i] = (struct refnpu_range){ ENDLESS_DIRECTORY, 0, needs.bytes[i],
						     needs.access[i] };
	job = rig_submit(rig, commands, bytes / sizeof(*commands), bindings, REFNPU_MAX_BINDINGS);
	if (rig_interrupted(rig, timeout_ms))
		fault = job->fault;
	else if (rig->window->control.state != REFNPU_STATE_RUNNING)
		fault = REFNPU_FAULT_FIRMWARE;
	else
		rig_boot(rig);
	rig_forget_ranges(rig);
	return fault;
}
