// SPDX-License-Identifier: MIT
/* Reading and loading a program that was compiled ahead of time. It needs no compiler. */
#include "blob.h"

/* FNV-1a's steps, on 8 bytes at a time. */
uint64_t blob_checksum(const void *data, size_t bytes)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325) ^ bytes;

	for (size_t at = offsetof(struct blob_header, version); at < bytes; at += sizeof(sum)) {
		uint64_t word = 0;

		if (bytes - at >= sizeof(word))
			memcpy(&word, (const char *)data + at, sizeof(word));
		else
			memcpy(&word, (const char *)data + at, bytes - at);
		sum = (sum ^ word) * UINT64_C(0x100000001b3);
		sum ^= sum >> 32;
	}
	return sum;
}

static uint64_t port_count(const struct blob_header *header)
{
	return (uint64_t)header->input_count + header->output_count;
}

static uint64_t image_offset(const struct blob_header *header)
{
	return sizeof(*header) + port_count(header) * sizeof(struct blob_port) + header->name_bytes;
}

static int check_header(const struct blob_header *header, size_t bytes)
{
	if (bytes < sizeof(*header) ||
	    memcmp(header->magic, BLOB_MAGIC, sizeof(header->magic)) != 0)
		return triga_fail(-EINVAL, "it is not a program of the reference NPU");
	if (header->version != BLOB_VERSION)
		return triga_fail(-EOPNOTSUPP,
				  "its format has version %u, and this plug-in reads %u",
				  header->version, BLOB_VERSION);
	if (port_count(header) > NPU_MAX_PORTS || header->name_bytes % 8 ||
	    image_offset(header) > bytes || header->needs[sizeof(header->needs) - 1])
		return triga_fail(-EINVAL, "it is damaged, or cut short");
	return 0;
}

static int list_port(const struct blob_header *header, size_t index, struct triga_port_list *list)
{
	const struct blob_port *ports = (const struct blob_port *)(header + 1),
			       *own = &ports[index];
	const char *names = (const char *)(ports + port_count(header));
	struct triga_shape shape = { .rank = own->rank };
	struct triga_port port = {
		.size = sizeof(port),
		.shape = &shape,
		.is_output = index >= header->input_count,
		.type = own->type,
		.layout = own->layout,
	};

	if (own->name >= header->name_bytes || names[header->name_bytes - 1])
		return triga_fail(-EINVAL, "it is damaged: a name is out of bounds");
	port.name = names + own->name;
	memcpy(shape.dims, own->dims, sizeof(own->dims));
	return list->add(list, &port);
}

/* The library calls this before each load, so the checksum is looked at here alone. */
int blob_ports(const void *data, size_t bytes, struct triga_port_list *list)
{
	const struct blob_header *header = data;
	int err = check_header(header, bytes);

	if (!err && header->checksum != blob_checksum(data, bytes))
		err = triga_fail(-EINVAL, "it is damaged: its checksum is wrong");
	for (size_t index = 0; !err && index < port_count(header); index++)
		err = list_port(header, index, list);
	return err;
}

int blob_check(void *backend, const void *data, size_t bytes)
{
	const char *version = ((struct backend *)backend)->runtime->version;
	const struct blob_header *header = data;
	int err = check_header(header, bytes);

	if (!err && strcmp(header->needs, version) != 0)
		return triga_fail(-EOPNOTSUPP,
				  "the program is for \"%s\", but the device has \"%s\"",
				  header->needs, version);
	return err;
}

int blob_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
	      void **result)
{
	const struct triga_node *node = triga_graph_node(request->graph, 0);
	struct execution *execution;
	int err = blob_check(backend, data, bytes) ?: execution_begin(backend, request, &execution);
	size_t offset;

	if (err)
		return err;
	offset = image_offset(data);
	execution->step_count = 1;
	execution->weights_key = triga_value_id(triga_node_input(node, TRIGA_PROGRAM_CODE));
	err = npu_restore(execution, BLOB_VERSION, (const char *)data + offset, bytes - offset);
	return execution_finish(execution, err, request, result);
}
