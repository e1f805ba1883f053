// SPDX-License-Identifier: MIT
#include <sys/mman.h>
#include <unistd.h>

#include "guarded.h"

#define MARGIN_BYTES 1024

int guarded_allocate(struct guarded *memory, size_t bytes, size_t element_bytes, bool at_edge)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t open_bytes = (bytes + 3 * MARGIN_BYTES + page - 1) / page * page;
	uint8_t *mapping = mmap(NULL, open_bytes + page, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	guarded_release(memory);
	if (mapping == MAP_FAILED)
		return fail_no_memory();
	*memory = (struct guarded){
		.data = mapping + (at_edge ? open_bytes - bytes : MARGIN_BYTES + element_bytes),
		.bytes = bytes,
		.mapping = mapping,
		.open_bytes = open_bytes,
	};
	memset(mapping, GUARDED_SENTINEL, open_bytes);
	return mprotect(mapping + open_bytes, page, PROT_NONE) ? fail_no_memory() : 0;
}

void guarded_release(struct guarded *memory)
{
	if (memory->mapping)
		munmap(memory->mapping, memory->open_bytes + sysconf(_SC_PAGESIZE));
	*memory = (struct guarded){ 0 };
}

int guarded_check(const struct guarded *memory)
{
	size_t start = memory->data - memory->mapping;
	size_t end = start + memory->bytes;

	for (size_t at = end; at < memory->open_bytes; at++) {
		if (memory->mapping[at] != GUARDED_SENTINEL)
			return triga_fail(-EFAULT,
					  "the device wrote past its end, at byte %zu of %zu",
					  at - start, memory->bytes);
	}
	for (size_t at = start; at > 0; at--) {
		if (memory->mapping[at - 1] != GUARDED_SENTINEL)
			return triga_fail(-EFAULT,
					  "the device wrote before its start, at byte -%zu",
					  start - at + 1);
	}
	return 0;
}
