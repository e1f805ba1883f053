// SPDX-License-Identifier: MIT
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <triga/device.h>

#include "base/checksum.h"
#include "base/stamp.h"
#include "ir/constant.h"
#include "ir/element.h"
#include "ir/fingerprint.h"
#include "ir/op.h"

/* Bounds the depth of a read, and the work that it can repeat. */
#define MAX_RECIPE_NODES 24
/* Of the recipe that a small constant keeps. */
#define MAX_KEPT_NODES 8
/* Goes with a stamp, in case a disk is swapped for another that was built alike. */
#define SAMPLE_BYTES 64

/* A node on its own, outside any graph. Each input holds its constant. */
struct recipe {
	struct triga_node node;
	size_t node_count;
	const struct triga_value *input_list[MAX_RECIPE_INPUTS];
	struct triga_value inputs[MAX_RECIPE_INPUTS];
	struct triga_value output;
};

struct constant {
	atomic_size_t holders;
	uint64_t id;
	size_t bytes;
	enum constant_source source;
	const void *data; /* NULL if it is computed at each read */
	struct recipe *recipe;
	struct digest stamp;
	atomic_bool digested; /* threads that race to set it store the same @digest */
	atomic_uint_least64_t digest[2];
	atomic_size_t unchecked_bytes; /* 0 once they have been found to have @checksum */
	uint64_t checksum;
	max_align_t storage[];
};

static struct constant *allocate(size_t bytes, size_t storage)
{
	struct constant *constant = malloc(sizeof(*constant) + storage);

	if (!constant) {
		out_of_memory();
		return NULL;
	}
	atomic_init(&constant->holders, 1);
	atomic_init(&constant->digested, false);
	atomic_init(&constant->unchecked_bytes, 0);
	constant->bytes = bytes;
	constant->source = CONSTANT_COPY;
	constant->data = constant->storage;
	constant->recipe = NULL;
	constant->stamp = (struct digest){ 0 };
	return constant;
}

static bool is_small(size_t bytes)
{
	return bytes <= TRIGA_SMALL_CONSTANT_BYTES;
}

struct constant *constant_create(const void *data, size_t bytes, enum constant_source source)
{
	static atomic_size_t serial_numbers;
	bool copy = source == CONSTANT_COPY || is_small(bytes);
	struct constant *constant = allocate(bytes, copy ? bytes : 0);

	if (!constant)
		return NULL;
	if (!copy) {
		constant->source = source;
		constant->data = data;
	} else if (bytes) {
		memcpy(constant->storage, data, bytes);
	}
	if (is_small(bytes))
		constant->id = triga_hash(0, data, bytes);
	else
		constant->id = triga_hash(atomic_fetch_add(&serial_numbers, 1) + 1, NULL, 0);
	return constant;
}

struct constant *constant_get(struct constant *constant)
{
	atomic_fetch_add_explicit(&constant->holders, 1, memory_order_relaxed);
	return constant;
}

void constant_put(struct constant *constant)
{
	if (!constant || atomic_fetch_sub(&constant->holders, 1) != 1)
		return;
	for (size_t i = 0; constant->recipe && i < MAX_RECIPE_INPUTS; i++)
		constant_put(constant->recipe->inputs[i].constant);
	free(constant);
}

static void advise(const struct constant *constant, int advice)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t lead = (uintptr_t)constant->data % page;

	if (constant->source == CONSTANT_MAPPED)
		madvise((char *)constant->data - lead, lead + constant->bytes, advice);
}

/* The file's pages would else count as ours, beside the packed copy, for the model's life. */
static void drop_pages(const struct constant *constant)
{
	advise(constant, MADV_DONTNEED);
}

void constant_set_stamp(struct constant *constant, struct digest stamp)
{
	if (constant->source == CONSTANT_MAPPED)
		constant->stamp = stamp;
}

static struct digest make_digest(const struct constant *constant, enum identity identity)
{
	const struct recipe *recipe = constant->data ? NULL : constant->recipe;
	struct digester digester = { 0 };

	if (recipe) {
		fingerprint_op(&digester, &recipe->node);
		fingerprint_value(&digester, &recipe->output, identity);
		for (size_t i = 0; i < recipe->node.input_count; i++)
			fingerprint_value(&digester, recipe->input_list[i], identity);
	} else if (identity == BY_STAMP) {
		digest_add(&digester, &constant->stamp, sizeof(constant->stamp));
		digest_add(&digester, constant->data, SAMPLE_BYTES);
		drop_pages(constant); /* one fault may have mapped megabytes */
	} else {
		advise(constant, MADV_POPULATE_READ); /* faults would also stop the prefetching */
		digest_add(&digester, constant->data, constant->bytes);
		drop_pages(constant);
	}
	digest_number(&digester, recipe ? 1 : 2 * identity);
	return digest_finish(&digester);
}

struct digest constant_digest(struct constant *constant, enum identity identity)
{
	struct digest digest;

