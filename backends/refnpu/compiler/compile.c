// SPDX-License-Identifier: MIT
/* Which nodes the NPU takes, and the way through a graph. */
#include "compiler.h"

/* Offsets in a binding have 32 bits. */
#define MAX_TENSOR_BYTES (1 << 30)

static const struct lowering *const lowerings[] = {
	[TRIGA_OP_RESHAPE] = &lower_view,  [TRIGA_OP_TRANSPOSE] = &lower_view,
	[TRIGA_OP_SLICE] = &lower_view,	   [TRIGA_OP_BROADCAST] = &lower_view,
	[TRIGA_OP_CONCAT] = &lower_concat, [TRIGA_OP_PAD] = &lower_pad,
	[TRIGA_OP_UNARY] = &lower_unary,   [TRIGA_OP_BINARY] = &lower_binary,
	[TRIGA_OP_REDUCE] = &lower_reduce, [TRIGA_OP_POOL] = &lower_pool,
	[TRIGA_OP_MATMUL] = &lower_matmul, [TRIGA_OP_CONV] = &lower_conv,
	[TRIGA_OP_RESIZE] = &lower_resize,
};

static const struct lowering *lowering_of(const struct triga_node *node)
{
	return triga_node_op(node) <= TRIGA_OP_RESIZE ? lowerings[triga_node_op(node)] : NULL;
}

static int check_tensor(const struct triga_value *value)
{
	if (triga_value_type(value) != TRIGA_FLOAT32)
		return DECLINE("it takes float32, not %s",
			       triga_type_name(triga_value_type(value)));
	if (!triga_value_bytes(value))
		return DECLINE("it takes no empty tensors");
	if (triga_value_bytes(value) > MAX_TENSOR_BYTES)
		return DECLINE("it takes no tensor of over 1 GiB");
	return 0;
}

/* The other inputs of these ops are constants that describe them. */
static size_t data_inputs(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_CONCAT || op == TRIGA_OP_BINARY || op == TRIGA_OP_MATMUL ||
	    op == TRIGA_OP_CONV)
		return triga_node_input_count(node);
	return 1;
}

int npu_supports(const struct triga_node *node)
{
	const struct lowering *lowering = lowering_of(node);
	int err;

	if (!lowering)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	if (lowering->attrs_bytes && !triga_node_attrs_fit(node, lowering->attrs_bytes))
		return DECLINE("the node has an attribute that is newer than the driver");
	err = check_tensor(triga_node_output(node, 0));
	for (size_t i = 0; i < data_inputs(node) && !err; i++)
		if (triga_node_input(node, i))
			err = check_tensor(triga_node_input(node, i));
	return err || !lowering->check ? err : lowering->check(node);
}

const char *npu_kernel_name(const struct triga_node *node)
{
	return lowering_of(node)->kernel;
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
		*storage = (struct storage){ HOME_PORT, REFNPU_FP32, port };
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

void npu_image_free(struct npu_image *image)
{
	free(image->commands);
	free(image->nodes);
	free(image->jobs);
	*image = (struct npu_image){ 0 };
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
