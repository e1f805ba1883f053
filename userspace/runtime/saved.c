// SPDX-License-Identifier: MIT
/*
 * An entry is a header, the driver's bytes, and zeros up to TRIGA_ALIGNMENT. A file holds one
 * and a caller's buffer any number. Versions are in the header and not in the key, so that an
 * update finds the old entry, says so and replaces it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "ir/fingerprint.h"
#include "runtime/execution.h"

#define MAGIC "TRIGACC1"
#define NOTE_KIND "schedule"

struct header {
	char magic[8];
	uint64_t bytes; /* the driver's */
	struct digest key;
	struct digest checksum;
	char versions[208];
};

_Static_assert(sizeof(struct header) % TRIGA_ALIGNMENT == 0, "the driver's bytes are aligned");

/* Takes an entry into @file if that is set, and else into @data. */
struct sink {
	struct triga_writer writer;
	struct digester digester;
	struct new_file *file;
	char *data;
	uint64_t room;
	uint64_t end;
	int error; /* in case a driver overlooks it */
};

static struct digest key_of(const struct execution *execution)
{
	struct digester digester = { 0 };

	backend_digest(&digester, execution->backend);
	fingerprint_graph(&digester, execution->graph);
	return digest_finish(&digester);
}

/* All but the size and the checksum. */
static void describe(const struct execution *execution, struct header *header)
{
	const struct device *device = execution->backend->device;

	memset(header, 0, sizeof(*header));
	memcpy(header->magic, MAGIC, sizeof(header->magic));
	header->key = key_of(execution);
	snprintf(header->versions, sizeof(header->versions), "Triga %.24s and %s version \"%s\"",
		 triga_version(), device->name, device->info.version);
}

static int path_of(const struct saved *saved, const char *kind, const struct header *header,
		   char path[PATH_MAX])
{
	if (snprintf(path, PATH_MAX, "%s/%s-%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX,
		     saved->folder.path, kind, header->key.words[0],
		     header->key.words[1]) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "the path is too long");
	return 0;
}

static int read_header(const char *data, size_t bytes, struct header *header)
{
	if (bytes < sizeof(*header) || memcmp(data, MAGIC, sizeof(header->magic)) != 0)
		return triga_fail(-EBADMSG, "it is damaged: a header is missing");
	memcpy(header, data, sizeof(*header));
	if (header->bytes > bytes - sizeof(*header))
		return triga_fail(-EBADMSG, "it is damaged: it is cut short");
	return 0;
}

static int check_entry(const struct header *header, const struct header *wanted, const char *data)
{
	struct digester digester = { 0 };
	struct digest checksum;

	if (memcmp(header->versions, wanted->versions, sizeof(header->versions)) != 0)
		return triga_fail(-ESTALE, "it is stale: it is for %.*s, not %s",
				  (int)sizeof(header->versions), header->versions,
				  wanted->versions);
	digest_add(&digester, data, header->bytes);
	checksum = digest_finish(&digester);
	if (memcmp(&checksum, &header->checksum, sizeof(checksum)) != 0)
		return triga_fail(-EBADMSG, "it is damaged: the checksum is wrong");
	return 0;
}

static int load(struct execution *execution, const char *data, size_t bytes)
{
	struct backend *backend = execution->backend;
	struct triga_compile answer = execution->answer;
	struct pages *aligned = &execution->loaded.copy;
	int err;

	if ((uintptr_t)data % TRIGA_ALIGNMENT) {
		if (pages_reserve(aligned, bytes))
			return -ENOMEM;
		data = memcpy(aligned->data, data, bytes);
	}
	err = backend->device->ops->load(backend->handle, &answer, data, bytes, &execution->handle);
	if (err) {
		pages_release(aligned);
		return triga_fail_in(-EIO, "%s cannot load it", backend->device->name);
	}
	execution->answer = answer;
	return 0;
}

