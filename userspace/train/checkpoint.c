// SPDX-License-Identifier: MIT
/* The checkpoint file, which Documentation/train.md describes. */
#include <unistd.h>
#include <zlib.h>

#include "trainer.h"

#define MAGIC "TRIGACKP"
#define VERSION 1
#define MAX_SHOWN_NAME 256

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file is little-endian");

struct header {
	char magic[8];
	uint32_t version;
	uint32_t optimiser;
	uint32_t state_count;
	uint32_t parameter_count;
	uint64_t steps;
	uint64_t order; /* 0 if there is no position */
	uint64_t epoch;
	uint64_t batch;
};

/* The name follows, then the numbers, then the state unless there were no updates. */
struct record {
	uint32_t name_bytes;
	uint32_t rank;
	uint64_t updates;
	int64_t dims[8];
};

static struct record record_of(const struct triga_trainer *trainer, size_t index)
{
	const struct parameter *parameter = &trainer->net->parameters[index];
	struct record record = { strlen(parameter->name), rank_of(parameter->value),
				 trainer->slots[index].updates };

	memcpy(record.dims, triga_value_shape(parameter->value)->dims,
	       record.rank * sizeof(int64_t));
	return record;
}

static size_t state_numbers(const struct triga_trainer *trainer, size_t index, uint64_t updates)
{
	return updates ? trainer->net->parameters[index].count * trainer->options.state_count : 0;
}

struct writer {
	const struct triga_trainer *trainer;
	struct header header;
	int fd;
	uint32_t crc;
	int err;
};

