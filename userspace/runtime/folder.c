// SPDX-License-Identifier: MIT
/*
 * Processes share the folder without locks: an entry is only ever renamed over, or removed.
 *
 * Listing a large folder at each write would be slow, so it has a ledger: its size when it was
 * last listed, and then that of each entry written since. Races can only make the sum too large,
 * which brings the next listing forward.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "runtime/folder.h"

/* A file that is still unfinished after this long has lost its writer. */
#define ORPHAN_SECONDS 3600

#define LEDGER_NAME "ledger" ENTRY_SUFFIX "-sizes"
#define LEDGER_FLAGS (O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
/* A full ledger is not trusted, so orphans and entries that were copied in are found in the end. */
#define LEDGER_RECORDS 256
#define LARGE_FOLDER_ENTRIES 64
/* The share of a large folder that is freed once it is full, so that the next writes fit. */
#define SLACK_DIVISOR 16

struct listed_file {
	const char *name;
	uint64_t bytes;
	struct timespec used;
};

struct listing {
	struct arena arena;
	struct listed_file *files;
	size_t count;
	uint64_t bytes;
};

static const char *absolute_variable(const char *name)
{
	const char *path = secure_getenv(name);

	return path && path[0] == '/' ? path : NULL;
}

int folder_find(struct folder *folder, const char *chosen, struct arena *arena)
{
	const char *base = chosen && chosen[0] ? chosen : secure_getenv("TRIGA_CACHE_DIR");
	const char *rest = "";
	size_t bytes;
	char *path;

	if (!base || !base[0]) {
		base = absolute_variable("XDG_CACHE_HOME");
		rest = "/triga";
	}
	if (!base) {
		base = absolute_variable("HOME");
		rest = "/.cache/triga";
		/* A process that has given up root often keeps root's HOME. */
		if (base && access(base, X_OK) && errno != ENOENT)
			return 0;
	}
	if (!base)
		return 0;
	bytes = strlen(base) + strlen(rest) + 1;
	path = arena_alloc(arena, bytes, 1);
	if (!path)
		return -ENOMEM;
	snprintf(path, bytes, "%s%s", base, rest);
	folder->path = path;
	return 0;
}

int folder_name(const struct folder *folder, const char *kind, struct digest key,
		char path[PATH_MAX])
{
	if (snprintf(path, PATH_MAX, "%s/%s-%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX, folder->path,
		     kind, key.words[0], key.words[1]) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "the path is too long");
	return 0;
}

static int map_open_file(int fd, struct mapped_entry *entry)
{
	struct stat status;

	if (fstat(fd, &status))
		return system_fail("it cannot be examined");
	if (!S_ISREG(status.st_mode) || !status.st_size || (uint64_t)status.st_size > SIZE_MAX / 2)
		return triga_fail(-EBADMSG, "it is damaged: it is empty, or no regular file");
	entry->bytes = status.st_size;
	entry->stamp = stamp_of_file(fd, STAMP_MODIFIED);
	entry->data = mmap(NULL, entry->bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (entry->data == MAP_FAILED)
		return system_fail("it cannot be mapped");
	/* This fails in a read-only cache, from which nothing is removed anyway. */
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } });
	return 0;
}

