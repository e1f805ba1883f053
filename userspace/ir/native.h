/* SPDX-License-Identifier: MIT */
/*
 * The .triga file, as Documentation/triga-file.md specifies it. Files are forever: a record only
 * grows at its end, by fields whose zero means what it meant before.
 */
#ifndef TRIGA_IR_NATIVE_H
#define TRIGA_IR_NATIVE_H

#include "ir/graph.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records and weights are used in place");

#define NATIVE_MAGIC "\x89TRIGA\r\n"
#define NATIVE_VERSION 1
#define NATIVE_ALIGNMENT 64

/* In the kind of a section that a reader may pass over. */
#define SECTION_OPTIONAL (1u << 31)

/* In the kind of a section whose words each take as few bytes as they need, of 7 bits each. */
#define SECTION_PACKED (1u << 30)
#define PACKED_BITS 7
#define PACKED_GOES_ON (1u << PACKED_BITS)
#define MOST_PACKED_BYTES 5

struct native_header {
	char magic[8];
	uint64_t checksum; /* of the rest of the header, and the table of sections */
	uint32_t version;
	uint32_t section_count;
	uint64_t file_bytes;
};

/* Part of the file, at a multiple of the alignment. The checksum runs on to the next multiple. */
struct native_extent {
	uint64_t offset;
	uint64_t bytes;
	uint64_t checksum;
};

struct native_section {
	uint32_t kind;
	uint32_t record_bytes;
	struct native_extent extent;
};

enum section_kind {
	SECTION_TEXTS, /* a text is the offset of its first byte */
	SECTION_WORDS, /* a list is the index of its length, which its words follow */
	SECTION_MODEL,
	SECTION_VALUES,
	SECTION_NODES,
	SECTION_ORIGINS,
	SECTION_BLOBS, /* of struct native_extent */
	SECTION_METADATA,
	SECTION_COMPILED, /* optional; of struct native_extent, each a whole file */
	SECTION_KINDS
};

struct native_model {
	uint32_t layout;
	uint32_t outputs;
};

enum value_kind {
	VALUE_RESULT,
	VALUE_CONSTANT,
	VALUE_INPUT,
	VALUE_INPUT_OF_ANY_RANK,
	VALUE_LISTED_CONSTANT,
};

struct native_value {
	uint32_t kind;
	uint32_t type;
	uint32_t dims;
	uint32_t blob; /* or a list */
	uint32_t name;
	uint32_t layout;
	uint32_t dim_names;
	uint32_t usual_dims;
};

struct native_node {
	uint32_t op;
	uint32_t attrs;
	uint32_t inputs;
	uint32_t output_count;
	uint32_t origin;
};

struct native_origin {
	uint32_t name;
	uint32_t type;
	uint32_t number;
};

struct native_pair {
	uint32_t key;
	uint32_t text;
};

/* Whether @data starts as such a file does, even if it is cut short. */
bool native_recognise(const void *data, size_t bytes);

/* Fill the empty @graph, which borrows from @data. With @verify, check all weights now. */
int native_read(const void *data, size_t bytes, bool verify, struct triga_graph *graph);

/*
 * Write @graph to the empty file @fd. It is @declared, or has been made from that by passes, which
 * keep no metadata or names of dimensions. With @keep_tensors, all that has a name is written.
 */
int native_write(const struct triga_graph *graph, const struct triga_graph *declared,
		 bool keep_tensors, int fd);

#endif
