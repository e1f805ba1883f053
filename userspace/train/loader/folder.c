// SPDX-License-Identifier: MIT
/* The pictures of a folder that has a subfolder for each class. */
#include <strings.h>

#include <triga/codec.h>

#include "chance.h"
#include "common/walk.h"
#include "dataset.h"

#define COLOURS 3

struct names {
	char **items;
	size_t count;
};

struct folder {
	struct names paths, classes;
	int32_t *labels;
	struct triga_preprocess how;
	struct triga_matrix warp;
	struct triga_array picture;
	uint64_t identity;

	/* While it is listed. */
	bool classes_given;
	size_t label, skipped;
};

/* Make room for item @count. The room doubles at each power of two. */
static void *grow(void *items, size_t count, size_t bytes)
{
	return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 1, bytes);
}

static int names_add(struct names *names, const char *name)
{
	char **items = grow(names->items, names->count, sizeof(*items));

	if (!items)
		return fail_no_memory();
	names->items = items;
	items[names->count] = strdup(name);
	return items[names->count++] ? 0 : fail_no_memory();
}

static size_t names_find(const struct names *names, const char *name)
{
	size_t i = 0;

	while (i < names->count && strcmp(names->items[i], name) != 0)
		i++;
	return i;
}

static void names_release(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
}

static void release_folder(void *user)
{
	struct folder *folder = user;

	names_release(&folder->paths);
	names_release(&folder->classes);
	free(folder->labels);
	free(folder);
}

static bool is_picture_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot &&
	       (!strcasecmp(dot, ".png") || !strcasecmp(dot, ".jpg") || !strcasecmp(dot, ".jpeg"));
}

static int add_picture(struct folder *folder, const struct walk_entry *file)
{
	int err = walk_check_file(file);
	int32_t *labels;

	if (err)
		return err;
	labels = grow(folder->labels, folder->paths.count, sizeof(*labels));
	if (!labels)
		return fail_no_memory();
	folder->labels = labels;
	labels[folder->paths.count] = (int32_t)folder->label;
	folder->identity = random_at(folder->identity, folder->label);
	for (const char *at = file->name; *at; at++)
		folder->identity = random_at(folder->identity, (unsigned char)*at);
	return names_add(&folder->paths, file->path);
}

static int visit(void *user, struct walk_entry *entry);

static int add_class(struct folder *folder, struct walk_entry *entry)
{
	size_t before = folder->paths.count;
	int err;

	if (folder->classes_given) {
		folder->label = names_find(&folder->classes, entry->name);
		if (folder->label == folder->classes.count)
			return triga_fail(-ENOENT, "%s: none of the %zu classes has this name",
					  entry->path, folder->classes.count);
		return walk_folder(entry, visit, folder);
	}
	folder->label = folder->classes.count;
	err = names_add(&folder->classes, entry->name) ?: walk_folder(entry, visit, folder);
	if (err || folder->paths.count > before)
		return err;
	return triga_fail(-ENODATA, "%s: this class has no .png, .jpg or .jpeg file", entry->path);
}

/* A link to nothing may have been a whole class. */
static int visit(void *user, struct walk_entry *entry)
{
	bool is_at_top = !entry->parent->parent;
	struct folder *folder = user;

	if (S_ISDIR(entry->status.st_mode))
		return is_at_top ? add_class(folder, entry) : walk_folder(entry, visit, folder);
	if (S_ISLNK(entry->status.st_mode) || (!is_at_top && is_picture_name(entry->name)))
		return add_picture(folder, entry);
	folder->skipped++;
	return 0;
}

static int list_pictures(struct folder *folder, const char *path)
{
	struct walk_entry top;
	int err = walk_begin(&top, path) ?: walk_folder(&top, visit, folder);

	if (!err && !folder->paths.count)
		return triga_fail(
			-ENODATA,
			"%s: it must have a subfolder for each class, with .png, .jpg or .jpeg files",
			path);
	if (!err && folder->skipped)
		triga_log(TRIGA_LOG_WARNING,
			  "%s: files that are no pictures of a class are left out: %zu", path,
			  folder->skipped);
	return err;
}

static int take_classes(struct folder *folder, const struct triga_folder_options *options)
{
	int err = 0;

	if (!options->classes != !options->class_count)
		return triga_fail(-EINVAL, "give both the classes and their count, or neither");
	folder->classes_given = options->classes;
	for (size_t i = 0; i < options->class_count && !err; i++) {
		if (!options->classes[i])
			return triga_fail(-EINVAL, "class %zu has no name", i);
		err = names_add(&folder->classes, options->classes[i]);
	}
	return err;
}

