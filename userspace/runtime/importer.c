// SPDX-License-Identifier: MIT
/*
 * Loading import-*.so. An importer is never unloaded. The folders are searched
 * again whenever no loaded importer knows a file, so no failure is remembered.
 */
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "runtime/foreign.h"
#include "runtime/importer.h"
#include "runtime/plugins.h"

#define MAX_IMPORTERS 64

/* The table only grows, and an entry below the count never changes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct triga_importer importers[MAX_IMPORTERS];
static size_t importer_count;

/* Returns 1 if an importer of that name is there already. */
static int add_importer(const void *table)
{
	const struct triga_importer *theirs = table;
	struct triga_importer importer;
	int err;

	if (theirs && theirs->abi != TRIGA_IMPORTER_ABI)
		return triga_fail(-EPROTO, "it is made for ABI %u, but this library has %u",
				  theirs->abi, TRIGA_IMPORTER_ABI);
	err = triga_options_read(&importer, sizeof(importer), theirs, "its table");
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

static const struct plugin_kind importer_kind = { "import-*.so", "triga_importer_entry",
						  add_importer };

static const struct triga_importer *recognise(const struct triga_source *source)
{
	for (size_t i = 0; i < importer_count; i++) {
		if (importers[i].recognise(source))
			return &importers[i];
	}
	return NULL;
}

/* The format whose second file has a name like @path's; else NULL. */
static const char *owner_of_weights(const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;

	for (size_t i = 0; suffix && i < importer_count; i++) {
		if (importers[i].weights_suffix && !strcmp(suffix, importers[i].weights_suffix))
			return importers[i].name;
	}
	return NULL;
}

static int explain(const struct triga_source *source, const struct text *faults)
{
	const char *foreign = foreign_describe(source->data, source->bytes);
	struct text known = { 0 };

	if (foreign)
		return triga_fail(-ENOEXEC, "this is %s", foreign);
	if (IS_STATIC)
		return triga_fail(
			-ELIBACC,
			"this is no .triga file, and libtriga.a loads no importers; run \"triga convert\" first");
	if (owner_of_weights(source->path))
		return triga_fail(
			-ENOEXEC,
			"this is no model; if it has the weights of one in the format %s, give the text file that goes with it",
			owner_of_weights(source->path));
	if (faults->length)
		return triga_fail(-ELIBBAD, "no working importer knows this file: %s",
				  faults->chars);
	if (!importer_count)
		return triga_fail(-ELIBACC, "no import-*.so is in %s or on TRIGA_PLUGIN_PATH",
				  plugins_own_folder());
	for (size_t i = 0; i < importer_count; i++)
		text_add(&known, ", ", "%s", importers[i].name);
	return triga_fail(-ENOEXEC, "this is not a model in a known format (%s, triga)",
			  known.chars);
}

int importer_find(const struct triga_source *source, const struct triga_importer **importer)
{
	struct text faults = { 0 };
	int err = 0;

	pthread_mutex_lock(&lock);
	*importer = recognise(source);
	if (!*importer) {
		err = plugins_load(&importer_kind, &faults);
		*importer = recognise(source);
	}
	if (!err && !*importer)
		err = explain(source, &faults);
	pthread_mutex_unlock(&lock);
	if (!err && faults.length)
		triga_log(TRIGA_LOG_WARNING, "%s", faults.chars);
	return err;
}