	if (identity == BY_STAMP && (!constant->data || stamp_is_set(constant->stamp)))
		return make_digest(constant, BY_STAMP);
	if (constant->digested)
		return (struct digest){ { constant->digest[0], constant->digest[1] } };
	digest = make_digest(constant, BY_CONTENT);
	constant->digest[0] = digest.words[0];
	constant->digest[1] = digest.words[1];
	constant->digested = true;
	return digest;
}

void constant_expect(struct constant *constant, size_t bytes, uint64_t checksum)
{
	constant->checksum = checksum;
	constant->unchecked_bytes = bytes;
}

static int check_data(struct constant *constant)
{
	size_t bytes = constant->unchecked_bytes;

	if (!bytes)
		return 0;
	advise(constant, MADV_POPULATE_READ);
	if (!checksum_holds(constant->data, bytes, constant->checksum))
		return triga_fail(-EINVAL,
				  "the file is damaged: a checksum of its weights is wrong");
	constant->unchecked_bytes = 0;
	return 0;
}

int constant_locate(struct constant *constant, const void **data)
{
	*data = constant->data;
	return check_data(constant);
}

uint64_t constant_id(const struct constant *constant)
{
	return constant->id;
}

const struct triga_node *constant_recipe(const struct constant *constant)
{
	return constant->recipe ? &constant->recipe->node : NULL;
}

static bool is_at_hand(const struct triga_value *value)
{
	const void *data = value->constant->data;

	return data && (uintptr_t)data % (triga_type_bits(value->type) / 8) == 0;
}

static int fetch_input(const struct triga_value *value, const void **data)
{
	void *copy;

	if (is_at_hand(value)) {
		*data = value->constant->data;
		return check_data(value->constant);
	}
	copy = malloc(value->constant->bytes);
	*data = copy;
	return copy ? triga_value_read(value, copy) : out_of_memory();
}

static int evaluate(const struct triga_node *node, void *const *outputs)
{
	const void **inputs = calloc(node->input_count + 1, sizeof(*inputs));
	void *scratch = malloc(triga_node_scratch_bytes(node) + 1);
	int err = inputs && scratch ? 0 : out_of_memory();

	for (size_t i = 0; i < node->input_count && !err; i++) {
		if (node->inputs[i])
			err = fetch_input(node->inputs[i], &inputs[i]);
	}
	if (!err)
		err = triga_node_evaluate(node, inputs, outputs, scratch);
	for (size_t i = 0; inputs && i < node->input_count; i++) {
		if (inputs[i] && is_at_hand(node->inputs[i]))
			drop_pages(node->inputs[i]->constant);
		else
			free((void *)inputs[i]);
	}
	free(scratch);
	free(inputs);
	return err;
}

static uint64_t hash_description(uint64_t seed, const struct triga_value *value)
{
	return triga_hash(seed + value->type, value->shape.dims,
			  value->shape.rank * sizeof(value->shape.dims[0]));
}

static uint64_t derived_id(const struct triga_node *node, size_t output)
{
	uint64_t id = triga_hash(node->op * MAX_NODE_OUTPUTS + output, &node->attrs,
				 op_find(node->op)->attrs_bytes);

	for (size_t i = 0; i < node->input_count; i++) {
		uint64_t input = triga_value_id(node->inputs[i]);

		id = triga_hash(id, &input, sizeof(input));
	}
	return id;
}

/* The nodes that a read would run; SIZE_MAX if @node cannot be a recipe. */
static size_t recipe_size(const struct triga_node *node)
{
	size_t count = 1;

	if (node->output_count != 1 || node->input_count > MAX_RECIPE_INPUTS || op_of(node)->custom)
		return SIZE_MAX;
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && node->inputs[i]->constant->recipe)
			count += node->inputs[i]->constant->recipe->node_count;
	}
	return count;
}

static struct triga_value detached(const struct triga_value *value)
{
	return (struct triga_value){ .type = value->type, .shape = value->shape };
}

static void keep_recipe(struct constant *constant, const struct triga_node *node, void *room)
{
	struct recipe *recipe = room;

	*recipe = (struct recipe){
		.node = *node,
		.node_count = recipe_size(node),
		.output = detached(node->outputs[0]),
	};
	recipe->node.inputs = recipe->input_list;
	recipe->node.outputs[0] = &recipe->output;
	for (size_t i = 0; i < node->input_count; i++) {
		if (!node->inputs[i])
			continue;
		recipe->inputs[i] = detached(node->inputs[i]);
		recipe->inputs[i].constant = constant_get(node->inputs[i]->constant);
		recipe->input_list[i] = &recipe->inputs[i];
	}
	constant->recipe = recipe;
}

static int fold_later(const struct triga_node *node)
{
	struct constant *constant =
		allocate(triga_value_bytes(node->outputs[0]), sizeof(struct recipe));

	if (!constant)
		return -ENOMEM;
	keep_recipe(constant, node, constant->storage);
	constant->data = NULL;
	constant->id = derived_id(node, 0);
	node->outputs[0]->constant = constant;
	return 0;
}