static uint32_t count_channels(uint32_t format)
{
	if (format == TRIGA_FORMAT_RGBA || format == TRIGA_FORMAT_BGRA)
		return TRIGA_MAX_CHANNELS;
	return format == TRIGA_FORMAT_GREY ? 1 : COLOURS;
}

static int take_options(struct folder *folder, const struct triga_folder_options *given)
{
	struct triga_preprocess *how = &folder->how;
	struct triga_folder_options options;
	int err = triga_options_read(&options, sizeof(options), given, "triga_folder_options");

	if (!err)
		err = triga_options_read(how, sizeof(*how), options.preprocess, "triga_preprocess");
	if (err)
		return err;
	if (options.layout > TRIGA_NHWC)
		return triga_fail(-EINVAL, "the layout must be TRIGA_NCHW or TRIGA_NHWC");
	if (!how->width != !how->height)
		return triga_fail(-EINVAL, "give both a width and a height, or neither");
	how->size = sizeof(*how);
	if (how->warp) {
		folder->warp = *how->warp;
		how->warp = &folder->warp;
	}
	folder->picture = (struct triga_array){ .size = sizeof(folder->picture),
						.type = options.type ?: TRIGA_FLOAT32,
						.layout = options.layout ?: TRIGA_NHWC,
						.channels = count_channels(how->channels),
						.height = how->height,
						.width = how->width };
	return take_classes(folder, &options);
}

static int settle_size(struct folder *folder)
{
	const struct triga_preprocess *how = &folder->how;
	struct triga_image *first;
	uint32_t sides[2];
	int err;

	if (how->width)
		return 0;
	err = triga_image_open(folder->paths.items[0], &first);
	if (err)
		return err;
	sides[0] = how->crop.width ?: first->width;
	sides[1] = how->crop.height ?: first->height;
	folder->picture.width = sides[how->rotate % 180 != 0];
	folder->picture.height = sides[how->rotate % 180 == 0];
	triga_image_destroy(first);
	return 0;
}

static int read_picture(void *user, const struct triga_sample *sample)
{
	const struct folder *folder = user;
	struct triga_array array = folder->picture;
	struct triga_image *image;
	int err = triga_image_open(folder->paths.items[sample->index], &image);

	if (err)
		return err;
	array.data = sample->fields[0];
	err = triga_image_to_array(image, &folder->how, &array, NULL);
	triga_image_destroy(image);
	return err;
}

static const char *name_picture(void *user, uint64_t index)
{
	const struct folder *folder = user;

	return folder->paths.items[index];
}

static int make_dataset(struct folder *folder, struct triga_dataset **result)
{
	struct triga_array *picture = &folder->picture;
	int64_t count = (int64_t)folder->paths.count;
	const struct triga_field fields[] = {
		{ .type = picture->type,
		  .shape = *(picture->layout == TRIGA_NCHW ?
				     TRIGA_SHAPE(count, picture->channels, picture->height,
						 picture->width) :
				     TRIGA_SHAPE(count, picture->height, picture->width,
						 picture->channels)) },
		{ .type = TRIGA_INT32, .shape = *TRIGA_SHAPE(count), .data = folder->labels },
	};
	const struct triga_dataset_options options = { .size = sizeof(options),
						       .fields = fields,
						       .field_count = ARRAY_SIZE(fields),
						       .read = read_picture,
						       .name = name_picture,
						       .release = release_folder,
						       .user = folder };
	int err = triga_dataset_create(&options, result);

	if (err)
		return err;
	picture->bytes = (*result)->sample_bytes[0];
	(*result)->identity = folder->identity;
	(*result)->layout = picture->layout;
	(*result)->classes = folder->classes.items;
	(*result)->class_count = folder->classes.count;
	return 0;
}

int triga_dataset_open_folder(const char *path, const struct triga_folder_options *options,
			      struct triga_dataset **dataset)
{
	struct folder *folder;
	int err;

	*dataset = NULL;
	if (!path || !path[0])
		return triga_fail(-EINVAL, "the folder's path is empty");
	folder = calloc(1, sizeof(*folder));
	if (!folder)
		return fail_no_memory();
	err = take_options(folder, options) ?: list_pictures(folder, path);
	if (!err)
		err = settle_size(folder) ?: make_dataset(folder, dataset);
	if (err)
		release_folder(folder);
	return err;
}
