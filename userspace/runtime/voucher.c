// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>

#include "runtime/voucher.h"

#define KIND "voucher"

struct record {
	struct voucher voucher;
	struct digest seal;
};

/* Zeros if the boot is not known. */
static struct digest seal_of(struct digest name, const struct voucher *voucher)
{
	struct digest boot = stamp_of_boot();
	struct digester digester = { 0 };

	if (!stamp_is_set(boot))
		return boot;
	digest_add(&digester, &boot, sizeof(boot));
	digest_add(&digester, &name, sizeof(name));
	digest_add(&digester, voucher, sizeof(*voucher));
	return digest_finish(&digester);
}

bool voucher_find(const struct folder *folder, struct digest name, struct voucher *voucher)
{
	struct record record = { 0 };
	struct mapped_entry file;
	char path[PATH_MAX];

	if (folder_name(folder, KIND, name, path) || folder_map(path, &file))
		return false;
	if (file.bytes == sizeof(record))
		memcpy(&record, file.data, sizeof(record));
	munmap(file.data, file.bytes);
	if (!stamps_match(record.seal, seal_of(name, &record.voucher)))
		return false;
	*voucher = record.voucher;
	return true;
}

void voucher_keep(const struct folder *folder, struct digest name, const struct voucher *voucher)
{
	struct record record = { *voucher, seal_of(name, voucher) };
	struct new_file file;
	char path[PATH_MAX];

	if (!stamp_is_set(record.seal) || folder_name(folder, KIND, name, path) ||
	    folder_begin(folder, path, &file))
		return;
	if (folder_write(&file, &record, sizeof(record), 0))
		folder_abandon(&file);
	else
		folder_commit(folder, path, &file);
}
