// SPDX-License-Identifier: MIT
/* From a binding and an offset to memory, by the job's ranges and the host's page lists. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

/* Replaces the address of a table with that in one of its entries. Zero is not an address. */
static bool follow(const struct refnpu_sim_board *board, uint64_t *address, uint64_t index)
{
	const void *entry = board->bus(board->context, *address + index * 8, sizeof(*address));

	if (entry)
		memcpy(address, entry, sizeof(*address));
	return entry && *address;
}

static enum refnpu_fault translate(const struct refnpu_sim_board *board,
				   const struct refnpu_range *range, uint64_t offset, size_t bytes,
				   bool write, void **host, size_t *run)
{
	uint64_t position = range->offset + offset, address = range->directory;
	uint64_t page = position / REFNPU_PAGE_BYTES;
	size_t in_page = position % REFNPU_PAGE_BYTES;

	if (bytes > range->bytes || offset > range->bytes - bytes)
		return REFNPU_FAULT_BOUNDS;
	if (!(range->access & (write ? REFNPU_WRITE : REFNPU_READ)))
		return REFNPU_FAULT_ACCESS;
	if (!address || !follow(board, &address, page / REFNPU_LIST_PAGES) ||
	    !follow(board, &address, page % REFNPU_LIST_PAGES))
		return REFNPU_FAULT_BUS;
	*run = bytes < REFNPU_PAGE_BYTES - in_page ? bytes : REFNPU_PAGE_BYTES - in_page;
	*host = board->bus(board->context, address + in_page, *run);
	return *host ? REFNPU_FAULT_NONE : REFNPU_FAULT_BUS;
}

enum refnpu_fault mmu_map(void *context, uint32_t binding, uint64_t offset, size_t bytes,
			  bool write, void **host, size_t *run)
{
	const struct refnpu_sim *sim = context;

	if (binding >= REFNPU_MAX_BINDINGS)
		return REFNPU_FAULT_BOUNDS;
	return translate(&sim->board, &sim->job.bindings[binding], offset, bytes, write, host, run);
}

enum refnpu_fault mmu_fetch(struct refnpu_sim *sim, uint32_t index, struct refnpu_command *command)
{
	uint64_t offset = (uint64_t)index * sizeof(*command);
	size_t run;

	for (size_t done = 0; done < sizeof(*command); done += run) {
		enum refnpu_fault fault;
		void *host;

		fault = translate(&sim->board, &sim->job.program, offset + done,
				  sizeof(*command) - done, false, &host, &run);
		if (fault)
			return fault;
		memcpy((char *)command + done, host, run);
	}
	return REFNPU_FAULT_NONE;
}

uint64_t *refnpu_sim_page_lists(const void *memory, uint64_t bytes)
{
	size_t pages = bytes / REFNPU_PAGE_BYTES + 1, lists = pages / REFNPU_LIST_PAGES + 1;
	uint64_t *directory = calloc(lists + pages, sizeof(*directory));

	for (size_t i = 0; directory && i < lists; i++)
		directory[i] = (uintptr_t)&directory[lists + i * REFNPU_LIST_PAGES];
	for (size_t i = 0; directory && i < pages; i++)
		directory[lists + i] = (uintptr_t)memory + i * REFNPU_PAGE_BYTES;
	return directory;
}
