// SPDX-License-Identifier: MIT
/* What a session holds: counting it, saving it and giving it back. */
#include <malloc.h>

#include "runtime/session.h"

#define TRIM_SCRATCH 50
#define TRIM_ALL 100

struct triga_memory_use session_count_memory(const struct triga_session *session)
{
	const struct workspace *workspace = &session->workspace;
	struct triga_memory_use use = { 0 };

	use.weights = weight_store_bytes(&workspace->model->weights);
	use.scratch = workspace->transfers.bytes + workspace->shared_transfers.bytes;
	for (size_t i = 0; i < workspace->candidates.count; i++) {
		use.scratch += workspace->backends[i].scratch.pages.bytes;
		use.device += backend_device_bytes(&workspace->backends[i]);
	}
	for (size_t i = 0; i < workspace->stages.link_count; i++) {
		const struct triga_tensor *tensor = &workspace->tensors[i];

		*(tensor->role == TENSOR_INNER ? &use.scratch : &use.tensors) +=
			tensor->pages.bytes + (tensor->bound ? 0 : tensor->buffer.bytes);
	}
	for (size_t i = 0; i < workspace->stages.part_count; i++) {
		use.plan_count += session->caches[i].count;
		for (const struct plan *plan = session->caches[i].newest; plan; plan = plan->older)
			use.plans += plan_bytes(plan);
	}
	return use;
}

int triga_session_memory(const struct triga_session *session, struct triga_memory_use *theirs)
{
	const struct workspace *workspace = &session->workspace;
	int err = owner_check_collected(&workspace->owner);
	struct triga_memory_use use;

	if (err)
		return model_result(workspace->model, err);
	use = session_count_memory(session);
	return model_result(workspace->model,
			    triga_options_write(theirs, &use, sizeof(use), "memory use"));
}

static int save_plan(const struct plan *plan, void *data, size_t room, size_t *bytes)
{
	int err = 0;

	for (size_t i = 0; i < plan->execution_count && !err; i++) {
		if (plan->executions[i].backend->device->ops->save && !plan->executions[i].part)
			err = saved_append(&plan->executions[i], data, room, bytes);
	}
	if (!err && plan->has_verdict)
		saved_append_note(plan->verdict_key, plan->strategy, sizeof(*plan->strategy), data,
				  room, bytes);
	return err;
}

int triga_session_save_cache(struct triga_session *session, void *data, size_t room, size_t *bytes)
{
	struct workspace *workspace = &session->workspace;
	int err = owner_check_idle(&workspace->owner);

	*bytes = 0;
	/* The keys may not have been made yet, and must be those of the compiled weights. */
	if (!err)
		err = graph_check_files(workspace->model->graph);
	if (!err)
		weight_store_save(&workspace->model->weights, &workspace->saved.folder);
	for (size_t i = 0; !err && i < workspace->stages.part_count; i++) {
		const struct plan *plan = session->caches[i].newest;

		for (; plan && !err; plan = plan->older)
			err = save_plan(plan, data, data ? room : 0, bytes);
	}
	if (!err && data && *bytes > room)
		err = triga_fail(-ENOSPC, "the cache takes %zu bytes, but the buffer has %zu",
				 *bytes, room);
	return model_result(workspace->model, err);
}

static void trim_plans(struct triga_session *session, unsigned int level)
{
	if (level == TRIM_ALL)
		session_rewind(session, 0);
	for (size_t i = 0; i < session->workspace.stages.part_count; i++) {
		struct plan_cache *cache = &session->caches[i];
		size_t idle = cache->count - (i < session->planned && cache->count);

		cache_shrink(cache, cache->count - (idle * level + TRIM_ALL - 1) / TRIM_ALL);
	}
}

static void trim_scratch(struct workspace *workspace)
{
	workspace_release_scratch(workspace);
	for (size_t i = 0; i < workspace->stages.link_count; i++) {
		if (workspace->tensors[i].role == TENSOR_INNER)
			tensor_release(&workspace->tensors[i]);
	}
}

int triga_session_trim(struct triga_session *session, unsigned int level)
{
	int err = owner_check_idle(&session->workspace.owner);

	if (!err && level > TRIM_ALL)
		err = triga_fail(-EINVAL, "the trim level is %u, but must be from 0 to 100", level);
	if (err)
		return model_result(session->workspace.model, err);
	trim_plans(session, level);
	if (level >= TRIM_SCRATCH)
		trim_scratch(&session->workspace);
#ifdef __GLIBC__
	/* Small weights come from the heap, which would keep their pages. */
	if (level == TRIM_ALL)
		malloc_trim(0);
#endif
	return 0;
}
