// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Queues, and the ioctls that name one and nothing else. */
#include <linux/capability.h>

#include "core.h"

static const enum drm_sched_priority sched_priorities[TRIGA_PRIORITIES] = {
	DRM_SCHED_PRIORITY_LOW,
	DRM_SCHED_PRIORITY_NORMAL,
	DRM_SCHED_PRIORITY_HIGH,
};

/* Every job has been through the scheduler by now, so the entity has none to kill. */
static void release_queue(struct kref *ref)
{
	struct triga_queue *queue = container_of(ref, struct triga_queue, ref);
	struct triga_device *tdev = queue->engine->tdev;

	if (!tdev->turns)
		drm_sched_entity_fini(&queue->entity);
	mutex_destroy(&queue->submit_lock);
	triga_client_put(queue->client);
	kfree(queue);
	drm_dev_put(&tdev->drm);
}

void triga_queue_put(struct triga_queue *queue)
{
	kref_put(&queue->ref, release_queue);
}
EXPORT_SYMBOL_GPL(triga_queue_put);

struct triga_queue *triga_queue_lookup(struct drm_file *file, u32 id)
{
	struct triga_client *client = file->driver_priv;
	struct triga_queue *queue;

	xa_lock(&client->queues);
	queue = xa_load(&client->queues, id);
	if (queue)
		kref_get(&queue->ref);
	xa_unlock(&client->queues);
	return queue;
}
EXPORT_SYMBOL_GPL(triga_queue_lookup);

static struct triga_queue *alloc_queue(struct triga_client *client, struct triga_engine *engine,
				       unsigned int level)
{
	struct triga_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	struct drm_gpu_scheduler *sched = &engine->sched;

	if (!queue)
		return NULL;
	queue->level = array_index_nospec(level, TRIGA_PRIORITIES);
	if (!engine->tdev->turns &&
	    drm_sched_entity_init(&queue->entity, sched_priorities[queue->level], &sched, 1,
				  NULL)) {
		kfree(queue);
		return NULL;
	}
	kref_init(&queue->ref);
	kref_get(&client->ref);
	drm_dev_get(&engine->tdev->drm);
	queue->client = client;
	queue->engine = engine;
	mutex_init(&queue->submit_lock);
	INIT_LIST_HEAD(&queue->link);
	INIT_LIST_HEAD(&queue->claims);
	return queue;
}

int triga_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(drm);
	struct triga_client *client = file->driver_priv;
	struct drm_triga_queue_create *args = data;
	u32 level = (u32)args->priority - DRM_TRIGA_PRIORITY_LOW;
	struct triga_queue *queue;
	int err;

	if (args->flags || args->engine >= tdev->engine_count || level >= TRIGA_PRIORITIES)
		return -EINVAL;
	if (args->priority == DRM_TRIGA_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;
	queue = alloc_queue(client, triga_engine_at(tdev, args->engine), level);
	if (!queue)
		return -ENOMEM;
	if (!atomic_add_unless(&client->queue_count, 1, TRIGA_MAX_QUEUES)) {
		triga_queue_put(queue);
		return -EDQUOT;
	}

	/* Numbers are not used again soon, so that a trace tells a queue from its successor. */
	xa_lock(&client->queues);
	err = __xa_alloc_cyclic(&client->queues, &queue->id, queue, xa_limit_32b,
				&client->next_queue, GFP_KERNEL);
	args->queue = queue->id;
	xa_unlock(&client->queues);
	if (err >= 0)
		return 0;
	atomic_dec(&client->queue_count);
	triga_queue_put(queue);
	return err;
}

/* Drops the client's reference. */
void triga_queue_destroy(struct triga_queue *queue)
{
	struct triga_engine *engine = queue->engine;

	spin_lock_irq(&engine->lock);
	queue->banned = true;
	triga_engine_dispatch(engine);
	spin_unlock_irq(&engine->lock);
	if (engine->tdev->turns)
		engine->tdev->turns->revoke(queue);
	atomic_dec(&queue->client->queue_count);
	triga_queue_put(queue);
}

int triga_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct triga_client *client = file->driver_priv;
	struct drm_triga_queue_destroy *args = data;
	struct triga_queue *queue;

	if (args->pad)
		return -EINVAL;
	queue = xa_erase(&client->queues, args->queue);
	if (!queue)
		return -ENOENT;
	triga_queue_destroy(queue);
	return 0;
}

int triga_queue_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_triga_queue_query *args = data;
	struct triga_queue *queue __free(triga_queue) = triga_queue_lookup(file, args->queue);

	if (args->pad)
		return -EINVAL;
	if (!queue)
		return -ENOENT;
	spin_lock_irq(&queue->engine->lock);
	*args = queue->status;
	spin_unlock_irq(&queue->engine->lock);
	args->queue = queue->id;
	return 0;
}

int triga_turn_begin_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct triga_turn_ops *turns = to_triga_device(drm)->turns;

	return turns ? turns->begin(file, data) : -EOPNOTSUPP;
}

int triga_turn_end_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct triga_turn_ops *turns = to_triga_device(drm)->turns;

	return turns ? turns->end(file, data) : -EOPNOTSUPP;
}
