// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The devcoredump of a reset. */
#include <drm/drm_print.h>
#include <linux/devcoredump.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "core.h"

struct dump {
	struct work_struct work;
	struct device *dev;
	char text[SZ_8K - 256];
};

static void publish_work(struct work_struct *work)
{
	struct dump *dump = container_of(work, struct dump, work);
	size_t length = strnlen(dump->text, sizeof(dump->text));
	char *copy = vmalloc(length);

	if (copy)
		dev_coredumpv(dump->dev, memcpy(copy, dump->text, length), length, GFP_KERNEL);
	kfree(dump);
}

/* Fences wait for the caller, so what needs to wait for memory is left to a worker. */
void triga_dump(const struct triga_run *run, const struct triga_result *result)
{
	const char *cause = result->cause == DRM_TRIGA_CAUSE_TIMEOUT ? "timeout" : "device fault";
	struct dump *dump = kzalloc(sizeof(*dump), GFP_NOWAIT | __GFP_NOWARN);
	struct triga_queue *queue = run->claim.queue;
	struct triga_engine *engine = queue->engine;
	struct triga_device *tdev = engine->tdev;
	int used;

	drm_err_ratelimited(&tdev->drm, "%s of client %llu's job, resetting %s\n", cause,
			    queue->client->id, engine->name);
	if (!dump)
		return;
	used = scnprintf(dump->text, sizeof(dump->text),
			 "device: %s\nfirmware: %s\nengine: %s\nclient: %llu\nqueue: %u\n"
			 "job: %llu\ntag: 0x%llx\ncause: %s\ndetail: 0x%llx\n",
			 tdev->features.name, tdev->features.firmware, engine->name,
			 queue->client->id, queue->id, run->claim.number, run->claim.tag, cause,
			 result->detail);
	if (tdev->driver->dump)
		tdev->driver->dump(tdev->priv, engine->index, dump->text + used,
				   sizeof(dump->text) - used);
	dump->dev = tdev->drm.dev; /* unregistering flushes the workqueue */
	INIT_WORK(&dump->work, publish_work);
	queue_work(triga_wq, &dump->work);
}
