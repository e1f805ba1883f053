// SPDX-License-Identifier: MIT
/*
 * Reading a .triga file. Its records go through the builder, like an importer's nodes, so a file
 * with good checksums and bad content is refused as any other is. Weights stay where they lie.
 */
#include <inttypes.h>
#include <string.h>

#include <triga/ahead.h>

#include "base/checksum.h"
#include "ir/constant.h"
#include "ir/native.h"

/* Up to here, checking all weights at once takes no time worth saving. */
#define SMALL_FILE_BYTES (4 << 20)

#define NEWER "the file needs a newer release than Triga %s: "

struct table {
	const char *data;
	size_t count;
	size_t record_bytes;
	size_t taken; /* of texts and words. None is used twice, which keeps the work linear. */
};

struct list {
	const char *words;
	size_t count;
};

struct reader {
	const char *data;
	size_t bytes;
	bool verify;
	struct triga_graph *graph;
	struct table tables[SECTION_KINDS];
	struct arena arena;
	const struct triga_value **values;
	struct constant **constants; /* by blob, once a value has it */
	struct origin *origins;
	size_t value_count;
	size_t node_count;
	uint64_t blob_bytes;
};

static bool damaged(struct reader *reader, const char *cause)
{
	triga_graph_fail(reader->graph, -EINVAL, "the file is damaged: %s", cause);
	return false;
}

static void *allocate(struct reader *reader, size_t count, size_t bytes_each)
{
	void *items = arena_alloc(&reader->arena, count, bytes_each);

	return items ? items : graph_abandon(reader->graph, -ENOMEM);
}

/* Fields that the file lacks are zero, and so is all of @record after a failure. */
static bool get_record(struct reader *reader, enum section_kind kind, size_t index, void *record,
		       size_t bytes)
{
	const struct table *table = &reader->tables[kind];
	const char *stored;

	memset(record, 0, bytes);
	if (index >= table->count)
		return damaged(reader, "a record is missing");
	stored = table->data + index * table->record_bytes;
	if (table->record_bytes > bytes &&
	    !bytes_are_zero(stored + bytes, table->record_bytes - bytes))
		triga_graph_fail(reader->graph, -EOPNOTSUPP, NEWER "section %d has a new field",
				 triga_version(), kind);
	if (!reader->graph->status)
		memcpy(record, stored, min64(bytes, table->record_bytes));
	return !reader->graph->status;
}

static bool take(struct table *table, size_t start, size_t count)
{
	if (count > table->count - start || count > table->count - table->taken)
		return false;
	table->taken += count;
	return true;
}

static const char *get_text(struct reader *reader, uint32_t offset)
{
	struct table *texts = &reader->tables[SECTION_TEXTS];

	if (!offset || reader->graph->status)
		return "";
	if (offset < texts->count &&
	    take(texts, offset, strnlen(texts->data + offset, texts->count - offset) + 1))
		return texts->data + offset;
	damaged(reader, "a text is out of bounds, or used twice");
	return "";
}

static uint32_t word_at(struct list list, size_t index)
{
	uint32_t word;

	memcpy(&word, list.words + index * sizeof(word), sizeof(word));
	return word;
}

static struct list get_list(struct reader *reader, uint32_t index)
{
	struct table *words = &reader->tables[SECTION_WORDS];
	struct list all = { words->data, words->count };

	if (index && index < all.count && take(words, (size_t)index + 1, word_at(all, index)))
		return (struct list){ all.words + ((size_t)index + 1) * sizeof(uint32_t),
				      word_at(all, index) };
	if (index)
		damaged(reader, "a list is out of bounds, or used twice");
	return (struct list){ 0 };
}

static struct triga_shape get_shape(struct reader *reader, uint32_t index)
{
	struct list dims = get_list(reader, index);
	struct triga_shape shape = { 0 };

