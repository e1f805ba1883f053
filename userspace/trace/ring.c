// SPDX-License-Identifier: MIT
/* Making, opening and writing a ring. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "ring.h"

#define NAME "triga-trace"
#define CACHE_LINE 64
#define USUAL_SLOT_BYTES 192
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static int close_with(int fd, int err)
{
	close(fd);
	return err;
}

static int map(int fd, struct ring **ring)
{
	void *memory = mmap(NULL, sizeof(**ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return close_with(fd, -errno);
	*ring = memory;
	return fd;
}

int ring_create(struct ring **ring)
{
	struct rlimit limit;
	int fd;

	/* Growing the file would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(**ring))
		return -EFBIG;
	fd = memfd_create(NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* In place of a closed stream it would take what the program prints. */
	if (fd >= 0 && fd <= STDERR_FILENO)
		fd = close_with(fd, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
	if (fd < 0)
		return -errno;
	if (fchmod(fd, 0600) || ftruncate(fd, sizeof(**ring)) ||
	    pwrite(fd, &(uint32_t){ RING_VERSION }, sizeof(uint32_t), 0) < 0 ||
	    fcntl(fd, F_ADD_SEALS, SEALS))
		return close_with(fd, -errno);
	return map(fd, ring);
}

bool ring_is_at(const char *path)
{
	static const char wanted[] = "/memfd:" NAME " (deleted)";
	char target[sizeof(wanted) + 1] = "";

	return readlink(path, target, sizeof(wanted)) > 0 && !strcmp(target, wanted);
}

/* The owner may put another file at @path at any time, and to open a device has effects. */
static int open_memory(const char *path)
{
	int held = open(path, O_PATH | O_CLOEXEC), fd;
	struct statfs system;
	struct stat status;
	char own[32];

	if (held < 0)
		return -errno;
	snprintf(own, sizeof(own), "/proc/self/fd/%d", held);
	if (!ring_is_at(own) || fstat(held, &status) || !S_ISREG(status.st_mode) ||
	    fstatfs(held, &system) || system.f_type != TMPFS_MAGIC)
		return close_with(held, -ENODATA);
	fd = open(own, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	return close_with(held, fd < 0 ? -errno : fd);
}

int ring_open(const char *path, struct ring **ring)
{
	int fd = ring_is_at(path) ? open_memory(path) : -ENODATA, seals;
	struct stat status;
	uint32_t version;

	if (fd < 0)
		return fd;
	/* A file that can shrink would let its owner raise SIGBUS here. */
	seals = fcntl(fd, F_GET_SEALS);
	if (seals < 0 || (seals & SEALS) != SEALS)
		return close_with(fd, -ENODATA);
	if (fstat(fd, &status) || status.st_size != sizeof(**ring) ||
	    pread(fd, &version, sizeof(version), 0) != sizeof(version) || version != RING_VERSION)
		return close_with(fd, -EPROTO);
	return map(fd, ring);
}

void ring_populate(struct ring *ring)
{
	madvise(ring, sizeof(*ring), MADV_POPULATE_WRITE);
}

void ring_close(struct ring *ring, int fd)
{
	munmap(ring, sizeof(*ring));
	if (fd >= 0)
		close(fd);
}

static void put_texts(char *place, const char *const texts[RECORD_TEXTS])
{
	static const size_t rooms[RECORD_TEXTS] = { 108, 108, 32, RING_TEXT_BYTES - 248 };

	for (int i = 0; i < RECORD_TEXTS; i++) {
		if (texts[i])
			place = mempcpy(place, texts[i], strnlen(texts[i], rooms[i] - 1));
		*place++ = '\0';
	}
}

void ring_put(struct ring *ring, const struct record *record, const char *const texts[RECORD_TEXTS])
{
	struct ring_slot *slot;
	uint64_t place;

	do {
		/* The tail first, so that it is not ahead of the place. */
		uint64_t tail = atomic_load(&ring->tail);

		place = atomic_load(&ring->head);
		if (place - tail >= RING_SLOTS) {
			atomic_fetch_add(&ring->lost, 1);
			return;
		}
	} while (!atomic_compare_exchange_weak(&ring->head, &place, place + 1));
	slot = &ring->slots[place % RING_SLOTS];
	memcpy(&slot->record, record, offsetof(struct record, text));
	put_texts(slot->record.text, texts);
	atomic_store_explicit(&slot->number, place + 1, memory_order_release);
	/* The next writer's first atomic operation would else wait for these lines to come. */
	for (size_t at = 0; at < USUAL_SLOT_BYTES; at += CACHE_LINE)
		__builtin_prefetch((char *)&ring->slots[(place + 1) % RING_SLOTS] + at, 1);
}
