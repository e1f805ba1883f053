/* SPDX-License-Identifier: MIT */
/* A program that stands alone: a header, ports, their names, and an image as save.c writes it. */
#ifndef NPU_BLOB_H
#define NPU_BLOB_H

#include "driver.h"

#define BLOB_FORMAT "refnpu"
#define BLOB_MAGIC "REFNPU\x1a\n"
#define BLOB_VERSION 1

/* All numbers are little-endian. */
struct blob_header {
	char magic[8];
	uint64_t checksum; /* of all that follows */
	uint32_t version;
	uint32_t input_count;
	uint32_t output_count;
	uint32_t name_bytes; /* a multiple of 8 */
	char needs[64]; /* the version that link_probe() must give */
};

struct blob_port {
	uint32_t type;
	uint32_t layout;
	uint32_t name; /* an offset in the names */
	int32_t rank;
	int64_t dims[8];
};

_Static_assert(TRIGA_MAX_RANK == 8, "a port holds any shape");

/* What the header of a blob of @bytes, at least a header's, must have as its checksum. */
uint64_t blob_checksum(const void *data, size_t bytes);

/* The entries of the driver's table. */
int blob_ports(const void *data, size_t bytes, struct triga_port_list *list);
int blob_check(void *backend, const void *data, size_t bytes);
int blob_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
	      void **result);

#endif
