/* SPDX-License-Identifier: MIT */
/* The importers of this process. */
#ifndef TRIGA_RUNTIME_IMPORTER_H
#define TRIGA_RUNTIME_IMPORTER_H

#include <triga/importer.h>

/* Find the importer for @source, which stays loaded; else say what the file is. */
int importer_find(const struct triga_source *source, const struct triga_importer **importer);

#endif
