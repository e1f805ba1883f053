// SPDX-License-Identifier: MIT
/* Large buffers are mappings of their own: they get huge pages, and go back to the system. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <triga/device.h>

#include "base/pages.h"
#include "base/util.h"

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static bool is_mapped(size_t bytes)
{
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
	return false; /* only the heap has red zones, and the fuzzer's cap */
#else
	return bytes >= HUGE_PAGE_BYTES;
#endif
}

static void *map_aligned(size_t bytes)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t alignment = max64(HUGE_PAGE_BYTES, page);
	size_t length = align_up(bytes, page);
	char *start = mmap(NULL, length + alignment, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead;

	if (start == MAP_FAILED)
		return NULL;
	lead = -(uintptr_t)start % alignment;
	if (lead)
		munmap(start, lead);
	munmap(start + lead + length, alignment - lead);
	/* Only a hint. The tail keeps small pages, so that no memory is wasted. */
	madvise(start + lead, bytes / alignment * alignment, MADV_HUGEPAGE);
	return start + lead;
}

static void *allocate(size_t bytes)
{
	void *data;

	if (is_mapped(bytes))
		return map_aligned(bytes);
	return posix_memalign(&data, TRIGA_ALIGNMENT, bytes ? bytes : 1) ? NULL : data;
}

int pages_reserve(struct pages *pages, uint64_t bytes)
{
	if (pages->data && pages->bytes >= bytes)
		return 0;
	pages_release(pages);
	if (bytes <= PTRDIFF_MAX / 2)
		pages->data = allocate(bytes);
	if (!pages->data)
		return triga_fail(-ENOMEM, "out of memory: %" PRIu64 " bytes are needed", bytes);
	pages->bytes = bytes;
	return 0;
}

void pages_release(struct pages *pages)
{
	if (is_mapped(pages->bytes))
		munmap(pages->data, pages->bytes);
	else
		free(pages->data);
	*pages = (struct pages){ 0 };
}
