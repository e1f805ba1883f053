// SPDX-License-Identifier: MIT
/* Gathering rows of a constant table of 4- or 2-bit integers, which stays packed. */
#include <inttypes.h>
#include <string.h>

#include "ops.h"

/* Each row starts a new byte, and a byte holds its first element in its low bits. */
struct table {
	char name[8];
	int64_t rows;
	int64_t length;
	int64_t bits;
	int64_t row_bytes;
};

struct lookups {
	struct table table;
	const uint8_t *packed;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *table = triga_node_input(node, 0);
	enum triga_type type = triga_value_type(table);

	return attrs->mode == TRIGA_INDEX_AXIS && !attrs->axis && triga_value_is_constant(table) &&
	       triga_value_bytes(table) && !triga_type_is_float(type) && type != TRIGA_BOOL &&
	       triga_type_packed_bits(type) < 8 && is_index(triga_node_input(node, 1));
}

static void pack(const void *recipe, const void *data, void *packed)
{
	const struct table table = *(const struct table *)recipe;
	const uint8_t *from = data;
	uint8_t *to = packed;

	memset(packed, 0, table.rows * table.row_bytes);
	for (int64_t row = 0; row < table.rows; row++, to += table.row_bytes) {
		for (int64_t bit = 0; bit < table.length * table.bits; bit += table.bits)
			to[bit / 8] |= (*from++ & ((1 << table.bits) - 1)) << bit % 8;
	}
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct lookups *lookups = compiler_alloc(compiler, 1, sizeof(*lookups));
	const struct triga_shape *shape = shape_of(step->inputs);
	struct table table = { "rows", shape->dims[0] };

	if (!lookups)
		return -ENOMEM;
	table.length = triga_shape_elements(shape) / table.rows;
	table.bits = triga_type_packed_bits(triga_value_type(step->inputs->value));
	table.row_bytes = (int64_t)divide_up(table.length * table.bits, 8);
	lookups->table = table;
	step->state = lookups;
	return compiler_pack(compiler, step->inputs, pack, &table, sizeof(table),
			     table.rows * table.row_bytes, (const void **)&lookups->packed);
}

static int run(const struct call *call)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(call->step->node);
	const struct lookups *lookups = call->step->state;
	const struct operand *indices = &call->step->inputs[1];
	const struct table table = lookups->table;
	int64_t count = triga_shape_elements(shape_of(indices));
	bool has_sign = triga_type_is_signed(triga_value_type(call->step->inputs->value));
	int mask = (1 << table.bits) - 1, sign = has_sign << (table.bits - 1);
	uint8_t *to = call->outputs[0];

	for (int64_t i = 0; i < count; i++) {
		int64_t index = index_at(call->inputs[1], element_bytes(indices->value), i);
		int64_t row = index < 0 && !attrs->no_negatives ? index + table.rows : index;
		const uint8_t *from;

		if (row < 0 || row >= table.rows)
			return triga_fail(-EINVAL,
					  "index %" PRId64
					  " is out of range: the table has %" PRId64 " rows",
					  index, table.rows);
		from = lookups->packed + row * table.row_bytes;
		for (int64_t bit = 0; bit < table.length * table.bits; bit += table.bits)
			*to++ = (uint8_t)(((from[bit / 8] >> bit % 8 & mask) ^ sign) - sign);
	}
	return 0;
}

const struct cpu_op narrow_table_op = {
	.name = "packed copy",
	.takes = takes,
	.prepare = prepare,
	.run = run,
};
