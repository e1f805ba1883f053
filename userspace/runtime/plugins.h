/* SPDX-License-Identifier: MIT */
/* Finding plug-ins. One is never unloaded, once its table has been taken. */
#ifndef TRIGA_RUNTIME_PLUGINS_H
#define TRIGA_RUNTIME_PLUGINS_H

#include "base/text.h"

/* A plug-in links libtriga.so, and the objects of one copy of the library are none to another. */
#ifdef STATIC_LIBRARY
#define IS_STATIC true
#else
#define IS_STATIC false
#endif

/**
 * struct plugin_kind - What to look for.
 * @pattern: of the files' names.
 * @entry: the function that each exports, which returns a table. With NULL nothing is loaded, and
 *	the list of faults gets each file's name and a slash.
 * @add: returns 0 if it keeps the table, 1 if it has one like it, or an error.
 * @skips: NULL, or whether a file that fits @pattern is to be left alone.
 */
struct plugin_kind {
	const char *pattern;
	const char *entry;
	int (*add)(const void *table);
	bool (*skips)(const char *file);
};

/*
 * Offer each file of TRIGA_PLUGIN_PATH, and then of the library's own folder, so that the user's
 * replace ours. A file that cannot be loaded is described in @faults, and is no error.
 */
int plugins_load(const struct plugin_kind *kind, struct text *faults);

/* For messages. */
const char *plugins_own_folder(void);

#endif