int folder_map(const char *path, struct mapped_entry *entry)
{
	/* O_NONBLOCK: opening a FIFO would wait for a writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int err;

	if (fd < 0)
		return system_fail("it cannot be opened");
	err = map_open_file(fd, entry);
	close(fd);
	return err;
}

/* Making the file reports what has failed here. Entries hold a model's weights, so are private. */
static void make_folders(const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/", folder);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

int folder_begin(const struct folder *folder, const char *path, struct new_file *file)
{
	if (snprintf(file->path, sizeof(file->path), "%s.XXXXXX", path) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "the path is too long");
	if (access(folder->path, F_OK))
		make_folders(folder->path);
	file->fd = mkostemp(file->path, O_CLOEXEC);
	return file->fd < 0 ? system_fail("no file can be made") : 0;
}

int folder_write(struct new_file *file, const void *data, size_t bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t written = pwrite(file->fd, (const char *)data + done, bytes - done,
					 (off_t)(offset + done));

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			return system_fail("the file cannot be written");
	}
	return 0;
}

void folder_abandon(struct new_file *file)
{
	close(file->fd);
	unlink(file->path);
}

static int list_file(struct listing *listing, const char *name, const struct stat *status)
{
	struct listed_file *files =
		arena_grow(&listing->arena, listing->files, listing->count, sizeof(*files));
	const char *copy = arena_strdup(&listing->arena, name);

	if (!files || !copy)
		return -ENOMEM;
	listing->files = files;
	files[listing->count++] = (struct listed_file){ copy, status->st_size, status->st_atim };
	listing->bytes += status->st_size;
	return 0;
}

/* It removes orphans on its way. */
static int list_entries(DIR *folder, struct listing *listing)
{
	const struct dirent *entry;
	int err = 0;

	while (!err && (entry = readdir(folder))) {
		const char *name = entry->d_name;
		struct stat status;

		if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		if (!fnmatch("*" ENTRY_SUFFIX, name, 0))
			err = list_file(listing, name, &status);
		else if (!fnmatch("*" ENTRY_SUFFIX ".??????", name, 0) &&
			 status.st_mtime < time(NULL) - ORPHAN_SECONDS)
			unlinkat(dirfd(folder), name, 0);
	}
	return err;
}

static int by_last_use(const void *first, const void *second)
{
	const struct timespec *a = &((const struct listed_file *)first)->used;
	const struct timespec *b = &((const struct listed_file *)second)->used;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? -1 : 1;
	return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Returns the ledger's sum with @bytes added, or UINT64_MAX if it cannot tell. */
static uint64_t add_to_ledger(DIR *folder, uint64_t bytes, int flags)
{
	int fd = openat(dirfd(folder), LEDGER_NAME, LEDGER_FLAGS | flags, 0600);
	uint64_t records[LEDGER_RECORDS], sum = 0;
	ssize_t length = -1;

	if (fd < 0)
		return UINT64_MAX;
	if (write(fd, &bytes, sizeof(bytes)) == sizeof(bytes))
		length = pread(fd, records, sizeof(records), 0);
	close(fd);
	if (length <= 0 || length == sizeof(records) || length % sizeof(*records))
		return UINT64_MAX;
	for (size_t i = 0; i < length / sizeof(*records); i++) {
		if (__builtin_add_overflow(sum, records[i], &sum))
			return UINT64_MAX;
	}
	return sum;
}

static void shrink(DIR *folder, uint64_t limit, const char *spared)
{
	struct listing listing = { 0 };
	bool large;

	unlinkat(dirfd(folder), LEDGER_NAME, 0);
	large = !list_entries(folder, &listing) && listing.count >= LARGE_FOLDER_ENTRIES;
	if (large && listing.bytes > limit)
		limit -= limit / SLACK_DIVISOR;
	if (listing.count)
		qsort(listing.files, listing.count, sizeof(*listing.files), by_last_use);
	for (size_t i = 0; i < listing.count && listing.bytes > limit; i++) {
		const struct listed_file *file = &listing.files[i];

		if (strcmp(file->name, spared) != 0 &&
		    (!unlinkat(dirfd(folder), file->name, 0) || errno == ENOENT))
			listing.bytes -= file->bytes;
	}
	if (large)
		add_to_ledger(folder, listing.bytes, O_CREAT);
	arena_free(&listing.arena);
}

static void keep_to_limit(const struct folder *folder, const char *added)
{
	DIR *handle = opendir(folder->path);
	struct stat status;

	if (!handle)
		return;
	if (fstatat(dirfd(handle), added, &status, 0) ||
	    add_to_ledger(handle, status.st_size, 0) > folder->limit)
		shrink(handle, folder->limit, added);
	closedir(handle);
}

/* With its time of writing in the past, it has a stamp at once, and any later write shows. */
static void stamp_new_file(struct new_file *file)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_NOW } };

	clock_gettime(CLOCK_REALTIME, &times[1]);
	times[1].tv_sec -= STAMP_SETTLE_SECONDS;
	futimens(file->fd, times);
	file->stamp = stamp_of_file(file->fd, STAMP_MODIFIED);
}

/* No fsync(): what a power cut tears fails its checksum, and is rebuilt. */
int folder_commit(const struct folder *folder, const char *path, struct new_file *file)
{
	stamp_new_file(file);
	if (close(file->fd) || rename(file->path, path)) {
		int err = system_fail("the file cannot be put in place");

		unlink(file->path);
		return err;
	}
	keep_to_limit(folder, strrchr(path, '/') + 1);
	return 0;
}
