// SPDX-License-Identifier: MIT
/*
 * A file has the packed bytes, at its start so that they can lie in huge pages, and then a seal:
 * the digest of those and the key. One file for each constant, and not for each plan, lets all
 * shapes and numbers of threads share them.
 */
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "ir/fingerprint.h"
#include "runtime/model.h"
#include "runtime/voucher.h"
#include "runtime/weight_file.h"

#define KIND "weights"

/* Packing may change in any build. The library's notes have its build ID. */
static void add_build(struct digester *digester)
{
	const ElfW(Ehdr) *header = (const void *)__ehdr_start;
	const ElfW(Phdr) *segments = (const void *)(__ehdr_start + header->e_phoff);

	digest_text(digester, triga_version());
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_NOTE && segments[i].p_offset == segments[i].p_vaddr)
			digest_add(digester, __ehdr_start + segments[i].p_vaddr,
				   segments[i].p_filesz);
	}
}

static struct digest key_of(const struct triga_packing *packing, enum identity identity)
{
	struct digester digester = { 0 };

	add_build(&digester);
	fingerprint_value(&digester, packing->constant, identity);
	digest_number(&digester, packing->bytes);
	digest_add(&digester, packing->form, packing->form_bytes);
	return digest_finish(&digester);
}

static struct digest seal_of(struct digest key, const void *data, size_t bytes)
{
	struct digester digester = { 0 };

	digest_add(&digester, data, bytes);
	digest_add(&digester, &key, sizeof(key));
	return digest_finish(&digester);
}

static bool is_sound(const struct weight_file *file, size_t bytes, struct digest vouched)
{
	const struct mapped_entry *mapped = &file->mapped;
	struct digest seal;

	if (mapped->bytes != bytes + sizeof(seal))
		return false;
	if (stamps_match(vouched, mapped->stamp))
		return true;
	seal = seal_of(file->key, mapped->data, bytes);
	return !memcmp(&seal, (const char *)mapped->data + bytes, sizeof(seal));
}

static bool map_sound_file(struct weight_file *file, const struct folder *folder, const char *model,
			   size_t bytes, struct digest vouched)
{
	char path[PATH_MAX];

	if (folder_name(folder, KIND, file->key, path) || folder_map(path, &file->mapped)) {
		file->mapped = (struct mapped_entry){ 0 };
		return false;
	}
	if (is_sound(file, bytes, vouched)) {
		triga_log(TRIGA_LOG_DEBUG, "%s: mapped %s", model, path);
		return true;
	}
	triga_log(TRIGA_LOG_WARNING, "%s: cannot use %s: it is damaged", model, path);
	weight_file_release(file);
	return false;
}

bool weight_file_find(struct weight_file *file, const struct folder *folder,
		      struct triga_model *model, const struct triga_packing *packing)
{
	bool stamped = graph_has_stamps(model->graph);
	struct voucher found = { 0 }, now;

	if (stamped)
		file->voucher = key_of(packing, BY_STAMP);
	if (stamped && voucher_find(folder, file->voucher, &found)) {
		file->key = found.key;
	} else {
		if (!model->weights.flushed)
			graph_flush_files(model->graph);
		model->weights.flushed = true;
		file->key = key_of(packing, BY_CONTENT);
	}
	if (!map_sound_file(file, folder, model->name, packing->bytes, found.entry))
		return false;
	now = (struct voucher){ file->key, file->mapped.stamp };
	if (stamped && memcmp(&now, &found, sizeof(now)) != 0 && !graph_check_files(model->graph))
		voucher_keep(folder, file->voucher, &now);
	return true;
}

static int write_sealed(const struct weight_file *file, const struct folder *folder,
			const void *data, size_t bytes, struct new_file *written)
{
	struct digest seal;
	char path[PATH_MAX];
	int err = folder_name(folder, KIND, file->key, path) ?: folder_begin(folder, path, written);

	if (err)
		return err;
	seal = seal_of(file->key, data, bytes);
	err = folder_write(written, data, bytes, 0);
	if (!err)
		err = folder_write(written, &seal, sizeof(seal), bytes);
	if (!err)
		return folder_commit(folder, path, written);
	folder_abandon(written);
	return err;
}

void weight_file_write(const struct weight_file *file, const struct folder *folder,
		       const struct triga_model *model, const void *data, size_t bytes)
{
	struct new_file written;

	if (write_sealed(file, folder, data, bytes, &written))
		triga_log(TRIGA_LOG_DEBUG, "%s: no weights are cached in %s: %s", model->name,
			  folder->path, triga_error());
	else if (stamp_is_set(file->voucher))
		voucher_keep(folder, file->voucher, &(struct voucher){ file->key, written.stamp });
}

void weight_file_release(struct weight_file *file)
{
	if (file->mapped.data)
		munmap(file->mapped.data, file->mapped.bytes);
	file->mapped = (struct mapped_entry){ 0 };
}
