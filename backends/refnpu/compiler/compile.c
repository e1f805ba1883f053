// SPDX-License-Identifier: MIT
/* Which nodes the NPU takes, and the way through a graph. */
#include "compiler.h"

/* Offsets in a binding have 32 bits. */
#define MAX_TENSOR_BYTES (1 << 30)

/* Sets of the device's types. */
#define FLOATS (1U << REFNPU_FP32)
#define BYTES (1U << REFNPU_INT8 | 1U << REFNPU_UINT8)
#define SUMS (1U << REFNPU_INT32)

#define ALL_INPUTS SIZE_MAX

/* @types are for the output and the first @data_inputs. The other inputs describe the op. */
static const struct op {
	const struct lowering *lowering;
	uint32_t types;
	size_t data_inputs;
} ops[] = {
	[TRIGA_OP_RESHAPE] = { &lower_view, FLOATS | BYTES | SUMS, 1 },
	[TRIGA_OP_TRANSPOSE] = { &lower_view, FLOATS | BYTES | SUMS, 1 },
	[TRIGA_OP_SLICE] = { &lower_view, FLOATS | BYTES | SUMS, 1 },
	[TRIGA_OP_BROADCAST] = { &lower_view, FLOATS | BYTES | SUMS, 1 },
	[TRIGA_OP_CONCAT] = { &lower_concat, FLOATS | BYTES, ALL_INPUTS },
	[TRIGA_OP_PAD] = { &lower_pad, FLOATS | BYTES, 1 },
	[TRIGA_OP_GATHER] = { &lower_gather, FLOATS | BYTES, 1 },
	[TRIGA_OP_UNARY] = { &lower_unary, FLOATS | BYTES, 1 },
	[TRIGA_OP_BINARY] = { &lower_binary, FLOATS, ALL_INPUTS },
	[TRIGA_OP_CAST] = { &lower_cast, FLOATS | BYTES, 1 },
	[TRIGA_OP_REDUCE] = { &lower_reduce, FLOATS, 1 },
	[TRIGA_OP_POOL] = { &lower_pool, FLOATS | BYTES, 1 },
	[TRIGA_OP_MATMUL] = { &lower_matmul, FLOATS, ALL_INPUTS },
	[TRIGA_OP_CONV] = { &lower_conv, FLOATS, ALL_INPUTS },
	[TRIGA_OP_RESIZE] = { &lower_resize, FLOATS | BYTES, 1 },
	[TRIGA_OP_QUANTISE] = { &lower_quantise, FLOATS | BYTES, ALL_INPUTS },
	[TRIGA_OP_DEQUANTISE] = { &lower_dequantise, FLOATS | BYTES, ALL_INPUTS },
	[TRIGA_OP_INTEGER_MATMUL] = { &lower_integer_matmul, FLOATS | BYTES | SUMS, ALL_INPUTS },
	[TRIGA_OP_INTEGER_CONV] = { &lower_integer_conv, FLOATS | BYTES | SUMS, ALL_INPUTS },
	[TRIGA_OP_INTEGER_BINARY] = { &lower_integer_binary, BYTES, ALL_INPUTS },
	[TRIGA_OP_INTEGER_POOL] = { &lower_integer_pool, BYTES, 1 },
	[TRIGA_OP_LOOKUP] = { &lower_lookup, BYTES, ALL_INPUTS },
};

static const struct lowering *lowering_of(const struct triga_node *node)
{
	size_t op = triga_node_op(node);

	return op < sizeof(ops) / sizeof(*ops) ? ops[op].lowering : NULL;
}

static int check_tensor(const struct triga_node *node, const struct triga_value *value)
{
	if (!(ops[triga_node_op(node)].types >> type_of(value) & 1))
		return DECLINE("it has no engine for %s with %s", triga_node_type(node),
			       triga_type_name(triga_value_type(value)));
	if (!triga_value_bytes(value))
		return DECLINE("it takes no empty tensors");
	if (triga_value_bytes(value) > MAX_TENSOR_BYTES)
		return DECLINE("it takes no tensor of over 1 GiB");
	return 0;
}

static size_t data_inputs(const struct triga_node *node)
{
	size_t count = ops[triga_node_op(node)].data_inputs;

	return count == ALL_INPUTS ? triga_node_input_count(node) : count;
}

