// SPDX-License-Identifier: MIT
/*
 * Loading import-*.so. An importer is never unloaded. The folders are searched
 * again whenever no loaded importer knows a file, so no failure is remembered.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "runtime/foreign.h"
#include "runtime/importer.h"

#define MAX_IMPORTERS 64

/* The table only grows, and an entry below the count never changes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct triga_importer importers[MAX_IMPORTERS];
static size_t importer_count;

/* Empty if the library cannot find itself. */
static char own_folder[PATH_MAX];

/* At load time, since the library's path may be relative to a folder that the process leaves. */
static __attribute__((constructor)) void find_own_folder(void)
{
	char path[PATH_MAX];
	Dl_info info;

	if (!dladdr(own_folder, &info) || !info.dli_fname || !realpath(info.dli_fname, path))
		return;
	*strrchr(path, '/') = '\0';
	if (snprintf(own_folder, sizeof(own_folder), "%s/triga", path) >= PATH_MAX)
		own_folder[0] = '\0';
}

/* Returns 1 if an importer of that name is there already. */
static int add_importer(const struct triga_importer *theirs)
{
	struct triga_importer importer;
	int err;

	if (theirs && theirs->abi != TRIGA_IMPORTER_ABI)
		return triga_fail(-EPROTO, "it is made for ABI %u, but this library has %u",
				  theirs->abi, TRIGA_IMPORTER_ABI);
	err = options_read(&importer, sizeof(importer), theirs, "its table");
	if (err)
		return err;
	if (!importer.name || !importer.recognise || !importer.import)
		return triga_fail(-EINVAL, "its table is incomplete");
	for (size_t i = 0; i < importer_count; i++) {
		if (!strcmp(importers[i].name, importer.name))
			return 1;
	}
	if (importer_count == MAX_IMPORTERS)
		return triga_fail(-E2BIG, "the limit is %d importers", MAX_IMPORTERS);
	importers[importer_count++] = importer;
	return 0;
}

static int load_file(const char *folder, const char *name)
{
	const struct triga_importer *(*entry)(void);
	char path[PATH_MAX];
	void *library;
	int err;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "its path is too long");
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return triga_fail(-ELIBBAD, "%s", dlerror());
	entry = (const struct triga_importer *(*)(void))dlsym(library, "triga_importer_entry");
	err = entry ? add_importer(entry()) : triga_fail(-ELIBBAD, "it is not an importer");
	if (err)
		dlclose(library);
	return err < 0 ? err : 0;
}

static int is_importer(const struct dirent *entry)
{
	return !fnmatch("import-*.so", entry->d_name, 0);
}

/* Unlike alphasort(), the same in every locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_folder(const char *folder, struct text *faults)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_importer, by_name);

	if (count < 0)
		return errno == ENOMEM ? out_of_memory() : 0;
	for (int i = 0; i < count; i++) {
		if (load_file(folder, entries[i]->d_name))
			text_add(faults, "; ", "%s cannot be loaded: %s", entries[i]->d_name,
				 triga_error());
		free(entries[i]);
	}
	free(entries);
	return 0;
}

/* The user's folders come first, so that an importer there replaces ours of the same name. */
static int load_all(struct text *faults)
{
	const char *list = secure_getenv("TRIGA_PLUGIN_PATH");
	char folder[PATH_MAX];
	int err = 0;

	while (list && *list && !err) {
		size_t length = strcspn(list, ":");

		if (length && length < sizeof(folder)) {
			snprintf(folder, sizeof(folder), "%.*s", (int)length, list);
			err = load_folder(folder, faults);
		}
		list += length + (list[length] == ':');
	}
	return err ? err : load_folder(own_folder, faults);
}

static const struct triga_importer *recognise(const struct triga_source *source)
{
	for (size_t i = 0; i < importer_count; i++) {
		if (importers[i].recognise(source))
			return &importers[i];
	}
	return NULL;
}

static int explain(const struct triga_source *source, const struct text *faults)
{
	const char *foreign = foreign_describe(source->data, source->bytes);
	struct text known = { 0 };

	if (foreign)
		return triga_fail(-ENOEXEC, "this is %s", foreign);
	if (faults->length)
		return triga_fail(-ELIBBAD, "no working importer knows this file: %s",
				  faults->chars);
	if (!importer_count)
		return triga_fail(-ELIBACC, "no import-*.so is in %s or on TRIGA_PLUGIN_PATH",
				  own_folder[0] ? own_folder : "the library's folder");
	for (size_t i = 0; i < importer_count; i++)
		text_add(&known, ", ", "%s", importers[i].name);
	return triga_fail(-ENOEXEC, "this is not a model in a known format (%s)", known.chars);
}

int importer_find(const struct triga_source *source, const struct triga_importer **importer)
{
	struct text faults = { 0 };
	int err = 0;

	pthread_mutex_lock(&lock);
	*importer = recognise(source);
	if (!*importer) {
		err = load_all(&faults);
		*importer = recognise(source);
	}
	if (!err && !*importer)
		err = explain(source, &faults);
	pthread_mutex_unlock(&lock);
	if (!err && faults.length)
		triga_log(TRIGA_LOG_WARNING, "%s", faults.chars);
	return err;
}
