/* SPDX-License-Identifier: MIT */
/* The packed weights of a model, shared by all its plans and sessions. */
#ifndef TRIGA_RUNTIME_WEIGHTS_H
#define TRIGA_RUNTIME_WEIGHTS_H

#include <pthread.h>
#include <stdatomic.h>

#include <triga/device.h>

struct folder;

/* What triga_weights_pack() needs of the session that is compiling. */
struct triga_weight_cache {
	const struct folder *folder;
};

/* @lock guards the table and the bookkeeping of every entry, but is not held while packing. */
struct triga_weight_store {
	pthread_mutex_t lock;
	pthread_cond_t packed;
	struct triga_weights **buckets;
	size_t bucket_count;
	size_t count;
	uint64_t bytes;
	atomic_bool flushed; /* graph_flush_files() has been called on the model */
};

void weight_store_init(struct triga_weight_store *store);

/* All weights must have been put. */
void weight_store_destroy(struct triga_weight_store *store);

uint64_t weight_store_bytes(struct triga_weight_store *store);

/*
 * Write to @folder what was packed since the cache lacked it. This is apart from packing, so that
 * a first result does not wait for it.
 */
void weight_store_save(struct triga_weight_store *store, const struct folder *folder);

#endif
