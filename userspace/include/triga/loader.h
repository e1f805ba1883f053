/* SPDX-License-Identifier: MIT */
/* Batches of samples for training; link with libtriga-train. */
#ifndef TRIGA_LOADER_H
#define TRIGA_LOADER_H

#include <triga/types.h>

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
 * @fields: @field_count of them, for a net's inputs in their order.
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