	if (dims.count / 2 > TRIGA_MAX_RANK)
		triga_graph_fail(reader->graph, -EINVAL,
				 "a tensor has rank %zu, but the limit is %d", dims.count / 2,
				 TRIGA_MAX_RANK);
	if (dims.count % 2)
		damaged(reader, "a shape has half a dimension");
	if (dims.count && !reader->graph->status) {
		shape.rank = (int32_t)(dims.count / 2);
		memcpy(shape.dims, dims.words, dims.count * sizeof(uint32_t));
	}
	return shape;
}

/* Values count from 1, and 0 is an absent one. */
static const struct triga_value *get_value(struct reader *reader, uint32_t number)
{
	if (number > reader->value_count)
		damaged(reader, "a value is used before it is made");
	return number && number <= reader->value_count ? reader->values[number - 1] : NULL;
}

static bool check_extent(struct reader *reader, const struct native_extent *extent, bool now)
{
	uint64_t padded = align_up(extent->bytes, NATIVE_ALIGNMENT);

	if (extent->offset % NATIVE_ALIGNMENT || extent->offset > reader->bytes ||
	    extent->bytes > reader->bytes || padded > reader->bytes - extent->offset)
		return damaged(reader, "a part of it is out of bounds");
	if (now && !checksum_holds(reader->data + extent->offset, padded, extent->checksum))
		triga_graph_fail(reader->graph, -EINVAL,
				 "the file is damaged: the checksum of the %" PRIu64
				 " bytes at %" PRIu64 " is wrong",
				 padded, extent->offset);
	return !reader->graph->status;
}

/* Give @table the words of the *@bytes packed ones that it has, and *@bytes their size. */
static bool unpack(struct reader *reader, struct table *table, uint64_t *bytes)
{
	const uint8_t *from = (const uint8_t *)table->data, *end = from + *bytes;
	size_t count = 0;
	uint32_t *words;

	for (const uint8_t *at = from; at < end; at++)
		count += *at < PACKED_GOES_ON;
	words = allocate(reader, count + 1, sizeof(*words));
	table->data = (const char *)words;
	*bytes = count * sizeof(*words);
	while (words && from < end) {
		uint64_t word = 0;
		int length = 0;

		do
			word |= (uint64_t)(*from % PACKED_GOES_ON) << PACKED_BITS * length++;
		while (*from++ >= PACKED_GOES_ON && from < end && length < MOST_PACKED_BYTES);
		if (from[-1] >= PACKED_GOES_ON || word > UINT32_MAX)
			return damaged(reader, "a packed word is too long, or has no end");
		*words++ = (uint32_t)word;
	}
	return words;
}

static bool read_section(struct reader *reader, const struct native_section *section)
{
	uint32_t kind = section->kind & ~SECTION_PACKED;
	size_t width = kind == SECTION_TEXTS ? 1 : sizeof(uint32_t);
	uint64_t bytes = section->extent.bytes;
	struct table *table;

	if (kind == (SECTION_OPTIONAL | SECTION_COMPILED))
		kind = SECTION_COMPILED;
	else if (kind & SECTION_OPTIONAL)
		return true;
	else if (kind >= SECTION_COMPILED)
		return !triga_graph_fail(reader->graph, -EOPNOTSUPP,
					 NEWER "it has a section of kind %u", triga_version(),
					 kind);
	table = &reader->tables[kind];
	if (table->data)
		return damaged(reader, "a section comes twice");
	if (!check_extent(reader, &section->extent, true))
		return false;
	table->data = reader->data + section->extent.offset;
	if (section->kind & SECTION_PACKED && !unpack(reader, table, &bytes))
		return false;
	if (section->record_bytes < width ||
	    (kind <= SECTION_WORDS && section->record_bytes != width) ||
	    bytes % section->record_bytes)
		return damaged(reader, "a section has records of a wrong size");
	table->count = bytes / section->record_bytes;
	table->record_bytes = section->record_bytes;
	return true;
}

