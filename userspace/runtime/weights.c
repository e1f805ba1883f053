// SPDX-License-Identifier: MIT
/* A hash table of counted entries, each packed by whoever asks first. */
#include <stdlib.h>

#include "base/pages.h"
#include "base/util.h"
#include "runtime/weights.h"

#define FIRST_BUCKETS 64

struct triga_weights {
	struct triga_weights *next;
	struct triga_weight_store *store;
	uint64_t key;
	size_t bytes;
	size_t holders; /* 0 while it is being packed */
	struct pages pages;
};

void weight_store_init(struct triga_weight_store *store)
{
	*store = (struct triga_weight_store){ 0 };
	pthread_mutex_init(&store->lock, NULL);
	pthread_cond_init(&store->packed, NULL);
}

void weight_store_destroy(struct triga_weight_store *store)
{
	free(store->buckets);
	pthread_cond_destroy(&store->packed);
	pthread_mutex_destroy(&store->lock);
}

uint64_t weight_store_bytes(struct triga_weight_store *store)
{
	uint64_t bytes;

	pthread_mutex_lock(&store->lock);
	bytes = store->bytes;
	pthread_mutex_unlock(&store->lock);
	return bytes;
}

/* The pointer to the entry, or else the NULL that ends its bucket. */
static struct triga_weights **find(struct triga_weight_store *store, uint64_t key, size_t bytes)
{
	struct triga_weights **link =
		&store->buckets[triga_hash(key, NULL, 0) & (store->bucket_count - 1)];

	while (*link && ((*link)->key != key || (*link)->bytes != bytes))
		link = &(*link)->next;
	return link;
}

static bool make_room(struct triga_weight_store *store)
{
	struct triga_weights **old = store->buckets;
	size_t old_count = store->bucket_count;
	size_t count = old ? 2 * old_count : FIRST_BUCKETS;
	struct triga_weights **buckets;

	if (store->count < old_count)
		return true;
	buckets = calloc(count, sizeof(void *));
	if (!buckets)
		return false;
	store->buckets = buckets;
	store->bucket_count = count;
	for (size_t i = 0; old && i < old_count; i++) {
		while (old[i]) {
			struct triga_weights *weights = old[i];

			old[i] = weights->next;
			weights->next = NULL;
			*find(store, weights->key, weights->bytes) = weights;
		}
	}
	free(old);
	return true;
}

/* The packed entry, or a new one that the caller must pack; NULL if memory runs out. */
static struct triga_weights *find_or_add(struct triga_weight_store *store, uint64_t key,
					 size_t bytes)
{
	struct triga_weights **link;

	if (!make_room(store))
		return NULL;
	for (link = find(store, key, bytes); *link && !(*link)->holders;
	     link = find(store, key, bytes))
		pthread_cond_wait(&store->packed, &store->lock);
	if (*link)
		return *link;
	*link = malloc(sizeof(**link));
	if (!*link)
		return NULL;
	**link = (struct triga_weights){ .store = store, .key = key, .bytes = bytes };
	store->count++;
	store->bytes += bytes;
	return *link;
}

static void unlink_entry(struct triga_weights *weights)
{
	struct triga_weight_store *store = weights->store;

	*find(store, weights->key, weights->bytes) = weights->next;
	store->count--;
	store->bytes -= weights->bytes;
}

static void free_entry(struct triga_weights *weights)
{
	pages_release(&weights->pages);
	free(weights);
}

/* After a failure the entry is gone, and the next who waits for its key tries for itself. */
static int pack(struct triga_weights *weights, int (*fill)(void *user, void *data), void *user)
{
	struct triga_weight_store *store = weights->store;
	int err = pages_reserve(&weights->pages, weights->bytes);

	if (!err)
		err = fill(user, weights->pages.data);
	pthread_mutex_lock(&store->lock);
	if (err)
		unlink_entry(weights);
	else
		weights->holders = 1;
	pthread_cond_broadcast(&store->packed);
	pthread_mutex_unlock(&store->lock);
	if (err)
		free_entry(weights);
	return err;
}

int triga_weights_get(struct triga_weight_store *store, uint64_t key, size_t bytes,
		      int (*fill)(void *user, void *data), void *user,
		      struct triga_weights **result)
{
	struct triga_weights *weights;
	bool packed;
	int err = 0;

	pthread_mutex_lock(&store->lock);
	weights = find_or_add(store, key, bytes);
	packed = weights && weights->holders;
	if (packed)
		weights->holders++;
	pthread_mutex_unlock(&store->lock);
	if (!packed)
		err = weights ? pack(weights, fill, user) : out_of_memory();
	*result = err ? NULL : weights;
	return err;
}

const void *triga_weights_data(const struct triga_weights *weights)
{
	return weights ? weights->pages.data : NULL;
}

void triga_weights_put(struct triga_weights *weights)
{
	struct triga_weight_store *store;
	bool last;

	if (!weights)
		return;
	store = weights->store;
	pthread_mutex_lock(&store->lock);
	last = !--weights->holders;
	if (last)
		unlink_entry(weights);
	pthread_mutex_unlock(&store->lock);
	if (last)
		free_entry(weights);
}
