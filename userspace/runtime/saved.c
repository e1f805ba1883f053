// SPDX-License-Identifier: MIT
/*
 * An entry is a header, the driver's bytes, and zeros up to TRIGA_ALIGNMENT. A file holds one
 * and a caller's buffer any number. Versions are in the header and not in the key, so that an
 * update finds the old entry, says so and replaces it.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "ir/fingerprint.h"
#include "runtime/execution.h"
#include "runtime/voucher.h"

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

static struct digest key_of(const struct execution *execution, enum identity identity)
{
	struct digester digester = { 0 };

	backend_digest(&digester, execution->backend);
	fingerprint_graph(&digester, execution->graph, identity);
	return digest_finish(&digester);
}

/* Zeros if there can be no voucher. */
static struct digest voucher_name(const struct saved *saved, const struct execution *execution)
{
	if (!saved->folder.path || !graph_has_stamps(saved->model))
		return (struct digest){ 0 };
	return key_of(execution, BY_STAMP);
}

/* All but the size and the checksum. */
static void describe(const struct execution *execution, struct digest key, struct header *header)
{
	const struct device *device = execution->backend->device;

	memset(header, 0, sizeof(*header));
	memcpy(header->magic, MAGIC, sizeof(header->magic));
	header->key = key;
	snprintf(header->versions, sizeof(header->versions), "Triga %.24s and %s version \"%s\"",
		 triga_version(), device->name, device->info.version);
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

static int check_entry(const struct header *header, const struct header *wanted, const char *data,
		       bool vouched)
{
	struct digester digester = { 0 };
	struct digest checksum;

	if (memcmp(header->versions, wanted->versions, sizeof(header->versions)) != 0)
		return triga_fail(-ESTALE, "it is stale: it is for %.*s, not %s",
				  (int)sizeof(header->versions), header->versions,
				  wanted->versions);
	if (vouched)
		return 0;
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
static int find_entry(const struct header *wanted, const char **data, size_t *bytes, bool vouched)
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
		return check_entry(&header, wanted, *data, vouched);
	}
	return -ENOENT;
}

static int load_among(struct execution *execution, const struct header *wanted, const char *data,
		      size_t bytes, bool vouched)
{
	return find_entry(wanted, &data, &bytes, vouched) ?: load(execution, data, bytes);
}

/* @stamp: that of the file when it was last found sound, which this may be. */
static int load_file(struct execution *execution, const struct header *wanted, const char *path,
		     struct digest *stamp)
{
	struct mapped_entry file;
	int err = folder_map(path, &file);

	if (err)
		return err == -ENOTDIR ? -ENOENT : err;
	err = load_among(execution, wanted, file.data, file.bytes,
			 stamps_match(*stamp, file.stamp));
	if (!err) {
		execution->loaded.file = file.data;
		execution->loaded.file_bytes = file.bytes;
		*stamp = file.stamp;
		return 0;
	}
	munmap(file.data, file.bytes);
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

static bool load_anywhere(const struct saved *saved, struct execution *execution,
			  struct voucher *voucher)
{
	const char *kind = execution->backend->device->ops->name;
	struct header wanted;
	char path[PATH_MAX];

	describe(execution, voucher->key, &wanted);
	if (saved->bytes &&
	    report(execution, "the cache buffer",
		   load_among(execution, &wanted, saved->data, saved->bytes, false)))
		return true;
	if (!saved->folder.path || folder_name(&saved->folder, kind, wanted.key, path))
		return false;
	return report(execution, path, load_file(execution, &wanted, path, &voucher->entry));
}

bool saved_load(const struct saved *saved, struct execution *execution)
{
	struct digest name = voucher_name(saved, execution);
	struct voucher found = { 0 }, voucher;

	if (!saved->bytes && !saved->folder.path)
		return false;
	if (stamp_is_set(name) && !voucher_find(&saved->folder, name, &found))
		graph_flush_files(saved->model);
	voucher = found;
	if (!stamp_is_set(found.key))
		voucher.key = key_of(execution, BY_CONTENT);
	if (!load_anywhere(saved, execution, &voucher))
		return false;
	if (stamp_is_set(name) && memcmp(&voucher, &found, sizeof(found)) != 0)
		voucher_keep(&saved->folder, name, &voucher);
	return true;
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
		 struct header *header, struct digest *stamp)
{
	struct new_file file;
	struct sink sink = { .file = &file, .room = saved->folder.limit };
	char path[PATH_MAX];
	int err = folder_name(&saved->folder, kind, header->key, path) ?:
			  folder_begin(&saved->folder, path, &file);

	if (err)
		return err;
	err = write_entry(content, header, &sink);
	if (err) {
		folder_abandon(&file);
		return err;
	}
	err = folder_commit(&saved->folder, path, &file);
	if (stamp)
		*stamp = file.stamp;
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
	struct digest name = voucher_name(saved, execution);
	struct voucher voucher;
	struct header header;

	if (!saved->folder.path)
		return;
	voucher.key = key_of(execution, BY_CONTENT);
	describe(execution, voucher.key, &header);
	if (store(saved, backend->device->ops->name, &(struct content){ execution }, &header,
		  &voucher.entry))
		report_unsaved(saved, backend->scratch.owner->name);
	else if (stamp_is_set(name))
		voucher_keep(&saved->folder, name, &voucher);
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

	describe(execution, key_of(execution, BY_CONTENT), &header);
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
	int err = find_entry(wanted, &data, &bytes, false);

	if (!err && bytes != note_bytes)
		return triga_fail(-ESTALE, "it is stale: its size has changed");
	if (!err)
		memcpy(note, data, bytes);
	return err;
}

bool saved_load_note(const struct saved *saved, const char *model, struct digest key, void *note,
		     size_t note_bytes)
{
	struct mapped_entry file;
	struct header wanted;
	char path[PATH_MAX];
	int err;

	describe_note(key, &wanted);
	if (!read_note(&wanted, saved->data, saved->bytes, note, note_bytes))
		return true;
	if (!saved->folder.path || folder_name(&saved->folder, NOTE_KIND, key, path) ||
	    folder_map(path, &file))
		return false;
	err = read_note(&wanted, file.data, file.bytes, note, note_bytes);
	munmap(file.data, file.bytes);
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
	    store(saved, NOTE_KIND, &(struct content){ NULL, note, note_bytes }, &header, NULL))
		report_unsaved(saved, model);
}

void saved_append_note(struct digest key, const void *note, size_t note_bytes, void *data,
		       size_t room, size_t *bytes)
{
	struct header header;

	describe_note(key, &header);
	append(&(struct content){ NULL, note, note_bytes }, &header, data, room, bytes);
}