/* Return: -ENOENT, without a message, if the entries are all for other keys. */
static int find_entry(const struct header *wanted, const char **data, size_t *bytes)
{
	struct header header = { 0 };

	for (size_t at = 0; at < *bytes; at += align_up(header.bytes, TRIGA_ALIGNMENT)) {
		int err = read_header(*data + at, *bytes - at, &header);

		if (err)
			return err;
		at += sizeof(header);
		if (memcmp(&header.key, &wanted->key, sizeof(header.key)) != 0)
			continue;
		*data += at;
		*bytes = header.bytes;
		return check_entry(&header, wanted, *data);
	}
	return -ENOENT;
}

static int load_among(struct execution *execution, const struct header *wanted, const char *data,
		      size_t bytes)
{
	return find_entry(wanted, &data, &bytes) ?: load(execution, data, bytes);
}

static int load_file(struct execution *execution, const struct header *wanted, const char *path)
{
	size_t bytes;
	void *data;
	int err = folder_map(path, &data, &bytes);

	if (err)
		return err == -ENOTDIR ? -ENOENT : err;
	err = load_among(execution, wanted, data, bytes);
	if (!err) {
		execution->loaded.file = data;
		execution->loaded.file_bytes = bytes;
		return 0;
	}
	munmap(data, bytes);
	return err == -ENOENT ? triga_fail(-EBADMSG, "it is damaged: the key is wrong") : err;
}

void saved_release(struct execution *execution)
{
	if (execution->loaded.file)
		munmap(execution->loaded.file, execution->loaded.file_bytes);
	pages_release(&execution->loaded.copy);
}

static bool report(const struct execution *execution, const char *place, int err)
{
	const char *model = execution->backend->scratch.owner->name;
	const char *device = execution->backend->device->name;

	if (!err)
		triga_log(TRIGA_LOG_INFO, "%s: cache hit for %s in %s", model, device, place);
	else if (err == -ENOENT)
		triga_log(TRIGA_LOG_INFO, "%s: cache miss for %s in %s", model, device, place);
	else
		triga_log(TRIGA_LOG_WARNING, "%s: cannot use %s: %s", model, place, triga_error());
	return !err;
}

bool saved_load(const struct saved *saved, struct execution *execution)
{
	struct header wanted;
	char path[PATH_MAX];

	if (!saved->bytes && !saved->folder.path)
		return false;
	describe(execution, &wanted);
	if (saved->bytes && report(execution, "the cache buffer",
				   load_among(execution, &wanted, saved->data, saved->bytes)))
		return true;
	if (!saved->folder.path ||
	    path_of(saved, execution->backend->device->ops->name, &wanted, path))
		return false;
	return report(execution, path, load_file(execution, &wanted, path));
}

static int put(struct sink *sink, uint64_t offset, const void *data, size_t bytes)
{
	bool fits = offset <= sink->room && bytes <= sink->room - offset;

	if (sink->error || !bytes)
		return sink->error;
	if (sink->file && !fits)
		sink->error = triga_fail(-EFBIG, "the entry is larger than the cache may be");
	else if (sink->file)
		sink->error = folder_write(sink->file, data, bytes, offset);
	else if (fits)
		memcpy(sink->data + offset, data, bytes);
	return sink->error;
}

static int take(struct triga_writer *writer, const void *data, size_t bytes)
{
	struct sink *sink = container_of(writer, struct sink, writer);

	digest_add(&sink->digester, data, bytes);
	sink->end += bytes;
	return put(sink, sink->end - bytes, data, bytes);
}

/* What an entry holds: an @execution, or else a note. */
struct content {
	const struct execution *execution;
	const void *note;
	size_t note_bytes;
};