static bool read_header(struct reader *reader)
{
	const size_t covered = offsetof(struct native_header, version);
	struct native_header header;
	uint64_t end;

	if (reader->bytes < sizeof(header))
		return !triga_graph_fail(reader->graph, -EINVAL, "the file is truncated");
	memcpy(&header, reader->data, sizeof(header));
	if (memcmp(header.magic, NATIVE_MAGIC, sizeof(header.magic)) != 0)
		return damaged(reader,
			       "its first bytes have changed, as when it is copied as text");
	end = sizeof(header) + (uint64_t)header.section_count * sizeof(struct native_section);
	end = align_up(end, NATIVE_ALIGNMENT);
	if (end <= reader->bytes &&
	    !checksum_holds(reader->data + covered, end - covered, header.checksum))
		return damaged(reader, "the checksum of its header is wrong");
	if (header.file_bytes != reader->bytes)
		return !triga_graph_fail(reader->graph, -EINVAL,
					 "the file is %s: it has %zu bytes, and not %" PRIu64,
					 header.file_bytes > reader->bytes ? "truncated" :
									     "damaged",
					 reader->bytes, header.file_bytes);
	if (end > reader->bytes || !header.version)
		return damaged(reader, "its header is wrong");
	if (header.version > NATIVE_VERSION)
		return !triga_graph_fail(reader->graph, -EOPNOTSUPP, NEWER "its version is %u",
					 triga_version(), header.version);
	for (size_t i = 0; i < header.section_count; i++) {
		struct native_section section;

		memcpy(&section, reader->data + sizeof(header) + i * sizeof(section),
		       sizeof(section));
		if (!read_section(reader, &section))
			return false;
	}
	return true;
}

static void read_origins(struct reader *reader)
{
	struct triga_graph *graph = reader->graph;
	struct native_origin stored;

	for (size_t i = 0; i < reader->tables[SECTION_ORIGINS].count && !graph->status; i++) {
		size_t count = graph->origin_count;
		const char *name;

		get_record(reader, SECTION_ORIGINS, i, &stored, sizeof(stored));
		name = get_text(reader, stored.name);
		triga_graph_set_origin(graph, name, get_text(reader, stored.type));
		reader->origins[i] = graph->origin;
		reader->origins[i].index = stored.number;
		graph->origin_count = max64(count, (int64_t)stored.number + 1);
		graph->origin.name = NULL;
		/* Tables are made of that many. A node of a file may have come to nothing. */
		if (stored.number / 4 >= TRIGA_MAX_NODES)
			damaged(reader, "a node's number is too large");
	}
}

static const struct triga_value *add_constant(struct reader *reader,
					      const struct native_value *stored,
					      const struct triga_shape *shape)
{
	struct triga_graph *graph = reader->graph;
	struct triga_value like = { .type = stored->type, .shape = *shape };
	const struct triga_value *value;
	struct native_extent blob;
	bool now;

	if (!get_record(reader, SECTION_BLOBS, stored->blob, &blob, sizeof(blob)))
		return NULL;
	if (tensor_check(like.type, shape) || !value_is_static(&like) ||
	    triga_value_bytes(&like) != blob.bytes) {
		damaged(reader, "a constant does not have the size of its data");
		return NULL;
	}
	like.constant = reader->constants[stored->blob];
	if (like.constant)
		return graph_share_constant(graph, &like);
	reader->blob_bytes += blob.bytes;
	if (reader->blob_bytes > reader->bytes)
		damaged(reader, "its constants overlap");
	now = reader->verify || blob.bytes <= TRIGA_SMALL_CONSTANT_BYTES;
	if (graph->status || !check_extent(reader, &blob, now))
		return NULL;
	value = triga_graph_add_constant(graph, like.type, shape, reader->data + blob.offset,
					 TRIGA_CONSTANT_BORROW);
	if (value && !now)
		constant_expect(value->constant, align_up(blob.bytes, NATIVE_ALIGNMENT),
				blob.checksum);
	reader->constants[stored->blob] = value ? value->constant : NULL;
	return value;
}

