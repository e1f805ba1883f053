// SPDX-License-Identifier: MIT
/*
 * Writing a .triga file: the constants as they are met, then the sections, and last the header.
 *
 * A derived constant is computed, so that the file has weights in the order in which the ops take
 * them. One that is larger than its sources, such as a widened or broadcast one, is written as
 * its recipe: nodes on constants, which the reader's builder makes a recipe again.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <triga/device.h>

#include "base/checksum.h"
#include "ir/constant.h"
#include "ir/native.h"
#include "ir/op.h"

/* A blob's record and padding take more than such a constant. */
#define MOST_LISTED_BYTES 128

struct head {
	struct native_header header;
	struct native_section sections[SECTION_KINDS];
};

#define HEAD_BYTES \
	((sizeof(struct head) + NATIVE_ALIGNMENT - 1) / NATIVE_ALIGNMENT * NATIVE_ALIGNMENT)

_Static_assert(HEAD_BYTES - NATIVE_ALIGNMENT < offsetof(struct head, sections[SECTION_COMPILED]),
	       "the table ends in the same block without its last entry");

static const uint32_t record_bytes[SECTION_KINDS] = {
	[SECTION_TEXTS] = 1,
	[SECTION_WORDS] = sizeof(uint32_t),
	[SECTION_MODEL] = sizeof(struct native_model),
	[SECTION_VALUES] = sizeof(struct native_value),
	[SECTION_NODES] = sizeof(struct native_node),
	[SECTION_ORIGINS] = sizeof(struct native_origin),
	[SECTION_BLOBS] = sizeof(struct native_extent),
	[SECTION_METADATA] = sizeof(struct native_pair),
	[SECTION_COMPILED] = sizeof(struct native_extent),
};

/* Zeros follow the records, at least up to the alignment. */
struct table {
	char *data;
	size_t count;
	size_t room;
};

/* Open addressing, from a constant's id to 1 more than its blob. */
struct slot {
	uint64_t id;
	uint32_t blob;
};

struct writer {
	int fd;
	int error;
	uint64_t end;
	struct table tables[SECTION_KINDS];
	struct origin origin; /* the one written last */
	uint32_t *numbers; /* by value: its number in the file, from 1 */
	const struct triga_value **declared; /* by value: the port that names its dimensions */
	struct slot *slots;
	size_t slot_count;
};

/* Returns the index of the first. Failure is sticky. */
static uint32_t append(struct writer *writer, enum section_kind kind, const void *records,
		       size_t count)
{
	struct table *table = &writer->tables[kind];
	size_t used = table->count * record_bytes[kind], bytes = count * record_bytes[kind];

	if (!writer->error && count >= UINT32_MAX - table->count)
		writer->error =
			triga_fail(-E2BIG, "its names or lists are past the format's limit");
	if (!writer->error && used + bytes + NATIVE_ALIGNMENT > table->room) {
		size_t room = 2 * (used + bytes + NATIVE_ALIGNMENT);
		char *data = realloc(table->data, room);

		if (!data) {
			writer->error = out_of_memory();
			return 0;
		}
		memset(data + used, 0, room - used);
		*table = (struct table){ data, table->count, room };
	}
	if (writer->error || !count)
		return 0;
	memcpy(table->data + used, records, bytes);
	table->count += count;
	return table->count - count;
}

static uint32_t add_text(struct writer *writer, const char *text)
{
	return text && text[0] ? append(writer, SECTION_TEXTS, text, strlen(text) + 1) : 0;
}

static uint32_t add_list(struct writer *writer, const void *words, size_t count)
{
	uint32_t list = count ? append(writer, SECTION_WORDS, &(uint32_t){ count }, 1) : 0;

	append(writer, SECTION_WORDS, words, count);
	return list;
}

static uint32_t add_dims(struct writer *writer, const struct triga_shape *shape)
{
	return add_list(writer, shape->dims, 2 * (size_t)shape->rank);
}

static void put(struct writer *writer, const char *data, size_t bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes && !writer->error;) {
		ssize_t written =
			pwrite(writer->fd, data + done, bytes - done, (off_t)(offset + done));

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			writer->error = system_fail("cannot write the file");
	}
}

/* Zeros follow @data up to the alignment. */
static struct native_extent put_extent(struct writer *writer, const char *data, size_t bytes)
{
	size_t padded = align_up(bytes, NATIVE_ALIGNMENT);
	struct native_extent extent = { writer->end, bytes, checksum_of(data, padded) };

	put(writer, data, padded, writer->end);
	writer->end += padded;
	return extent;
}

