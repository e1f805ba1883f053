/* SPDX-License-Identifier: MIT */
/* Files that people mistake for a model, and formats that no importer reads. */
#ifndef TRIGA_RUNTIME_FOREIGN_H
#define TRIGA_RUNTIME_FOREIGN_H

#include <stddef.h>

/* What the file is and what to do about it, to follow "this is "; NULL if there is no telling. */
const char *foreign_describe(const void *data, size_t bytes);

/* The same for a folder. Never NULL. */
const char *foreign_describe_folder(const char *folder);

#endif