static const struct triga_value *add_listed_constant(struct reader *reader,
						     const struct native_value *stored,
						     const struct triga_shape *shape)
{
	struct triga_value like = { .type = stored->type, .shape = *shape };
	struct list data = get_list(reader, stored->blob);

	if (tensor_check(like.type, shape) || !value_is_static(&like) ||
	    align_up(triga_value_bytes(&like), sizeof(uint32_t)) != data.count * sizeof(uint32_t)) {
		damaged(reader, "a constant does not have the size of its data");
		return NULL;
	}
	return triga_graph_add_constant(reader->graph, like.type, shape, data.words, 0);
}

/* An input or a constant. */
static const struct triga_value *add_source(struct reader *reader,
					    const struct native_value *stored)
{
	struct triga_shape shape = get_shape(reader, stored->dims);

	if (stored->kind > VALUE_LISTED_CONSTANT || !triga_type_bits(stored->type))
		triga_graph_fail(reader->graph, -EOPNOTSUPP,
				 NEWER "it has a value of kind %u and type %u", triga_version(),
				 stored->kind, stored->type);
	if (reader->graph->status)
		return NULL;
	if (stored->kind == VALUE_CONSTANT)
		return add_constant(reader, stored, &shape);
	if (stored->kind == VALUE_LISTED_CONSTANT)
		return add_listed_constant(reader, stored, &shape);
	if (stored->kind == VALUE_INPUT_OF_ANY_RANK)
		shape.rank = TRIGA_UNKNOWN;
	return triga_graph_add_input(reader->graph, NULL, stored->type, &shape);
}

/* Puts the outputs in their places among the values, and returns their number. */
static size_t add_node(struct reader *reader)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	size_t room = reader->tables[SECTION_VALUES].count - reader->value_count;
	struct triga_graph *graph = reader->graph;
	const struct triga_value **values;
	struct native_node stored;
	struct list attrs, inputs;

	get_record(reader, SECTION_NODES, reader->node_count++, &stored, sizeof(stored));
	attrs = get_list(reader, stored.attrs);
	inputs = get_list(reader, stored.inputs);
	values = allocate(reader, inputs.count, sizeof(void *));
	for (size_t i = 0; values && i < inputs.count; i++)
		values[i] = get_value(reader, word_at(inputs, i));
	if (stored.origin >= reader->tables[SECTION_ORIGINS].count)
		damaged(reader, "a node has no origin");
	if (graph->status)
		return 0;
	graph->origin = reader->origins[stored.origin];
	triga_graph_add_node(graph, stored.op, attrs.words, attrs.count * sizeof(uint32_t), values,
			     inputs.count, outputs);
	if (!stored.output_count || stored.output_count > min64(room, MAX_NODE_OUTPUTS) ||
	    !outputs[stored.output_count - 1])
		damaged(reader, "the number of outputs is wrong");
	graph->origin.name = NULL;
	if (graph->status)
		return 0;
	memcpy(reader->values + reader->value_count, outputs, stored.output_count * sizeof(void *));
	return stored.output_count;
}

static void label(struct reader *reader, const struct triga_value *value,
		  const struct native_value *stored)
{
	struct list dim_names = get_list(reader, stored->dim_names);
	struct triga_shape usual = get_shape(reader, stored->usual_dims);

	if (usual.rank)
		triga_graph_set_usual_shape(reader->graph, value, &usual);
	if (stored->name)
		triga_graph_name(reader->graph, value, get_text(reader, stored->name));
	if (stored->layout)
		triga_graph_set_value_layout(reader->graph, value, stored->layout);
	for (size_t axis = 0; axis < dim_names.count && axis < TRIGA_MAX_RANK; axis++) {
		if (word_at(dim_names, axis))
			triga_graph_name_dim(reader->graph, value, (int)axis,
					     get_text(reader, word_at(dim_names, axis)));
	}
}

