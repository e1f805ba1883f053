// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Who gets an engine next: start-time fair queueing (Goyal, Vin and Cheng, 1996) by priority.
 *
 * drm_sched serves equal priorities in the order of submission, so long jobs and deep queues win.
 * Here the ready claim of the client with the least service wins. A client that was away does not
 * get all that time back: it returns at most CREDIT_NS behind the engine's clock.
 */
#include <linux/math64.h>

#include "core.h"

#define CREDIT_NS (50 * NSEC_PER_MSEC)

static const int cause_errors[] = {
	[DRM_TRIGA_CAUSE_TIMEOUT] = -ETIMEDOUT, [DRM_TRIGA_CAUSE_MEMORY] = -EFAULT,
	[DRM_TRIGA_CAUSE_COMMAND] = -EINVAL,	[DRM_TRIGA_CAUSE_DEVICE] = -EIO,
	[DRM_TRIGA_CAUSE_UNPLUGGED] = -ENODEV,	[DRM_TRIGA_CAUSE_CANCELLED] = -ECANCELED,
};

void triga_claim_add(struct triga_claim *claim)
{
	struct triga_queue *queue = claim->queue;

	if (list_empty(&queue->claims))
		list_add_tail(&queue->link, &queue->engine->queues);
	list_add_tail(&claim->link, &queue->claims);
}
EXPORT_SYMBOL_GPL(triga_claim_add);

void triga_claim_remove(struct triga_claim *claim)
{
	list_del_init(&claim->link);
	if (list_empty(&claim->queue->claims))
		list_del_init(&claim->queue->link);
}
EXPORT_SYMBOL_GPL(triga_claim_remove);

/* Notes how a job or turn ended, bans its queue if it failed, and returns its error. */
int triga_claim_record(const struct triga_claim *claim, const struct triga_result *result)
{
	struct drm_triga_queue_query *status = &claim->queue->status;
	int err = cause_errors[result->cause];

	status->finished = claim->number;
	if (err && !status->failed) {
		status->failed = claim->number;
		status->tag = claim->tag;
		status->error = err;
		status->cause = result->cause;
		status->detail = result->detail;
		claim->queue->banned = true;
	}
	return err;
}
EXPORT_SYMBOL_GPL(triga_claim_record);

static struct triga_claim *ready_claim(struct triga_queue *queue)
{
	struct triga_claim *claim = list_first_entry_or_null(&queue->claims, typeof(*claim), link);

	return claim && (claim->ready || queue->engine->gone) ? claim : NULL;
}

/* The holder pays for the time since start_ns. */
void triga_engine_charge(struct triga_engine *engine, u64 cycles)
{
	struct triga_share *share = triga_queue_share(engine->holder);
	u64 used_ns = ktime_get_ns() - engine->start_ns;
	unsigned int level = engine->holder->level;

	engine->start_ns = 0;
	engine->jobs++;
	engine->busy_ns += used_ns;
	share->jobs++;
	share->busy_ns += used_ns;
	share->cycles += cycles;
	share->service_ns[level] += used_ns;
	/* Were the clock to stand still, a stream of new clients would starve the old ones. */
	engine->clock_ns[level] += div_u64(used_ns, engine->rivals[level]);
}
EXPORT_SYMBOL_GPL(triga_engine_charge);

static void grant(struct triga_engine *engine, struct triga_claim *claim, bool cancelled)
{
	triga_claim_remove(claim);
	if (engine->tdev->turns)
		engine->tdev->turns->grant(claim, cancelled);
	else
		triga_run_grant(claim, cancelled);
}

/* Cancelled jobs need no engine, but their fences must not pass that of the job before them. */
static void cancel_claims(struct triga_engine *engine)
{
	struct triga_queue *queue, *next;
	struct triga_claim *claim;

	list_for_each_entry_safe(queue, next, &engine->queues, link)
		if ((queue->banned || engine->gone) && queue != engine->holder)
			while ((claim = ready_claim(queue)))
				grant(engine, claim, true);
}

/* Enters a queue's client in this round, and returns its service. */
static u64 compete(struct triga_engine *engine, struct triga_queue *queue)
{
	struct triga_share *share = triga_queue_share(queue);
	u64 *service_ns = &share->service_ns[queue->level];
	u64 clock_ns = engine->clock_ns[queue->level];

	if (share->round[queue->level] < engine->round && *service_ns + CREDIT_NS < clock_ns)
		*service_ns = clock_ns - CREDIT_NS;
	engine->rivals[queue->level] += share->round[queue->level] <= engine->round;
	share->round[queue->level] = engine->round + 1;
	return *service_ns;
}

/* Call it after any change to a claim, a ban or the engine. */
void triga_engine_dispatch(struct triga_engine *engine)
{
	struct triga_queue *queue, *best = NULL;
	u64 least_ns = 0;

	lockdep_assert_held(&engine->lock);
	cancel_claims(engine);
	if (engine->holder || engine->paused)
		return;
	memset(engine->rivals, 0, sizeof(engine->rivals));
	list_for_each_entry(queue, &engine->queues, link) {
		u64 service_ns;

		if (!ready_claim(queue))
			continue;
		service_ns = compete(engine, queue);
		if (!best || queue->level > best->level ||
		    (queue->level == best->level && service_ns < least_ns)) {
			best = queue;
			least_ns = service_ns;
		}
	}
	if (!best)
		return;
	engine->round++;
	engine->clock_ns[best->level] = max(engine->clock_ns[best->level], least_ns);
	engine->holder = best;
	list_move_tail(&best->link, &engine->queues); /* a client's queues take turns */
	grant(engine, ready_claim(best), false);
}
EXPORT_SYMBOL_GPL(triga_engine_dispatch);

void triga_engine_release(struct triga_engine *engine)
{
	engine->holder = NULL;
	triga_engine_dispatch(engine);
	if (!engine->holder)
		wake_up_all(&engine->idle);
}
EXPORT_SYMBOL_GPL(triga_engine_release);
