// SPDX-License-Identifier: MIT
/*
 * Saving outputs. All are written into a hidden folder inside the target, and
 * renamed into place only once each is whole and nothing stands in their way.
 */
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"
#include "outputs.h"
#include "text.h"

/* Before ".npy". eCryptfs, the strictest common file system, allows 143 in all. */
#define MAX_STEM_BYTES 128
#define FILE_NAME_BYTES (MAX_STEM_BYTES + sizeof(".npy"))

struct save {
	struct triga_session *session;
	const char *folder;
	int folder_fd;
	int staging_fd;
};

static void make_file_name(const struct save *save, size_t index, char name[FILE_NAME_BYTES])
{
	const char *text = triga_tensor_name(triga_session_output_at(save->session, index));
	char *end = name + snprintf(name, FILE_NAME_BYTES, "%zu_", index);
	char glyph[TEXT_GLYPH_BYTES];

	while (*text) {
		const char *safe = glyph;

		text = text_next_glyph(text, glyph);
		if (isascii(glyph[0]) && !isalnum((unsigned char)glyph[0]) &&
		    !strchr("-.", glyph[0]))
			safe = "_";
		if (end + strlen(safe) > name + MAX_STEM_BYTES)
			break;
		end = stpcpy(end, safe);
	}
	stpcpy(end, ".npy");
}

static int fail_on_file(const struct save *save, const char *name)
{
	int code = errno;

	return triga_fail(-code, "%s/%s: cannot write: %s", save->folder, name, strerror(code));
}

static int write_array(const struct save *save, const char *name, const struct array *array)
{
	int fd = openat(save->staging_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
	int err = stream ? 0 : fail_on_file(save, name);

	if (!stream) {
		if (fd >= 0)
			close(fd);
		return err;
	}
	npy_write(stream, array);
	if (ferror(stream))
		err = fail_on_file(save, name);
	if (fclose(stream) && !err)
		err = fail_on_file(save, name);
	return err;
}

static int stage_output(const struct save *save, size_t index, const char *name)
{
	struct array array = { 0 };
	struct stat status;
	int err;

	if (!fstatat(save->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    S_ISDIR(status.st_mode)) {
		errno = EISDIR;
		return fail_on_file(save, name);
	}
	err = array_from_tensor(&array, triga_session_output_at(save->session, index));
	if (!err)
		err = array_cast(&array, npy_stored_type(array.type));
	if (!err)
		err = write_array(save, name, &array);
	array_release(&array);
	return err;
}

static int save_all(const struct save *save)
{
	size_t count = triga_session_output_count(save->session);
	char name[FILE_NAME_BYTES];
	size_t placed = 0;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		make_file_name(save, i, name);
		err = stage_output(save, i, name);
	}
	while (!err && placed < count) {
		make_file_name(save, placed, name);
		if (renameat(save->staging_fd, name, save->folder_fd, name))
			err = fail_on_file(save, name);
		else
			placed++;
	}
	for (size_t i = 0; err && i < count; i++) {
		make_file_name(save, i, name);
		unlinkat(i < placed ? save->folder_fd : save->staging_fd, name, 0);
	}
	return err;
}

static int save_through(struct save *save, char *staging)
{
	int err;

	if (!mkdtemp(staging))
		return fail_on_path(save->folder, "write");
	save->folder_fd = open(save->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	save->staging_fd = open(staging, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (save->folder_fd < 0 || save->staging_fd < 0)
		err = fail_on_path(save->folder, "open");
	else
		err = save_all(save);
	if (save->folder_fd >= 0)
		close(save->folder_fd);
	if (save->staging_fd >= 0)
		close(save->staging_fd);
	rmdir(staging);
	return err;
}

/* Create the folders that lead to the last part of @path. */
static int make_parents(char *path)
{
	int err = 0;

	for (char *slash = strchr(path + 1, '/'); slash && !err; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) && errno != EEXIST)
			err = fail_on_path(path, "create the folder");
		*slash = '/';
	}
	return err;
}

static int held_signal; /* atomic */

static void hold_signal(int number)
{
	__atomic_store_n(&held_signal, number, __ATOMIC_RELAXED);
}

int outputs_save(struct triga_session *session, const char *folder)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction hold = { .sa_handler = hold_signal, .sa_flags = SA_RESTART };
	struct save save = { .session = session, .folder = folder };
	struct sigaction before[ARRAY_SIZE(signals)];
	char *staging;
	int held;
	int err;

	if (asprintf(&staging, "%s/.triga-XXXXXX", folder) < 0)
		return fail_no_memory();

	/* An interrupt waits until the set is whole. A mask would not cover the other threads. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &hold, &before[i]);
	err = make_parents(staging);
	if (!err)
		err = save_through(&save, staging);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &before[i], NULL);
	free(staging);
	held = __atomic_load_n(&held_signal, __ATOMIC_RELAXED);
	if (held)
		raise(held);
	return err;
}
