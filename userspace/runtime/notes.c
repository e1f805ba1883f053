// SPDX-License-Identifier: MIT
#include <string.h>

#include "runtime/backend.h"
#include "runtime/notes.h"
#include "runtime/saved.h"

/* A new note then takes the place of the oldest. */
#define MOST_NOTES 256

struct note {
	struct digest key;
	char data[NOTE_BYTES];
};

void notes_describe(struct digester *digester, const struct backend *backend)
{
	const struct triga_runtime_options *options = &backend->runtime->options;

	backend_digest(digester, backend);
	digest_text(digester, backend->device->name);
	digest_text(digester, backend->device->info.version);
	digest_text(digester, options->cpus ? options->cpus : "");
	digest_number(digester, options->cores);
	digest_number(digester, options->wait);
}

static struct note *find(const struct triga_runtime *runtime, struct digest key)
{
	for (size_t i = 0; i < runtime->note_count && i < MOST_NOTES; i++) {
		if (!memcmp(&runtime->notes[i]->key, &key, sizeof(key)))
			return runtime->notes[i];
	}
	return NULL;
}

static struct note *make_room(struct triga_runtime *runtime)
{
	struct note **slot;

	if (!runtime->notes)
		runtime->notes = arena_alloc(&runtime->arena, MOST_NOTES, sizeof(void *));
	if (!runtime->notes)
		return NULL;
	slot = &runtime->notes[runtime->note_count % MOST_NOTES];
	if (!*slot)
		*slot = arena_alloc(&runtime->arena, 1, sizeof(**slot));
	runtime->note_count += !!*slot;
	return *slot;
}

static void remember(struct triga_runtime *runtime, struct digest key, const void *data,
		     size_t bytes)
{
	struct note *note;

	pthread_mutex_lock(&runtime->lock);
	note = find(runtime, key) ?: make_room(runtime);
	if (note) {
		note->key = key;
		memcpy(note->data, data, bytes);
	}
	pthread_mutex_unlock(&runtime->lock);
}

bool notes_get(const struct backend *backend, const struct saved *saved, struct digest key,
	       void *data, size_t bytes)
{
	struct triga_runtime *runtime = backend->runtime;
	const struct note *note;

	pthread_mutex_lock(&runtime->lock);
	note = find(runtime, key);
	if (note)
		memcpy(data, note->data, bytes);
	pthread_mutex_unlock(&runtime->lock);
	if (note)
		return true;
	if (!saved_load_note(saved, backend->scratch.owner->name, key, data, bytes))
		return false;
	remember(runtime, key, data, bytes);
	return true;
}

void notes_put(const struct backend *backend, const struct saved *saved, struct digest key,
	       const void *data, size_t bytes)
{
	remember(backend->runtime, key, data, bytes);
	saved_store_note(saved, backend->scratch.owner->name, key, data, bytes);
}
