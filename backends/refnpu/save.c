// SPDX-License-Identifier: MIT
/* An image in the compile cache or in a blob: a header, commands, their nodes, jobs and weights. */
#include "driver.h"

struct header {
	uint64_t version, command_count, job_count, arena_bytes, weight_bytes, packing_key;
};

struct section {
	const void *data;
	size_t bytes;
};

int npu_save(const struct npu_image *image, const void *weights, uint64_t version,
	     struct triga_writer *writer)
{
	const struct header header = { version,
				       image->command_count,
				       image->job_count,
				       image->arena_bytes,
				       image->weight_bytes,
				       image->packing_key };
	const struct section sections[] = {
		{ &header, sizeof(header) },
		{ image->commands, image->command_count * sizeof(*image->commands) },
		{ image->nodes, image->command_count * sizeof(*image->nodes) },
		{ image->jobs, image->job_count * sizeof(*image->jobs) },
		{ weights, image->weight_bytes },
	};
	int err = 0;

	for (size_t i = 0; i < sizeof(sections) / sizeof(*sections) && !err; i++)
		if (sections[i].bytes)
			err = writer->write(writer, sections[i].data, sections[i].bytes);
	return err;
}

static void *take(struct section *rest, size_t bytes)
{
	void *copy = malloc(bytes + 1);

	if (copy)
		memcpy(copy, rest->data, bytes);
	*rest = (struct section){ (const char *)rest->data + bytes, rest->bytes - bytes };
	return copy;
}

static bool fits(const struct header *header, uint64_t version, size_t bytes)
{
	const uint64_t each = sizeof(struct refnpu_command) + sizeof(uint32_t);

	return header->version == version && header->command_count <= bytes &&
	       header->job_count <= bytes && header->weight_bytes <= bytes &&
	       header->command_count * each + header->job_count * sizeof(struct npu_job) +
			       header->weight_bytes ==
		       bytes;
}

/* The commands themselves are for the kernel's validator and the chip's MMU to judge. */
static bool is_sound(const struct npu_image *image, const struct execution *execution)
{
	uint32_t start = 0;

	for (size_t job = 0; job < image->job_count; start = image->jobs[job++].end)
		if (image->jobs[job].end <= start)
			return false;
	for (size_t i = 0; i < image->command_count; i++)
		if (image->nodes[i] >= execution->step_count)
			return false;
	return start == image->command_count && npu_port_count(execution->graph) <= NPU_MAX_PORTS;
}

int npu_restore(struct execution *execution, uint64_t version, const void *data, size_t bytes)
{
	const struct header *header = data;
	struct section rest = { header + 1, bytes - sizeof(*header) };
	struct npu_image image;
	int err;

	if (bytes < sizeof(*header) || !fits(header, version, rest.bytes))
		return triga_fail(-EBADMSG, "it is not an image of this compiler");
	image = (struct npu_image){
		.command_count = header->command_count,
		.job_count = header->job_count,
		.arena_bytes = header->arena_bytes,
		.weight_bytes = header->weight_bytes,
		.packing_key = header->packing_key,
	};
	image.commands = take(&rest, image.command_count * sizeof(*image.commands));
	image.nodes = take(&rest, image.command_count * sizeof(*image.nodes));
	image.jobs = take(&rest, image.job_count * sizeof(*image.jobs));
	if (!image.commands || !image.nodes || !image.jobs)
		err = triga_fail(-ENOMEM, "out of memory");
	else if (!is_sound(&image, execution))
		err = triga_fail(-EBADMSG, "its jobs do not fit the graph");
	else
		err = variant_load(execution, &execution->plain, &image,
				   (struct npu_filler){ .ready = rest.data });
	npu_image_free(&image);
	return err;
}