static struct slot *find_slot(const struct writer *writer, uint64_t id)
{
	size_t at = id % writer->slot_count;

	while (writer->slots[at].blob && writer->slots[at].id != id)
		at = (at + 1) % writer->slot_count;
	return &writer->slots[at];
}

static bool make_room(struct writer *writer)
{
	size_t old_count = writer->slot_count, count = 2 * old_count + 64;
	struct slot *old = writer->slots, *slots;

	if (2 * writer->tables[SECTION_BLOBS].count < old_count)
		return true;
	slots = calloc(count, sizeof(*slots));
	if (!slots)
		return false;
	writer->slots = slots;
	writer->slot_count = count;
	for (size_t i = 0; i < old_count; i++) {
		if (old[i].blob)
			*find_slot(writer, old[i].id) = old[i];
	}
	free(old);
	return true;
}

/* Constants with the same bytes share a blob, as far as their ids show that. */
static uint32_t add_blob(struct writer *writer, const struct triga_value *value)
{
	size_t bytes = triga_value_bytes(value);
	uint64_t id = triga_hash(constant_id(value->constant), &bytes, sizeof(bytes));
	struct native_extent extent;
	struct slot *slot;
	char *data;

	if (!writer->error && !make_room(writer))
		writer->error = out_of_memory();
	if (writer->error)
		return 0;
	slot = find_slot(writer, id);
	if (slot->blob)
		return slot->blob - 1;
	data = calloc(1, bytes + NATIVE_ALIGNMENT);
	writer->error = data ? triga_value_read(value, data) : out_of_memory();
	if (!writer->error) {
		extent = put_extent(writer, data, bytes);
		*slot = (struct slot){ id, append(writer, SECTION_BLOBS, &extent, 1) + 1 };
	}
	free(data);
	return slot->blob - 1;
}

static uint32_t add_listed(struct writer *writer, const struct triga_value *value)
{
	uint32_t words[MOST_LISTED_BYTES / sizeof(uint32_t)] = { 0 };

	writer->error = writer->error ?: triga_value_read(value, words);
	return add_list(writer, words,
			(triga_value_bytes(value) + sizeof(*words) - 1) / sizeof(*words));
}

/* @value has the label, unless it is NULL or part of a recipe. Returns its number. */
static uint32_t add_value(struct writer *writer, struct native_value *record,
			  const struct triga_value *value)
{
	const struct triga_value *declared;
	uint32_t names[TRIGA_MAX_RANK], count = 0;

	if (value && value->graph) {
		declared = writer->declared[value->index] ?: value;
		record->name = add_text(writer, declared->label.name);
		record->layout = declared->label.layout;
		for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
			names[axis] = add_text(writer, triga_value_dim_name(declared, axis));
			count = names[axis] ? (uint32_t)axis + 1 : count;
		}
		record->dim_names = add_list(writer, names, count);
		if (declared->usual)
			record->usual_dims = add_dims(writer, declared->usual);
	}
	return append(writer, SECTION_VALUES, record, 1) + 1;
}

/* An input, or a constant as it is. */
static uint32_t add_source(struct writer *writer, const struct triga_value *value)
{
	struct native_value record = { .kind = VALUE_INPUT, .type = value->type };

	if (value->shape.rank == TRIGA_UNKNOWN)
		record.kind = VALUE_INPUT_OF_ANY_RANK;
	else
		record.dims = add_dims(writer, &value->shape);
	if (value->constant && triga_value_bytes(value) <= MOST_LISTED_BYTES) {
		record.kind = VALUE_LISTED_CONSTANT;
		record.blob = add_listed(writer, value);
	} else if (value->constant) {
		record.kind = VALUE_CONSTANT;
		record.blob = add_blob(writer, value);
	}
	return add_value(writer, &record, value);
}

static uint32_t add_origin(struct writer *writer, const struct origin *origin)
{
	struct native_origin record = { .number = origin->index };

	if (writer->origin.name && writer->origin.index == origin->index)
		return writer->tables[SECTION_ORIGINS].count - 1;
	writer->origin = *origin;
	record.name = add_text(writer, origin->name);
	record.type = add_text(writer, origin->type);
	return append(writer, SECTION_ORIGINS, &record, 1);
}

