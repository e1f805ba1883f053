/* SPDX-License-Identifier: MIT */
/*
 * Data sets, and batches of their samples for training; link with libtriga-train. Any threads may
 * use a data set at once, and one at a time a loader.
 */
#ifndef TRIGA_LOADER_H
#define TRIGA_LOADER_H

#include <triga/image.h>

#define TRIGA_MAX_FIELDS 8
#define TRIGA_MAX_LOADER_THREADS 256

struct triga_dataset;
struct triga_loader;

/** struct triga_field - One dense array of a batch. Its first axis counts the samples. */
struct triga_field {
	uint32_t type;
	uint32_t reserved;
	struct triga_shape shape;
	const void *data;
};

/**
 * struct triga_batch - Samples that are computed together.
 * @fields: @field_count of them, for a net's inputs in their order. Further ones are not read.
 * @field_count: see @fields.
 * @name: what messages call sample @item of the batch, such as its file; may be NULL. The text
 *	must stay valid until the next call.
 * @user: for @name.
 */
struct triga_batch {
	size_t size;
	const struct triga_field *fields;
	size_t field_count;
	const char *(*name)(void *user, size_t item);
	void *user;
};

/**
 * struct triga_sample - One sample, for a user's function to fill in or to change.
 * @fields: the memory of each field: dense, and of its shape without the first axis.
 * @index: in the data set; for a subset, in the one that was made first.
 * @epoch: from 0.
 * @seed: made of the loader's seed, @epoch and the sample's place. Take all chance from it, and a
 *	resumed run has the same batches.
 */
struct triga_sample {
	size_t size;
	void *const *fields;
	uint64_t index;
	uint64_t epoch;
	uint64_t seed;
};

/*
 * Return 0, or a negative errno from triga_fail(). It runs on the loader's threads, at once and
 * ahead of the batch in use; without any, on the thread that asks for the batch.
 */
typedef int (*triga_loader_fn)(void *user, const struct triga_sample *sample);

/**
 * struct triga_dataset_options - Samples from arrays, from a function, or from both.
 * @fields: 1 to TRIGA_MAX_FIELDS, whose first axes have one length. Their data is not copied, and
 *	must stay as it is until @release.
 * @field_count: see @fields.
 * @read: fills in the fields whose data is NULL. The others are filled in already.
 * @name: optional: what messages call sample @index. The text must stay valid until the next call.
 *	It runs on the thread that uses the loader.
 * @release: optional: called when nothing uses the data set any more; not if making it fails.
 * @user: for the three functions.
 */
struct triga_dataset_options {
	size_t size;
	const struct triga_field *fields;
	size_t field_count;
	triga_loader_fn read;
	const char *(*name)(void *user, uint64_t index);
	void (*release)(void *user);
	void *user;
};

/** triga_dataset_create() - Make a data set of at least one sample. */
TRIGA_API int triga_dataset_create(const struct triga_dataset_options *options,
				   struct triga_dataset **dataset);

/**
 * triga_dataset_open_idx() - Read IDX files, as MNIST has them, into memory: one for each field.
 * @paths: @count of them. A file may be compressed by gzip.
 */
TRIGA_API int triga_dataset_open_idx(const char *const *paths, size_t count,
				     struct triga_dataset **dataset);

/**
 * struct triga_folder_options - What becomes of a folder's pictures.
 * @preprocess: as for triga_image_to_array(), and with its defaults. Unless it gives a size, all
 *	get that of the first picture. Unless it names channels, they are RGB.
 * @classes: the subfolders' names in the order of their labels, such as those of another data set.
 *	Default: those that are there, in the order of their bytes.
 * @class_count: see @classes.
 * @type: of the pictures. Default: TRIGA_FLOAT32.
 * @layout: TRIGA_NCHW, or by default TRIGA_NHWC.
 */
struct triga_folder_options {
	size_t size;
	const struct triga_preprocess *preprocess;
	const char *const *classes;
	size_t class_count;
	uint32_t type;
	uint32_t layout;
};

/**
 * triga_dataset_open_folder() - List the pictures of @path, with a subfolder for each class.
 *
 * They are the .png, .jpg and .jpeg files at any depth; names that start with a dot do not count.
 * The fields are the picture, which is read each time that it is needed, and an int32 label.
 */
TRIGA_API int triga_dataset_open_folder(const char *path,
					const struct triga_folder_options *options,
					struct triga_dataset **dataset);

/** triga_dataset_subset() - Make a data set of the samples @indices, which may repeat. */
TRIGA_API int triga_dataset_subset(struct triga_dataset *dataset, const uint64_t *indices,
				   size_t count, struct triga_dataset **subset);

/**
 * struct triga_split_options - Which samples to draw. Give @count or @share.
 * @seed: decides which.
 * @count: how many.
 * @share: or which share of them, above 0 and below 1. It is rounded, but leaves one on each side
 *	if there are two.
 * @by_class: draw that from each class: the second field, an array of one integer for each sample.
 * @reserved: zero.
 */
struct triga_split_options {
	size_t size;
	uint64_t seed;
	uint64_t count;
	double share;
	uint32_t by_class;
	uint32_t reserved;
};

