// SPDX-License-Identifier: MIT
/*
 * Two starts from one empty cache, each in a process of its own, so that a pointer or handle
 * among the saved bytes means nothing the second time.
 */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "conduct.h"
#include "graphs.h"
#include "trial.h"

#define OPEN_FOLDERS 8

/* nftw() has no argument for its callback. */
static uint64_t file_digest;

static int note_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	if (kind == FTW_F && status->st_size)
		file_digest += status->st_ino + 1;
	return 0;
}

/* 0 without files. An entry that is written again is a new file, so this changes. */
static uint64_t digest_files(const char *folder)
{
	file_digest = 0;
	nftw(folder, note_file, OPEN_FOLDERS, FTW_PHYS);
	return file_digest;
}

static int start_once(struct suite *suite, struct sample *sample, const char *folder,
		      uint64_t *digest)
{
	const struct triga_value *x = chain_start(sample);
	int err = chain_extend(suite, sample, &x);
	struct suite cached = *suite;
	struct trial trial;

	if (err)
		return err;
	cached.cache_dir = folder;
	err = trial_open(&trial, &cached, sample, suite->runtime, true);
	for (int run = 0; !err && run < 2; run++)
		err = trial_run(&trial);
	if (!err)
		*digest = trial_digest(&trial);
	trial_close(&trial);
	return err;
}

int check_cache(struct suite *suite, const struct check *check, struct sample *sample)
{
	struct suite_memory *memory = suite->memory;
	uint64_t files, digest = 0;
	char folder[PATH_MAX];
	int err;

	snprintf(folder, sizeof(folder), "%s/start-%u", suite->folder, sample->index);
	files = digest_files(folder);
	err = start_once(suite, sample, folder, &digest);
	if (err)
		return err < 0 && memory->restarted ? triga_fail_in(err, "from the cache") : err;
	if (!digest_files(folder)) {
		triga_fail(-EOPNOTSUPP, "it saves nothing");
		return CASE_DECLINED;
	}
	if (!memory->restarted) {
		memory->digest = digest;
		return CASE_RESTART;
	}
	if (digest_files(folder) != files)
		return triga_fail(-EPROTO, "it did not load from the cache, and compiled again");
	if (digest != memory->digest)
		return triga_fail(-EDOM, "results from the cache differ from those of a compile");
	return 0;
}
