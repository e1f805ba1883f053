// SPDX-License-Identifier: MIT
/* Compiling ahead of time. A target is a version of the firmware, such as "1.1". */
#include <stdio.h>

#include "blob.h"
#include "refnpu_mailbox.h"

/* That of firmware/refnpu. */
#define DEFAULT_RELEASE 1

/* Gathers a blob, whose checksum comes first. */
struct assembly {
	struct triga_writer writer;
	const struct triga_target *target;
	const struct triga_graph *graph;
	FILE *stream;
};

static int find_target(struct triga_target *target)
{
	char start[16];
	size_t length = snprintf(start, sizeof(start), "%u.", REFNPU_INTERFACE), digits;
	const char *release = target->name + length;

	if (!target->name[0])
		snprintf(target->name, sizeof(target->name), "%s%u", start, DEFAULT_RELEASE);
	digits = strncmp(target->name, start, length) ? 0 : strspn(release, "0123456789");
	if (!digits || digits > 10 || release[digits] || (digits > 1 && *release == '0'))
		return triga_fail(
			-EINVAL, "there is no target \"%s\"; give the version of the firmware, %sN",
			target->name, start);
	return 0;
}

static int supports(const struct triga_target *target, const struct triga_node *node)
{
	return npu_supports(node);
}

static int gather(struct triga_writer *writer, const void *data, size_t bytes)
{
	if (fwrite(data, 1, bytes, ((struct assembly *)writer)->stream) != bytes)
		return triga_fail(-ENOMEM, "out of memory");
	return 0;
}

static int write_ports(struct assembly *assembly)
{
	const struct triga_graph *graph = assembly->graph;
	struct blob_header header = {
		.version = BLOB_VERSION,
		.input_count = triga_graph_input_count(graph),
		.output_count = triga_graph_output_count(graph),
	};
	struct blob_port ports[NPU_MAX_PORTS] = { 0 };
	size_t count = npu_port_count(graph), padding;
	int err;

	for (size_t i = 0; i < count; i++) {
		const struct triga_value *value = npu_port(graph, i);
		const struct triga_shape *shape = triga_value_shape(value);

		ports[i] = (struct blob_port){ triga_value_type(value), triga_value_layout(value),
					       header.name_bytes, shape->rank };
		memcpy(ports[i].dims, shape->dims, shape->rank * sizeof(*shape->dims));
		header.name_bytes += strlen(triga_value_name(value)) + 1;
	}
	padding = -header.name_bytes % 8;
	header.name_bytes += padding;
	memcpy(header.magic, BLOB_MAGIC, sizeof(header.magic));
	snprintf(header.needs, sizeof(header.needs), "commands %u, firmware %.31s",
		 REFNPU_COMMAND_VERSION, assembly->target->name);
	err = gather(&assembly->writer, &header, sizeof(header)) ?:
		      gather(&assembly->writer, ports, count * sizeof(*ports));
	for (size_t i = 0; i < count && !err; i++) {
		const char *name = triga_value_name(npu_port(graph, i));

		err = gather(&assembly->writer, name, strlen(name) + 1);
	}
	return err ?: gather(&assembly->writer, &(uint64_t){ 0 }, padding);
}

/* All commands belong to the one step of a program. */
static int write_image(void *user, struct npu_image *image, struct npu_filler filler)
{
	struct assembly *assembly = user;
	void *weights = calloc(image->weight_bytes + 1, 1);
	int err = weights ? write_ports(assembly) : triga_fail(-ENOMEM, "out of memory");

	for (size_t i = 0; i < image->command_count; i++)
		image->nodes[i] = 0;
	if (!err && image->weight_bytes)
		err = filler.fill(filler.context, weights);
	if (!err)
		err = npu_save(image, weights, BLOB_VERSION, &assembly->writer);
	free(weights);
	return err;
}

static int compile(const struct triga_target *target, const struct triga_graph *graph,
		   struct triga_writer *writer)
{
	struct assembly assembly = { { sizeof(assembly.writer), gather }, target, graph };
	struct triga_view views[NPU_MAX_PORTS];
	const struct npu_request request = { graph, views, target->options->job_us, false,
					     target->options->precision == TRIGA_PRECISION_LOW };
	char *data = NULL;
	size_t bytes;
	int err;

	npu_dense_ports(graph, views);
	assembly.stream = open_memstream(&data, &bytes);
	if (!assembly.stream)
		return triga_fail(-ENOMEM, "out of memory");
	err = npu_compile(&request, write_image, &assembly);
	if (fclose(assembly.stream) || !data)
		err = triga_fail(-ENOMEM, "out of memory");
	if (!err && data) {
		((struct blob_header *)data)->checksum = blob_checksum(data, bytes);
		err = writer->write(writer, data, bytes);
	}
	free(data);
	return err;
}

void npu_add_targets(struct triga_device_ops *ops)
{
	ops->target_find = find_target;
	ops->target_supports = supports;
	ops->target_compile = compile;
}