/**
 * triga_dataset_split() - Draw samples at random, to validate with or to train on few labels.
 * @drawn: a subset of those, in their old order.
 * @rest: likewise of the others; may be NULL.
 */
TRIGA_API int triga_dataset_split(struct triga_dataset *dataset,
				  const struct triga_split_options *options,
				  struct triga_dataset **drawn, struct triga_dataset **rest);

/** triga_dataset_destroy() - Let go of @dataset. It lives on for its subsets and loaders. */
TRIGA_API void triga_dataset_destroy(struct triga_dataset *dataset);

/** triga_dataset_count() - How many samples it has. */
TRIGA_API uint64_t triga_dataset_count(const struct triga_dataset *dataset);

/**
 * triga_dataset_field() - Field @index of all samples, or NULL after the last.
 *
 * Its data is NULL in a subset, and if a function reads it.
 */
TRIGA_API const struct triga_field *triga_dataset_field(const struct triga_dataset *dataset,
							size_t index);

/** triga_dataset_class() - The name of a folder's class @label, or NULL after the last. */
TRIGA_API const char *triga_dataset_class(const struct triga_dataset *dataset, size_t label);

/**
 * struct triga_loader_options - How to make batches. Transforms go in the order of their fields.
 * @seed: of the shuffling and the transforms.
 * @batch_size: default: 32.
 * @shuffle: give each epoch an order of its own.
 * @drop_last: leave out an epoch's last batch if it is smaller.
 * @threads: that make batches ahead, each one at a time. Default: none, as after a fork.
 * @stored_layout: of the first field, which the next four take for a picture: TRIGA_NCHW or
 *	TRIGA_NHWC. Default: a folder's own, else TRIGA_NHWC. A sample of two axes has one channel.
 * @flip: TRIGA_FLIP_*: do each to half of the samples.
 * @shift: move each by up to so many pixels along both axes, and fill up with zeros: a random crop
 *	of a padded picture.
 * @layout: TRIGA_NCHW or TRIGA_NHWC, with an axis for the channels. Default: as stored.
 * @types: by field: TRIGA_FLOAT32, TRIGA_INT32 or TRIGA_INT64, from any of the integers of 8 to 64
 *	bits, float32 or float64. A number that an integer cannot hold fails. Default: as stored;
 *	but float32 for the first field if there is a @mean or @scale.
 * @mean: the first field becomes (x - @mean) * @scale. If either has more than its first number,
 *	they go by the picture's channels; else that one is for all.
 * @scale: 0 means 1.
 * @transform: optional: changes each finished sample in place.
 * @user: for @transform.
 */
struct triga_loader_options {
	size_t size;
	uint64_t seed;
	uint32_t batch_size;
	uint32_t shuffle;
	uint32_t drop_last;
	uint32_t threads;
	uint32_t stored_layout;
	uint32_t flip;
	uint32_t shift;
	uint32_t layout;
	uint32_t types[TRIGA_MAX_FIELDS];
	float mean[TRIGA_MAX_CHANNELS];
	float scale[TRIGA_MAX_CHANNELS];
	triga_loader_fn transform;
	void *user;
};

/**
 * triga_loader_create() - Make a loader, which holds on to @dataset.
 *
 * A batch depends only on the data, the options, its epoch and its number: not on the threads, nor
 * on which batches came before.
 */
TRIGA_API int triga_loader_create(struct triga_dataset *dataset,
				  const struct triga_loader_options *options,
				  struct triga_loader **loader);

/** triga_loader_field() - Type and shape of field @index in a full batch; NULL after the last. */
TRIGA_API const struct triga_field *triga_loader_field(const struct triga_loader *loader,
						       size_t index);

/** triga_loader_destroy() - End @loader and its threads. */
TRIGA_API void triga_loader_destroy(struct triga_loader *loader);

/**
 * triga_loader_next() - Get the next batch, and after an epoch's last one the next epoch's first.
 * @batch: valid until the loader is used again.
 *
 * A failure names the sample, and leaves the position as it was.
 */
TRIGA_API int triga_loader_next(struct triga_loader *loader, const struct triga_batch **batch);

/**
 * struct triga_loader_position - Which batch comes next.
 * @epoch: from 0.
 * @batch: from 0 to below @batches.
 * @batches: in an epoch; at least 1.
 * @order: stands for all that decides which samples a batch has: their number, the batch's size,
 *	the shuffling and its seed. It is the same in every release, as are those samples.
 */
struct triga_loader_position {
	size_t size;
	uint64_t epoch;
	uint64_t batch;
	uint64_t batches;
	uint64_t order;
};

/** triga_loader_tell() - Fill in @position, whose size the caller sets. */
TRIGA_API int triga_loader_tell(const struct triga_loader *loader,
				struct triga_loader_position *position);

/**
 * triga_loader_seek() - Go to an epoch and a batch.
 *
 * Return: -EINVAL if @position's order is neither 0 nor the loader's; nothing has changed then.
 */
TRIGA_API int triga_loader_seek(struct triga_loader *loader,
				const struct triga_loader_position *position);

#endif
