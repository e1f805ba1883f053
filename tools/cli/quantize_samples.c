// SPDX-License-Identifier: MIT
/* With one input, each file under the folder is a sample. With several, each folder of files is. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../userspace/common/walk.h"
#include "quantize_samples.h"

static const char *const image_suffixes[] = { ".png", ".jpg", ".jpeg", NULL };
static const char *const array_suffixes[] = { ".npy", ".pb", NULL };

static bool ends_in(const char *name, const char *const *suffixes)
{
	const char *dot = strrchr(name, '.');

	for (; dot && *suffixes; suffixes++) {
		if (!strcasecmp(dot, *suffixes))
			return true;
	}
	return false;
}

static const char *input_name(const struct sample_set *set, size_t column)
{
	return triga_tensor_name(set->workload->feeds[set->open[column]].tensor);
}

/* As in the names that `run` gives to files, '_' may stand for what is unsafe in one. */
static bool is_named_after(const char *file, const char *input)
{
	const char *end = strrchr(file, '.');

	for (; file < end && *input; file++, input++) {
		if (*file != *input && (*file != '_' || isalnum((unsigned char)*input)))
			return false;
	}
	return file == end && !*input;
}

/* By name, or else as ONNX's test data has it. Returns @set->open_count if there is none. */
static size_t column_of(const struct sample_set *set, const char *file)
{
	for (size_t column = 0; column < set->open_count; column++) {
		if (is_named_after(file, input_name(set, column)))
			return column;
	}
	for (size_t column = 0; column < set->open_count; column++) {
		char numbered[32];

		snprintf(numbered, sizeof(numbered), "input_%zu", set->open[column]);
		if (is_named_after(file, numbered))
			return column;
	}
	return set->open_count;
}

static int add_row(struct sample_set *set)
{
	size_t used = set->count * set->open_count;
	char **paths = reallocarray(set->paths, used + set->open_count, sizeof(*paths));

	if (!paths)
		return fail_no_memory();
	memset(paths + used, 0, set->open_count * sizeof(*paths));
	set->paths = paths;
	set->count++;
	return 0;
}

/* A folder's note is 1 more than its row, once it has one. */
static int add_file(struct sample_set *set, struct walk_entry *file)
{
	size_t column = set->open_count == 1 ? 0 : column_of(set, file->name);
	bool is_image = ends_in(file->name, image_suffixes);
	struct walk_entry *folder = file->parent;
	char **path;

	if (!strncmp(file->name, "output_", 7) && strstr(file->name, ".pb"))
		return 0;
	if ((!is_image && !ends_in(file->name, array_suffixes)) || column == set->open_count) {
		set->skipped++;
		return 0;
	}
	if (walk_check_file(file))
		return -EINVAL;
	if (set->open_count == 1 || !folder->note) {
		if (add_row(set))
			return -ENOMEM;
		folder->note = set->count;
	}
	path = &set->paths[(folder->note - 1) * set->open_count + column];
	if (*path)
		return triga_fail(-EINVAL, "%s and %s are both for input \"%s\"", *path, file->path,
				  input_name(set, column));
	set->has_images |= is_image;
	*path = strdup(file->path);
	return *path ? 0 : fail_no_memory();
}

static int check_complete(const struct sample_set *set, const struct walk_entry *folder)
{
	for (size_t column = 0; folder->note && column < set->open_count; column++) {
		if (!set->paths[(folder->note - 1) * set->open_count + column])
			return triga_fail(
				-ENOENT,
				"%s: there is no file for input \"%s\"; add one, or give -i",
				folder->path, input_name(set, column));
	}
	return 0;
}

static int visit(void *set, struct walk_entry *entry)
{
	if (!S_ISDIR(entry->status.st_mode))
		return add_file(set, entry);
	return walk_folder(entry, visit, set) ?: check_complete(set, entry);
}

static int list_files(struct sample_set *set, const char *folder)
{
	struct walk_entry top;
	int err = walk_begin(&top, folder);

	if (!err && !S_ISDIR(top.status.st_mode))
		return triga_fail(-ENOTDIR, "%s: --calibrate takes a folder", folder);
	return err ?: visit(set, &top);
}

static int fail_empty(const struct sample_set *set, const char *folder)
{
	triga_fail(-ENODATA, "%s: the calibration set is empty: ", folder);
	if (set->open_count == 1)
		return fail_more("the folder has no .npy, .pb, .png or .jpg file");
	fail_more("each sample must be a folder in it, with files named after the inputs");
	for (size_t column = 0; column < set->open_count; column++)
		fail_more("%s \"%s\"", column ? "," : "", input_name(set, column));
	return -ENODATA;
}

static int find_open_inputs(struct sample_set *set)
{
	const struct workload *workload = set->workload;

	if (workload->inner_names[0])
		return triga_fail(-EINVAL, "%s: -i: \"%s\" is not one of the model's inputs",
				  workload->args->operand, workload->inner_names[0]);
	set->open = calloc(workload->feed_count + 1, sizeof(*set->open));
	set->shapes = calloc(workload->feed_count + 1, sizeof(*set->shapes));
	if (!set->open || !set->shapes)
		return fail_no_memory();
	for (size_t i = 0; i < workload->feed_count; i++) {
		if (workload->feeds[i].path || !triga_session_needs_input(workload->session, i))
			continue;
		set->shapes[set->open_count] = workload->feeds[i].shape;
		set->open[set->open_count++] = i;
	}
	if (set->open_count)
		return 0;
	return triga_fail(-EINVAL, "%s: no input is left for the samples", workload->args->operand);
}

int sample_set_open(struct sample_set *set, struct workload *workload, const char *folder)
{
	int err;

	*set = (struct sample_set){ workload };
	err = find_open_inputs(set) ?: list_files(set, folder);
	if (err)
		return err;
	if (!set->count)
		return fail_empty(set, folder);
	if (set->skipped)
		triga_log(TRIGA_LOG_WARNING, "%s: files that are no samples are left out: %zu",
			  folder, set->skipped);
	return 0;
}

void sample_set_close(struct sample_set *set)
{
	for (size_t i = 0; i < set->count * set->open_count; i++)
		free(set->paths[i]);
	free(set->paths);
	free(set->shapes);
	free(set->open);
}

int sample_set_write(const struct sample_set *set, size_t index, struct triga_session *session)
{
	struct workload *workload = set->workload;
	int err;

	for (size_t column = 0; column < set->open_count; column++) {
		struct feed *feed = &workload->feeds[set->open[column]];

		feed->path = set->paths[index * set->open_count + column];
		feed->shape = set->shapes[column];
	}
	err = feeds_load(workload, MISSING_GETS_SHAPE);
	/* The files of -i are read once, and their data stays. */
	for (size_t i = 0; i < workload->feed_count; i++)
		workload->feeds[i].path = NULL;
	return err ?: feeds_write(workload, session);
}