static void read_values(struct reader *reader)
{
	size_t results = 0; /* that the last node still has to give */
	struct native_value stored;

	while (reader->value_count < reader->tables[SECTION_VALUES].count &&
	       get_record(reader, SECTION_VALUES, reader->value_count, &stored, sizeof(stored))) {
		if (stored.kind == VALUE_RESULT && !results)
			results = add_node(reader);
		if (stored.kind == VALUE_RESULT)
			results--;
		else if (results)
			damaged(reader, "the outputs of a node are apart");
		else
			reader->values[reader->value_count] = add_source(reader, &stored);
		label(reader, reader->values[reader->value_count++], &stored);
	}
	if (reader->node_count != reader->tables[SECTION_NODES].count)
		damaged(reader, "a node has no outputs");
	if (reader->graph->block)
		damaged(reader, "a branch or a loop has no end");
}

static void read_model(struct reader *reader)
{
	struct triga_graph *graph = reader->graph;
	struct native_model model;
	struct native_pair pair;
	struct list outputs;

	get_record(reader, SECTION_MODEL, 0, &model, sizeof(model));
	triga_graph_set_layout(graph, model.layout);
	outputs = get_list(reader, model.outputs);
	for (size_t i = 0; i < outputs.count; i++)
		triga_graph_add_output(graph, get_value(reader, word_at(outputs, i)));
	for (size_t i = 0; i < reader->tables[SECTION_METADATA].count && !graph->status; i++) {
		const char *key;

		get_record(reader, SECTION_METADATA, i, &pair, sizeof(pair));
		key = get_text(reader, pair.key);
		triga_graph_add_metadata(graph, key, get_text(reader, pair.text));
	}
}

/* Each has checksums of its own, so a large one need not be read now. */
static void find_carried_files(struct reader *reader)
{
	size_t count = reader->tables[SECTION_COMPILED].count;
	struct triga_graph *graph = reader->graph;
	struct native_extent extent;

	if (count > TRIGA_MAX_COMPILED) {
		damaged(reader, "it has too many compiled forms");
		return;
	}
	graph->carried = arena_alloc(&graph->arena, count, sizeof(*graph->carried));
	if (!graph->carried)
		graph_abandon(graph, -ENOMEM);
	for (size_t i = 0; graph->carried && i < count; i++) {
		if (!get_record(reader, SECTION_COMPILED, i, &extent, sizeof(extent)) ||
		    !check_extent(reader, &extent, reader->verify))
			return;
		graph->carried[graph->carried_count++] =
			(struct carried_file){ reader->data + extent.offset, extent.bytes };
	}
}

bool native_recognise(const void *data, size_t bytes)
{
	/* Less the line ending, so that damage to it gets its message. */
	return bytes >= 2 && !memcmp(data, NATIVE_MAGIC, min64(bytes, strlen(NATIVE_MAGIC) - 2));
}

static void read_graph(struct reader *reader)
{
	const struct table *tables = reader->tables;

	if (tables[SECTION_NODES].count > TRIGA_MAX_NODES) {
		triga_graph_fail(reader->graph, -E2BIG, "the graph is past the limit of %d nodes",
				 TRIGA_MAX_NODES);
		return;
	}
	reader->values = allocate(reader, tables[SECTION_VALUES].count, sizeof(void *));
	reader->constants = allocate(reader, tables[SECTION_BLOBS].count, sizeof(void *));
	reader->origins = allocate(reader, tables[SECTION_ORIGINS].count, sizeof(struct origin));
	if (!reader->values || !reader->constants || !reader->origins)
		return;
	read_origins(reader);
	read_values(reader);
	read_model(reader);
	find_carried_files(reader);
}

int native_read(const void *data, size_t bytes, bool verify, struct triga_graph *graph)
{
	struct reader reader = { data, bytes, verify || bytes <= SMALL_FILE_BYTES, graph };

	if (read_header(&reader))
		read_graph(&reader);
	arena_free(&reader.arena);
	return graph->status;
}
