// SPDX-License-Identifier: MIT
/*
 * A process that a tracer has started takes the tracer's ring, so nothing of its start or end is
 * missed. Any other keeps one of its own open, of which one page is in use until a tracer comes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "runtime/outlet.h"

static struct {
	pthread_once_t once;
	bool hears_of_forks;
	struct ring *ring;
	int32_t pid;
	int fd; /* -1 for a tracer's ring */
	struct stat identity;
} outlet = { PTHREAD_ONCE_INIT };

/* The program may have closed our file, and opened another under its number. */
static bool still_has_file(void)
{
	struct stat now;

	return !fstat(outlet.fd, &now) && now.st_dev == outlet.identity.st_dev &&
	       now.st_ino == outlet.identity.st_ino;
}

static void leave_to_parent(void)
{
	if (outlet.ring)
		ring_close(outlet.ring, still_has_file() ? outlet.fd : -1);
	outlet.ring = NULL;
	outlet.once = (pthread_once_t)PTHREAD_ONCE_INIT;
}

static void open_outlet(void)
{
	const char *path = secure_getenv(RING_VARIABLE);
	int fd;

	if (path && !strcmp(path, "off"))
		return;
	if (!outlet.hears_of_forks && pthread_atfork(NULL, NULL, leave_to_parent))
		return;
	outlet.hears_of_forks = true;
	outlet.pid = getpid();
	outlet.fd = -1;
	fd = path ? ring_open(path, &outlet.ring) : -ENOENT;
	if (fd >= 0) {
		close(fd);
		ring_populate(outlet.ring);
		return;
	}
	if (path)
		triga_log(TRIGA_LOG_WARNING, "%s names no tracer that this library can reach",
			  RING_VARIABLE);
	outlet.fd = ring_create(&outlet.ring);
	if (outlet.fd < 0)
		triga_log(TRIGA_LOG_INFO, "this process cannot be traced: %s",
			  strerror(-outlet.fd));
	else
		fstat(outlet.fd, &outlet.identity);
}

bool outlet_is_read(uint32_t *flags)
{
	int64_t until_ns;

	pthread_once(&outlet.once, open_outlet);
	until_ns = outlet.ring ? atomic_load(&outlet.ring->until_ns) : 0;
	if (!until_ns || until_ns < clock_now())
		return false;
	*flags = atomic_load(&outlet.ring->flags);
	return true;
}

void outlet_put(struct record *record, const char *const texts[RECORD_TEXTS])
{
	record->pid = outlet.pid;
	if (outlet.ring)
		ring_put(outlet.ring, record, texts);
}