static int write_entry(const struct content *content, struct header *header, struct sink *sink)
{
	const struct execution *execution = content->execution;
	static const char zeros[TRIGA_ALIGNMENT];
	uint64_t start = sink->end;
	int err = 0;

	sink->writer = (struct triga_writer){ sizeof(sink->writer), take };
	sink->end += sizeof(*header);
	if (execution)
		err = execution->backend->device->ops->save(execution->handle, &sink->writer);
	else
		take(&sink->writer, content->note, content->note_bytes);
	if (err)
		return backend_fail(execution->backend, err);
	header->bytes = sink->digester.bytes;
	header->checksum = digest_finish(&sink->digester);
	take(&sink->writer, zeros, -header->bytes % TRIGA_ALIGNMENT);
	return put(sink, start, header, sizeof(*header));
}

static int store(const struct saved *saved, const char *kind, const struct content *content,
		 struct header *header)
{
	struct new_file file;
	struct sink sink = { .file = &file, .room = saved->folder.limit };
	char path[PATH_MAX];
	int err = path_of(saved, kind, header, path) ?: folder_begin(&saved->folder, path, &file);

	if (err)
		return err;
	err = write_entry(content, header, &sink);
	if (!err)
		return folder_commit(&saved->folder, path, &file);
	folder_abandon(&file);
	return err;
}

static void report_unsaved(const struct saved *saved, const char *model)
{
	triga_log(TRIGA_LOG_INFO, "%s: nothing is cached in %s: %s", model, saved->folder.path,
		  triga_error());
}

void saved_store(const struct saved *saved, const struct execution *execution)
{
	const struct backend *backend = execution->backend;
	struct header header;

	if (!saved->folder.path)
		return;
	describe(execution, &header);
	if (store(saved, backend->device->ops->name, &(struct content){ execution }, &header))
		report_unsaved(saved, backend->scratch.owner->name);
}

static int append(const struct content *content, struct header *header, void *data, size_t room,
		  size_t *bytes)
{
	struct sink sink = { .data = data, .room = room, .end = *bytes };
	int err = write_entry(content, header, &sink);

	*bytes = sink.end;
	return err;
}

int saved_append(const struct execution *execution, void *data, size_t room, size_t *bytes)
{
	struct header header;

	describe(execution, &header);
	return append(&(struct content){ execution }, &header, data, room, bytes);
}

static void describe_note(struct digest key, struct header *header)
{
	*header = (struct header){ .key = key };
	memcpy(header->magic, MAGIC, sizeof(header->magic));
	snprintf(header->versions, sizeof(header->versions), "Triga %.24s", triga_version());
}

static int read_note(const struct header *wanted, const char *data, size_t bytes, void *note,
		     size_t note_bytes)
{
	int err = find_entry(wanted, &data, &bytes);

	if (!err && bytes != note_bytes)
		return triga_fail(-ESTALE, "it is stale: its size has changed");
	if (!err)
		memcpy(note, data, bytes);
	return err;
}

bool saved_load_note(const struct saved *saved, const char *model, struct digest key, void *note,
		     size_t note_bytes)
{
	struct header wanted;
	char path[PATH_MAX];
	size_t bytes;
	void *data;
	int err;

	describe_note(key, &wanted);
	if (!read_note(&wanted, saved->data, saved->bytes, note, note_bytes))
		return true;
	if (!saved->folder.path || path_of(saved, NOTE_KIND, &wanted, path) ||
	    folder_map(path, &data, &bytes))
		return false;
	err = read_note(&wanted, data, bytes, note, note_bytes);
	munmap(data, bytes);
	if (err && err != -ENOENT)
		triga_log(TRIGA_LOG_WARNING, "%s: cannot use %s: %s", model, path, triga_error());
	return !err;
}

void saved_store_note(const struct saved *saved, const char *model, struct digest key,
		      const void *note, size_t note_bytes)
{
	struct header header;

	describe_note(key, &header);
	if (saved->folder.path &&
	    store(saved, NOTE_KIND, &(struct content){ NULL, note, note_bytes }, &header))
		report_unsaved(saved, model);
}

void saved_append_note(struct digest key, const void *note, size_t note_bytes, void *data,
		       size_t room, size_t *bytes)
{
	struct header header;

	describe_note(key, &header);
	append(&(struct content){ NULL, note, note_bytes }, &header, data, room, bytes);
}
