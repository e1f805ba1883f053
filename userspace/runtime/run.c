// SPDX-License-Identifier: MIT
/* Preparing and running a session, stage by stage. */
#include "base/clock.h"
#include "ir/flow.h"
#include "runtime/loops.h"
#include "runtime/session.h"

static void set_outputs(struct triga_session *session, enum tensor_content content)
{
	for (size_t i = 0; i < session->output_count; i++)
		session->outputs[i].content = content;
	session->succeeded = content == CONTENT_VALID;
}

/* Outputs of stages without a current plan are back to what the model says of them. */
static void forget_unplanned(struct triga_session *session)
{
	const struct link *links = session->workspace.stages.links + session->input_count;

	set_outputs(session, CONTENT_NONE);
	for (size_t i = 0; i < session->output_count; i++) {
		if (links[i].writer >= session->planned)
			tensor_set_shape(&session->outputs[i], session->outputs[i].declared);
	}
}

void session_rewind(struct triga_session *session, size_t stage)
{
	const struct subgraph *part = &session->workspace.stages.parts[stage];

	while (session->current_count &&
	       session->current[session->current_count - 1]->stage >= part)
		session->current_count--;
	session->planned = stage;
}

/* Give the stage after the planned ones its plan, and its outputs their shapes. */
static int plan_next_stage(struct triga_session *session)
{
	struct workspace *workspace = &session->workspace;
	const struct subgraph *stage = &workspace->stages.parts[session->planned];
	struct plan_cache *cache = &session->caches[session->planned];
	int err = cache_select(cache, workspace, stage, session->cache_limit);
	struct plan *plan = cache->newest;

	if (err)
		return err;
	plan->first_step = triga_session_step_count(session);
	session->current[session->current_count++] = plan;
	session->planned++;
	for (size_t i = 0; i < stage->output_count; i++) {
		struct triga_tensor *tensor = &workspace->tensors[stage->outputs[i].link];

		workspace->folded[stage->outputs[i].link] = plan->outputs[i].constant;
		if (triga_shape_equal(&tensor->stored.shape, &plan->outputs[i].shape))
			continue;
		tensor_set_shape(tensor, &plan->outputs[i].shape);
		/* A loop's variable goes back to its first shape, which is no news. */
		session->succeeded &= value_steers_loop(stage->outputs[i].value);
	}
	return plan_reserve(plan);
}

static int check_input_data(struct triga_tensor *tensor)
{
	int err;

	if (tensor->content == CONTENT_VALID)
		return tensor_reserve(tensor);
	if (triga_shape_elements(&tensor->stored.shape))
		return triga_fail(-ENODATA, "it has no data; write, map or bind it");
	/* An empty tensor has all its data. */
	err = tensor_reserve(tensor);
	if (!err)
		tensor->content = CONTENT_VALID;
	return err;
}

static int check_inputs(struct triga_session *session, bool with_data)
{
	for (size_t i = 0; i < session->input_count; i++) {
		struct triga_tensor *tensor = &session->inputs[i];
		int err = 0;

		if (!triga_session_needs_input(session, i))
			continue;
		if (with_data)
			err = check_input_data(tensor);
		if (!err)
			err = tensor_check_shape(tensor);
		if (err)
			return tensor_fail(tensor, err);
	}
	return 0;
}

/* Whether the data that decides the next stage's shapes is there before any run. */
static bool can_plan_ahead(const struct triga_session *session)
{
	const struct workspace *workspace = &session->workspace;
	const struct subgraph *stage = &workspace->stages.parts[session->planned];

	if (session->planned == workspace->stages.part_count)
		return false;
	for (size_t i = 0; i < stage->input_count; i++) {
		const struct triga_tensor *tensor = &workspace->tensors[stage->inputs[i].link];

		if (port_is_keyed(workspace, &stage->inputs[i]) &&
		    (tensor->role != TENSOR_INPUT || tensor->content != CONTENT_VALID ||
		     tensor->staged || tensor_room(tensor) < tensor->extent))
			return false;
	}
	return true;
}

/* A loop is planned for its first iteration, which may never run, and nothing after it. */
static int plan_ahead(struct triga_session *session)
{
	bool in_loop = false;

	while (can_plan_ahead(session)) {
		const struct triga_node *next = session->workspace.junctions[session->planned].node;
		int err = plan_next_stage(session);

		if (err)
			return in_loop && (err == -EINVAL || err == -EDOM) ? 0 : err;
		if (next && (next->op == TRIGA_OP_END_LOOP || session->succeeded))
			break;
		in_loop = in_loop || next;
	}
	return 0;
}

static int prepare(struct triga_session *session)
{
	size_t planned_before = session->planned, current_before = session->current_count;
	int err = check_inputs(session, false);

	session_rewind(session, 0);
	session->succeeded &= !session->workspace.owner.resized;
	session->workspace.owner.resized = false;
	if (!err)
		err = plan_ahead(session);
	if (err || !session->succeeded) {
		forget_unplanned(session);
		return err;
	}
	/* No shape has changed since the last run, so what it found out still holds. */
	for (; session->current_count < current_before; session->current_count++)
		session->current[session->current_count]->first_step =
			triga_session_step_count(session);
	session->planned = max64(session->planned, planned_before);
	return 0;
}

