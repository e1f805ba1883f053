// SPDX-License-Identifier: MIT
#include "npu.h"

uint32_t make_program(const struct client *client, const struct refnpu_command *commands,
		      size_t count)
{
	struct drm_triga_program_create create = { (uintptr_t)commands, count * sizeof(*commands) };

	REQUIRE(!CALL(client, PROGRAM_CREATE, &create));
	return create.handle;
}

uint32_t make_delay(const struct client *client, uint32_t microseconds)
{
	struct refnpu_command delay = npu_delay(microseconds);

	return make_program(client, &delay, 1);
}

uint32_t make_writer(const struct client *client, uint32_t microseconds, uint32_t value)
{
	const struct refnpu_command commands[] = {
		npu_delay(microseconds),
		npu_after(npu_fill(npu_words(REFNPU_BINDING(0), 0, 1), value), REFNPU_UNIT_COMPUTE,
			  1),
	};

	return make_program(client, commands, COUNT(commands));
}

static int start_on(const struct client *client, struct drm_triga_submit job,
		    const struct buffer *buffer)
{
	struct drm_triga_binding binding;

	if (buffer) {
		binding = whole(buffer);
		job.bindings = ARRAY(&binding, 1);
	}
	return start_job(client, job);
}

int start(const struct client *client, uint32_t program, const struct buffer *buffer, uint64_t tag)
{
	return start_on(client, (struct drm_triga_submit){ .program = program, .tag = tag },
			buffer);
}

int start_after(const struct client *client, uint32_t program, const struct buffer *buffer,
		int sync_file)
{
	struct drm_triga_sync wait = wait_for(client, sync_file);
	struct drm_triga_submit job = { .program = program, .waits = ARRAY(&wait, 1) };

	return start_on(client, job, buffer);
}

bool works(const struct client *client)
{
	struct buffer buffer = make_buffer(client, PAGE);
	uint32_t program = make_writer(client, 0, 0x600d);
	bool right = !finish(start(client, program, &buffer, 0)) && buffer.words[0] == 0x600d;

	free_buffer(client, &buffer);
	REQUIRE(!drmCloseBufferHandle(client->fd, program));
	return right;
}

int begin_turn(const struct client *client, uint32_t flags, int64_t deadline_ns, uint64_t *turn)
{
	struct drm_triga_turn_begin begin = { client->queue, flags, 0, deadline_ns, *turn };
	int err = CALL(client, TURN_BEGIN, &begin);

	*turn = begin.turn;
	return err;
}

int end_turn(const struct client *client, uint64_t turn)
{
	struct drm_triga_turn_end end = { .queue = client->queue, .turn = turn };

	return CALL(client, TURN_END, &end);
}

bool waits_for_turn(pid_t task)
{
	return sleeps_in(task, "gpuq_");
}