static void put(struct writer *writer, const void *data, size_t bytes)
{
	char text[128];

	if (bytes)
		writer->crc = crc32_z(writer->crc, data, bytes);
	for (size_t done = 0; done < bytes && !writer->err;) {
		ssize_t written = write(writer->fd, (const char *)data + done, bytes - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			writer->err = triga_fail(-errno, "cannot write it: %s",
						 strerror_r(errno, text, sizeof(text)));
	}
}

static int write_file(void *user, int fd)
{
	struct writer *writer = user;
	const struct triga_trainer *trainer = writer->trainer;
	uint32_t crc;

	writer->fd = fd;
	put(writer, &writer->header, sizeof(writer->header));
	for (size_t i = 0; i < trainer->net->parameter_count; i++) {
		const struct parameter *parameter = &trainer->net->parameters[i];
		struct record record = record_of(trainer, i);

		put(writer, &record, sizeof(record));
		put(writer, parameter->name, record.name_bytes);
		put(writer, parameter->data, parameter->count * sizeof(float));
		put(writer, trainer->slots[i].state,
		    state_numbers(trainer, i, record.updates) * sizeof(float));
	}
	crc = writer->crc;
	put(writer, &crc, sizeof(crc));
	return writer->err;
}

static int check_good(const struct triga_trainer *trainer)
{
	if (trainer->is_torn)
		return triga_fail(-EINVAL,
				  "an update has failed half way, so there is no whole step");
	for (size_t i = 0; i < trainer->net->parameter_count; i++) {
		const struct parameter *parameter = &trainer->net->parameters[i];
		const struct slot *slot = &trainer->slots[i];

		if (!isfinite(squares_of(parameter->data, parameter->count) +
			      squares_of(slot->state, state_numbers(trainer, i, slot->updates))))
			return triga_fail(-EDOM, "\"%s\" or its state is not finite",
					  parameter->name);
	}
	return 0;
}

int triga_trainer_save(struct triga_trainer *trainer, const struct triga_loader *loader,
		       const char *path)
{
	struct triga_loader_position position = { sizeof(position) };
	struct writer writer = { trainer };
	int err;

	if (!trainer || !path)
		return triga_fail(-EINVAL, "a checkpoint needs a trainer and a path");
	err = check_good(trainer) ?: loader ? triga_loader_tell(loader, &position) : 0;
	if (err)
		return triga_fail_in(err, "%s is not written", path);
	writer.header = (struct header){
		.version = VERSION,
		.optimiser = trainer->options.optimiser,
		.state_count = trainer->options.state_count,
		.parameter_count = trainer->net->parameter_count,
		.steps = trainer->steps,
		.order = position.order,
		.epoch = position.epoch,
		.batch = position.batch,
	};
	memcpy(writer.header.magic, MAGIC, sizeof(writer.header.magic));
	err = triga_file_write(path, write_file, &writer);
	return err ? triga_fail_in(err, "%s", path) : 0;
}

/* Where a parameter's parts lie in the file, at any alignment. */
struct stored {
	const char *numbers;
	uint64_t updates;
};

struct reader {
	struct triga_trainer *trainer;
	const char *at;
	size_t left;
	struct header header;
	struct stored *stored; /* by parameter */
};

static const char *take(struct reader *reader, uint64_t bytes)
{
	if (bytes > reader->left) {
		triga_fail(-EINVAL, "it is cut short");
		return NULL;
	}
	reader->at += bytes;
	reader->left -= bytes;
	return reader->at - bytes;
}

static int read_header(struct reader *reader)
{
	const struct triga_trainer *trainer = reader->trainer;
	struct header *header = &reader->header;
	uint32_t crc;

	if (reader->left < sizeof(*header) + sizeof(crc) ||
	    memcmp(reader->at, MAGIC, sizeof(header->magic)) != 0)
		return triga_fail(-ENOEXEC, "it is no checkpoint");
	memcpy(header, reader->at, sizeof(*header));
	if (header->version != VERSION)
		return triga_fail(-EOPNOTSUPP, "it has version %u, and Triga %s reads up to %d",
				  header->version, triga_version(), VERSION);
	reader->left -= sizeof(crc);
	memcpy(&crc, reader->at + reader->left, sizeof(crc));
	if (crc != crc32_z(0, (const void *)reader->at, reader->left))
		return triga_fail(-EBADMSG, "it is damaged or cut short");
	take(reader, sizeof(*header));
	if (header->optimiser != trainer->options.optimiser ||
	    header->state_count != trainer->options.state_count)
		return triga_fail(-EINVAL, "it is of another kind of optimiser");
	if (header->parameter_count != trainer->net->parameter_count)
		return triga_fail(-EINVAL, "it has %u parameters, but the net has %zu",
				  header->parameter_count, trainer->net->parameter_count);
	return 0;
}

/* Parameters go by name, so that a later release may make them in another order. */
static int find_stored(struct reader *reader, uint32_t name_bytes)
{
	const char *text = take(reader, name_bytes);
	char *name;
	int index;

	if (!text)
		return -EINVAL;
	name = strndup(text, name_bytes);
	if (!name)
		return fail_no_memory();
	index = triga_net_find(reader->trainer->net, name);
	if (index < 0)
		index = triga_fail(-EINVAL, "it has a parameter \"%.*s\", which the net lacks",
				   MAX_SHOWN_NAME, name);
	else if (reader->stored[index].numbers)
		index = triga_fail(-EINVAL, "it has \"%s\" twice", name);
	free(name);
	return index;
}

static int read_record(struct reader *reader)
{
	struct triga_trainer *trainer = reader->trainer;
	const char *bytes = take(reader, sizeof(struct record));
	const struct parameter *parameter;
	struct record record, ours;
	int index;

	if (!bytes)
		return -EINVAL;
	memcpy(&record, bytes, sizeof(record));
	index = find_stored(reader, record.name_bytes);
	if (index < 0)
		return index;
	parameter = &trainer->net->parameters[index];
	ours = record_of(trainer, index);
	ours.updates = record.updates;
	if (memcmp(&ours, &record, sizeof(ours)) != 0)
		return triga_fail(-EINVAL, "its \"%s\" has another shape", parameter->name);
	bytes = take(reader,
		     ((uint64_t)parameter->count + state_numbers(trainer, index, ours.updates)) *
			     sizeof(float));
	reader->stored[index] = (struct stored){ bytes, record.updates };
	if (!bytes)
		return -EINVAL;
	return record.updates ? trainer_reserve(trainer, index) : 0;
}

static void apply(const struct reader *reader)
{
	struct triga_trainer *trainer = reader->trainer;

	for (size_t i = 0; i < trainer->net->parameter_count; i++) {
		const struct parameter *parameter = &trainer->net->parameters[i];
		const struct stored *stored = &reader->stored[i];
		size_t bytes = parameter->count * sizeof(float);
		struct slot *slot = &trainer->slots[i];

		memcpy(parameter->data, stored->numbers, bytes);
		if (stored->updates)
			memcpy(slot->state, stored->numbers + bytes,
			       trainer->options.state_count * bytes);
		else if (slot->state)
			memset(slot->state, 0, trainer->options.state_count * bytes);
		slot->updates = stored->updates;
		slot->has_gradient = false;
	}
	trainer->steps = reader->header.steps;
	trainer->is_torn = false;
	trainer->net->changes++;
}

static int read_file(struct reader *reader, struct triga_loader *loader)
{
	const struct header *header = &reader->header;
	int err = read_header(reader);

	for (size_t i = 0; !err && i < header->parameter_count; i++)
		err = read_record(reader);
	if (!err && reader->left)
		err = triga_fail(-EINVAL, "it goes on after its last parameter");
	if (!err && loader && header->order)
		err = triga_loader_seek(
			loader, TRIGA_OPTIONS(triga_loader_position, .epoch = header->epoch,
					      .batch = header->batch, .order = header->order));
	if (!err)
		apply(reader);
	return err;
}

int triga_trainer_load(struct triga_trainer *trainer, struct triga_loader *loader, const char *path)
{
	struct reader reader = { trainer };
	struct triga_graph *holder;
	const void *data;
	int err;

	if (!trainer || !path)
		return triga_fail(-EINVAL, "a checkpoint needs a trainer and a path");
	err = triga_graph_create(&holder);
	if (err)
		return err;
	reader.stored = calloc(trainer->net->parameter_count + 1, sizeof(*reader.stored));
	err = reader.stored ? triga_graph_map_file(holder, path, &data, &reader.left) :
			      fail_no_memory();
	if (!err) {
		reader.at = data;
		err = read_file(&reader, loader);
	}
	free(reader.stored);
	triga_graph_destroy(holder);
	return err ? triga_fail_in(err, "%s", path) : 0;
}