/* The records of its outputs must follow. */
static void add_node(struct writer *writer, const struct triga_node *node, const uint32_t *inputs)
{
	struct native_node record = { .op = node->op, .output_count = node->output_count };
	size_t words = op_find(node->op)->attrs_bytes / sizeof(uint32_t);

	/* Without its last zeros, a release from before those attributes reads the same. */
	while (words && triga_node_attrs_fit(node, (words - 1) * sizeof(uint32_t)))
		words--;
	record.attrs = add_list(writer, &node->attrs, words);
	record.inputs = add_list(writer, inputs, node->input_count);
	record.origin = add_origin(writer, &node->origin);
	append(writer, SECTION_NODES, &record, 1);
}

/* However few they are, planning needs a product's integers. */
static bool is_worth_storing(const struct triga_node *recipe, uint64_t sources, uint64_t bytes)
{
	while (recipe && recipe->op == TRIGA_OP_TRANSPOSE)
		recipe = constant_recipe(recipe->inputs[0]->constant);
	return sources <= bytes / 4 * 3 || (recipe && recipe->op == TRIGA_OP_DEQUANTISE &&
					    triga_type_bits(recipe->inputs[0]->type) == 8);
}

/* The node that makes @value, if to store that saves a quarter; else NULL. @bytes: to store. */
static const struct triga_node *smaller_recipe(const struct triga_value *value, uint64_t *bytes)
{
	const struct triga_node *recipe = value ? constant_recipe(value->constant) : NULL;
	uint64_t sources = 0;

	for (size_t i = 0; recipe && i < recipe->input_count; i++) {
		smaller_recipe(recipe->inputs[i], bytes);
		sources += *bytes;
	}

	*bytes = triga_value_bytes(value);
	if (!recipe || !is_worth_storing(recipe, sources, *bytes))
		return NULL;
	*bytes = sources;
	return recipe;
}

/* A value may have the bytes of a recipe in another shape. */
static uint32_t add_reshape(struct writer *writer, uint32_t input, const struct triga_value *value,
			    const struct origin *origin)
{
	struct triga_node node = { .op = TRIGA_OP_RESHAPE, .input_count = 2, .output_count = 1 };
	struct triga_value dims = { .type = TRIGA_INT64, .shape = *TRIGA_SHAPE(value->shape.rank) };

	dims.constant = constant_create(value->shape.dims, triga_value_bytes(&dims), CONSTANT_COPY);
	if (!dims.constant) {
		writer->error = -ENOMEM;
		return 0;
	}
	node.origin = *origin;
	add_node(writer, &node, (uint32_t[]){ input, add_source(writer, &dims) });
	constant_put(dims.constant);
	return add_value(writer, &(struct native_value){ VALUE_RESULT }, value);
}

static uint32_t add_constant(struct writer *writer, const struct triga_value *value)
{
	uint32_t inputs[MAX_RECIPE_INPUTS], number;
	const struct triga_node *recipe;
	uint64_t bytes;
	bool same;

	if (!value)
		return 0;
	recipe = smaller_recipe(value, &bytes);
	if (!recipe || recipe->outputs[0]->type != value->type)
		return add_source(writer, value);
	for (size_t i = 0; i < recipe->input_count; i++)
		inputs[i] = add_constant(writer, recipe->inputs[i]);
	add_node(writer, recipe, inputs);
	same = triga_shape_equal(&recipe->outputs[0]->shape, &value->shape);
	number = add_value(writer, &(struct native_value){ VALUE_RESULT }, same ? value : NULL);
	return same ? number : add_reshape(writer, number, value, &recipe->origin);
}

/* A constant is written where it is first needed. */
static uint32_t number_of(struct writer *writer, const struct triga_value *value)
{
	if (value && value->constant && !writer->numbers[value->index])
		writer->numbers[value->index] = add_constant(writer, value);
	return value ? writer->numbers[value->index] : 0;
}

static uint32_t *numbers_of(struct writer *writer, const struct triga_value *const *values,
			    size_t count)
{
	uint32_t *numbers = calloc(count + 1, sizeof(*numbers));

	if (!numbers)
		writer->error = out_of_memory();
	for (size_t i = 0; numbers && i < count; i++)
		numbers[i] = number_of(writer, values[i]);
	return numbers;
}

static void add_values(struct writer *writer, const struct triga_graph *graph, bool keep_tensors)
{
	const struct triga_node *node;

	for (size_t i = 0; i < graph->input_count; i++)
		writer->numbers[graph->inputs[i]->index] = add_source(writer, graph->inputs[i]);
	for_each_node(node, graph) {
		uint32_t *inputs = numbers_of(writer, node->inputs, node->input_count);

		add_node(writer, node, inputs);
		free(inputs);
		for (size_t i = 0; i < node->output_count; i++)
			writer->numbers[node->outputs[i]->index] = add_value(
				writer, &(struct native_value){ VALUE_RESULT }, node->outputs[i]);
	}
	for (size_t i = 0; keep_tensors && i < graph->value_count; i++) {
		if (graph->values[i]->label.name)
			number_of(writer, graph->values[i]);
	}
}

