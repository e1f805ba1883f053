/* SPDX-License-Identifier: MIT */
/* The packed form of one constant, as a file in the compile cache's folder. */
#ifndef TRIGA_RUNTIME_WEIGHT_FILE_H
#define TRIGA_RUNTIME_WEIGHT_FILE_H

#include <triga/device.h>

#include "base/digest.h"
#include "runtime/folder.h"

struct triga_model;

/* The linker's name for the start of this library. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

struct weight_file {
	struct digest key; /* of the constant's content and its form */
	struct digest voucher; /* its name; zeros if the model's files have no stamps */
	struct mapped_entry mapped; /* zeros unless it was found */
};

/* Fill in @file, and map it if it is there and sound. These two cannot fail; they log. */
bool weight_file_find(struct weight_file *file, const struct folder *folder,
		      struct triga_model *model, const struct triga_packing *packing);
void weight_file_write(const struct weight_file *file, const struct folder *folder,
		       const struct triga_model *model, const void *data, size_t bytes);

void weight_file_release(struct weight_file *file);

#endif
