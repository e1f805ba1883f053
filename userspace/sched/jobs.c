// SPDX-License-Identifier: MIT
/* Each device runs its jobs in order, so a number for each device says all that precedes a job. */
#include <math.h>

#include "sched/jobs.h"

static void follow(struct jobs *jobs, struct job *job, uint32_t earlier)
{
	const struct job *before = &jobs->jobs[earlier];

	for (size_t i = 0; i < jobs->device_count; i++) {
		uint32_t last = i == before->device ? earlier + 1 : before->after[i];

		if (last > job->after[i])
			job->after[i] = last;
	}
}

/* @sent tells for each link whether its writer has paid for it. */
static void read_inputs(struct jobs *jobs, const struct cut *cut, size_t index, bool *sent)
{
	const struct subgraph *part = &cut->parts[index];
	struct job *job = &jobs->jobs[index];

	for (size_t i = 0; i < part->input_count; i++) {
		uint32_t writer = cut->links[part->inputs[i].link].writer;
		uint64_t bytes = triga_value_bytes(part->inputs[i].value);

		if (writer != NO_PART)
			follow(jobs, job, writer);
		if (writer != NO_PART && jobs->jobs[writer].device == job->device)
			continue;
		job->moved_bytes += bytes;
		if (writer != NO_PART)
			jobs->reads[jobs->read_count++] = (struct job_read){ writer, index, i };
		if (writer != NO_PART && !sent[part->inputs[i].link])
			jobs->jobs[writer].moved_bytes += bytes;
		sent[part->inputs[i].link] = true;
	}
}

/* Later jobs of @device know ever more of what has ended, so one pass finds each job's last. */
static void find_last_beside(struct jobs *jobs, uint32_t device, uint32_t other)
{
	size_t beside = jobs->count;

	for (size_t i = jobs->count; i--;) {
		struct job *job = &jobs->jobs[i];

		if (job->device != device)
			continue;
		while (beside > i && (beside == jobs->count || jobs->jobs[beside].device != other ||
				      jobs->jobs[beside].after[device] > i))
			beside--;
		if (beside > job->last_beside) {
			job->last_beside = beside;
			jobs->overlap = true;
		}
	}
}

int jobs_make(const struct cut *cut, size_t end_count, const uint32_t *device_of,
	      size_t device_count, bool may_overlap, struct arena *arena, struct jobs *jobs)
{
	uint32_t *latest =
		arena_alloc(arena, (cut->part_count + 1) * device_count, sizeof(*latest));
	bool *sent = arena_alloc(arena, cut->link_count, sizeof(*sent));
	size_t ports = 0;

	for (size_t i = 0; i < cut->part_count; i++)
		ports += cut->parts[i].input_count;
	*jobs = (struct jobs){ NULL, cut->part_count, device_count };
	jobs->jobs = arena_alloc(arena, jobs->count, sizeof(*jobs->jobs));
	jobs->reads = arena_alloc(arena, ports, sizeof(*jobs->reads));
	if (!latest || !sent || !jobs->jobs || !jobs->reads)
		return -ENOMEM;
	for (size_t i = 0; i < jobs->count; i++) {
		const struct subgraph *part = &cut->parts[i];
		struct job *job = &jobs->jobs[i];
		uint32_t previous;

		*job = (struct job){ device_of[part->nodes[0]->index],
				     latest + (i + 1) * device_count, i };
		previous = may_overlap ? latest[job->device] : i;
		if (previous)
			follow(jobs, job, previous - 1);
		latest[job->device] = i + 1;
		read_inputs(jobs, cut, i, sent);
		for (size_t n = 0; n < part->output_count; n++) {
			if (part->outputs[n].link >= end_count)
				continue;
			job->moved_bytes += triga_value_bytes(part->outputs[n].value);
			sent[part->outputs[n].link] = true;
		}
	}
	for (size_t pair = 0; may_overlap && pair < device_count * device_count; pair++)
		find_last_beside(jobs, pair / device_count, pair % device_count);
	return 0;
}

void jobs_forecast(struct jobs *jobs, struct forecast *forecast)
{
	*forecast = (struct forecast){ 0 };
	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = &jobs->jobs[i];

		job->start = 0;
		for (size_t device = 0; device < jobs->device_count; device++) {
			const struct job *before;

			if (!job->after[device])
				continue;
			before = &jobs->jobs[job->after[device] - 1];
			job->start = fmax(job->start,
					  before->start + before->seconds +
						  (device == job->device ? 0 : HANDOVER_SECONDS));
		}
		forecast->seconds = fmax(forecast->seconds, job->start + job->seconds);
		forecast->mixed |= job->device != jobs->jobs[0].device;
		forecast->busy[job->device] += job->seconds;
		forecast->period = fmax(forecast->period, forecast->busy[job->device]);
	}
}
