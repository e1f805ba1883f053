// SPDX-License-Identifier: MIT
/*
 * The driver. NCHW_SCHEME lists the words of its quantisation scheme, and without that it has none.
 * NCHW_LACKS may also name its "hardware", "compiler" or "firmware", or a part of its declaration,
 * which is then wrong: "rank", "layout" or "alignment".
 */
#include <stdio.h>

#include "nchw.h"

static int probe(unsigned int index, struct triga_device_info *info)
{
	if (index > 0 || has_word("NCHW_LACKS", "hardware"))
		return triga_fail(-ENODEV, "the board is not plugged in");
	snprintf(info->description, sizeof(info->description), "takes one layout and rank");
	snprintf(info->version, sizeof(info->version), "1");
	info->kind = TRIGA_DEVICE_NPU;
	info->flags = TRIGA_DEVICE_SOFTWARE;
	info->units = 1;
	return 0;
}

static int supports(void *backend, const struct triga_kit_node *node, struct triga_cost *cost)
{
	return node_accept(node);
}

static int compile(void *backend, const struct triga_kit_graph *graph,
		   struct triga_compile *request, void **execution)
{
	struct program *program;
	int err = program_compile(graph, &program);

	if (err) {
		free(program);
		return err;
	}
	request->scratch_bytes = program->scratch_bytes;
	request->table_bytes = program->bytes;
	*execution = program;
	return 0;
}

static int save(void *execution, struct triga_writer *writer)
{
	return writer->write(writer, execution, ((const struct program *)execution)->bytes);
}

static int load_program(void *backend, struct triga_compile *request, const void *data,
			size_t bytes, void **execution)
{
	const struct program *program = data;

	if (bytes < sizeof(*program) || bytes != program->bytes)
		return triga_fail(-EINVAL, "the program has the wrong size");
	*execution = malloc(bytes);
	if (!*execution)
		return triga_fail(-ENOMEM, "out of memory");
	memcpy(*execution, data, bytes);
	request->scratch_bytes = program->scratch_bytes;
	request->table_bytes = bytes;
	return 0;
}

static int load(void *backend, const struct triga_kit_graph *graph, struct triga_compile *request,
		const void *data, size_t bytes, void **execution)
{
	return load_program(backend, request, data, bytes, execution);
}

static int check_program(void *backend, const void *data, size_t bytes)
{
	return has_word("NCHW_LACKS", "firmware") ?
		       triga_fail(-EOPNOTSUPP, "the firmware is too old") :
		       0;
}

static int find_target(struct triga_target *target)
{
	snprintf(target->name, sizeof(target->name), "the board");
	return 0;
}

static int target_supports(const struct triga_target *target, const struct triga_kit_node *node)
{
	return node_accept(node);
}

static int target_compile(const struct triga_target *target, const struct triga_kit_graph *graph,
			  struct triga_writer *writer)
{
	struct program *program;
	int err = program_compile(graph, &program) ?: save(program, writer);

	free(program);
	return err;
}

/* As a ready-made blob it takes only a program from float32 [1, 1, 1, 6] to the same. */
static int list_ports(const void *data, size_t bytes, struct triga_port_list *list)
{
	struct triga_port port = { sizeof(port), .shape = TRIGA_SHAPE(6), .type = TRIGA_FLOAT32 };
	int err = list->add(list, &port);

	port.is_output = 1;
	return err ?: list->add(list, &port);
}

static int run(void *backend, void *execution, const struct triga_kit_job *job)
{
	return program_run(execution, job);
}

static const struct triga_scheme *read_scheme(void)
{
	static const char *const flags[] = {
		"symmetric-activations", "symmetric-weights", "per-tensor", "narrow",
		"power-of-two",		 "byte-results"
	};
	static struct triga_scheme scheme = { sizeof(scheme) };

	scheme.activation_type = has_word("NCHW_SCHEME", "uint8-activations") ? TRIGA_UINT8 :
										TRIGA_INT8;
	scheme.weights_type = has_word("NCHW_SCHEME", "uint8-weights") ? TRIGA_UINT8 : TRIGA_INT8;
	for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++)
		scheme.flags |= (uint64_t)has_word("NCHW_SCHEME", flags[i]) << i;
	return getenv("NCHW_SCHEME") ? &scheme : NULL;
}

const struct triga_device_ops *triga_device_entry(void)
{
	static struct triga_device_ops ops = {
		.size = sizeof(ops),
		.abi = TRIGA_DEVICE_ABI,
		.name = NAME,
		.probe = probe,
		.execution_destroy = free,
		.save = save,
		.program_format = NAME,
		.program_ports = list_ports,
		.program_check = check_program,
		.program_load = load_program,
	};
	struct triga_kit_driver driver = {
		.size = sizeof(driver),
		.ops = &ops,
		.layout = CHANNELS_FIRST && !has_word("NCHW_LACKS", "layout") ? TRIGA_NCHW :
										TRIGA_NHWC,
		.rank = has_word("NCHW_LACKS", "rank") ? 0 : RANK,
		.alignment = has_word("NCHW_LACKS", "alignment") ? 0 : ALIGNMENT,
		.row_alignment = ROW_ALIGNMENT,
		.run = run,
		.load = load,
	};

	if (!has_word("NCHW_LACKS", "compiler")) {
		driver.supports = supports;
		driver.compile = compile;
		driver.target_supports = target_supports;
		driver.target_compile = target_compile;
		ops.target_find = find_target;
	}
	ops.scheme = read_scheme();
	return triga_kit_wrap(&driver);
}
