// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a client can read about the device and its own use of it. */
#include <drm/drm_print.h>
#include <linux/uaccess.h>

#include "core.h"

union answer {
	struct drm_triga_device_info device;
	struct drm_triga_engine_info engine;
	struct drm_triga_limits limits;
	u8 vendor[TRIGA_ANSWER_BYTES];
};

/* Counting the job in progress lets a monitor see a long one. */
static u64 time_in_use(const struct triga_engine *engine)
{
	return engine->start_ns ? ktime_get_ns() - engine->start_ns : 0;
}

static int describe_device(struct triga_device *tdev, struct drm_file *file,
			   struct drm_triga_device_info *info)
{
	strscpy(info->name, tdev->features.name);
	strscpy(info->firmware, tdev->features.firmware);
	info->command_version = tdev->features.command_version;
	info->flags = tdev->features.flags;
	if (triga_device_forbidden(tdev, false))
		info->flags |= DRM_TRIGA_DEVICE_FORBIDDEN;
	info->engine_count = tdev->engine_count;
	info->client = file->client_id;
	return sizeof(*info);
}

static int describe_engine(struct triga_engine *engine, struct drm_triga_engine_info *info)
{
	strscpy(info->name, engine->name);
	spin_lock_irq(&engine->lock);
	info->jobs = engine->jobs;
	info->busy_ns = engine->busy_ns + time_in_use(engine);
	info->resets = engine->resets;
	spin_unlock_irq(&engine->lock);
	return sizeof(*info);
}

static int ask_vendor(struct triga_device *tdev, u32 type, u32 index, void *answer)
{
	CLASS(triga_enter, section)(&tdev->drm);

	if (section < 0)
		return -ENODEV;
	return tdev->driver->query ? tdev->driver->query(tdev->priv, type, index, answer) : -EINVAL;
}

static int answer_query(struct triga_device *tdev, struct drm_file *file, u32 type, u32 index,
			union answer *answer)
{
	if (type >= DRM_TRIGA_QUERY_VENDOR)
		return ask_vendor(tdev, type, index, answer->vendor);
	if (type == DRM_TRIGA_QUERY_ENGINE && index < tdev->engine_count)
		return describe_engine(triga_engine_at(tdev, index), &answer->engine);
	if (type == DRM_TRIGA_QUERY_DEVICE && !index)
		return describe_device(tdev, file, &answer->device);
	if (type != DRM_TRIGA_QUERY_LIMITS || index)
		return -EINVAL;
	triga_device_limits(tdev, &answer->limits);
	return sizeof(answer->limits);
}

int triga_dev_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_triga_dev_query *args = data;
	void __user *target = u64_to_user_ptr(args->pointer);
	union answer answer;
	u32 copied;
	int size;

	if (args->pad || args->size > TRIGA_MAX_STRUCT_BYTES)
		return -EINVAL;
	memset(&answer, 0, sizeof(answer));
	size = answer_query(to_triga_device(drm), file, args->type, args->index, &answer);
	if (size < 0)
		return size;
	copied = min_t(u32, args->size, min(size, TRIGA_ANSWER_BYTES));
	if (copy_to_user(target, &answer, copied) ||
	    clear_user(target + copied, args->size - copied))
		return -EFAULT;
	args->size = size;
	return 0;
}

void triga_show_fdinfo(struct drm_printer *printer, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(file->minor->dev);
	struct triga_client *client = file->driver_priv;

	for (int i = 0; i < tdev->engine_count; i++) {
		struct triga_engine *engine = tdev->engines[i];
		u64 busy_ns, cycles, jobs;

		spin_lock_irq(&engine->lock);
		busy_ns = client->shares[i].busy_ns;
		cycles = client->shares[i].cycles;
		jobs = client->shares[i].jobs;
		if (engine->start_ns && engine->holder->client == client)
			busy_ns += time_in_use(engine);
		spin_unlock_irq(&engine->lock);

		drm_printf(printer, "drm-engine-%s:\t%llu ns\n", engine->name, busy_ns);
		drm_printf(printer, "triga-jobs-%s:\t%llu\n", engine->name, jobs);
		if (!tdev->features.clock_khz)
			continue;
		drm_printf(printer, "drm-cycles-%s:\t%llu\n", engine->name, cycles);
		drm_printf(printer, "drm-maxfreq-%s:\t%llu Hz\n", engine->name,
			   tdev->features.clock_khz * 1000ULL);
	}
	drm_printf(printer, "triga-unfinished:\t%d\n", atomic_read(&client->jobs));
	drm_show_memory_stats(printer, file);
}