int npu_supports(const struct triga_node *node)
{
	const struct lowering *lowering = lowering_of(node);
	int err;

	if (!lowering)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	if (lowering->attrs_bytes && !triga_node_attrs_fit(node, lowering->attrs_bytes))
		return DECLINE("the node has an attribute that is newer than the driver");
	err = check_tensor(node, triga_node_output(node, 0));
	for (size_t i = 0; i < data_inputs(node) && !err; i++)
		if (triga_node_input(node, i))
			err = check_tensor(node, triga_node_input(node, i));
	return err || !lowering->check ? err : lowering->check(node);
}

const char *npu_kernel_name(const struct triga_node *node)
{
	return lowering_of(node)->kernel;
}

uint64_t npu_hash_constants(uint64_t key, const struct triga_graph *graph)
{
	const struct triga_node *node;

	for (size_t index = 0; (node = triga_graph_node(graph, index)); index++) {
		for (size_t i = 0; i < data_inputs(node); i++) {
			const struct triga_value *value = triga_node_input(node, i);
			const uint64_t source[] = { triga_value_index(value),
						    triga_value_id(value) };

			if (triga_value_is_constant(value))
				key = triga_hash(key, source, sizeof(source));
		}
	}
	return key;
}

void out_of_memory(struct compiler *compiler)
{
	if (!compiler->error)
		compiler->error = triga_fail(-ENOMEM, "out of memory");
}

void refuse(struct compiler *compiler, const char *reason)
{
	if (!compiler->error)
		compiler->error = DECLINE("%s", reason);
}

/* The capacity is the count, rounded up to a power of two. */
void *append(struct compiler *compiler, void **array, size_t *count, size_t size)
{
	if (!compiler->error && !(*count & (*count - 1))) {
		void *grown = reallocarray(*array, *count ? 2 * *count : 1, size);

		if (grown)
			*array = grown;
		else
			out_of_memory(compiler);
	}
	return compiler->error ? NULL : memset((char *)*array + (*count)++ * size, 0, size);
}

static void add_ports(struct compiler *compiler)
{
	const struct triga_graph *graph = compiler->request->graph;

	if (npu_port_count(graph) > NPU_MAX_PORTS)
		refuse(compiler, "a program has at most 62 inputs and outputs");
	APPEND(compiler, compiler->storages);
	for (size_t port = 0; port < npu_port_count(graph); port++) {
		struct storage *storage = APPEND(compiler, compiler->storages);
		const struct triga_value *value = npu_port(graph, port);

		if (!storage)
			return;
		*storage = (struct storage){ HOME_PORT, type_of(value), port };
		compiler->refs[triga_value_index(value)] =
			(struct ref){ compiler->storages.count - 1, *triga_value_shape(value),
				      compiler->request->ports[port] };
	}
}

static void lower_nodes(struct compiler *compiler)
{
	const struct triga_graph *graph = compiler->request->graph;

	for (size_t i = 0; i < triga_graph_node_count(graph) && !compiler->error; i++) {
		const struct triga_node *node = triga_graph_node(graph, i);

		compiler->node = i;
		lowering_of(node)->lower(compiler, node);
		if (compiler->request->stepwise)
			job_end(compiler);
		if (compiler->error)
			triga_node_fail(node, compiler->error);
	}
	job_end(compiler);
}

int npu_compile(const struct npu_request *request,
		int (*use)(void *user, struct npu_image *image, struct npu_filler filler),
		void *user)
{
	struct compiler *compiler = calloc(1, sizeof(*compiler));
	struct npu_image image = { 0 };
	int err;

	if (!compiler)
		return triga_fail(-ENOMEM, "out of memory");
	compiler->request = request;
	compiler->refs = calloc(triga_graph_value_count(request->graph), sizeof(*compiler->refs));
	if (!compiler->refs)
		out_of_memory(compiler);
	add_ports(compiler);
	lower_nodes(compiler);
	err = compiler->error ? compiler->error : schedule(compiler, &image);
	if (!err) {
		image.weight_bytes = compiler->weight_bytes;
		image.packing_key = pack_key(compiler);
		err = use(user, &image, (struct npu_filler){ pack_weights, compiler });
	}

	npu_image_free(&image);
	for (size_t i = 0; i < compiler->storages.count; i++)
		free(compiler->storages.at[i].data);
	free(compiler->storages.at);
	free(compiler->pieces.at);
	free(compiler->drafts.at);
	free(compiler->jobs.at);
	free(compiler->refs);
	free(compiler);
	return err;
}