/* Planning looks for the integers behind weights of any size, and files store those. */
static bool comes_from_narrow(const struct triga_node *node)
{
	const struct triga_value *input = node_input(node, 0);
	bool converts = node->op == TRIGA_OP_DEQUANTISE || node->op == TRIGA_OP_CAST;

	if (!input || recipe_size(node) > MAX_KEPT_NODES)
		return false;
	if (converts && input->type != TRIGA_BOOL && triga_type_bits(input->type) <= 16)
		return true;
	return input->constant->recipe &&
	       (converts || node->op == TRIGA_OP_TRANSPOSE || node->op == TRIGA_OP_SLICE ||
		node->op == TRIGA_OP_BINARY);
}

static int fold_now(const struct triga_node *node)
{
	size_t recipe_bytes = comes_from_narrow(node) ? sizeof(struct recipe) : 0;
	void *outputs[MAX_NODE_OUTPUTS];
	int err;

	for (size_t i = 0; i < node->output_count; i++) {
		size_t bytes = triga_value_bytes(node->outputs[i]);
		size_t room = align_up(bytes, _Alignof(struct recipe));
		struct constant *constant = allocate(bytes, room + recipe_bytes);

		if (!constant)
			return -ENOMEM;
		node->outputs[i]->constant = constant;
		outputs[i] = constant->storage;
		if (recipe_bytes)
			keep_recipe(constant, node, (char *)constant->storage + room);
	}
	err = evaluate(node, outputs);
	for (size_t i = 0; i < node->output_count && !err; i++) {
		struct constant *constant = node->outputs[i]->constant;

		/* By content where that is cheap, so that equal constants are packed once. */
		if (is_small(constant->bytes))
			constant->id = triga_hash(0, constant->data, constant->bytes);
		else
			constant->id = derived_id(node, i);
	}
	return err;
}

/* Whether the output has the very bytes of the first input. */
static bool keeps_bytes(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_view input, output, dense;

	if (!node->input_count ||
	    triga_value_bytes(node->inputs[0]) != triga_value_bytes(node->outputs[0]))
		return false;
	triga_view_dense(&node->inputs[0]->shape, &input);
	if (!triga_node_view(node, &input, &output) || output.offset)
		return false;
	triga_view_dense(shape, &dense);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1 && output.strides[axis] != dense.strides[axis])
			return false;
	}
	return true;
}

static bool folds_now(const struct triga_node *node)
{
	return is_small(triga_value_bytes(node->outputs[0])) ||
	       recipe_size(node) > MAX_RECIPE_NODES;
}

static uint64_t work_of(const struct triga_node *node)
{
	uint64_t work = triga_node_flops(node);

	work = work < TRIGA_MAX_TENSOR_BYTES ? work : TRIGA_MAX_TENSOR_BYTES;
	work += triga_node_scratch_bytes(node);
	for (size_t i = 0; i < node->output_count; i++)
		work += triga_value_bytes(node->outputs[i]);
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && !node->inputs[i]->constant->data)
			work += work_of(&node->inputs[i]->constant->recipe->node);
	}
	return work;
}

uint64_t constant_fold_work(const struct triga_node *node)
{
	return !keeps_bytes(node) && folds_now(node) ? work_of(node) : 0;
}

int constant_fold(const struct triga_node *node)
{
	if (keeps_bytes(node)) {
		node->outputs[0]->constant = constant_get(node->inputs[0]->constant);
		return 0;
	}
	return folds_now(node) ? fold_now(node) : fold_later(node);
}

bool triga_value_is_constant(const struct triga_value *value)
{
	return value && value->constant;
}

uint64_t triga_value_id(const struct triga_value *value)
{
	return triga_value_is_constant(value) ? hash_description(value->constant->id, value) : 0;
}

const void *triga_value_peek(const struct triga_value *value)
{
	if (!triga_value_is_constant(value) || !is_small(value->constant->bytes))
		return NULL;
	return value->constant->data;
}

int triga_value_read(const struct triga_value *value, void *data)
{
	const struct constant *constant;

	if (!triga_value_is_constant(value))
		return triga_fail(-EINVAL, "\"%s\" is not a constant", triga_value_name(value));
	constant = value->constant;
	if (!constant->data)
		return evaluate(&constant->recipe->node, &data);
	if (check_data(value->constant))
		return -EINVAL;
	if (constant->bytes)
		memcpy(data, constant->data, constant->bytes);
	drop_pages(constant);
	return 0;
}

int triga_value_ints(const struct triga_value *value, int64_t *ints, int room)
{
	const void *data = triga_value_peek(value);
	int64_t count = data ? triga_shape_elements(&value->shape) : 0;

	if (!data || triga_type_is_float(value->type) || count > room)
		return -1;
	for (int64_t i = 0; i < count; i++)
		ints[i] = element_load_int(value->type, data, i);
	return (int)count;
}

bool triga_value_scalar(const struct triga_value *value, double *number)
{
	const void *data = triga_value_peek(value);

	if (!data || triga_shape_elements(&value->shape) != 1)
		return false;
	*number = element_load_float(value->type, data, 0);
	return true;
}