static void add_model(struct writer *writer, const struct triga_graph *graph,
		      const struct triga_graph *declared)
{
	uint32_t *outputs = numbers_of(writer, graph->outputs, graph->output_count);
	struct native_model model = { graph->layout };
	const char *key, *text;

	model.outputs = add_list(writer, outputs, graph->output_count);
	free(outputs);
	append(writer, SECTION_MODEL, &model, 1);
	for (size_t i = 0; triga_graph_metadata(declared, i, &key, &text); i++) {
		struct native_pair pair = { add_text(writer, key) };

		pair.text = add_text(writer, text);
		append(writer, SECTION_METADATA, &pair, 1);
	}
	for (size_t i = 0; i < declared->carried_count; i++) {
		struct native_extent extent =
			put_extent(writer, declared->carried[i].data, declared->carried[i].bytes);

		append(writer, SECTION_COMPILED, &extent, 1);
	}
}

static struct native_extent put_packed(struct writer *writer, const uint32_t *words, size_t count)
{
	uint8_t *packed = calloc(count * MOST_PACKED_BYTES + NATIVE_ALIGNMENT, 1), *to = packed;
	struct native_extent extent = { 0 };

	if (!packed) {
		writer->error = out_of_memory();
		return extent;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t word = words[i];

		for (; word >= PACKED_GOES_ON; word >>= PACKED_BITS)
			*to++ = (uint8_t)(word | PACKED_GOES_ON);
		*to++ = (uint8_t)word;
	}
	extent = put_extent(writer, (const char *)packed, to - packed);
	free(packed);
	return extent;
}

static struct native_section put_section(struct writer *writer, uint32_t kind)
{
	const struct table *table = &writer->tables[kind];
	size_t bytes = table->count * record_bytes[kind];
	struct native_section section = { kind, record_bytes[kind] };

	if (kind == SECTION_TEXTS) {
		section.extent = put_extent(writer, table->data, bytes);
		return section;
	}
	section.kind |= SECTION_PACKED | (kind == SECTION_COMPILED ? SECTION_OPTIONAL : 0);
	section.extent =
		put_packed(writer, (const uint32_t *)table->data, bytes / sizeof(uint32_t));
	return section;
}

static void put_sections(struct writer *writer)
{
	const size_t covered = offsetof(struct native_header, version);
	union {
		char bytes[HEAD_BYTES];
		struct head head;
	} start = { { 0 } };
	struct native_header *header = &start.head.header;

	header->section_count = SECTION_COMPILED + !!writer->tables[SECTION_COMPILED].count;
	for (uint32_t kind = 0; kind < header->section_count && !writer->error; kind++)
		start.head.sections[kind] = put_section(writer, kind);
	memcpy(header->magic, NATIVE_MAGIC, sizeof(header->magic));
	header->version = NATIVE_VERSION;
	header->file_bytes = writer->end;
	header->checksum = checksum_of(start.bytes + covered, HEAD_BYTES - covered);
	put(writer, start.bytes, HEAD_BYTES, 0);
}

int native_write(const struct triga_graph *graph, const struct triga_graph *declared,
		 bool keep_tensors, int fd)
{
	struct writer writer = { .fd = fd, .end = HEAD_BYTES };

	writer.numbers = calloc(graph->value_count + 1, sizeof(*writer.numbers));
	writer.declared = calloc(graph->value_count + 1, sizeof(void *));
	if (writer.numbers && writer.declared) {
		for (size_t i = 0; i < graph->input_count; i++)
			writer.declared[graph->inputs[i]->index] = declared->inputs[i];
		for (size_t i = 0; i < graph->output_count; i++)
			writer.declared[graph->outputs[i]->index] = declared->outputs[i];
		/* Text 0 and list 0 are the empty ones. */
		append(&writer, SECTION_TEXTS, "", 1);
		append(&writer, SECTION_WORDS, &(uint32_t){ 0 }, 1);
		add_values(&writer, graph, keep_tensors);
		add_model(&writer, graph, declared);
		put_sections(&writer);
	} else {
		writer.error = out_of_memory();
	}
	for (size_t kind = 0; kind < SECTION_KINDS; kind++)
		free(writer.tables[kind].data);
	free(writer.slots);
	free(writer.declared);
	free(writer.numbers);
	return writer.error;
}
