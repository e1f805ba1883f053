// SPDX-License-Identifier: MIT
/* A hash table of counted entries, each packed by whoever asks first. */
#include <stdio.h>
#include <stdlib.h>

#include "base/pages.h"
#include "base/util.h"
#include "ir/graph.h"
#include "runtime/model.h"
#include "runtime/weight_file.h"

#define FIRST_BUCKETS 64

/* Less is packed sooner than a file is found. */
#define LEAST_FILE_BYTES (64 << 10)
/* Each file is a mapping, of which a process may have about 65,000. */
#define MOST_FILES 8192

struct triga_weights {
	struct triga_weights *next;
	struct triga_weight_store *store;
	uint64_t key;
	size_t bytes;
	size_t holders; /* 0 while it is being packed */
	struct pages pages; /* unless the file is mapped */
	struct weight_file file;
	bool unsaved;
	struct triga_weights *next_to_save;
};

static struct triga_model *model_of(struct triga_weight_store *store)
{
	return container_of(store, struct triga_model, weights);
}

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
	weight_file_release(&weights->file);
	free(weights);
}

/* After a failure the entry is gone, and the next who waits for its key tries for itself. */
static int pack(struct triga_weights *weights, const struct triga_packing *packing,
		const struct folder *folder)
{
	struct triga_weight_store *store = weights->store;
	bool found = folder && weight_file_find(&weights->file, folder, model_of(store), packing);
	int err = found ? 0 : pages_reserve(&weights->pages, weights->bytes);

	if (!err && !found)
		err = packing->fill(packing->user, weights->pages.data);
	pthread_mutex_lock(&store->lock);
	weights->unsaved = folder && !found;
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

/* @folder is NULL unless the weights are to be cached. */
static int get(struct triga_weight_store *store, uint64_t key, const struct triga_packing *packing,
	       const struct folder *folder, struct triga_weights **result)
{
	struct triga_weights *weights;
	bool packed;
	int err = 0;

	pthread_mutex_lock(&store->lock);
	weights = find_or_add(store, key, packing->bytes);
	if (store->count > MOST_FILES)
		folder = NULL;
	packed = weights && weights->holders;
	if (packed)
		weights->holders++;
	pthread_mutex_unlock(&store->lock);
	if (!packed)
		err = weights ? pack(weights, packing, folder) : out_of_memory();
	*result = err ? NULL : weights;
	return err;
}

int triga_weights_get(struct triga_weight_store *store, uint64_t key, size_t bytes,
		      int (*fill)(void *user, void *data), void *user,
		      struct triga_weights **result)
{
	struct triga_packing packing = { .bytes = bytes, .fill = fill, .user = user };

	return get(store, key, &packing, NULL, result);
}

int triga_weights_pack(const struct triga_compile *request, const struct triga_packing *theirs,
		       struct triga_weights **result)
{
	const struct folder *folder = request->cache ? request->cache->folder : NULL;
	struct triga_packing packing;
	int err = triga_options_read(&packing, sizeof(packing), theirs, "the packing");

	*result = NULL;
	if (err)
		return err;
	if (!triga_value_is_constant(packing.constant) || !packing.fill)
		return triga_fail(-EINVAL, "a packing needs a constant and a function");
	if (packing.bytes < LEAST_FILE_BYTES || (folder && !folder->path))
		folder = NULL;
	return get(request->weights,
		   triga_hash(triga_value_id(packing.constant), packing.form, packing.form_bytes),
		   &packing, folder, result);
}

/* Returns a list of them, each of which is held. */
static struct triga_weights *take_unsaved(struct triga_weight_store *store)
{
	struct triga_weights *list = NULL;

	pthread_mutex_lock(&store->lock);
	for (size_t i = 0; i < store->bucket_count; i++) {
		for (struct triga_weights *each = store->buckets[i]; each; each = each->next) {
			if (!each->unsaved)
				continue;
			each->unsaved = false;
			each->holders++;
			each->next_to_save = list;
			list = each;
		}
	}
	pthread_mutex_unlock(&store->lock);
	return list;
}

void weight_store_save(struct triga_weight_store *store, const struct folder *folder)
{
	const struct triga_model *model = model_of(store);
	struct triga_weights *weights, *next;
	char message[ERROR_TEXT_BYTES];
	bool stale;

	/* More than fits would only push itself out of the folder, at each start. */
	if (!folder->path || weight_store_bytes(store) > folder->limit)
		return;
	weights = take_unsaved(store);
	if (!weights)
		return;
	/* The caller may be cleaning up after a failure that it has yet to report. */
	snprintf(message, sizeof(message), "%s", triga_error());
	/* A file that was written to meanwhile may have given other weights than the key's. */
	stale = graph_check_files(model->graph);
	for (; weights; weights = next) {
		next = weights->next_to_save;
		if (!stale)
			weight_file_write(&weights->file, folder, model, weights->pages.data,
					  weights->bytes);
		triga_weights_put(weights);
	}
	triga_fail(0, "%s", message);
}

const void *triga_weights_data(const struct triga_weights *weights)
{
	return weights ? weights->file.mapped.data ?: weights->pages.data : NULL;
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
