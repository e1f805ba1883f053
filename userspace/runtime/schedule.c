// SPDX-License-Identifier: MIT
/* What users see of the current plans' jobs, transfers and times. */
#include <triga/schedule.h>

#include "runtime/calibrate.h"
#include "runtime/session.h"

/* A fused node is asked about as it is, so this may differ a little from the plan's forecast. */
static int predict_job(struct plan *plan, size_t index)
{
	const struct execution *execution = &plan->executions[index];
	struct job *job = &plan->jobs.jobs[index];
	size_t number = strategy_device_at(plan->strategy, job->device);
	struct candidate device = plan->workspace->candidates.devices[number];
	struct device_model *model = &plan->strategy->models[number];
	int err = calibrate(execution->backend, &plan->workspace->saved, execution->graph, model);

	if (err)
		return err;
	device.model = model;
	job->seconds = candidate_time_job(&device,
					  (const struct triga_node **)execution->graph->nodes,
					  execution->graph->node_count, job->moved_bytes);
	if (plan->strategy->corrections[number] > 0)
		job->seconds *= plan->strategy->corrections[number];
	return 0;
}

static int predict(struct triga_session *session)
{
	int err = owner_check_idle(&session->workspace.owner);

	if (!err && session->workspace.candidates.count > MAX_MIXED)
		err = triga_fail(-E2BIG, "times can be predicted for at most %d devices",
				 MAX_MIXED);
	for (size_t stage = 0; stage < session->current_count && !err; stage++) {
		struct plan *plan = session->current[stage];
		struct forecast forecast;

		for (size_t i = 0; i < plan->execution_count && !err; i++)
			err = predict_job(plan, i);
		if (err)
			break;
		jobs_forecast(&plan->jobs, &forecast);
		plan->seconds = forecast.seconds;
		plan->period = forecast.period;
	}
	return err;
}

int triga_session_predict(struct triga_session *session)
{
	return model_result(session->workspace.model, predict(session));
}

static void add_plan(struct triga_schedule *sum, const struct plan *plan)
{
	if (!sum->job_count)
		sum->choice = plan->strategy->choice;
	sum->job_count += plan->execution_count;
	sum->transfer_count += plan->jobs.read_count;
	sum->seconds += plan->seconds;
	sum->period_seconds += plan->period;
}

/*
 * The plan that has job or transfer @index, and in @before the sum of those before it.
 * If there is none, that is the sum of all.
 */
static const struct plan *find_plan(const struct triga_session *session, bool transfer,
				    size_t index, struct triga_schedule *before)
{
	*before = (struct triga_schedule){ .choice = "" };
	for (size_t stage = 0; stage < session->current_count; stage++) {
		const struct plan *plan = session->current[stage];

		if (transfer ? index < before->transfer_count + plan->jobs.read_count :
			       index < before->job_count + plan->execution_count)
			return plan;
		add_plan(before, plan);
	}
	return NULL;
}

int triga_session_schedule(const struct triga_session *session, struct triga_schedule *theirs)
{
	int err = owner_check_collected(&session->workspace.owner);
	struct triga_schedule schedule;

	if (!err) {
		find_plan(session, false, SIZE_MAX, &schedule);
		err = triga_options_write(theirs, &schedule, sizeof(schedule), "the schedule");
	}
	return model_result(session->workspace.model, err);
}

static int describe_job(const struct triga_session *session, size_t index,
			struct triga_schedule_job *theirs)
{
	struct triga_schedule before;
	const struct plan *plan = find_plan(session, false, index, &before);
	const struct execution *execution;
	struct triga_schedule_job job;

	if (!plan)
		return triga_fail(-ENOENT, "there is no job %zu; the session has %zu", index,
				  before.job_count);
	index -= before.job_count;
	execution = &plan->executions[index];
	job = (struct triga_schedule_job){
		.device = execution->backend->device->name,
		.first_step = plan->first_step + (execution->steps - plan->steps),
		.step_count = execution->answer.step_count,
		.start_seconds = before.seconds + plan->jobs.jobs[index].start,
		.seconds = plan->jobs.jobs[index].seconds,
	};
	return triga_options_write(theirs, &job, sizeof(job), "the job");
}

int triga_session_job(const struct triga_session *session, size_t index,
		      struct triga_schedule_job *job)
{
	return model_result(session->workspace.model,
			    owner_check_collected(&session->workspace.owner) ?:
				    describe_job(session, index, job));
}

static int describe_transfer(const struct triga_session *session, size_t index,
			     struct triga_schedule_transfer *theirs)
{
	struct triga_schedule before;
	const struct plan *plan = find_plan(session, true, index, &before);
	struct triga_schedule_transfer transfer;
	const struct triga_value *value;
	const struct job_read *read;

	if (!plan)
		return triga_fail(-ENOENT, "there is no transfer %zu; the session has %zu", index,
				  before.transfer_count);
	read = &plan->jobs.reads[index - before.transfer_count];
	value = plan->executions[read->reader].graph->inputs[read->port];
	transfer = (struct triga_schedule_transfer){
		.name = triga_value_name(value),
		.bytes = triga_value_bytes(value),
		.from_job = before.job_count + read->writer,
		.to_job = before.job_count + read->reader,
	};
	return triga_options_write(theirs, &transfer, sizeof(transfer), "the transfer");
}

int triga_session_transfer(const struct triga_session *session, size_t index,
			   struct triga_schedule_transfer *transfer)
{
	return model_result(session->workspace.model,
			    owner_check_collected(&session->workspace.owner) ?:
				    describe_transfer(session, index, transfer));
}