int triga_session_prepare(struct triga_session *session)
{
	int err = owner_check_idle(&session->workspace.owner);

	return model_result(session->workspace.model, err ? err : prepare(session));
}

static int check_unmapped(const struct triga_session *session)
{
	for (size_t i = 0; i < session->input_count + session->output_count; i++) {
		const struct triga_tensor *tensor = &session->workspace.tensors[i];

		if (tensor->mapped)
			return tensor_fail(
				tensor, triga_fail(-EBUSY, "it is mapped; unmap it before a run"));
	}
	return 0;
}

static int check_overlap(const struct triga_session *session, const struct triga_tensor *output)
{
	for (size_t i = 0; i < session->input_count + session->output_count; i++) {
		const struct triga_tensor *other = &session->workspace.tensors[i];

		if (other->content != CONTENT_NONE && tensors_overlap(output, other))
			return triga_fail(-EINVAL, "its memory overlaps that of \"%s\"",
					  other->name);
	}
	return 0;
}

static bool has_bound_tensors(const struct triga_session *session)
{
	for (size_t i = 0; i < session->input_count + session->output_count; i++) {
		if (session->workspace.tensors[i].bound)
			return true;
	}
	return false;
}

/* The outputs of a run claim their memory one by one, so each pair is checked once. */
static int claim_outputs(struct triga_session *session, const struct subgraph *stage, bool bound)
{
	for (size_t i = 0; i < stage->output_count; i++) {
		struct triga_tensor *tensor = &session->workspace.tensors[stage->outputs[i].link];
		int err;

		if (tensor->role != TENSOR_OUTPUT)
			continue;
		err = tensor_reserve(tensor);
		if (!err && bound)
			err = check_overlap(session, tensor);
		if (err)
			return tensor_fail(tensor, err);
		tensor->content = CONTENT_PENDING;
	}
	return 0;
}

static bool planning_reads_data(const struct workspace *workspace, const struct subgraph *stage)
{
	for (size_t i = 0; i < stage->input_count; i++) {
		if (port_is_keyed(workspace, &stage->inputs[i]))
			return true;
	}
	return false;
}

static int run_stages(struct triga_session *session, struct fence_listener *listener)
{
	struct workspace *workspace = &session->workspace;
	size_t count = workspace->stages.part_count;
	bool bound = has_bound_tensors(session);
	int err = 0;

	session_rewind(session, 0);
	workspace->owner.resized = false;
	if (workspace->loop_timeout_ns > 0)
		workspace->loop_deadline = clock_deadline(workspace->loop_timeout_ns);
	while (session->planned < count && !err) {
		size_t i = session->planned, next;

		if (planning_reads_data(workspace, &workspace->stages.parts[i]))
			err = workspace_pass_gate(workspace);
		if (!err)
			err = plan_next_stage(session);
		if (!err)
			err = claim_outputs(session, &workspace->stages.parts[i], bound);
		if (err)
			break;
		trace_run_stage(workspace, session->caches[i].newest);
		err = plan_run(session->caches[i].newest, i + 1 == count ? listener : NULL);
		if (!err)
			err = loops_advance(workspace, i, &next);
		if (!err)
			session_rewind(session, next);
	}
	return err;
}

int session_begin_run(struct triga_session *session)
{
	int err;

	set_outputs(session, CONTENT_NONE);
	err = check_unmapped(session);
	if (!err)
		err = check_inputs(session, true);
	if (err)
		forget_unplanned(session);
	else
		trace_run_begin(&session->workspace);
	return err;
}

int session_finish_run(struct triga_session *session, int err, struct fence_listener *listener)
{
	trace_run_compute(&session->workspace, listener);
	if (!err)
		err = run_stages(session, listener);
	atomic_store(&session->workspace.owner.progress, PROGRESS_IDLE);
	trace_run_end(session, err);
	if (err)
		forget_unplanned(session);
	else
		set_outputs(session, CONTENT_VALID);
	return err;
}

int triga_session_run(struct triga_session *session)
{
	struct tensor_owner *owner = &session->workspace.owner;
	int err = owner_check_idle(owner);

	if (err)
		return model_result(session->workspace.model, err);
	owner->running = true;
	err = session_begin_run(session);
	if (!err) {
		atomic_store(&owner->progress, PROGRESS_RUNNING);
		err = session_finish_run(session, 0, NULL);
	}
	owner->running = false;
	return model_result(session->workspace.model, err);
}

static bool cancel_if(struct triga_session *session, int progress)
{
	return session && atomic_compare_exchange_strong(&session->workspace.owner.progress,
							 &progress, PROGRESS_CANCELLED);
}

void triga_session_cancel(struct triga_session *session)
{
	if (!cancel_if(session, PROGRESS_RUNNING) && cancel_if(session, PROGRESS_STARTED))
		feeder_wake(session->feeder);
}
