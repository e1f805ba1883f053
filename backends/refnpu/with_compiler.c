// SPDX-License-Identifier: MIT
/* The entries of the plug-in's table that compile for a device that is present. */
#include "driver.h"

struct destination {
	struct execution *execution;
	struct variant *variant;
};

static int load_compiled(void *user, struct npu_image *image, struct npu_filler filler)
{
	struct destination *to = user;

	return variant_load(to->execution, to->variant, image, filler);
}

static int compile_variant(struct execution *execution, struct variant *variant)
{
	const struct backend *backend = execution->backend;
	const struct npu_request request = { execution->graph, variant->ports, backend->job_us,
					     variant->stepwise, backend->low_precision };

	return npu_compile(&request, load_compiled, &(struct destination){ execution, variant });
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return npu_supports(node);
}

/* Compiles, unless there is saved @data. */
static int load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		void **result)
{
	struct execution *execution;
	int err = execution_begin(backend, request, &execution);

	if (err)
		return err;
	execution->compile = compile_variant;
	execution->step_count = triga_graph_node_count(request->graph);
	/* Ids cost no reading of weights. They hold in one process only, so no image has them. */
	execution->weights_key = npu_hash_constants(0, request->graph);
	err = data ? npu_restore(execution, NPU_COMPILER_VERSION, data, bytes) :
		     compile_variant(execution, &execution->plain);
	return execution_finish(execution, err, request, result);
}

static int compile(void *backend, struct triga_compile *request, void **result)
{
	return load(backend, request, NULL, 0, result);
}

static int save(void *handle, struct triga_writer *writer)
{
	const struct variant *variant = &((struct execution *)handle)->plain;

	return npu_save(&variant->image, variant->weights ? variant->weights->buffer.host : NULL,
			NPU_COMPILER_VERSION, writer);
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct execution *)handle)->graph, index);
	info->kernel = npu_kernel_name(info->node);
}

void npu_add_compiler(struct triga_device_ops *ops)
{
	ops->supports = supports;
	ops->compile = compile;
	ops->describe = describe;
	ops->save = save;
	ops->load = load;
	npu_add_targets(ops);
}
