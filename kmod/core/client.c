// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The device node: its files, and the way in for their ioctls. */
#include <drm/drm_accel.h>
#include <drm/drm_ioctl.h>
#include <linux/uaccess.h>

#include "core.h"

static void release_client(struct kref *ref)
{
	kfree(container_of(ref, struct triga_client, ref));
}

void triga_client_put(struct triga_client *client)
{
	kref_put(&client->ref, release_client);
}

static int triga_open(struct drm_device *drm, struct drm_file *file)
{
	CLASS(triga_enter, section)(drm);
	const struct triga_turn_ops *turns = to_triga_device(drm)->turns;
	struct triga_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	/* DRM adds a card node to a render node. Its global buffer names would join clients. */
	if (section < 0 || drm_is_primary_client(file) ||
	    (turns && !try_module_get(turns->owner))) {
		kfree(client);
		return -ENODEV;
	}
	kref_init(&client->ref);
	client->id = file->client_id;
	xa_init_flags(&client->queues, XA_FLAGS_ALLOC1);
	file->driver_priv = client;
	return 0;
}

static void triga_postclose(struct drm_device *drm, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(drm);
	struct triga_client *client = file->driver_priv;
	struct triga_queue *queue;
	unsigned long id;

	xa_for_each(&client->queues, id, queue)
		triga_queue_destroy(queue);
	xa_destroy(&client->queues);
	triga_client_put(client);
	if (tdev->turns)
		module_put(tdev->turns->owner);
}

static const struct drm_ioctl_desc triga_ioctls[] = {
	DRM_IOCTL_DEF_DRV(TRIGA_DEV_QUERY, triga_dev_query_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_BO_CREATE, triga_bo_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_BO_SYNC, triga_bo_sync_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_PROGRAM_CREATE, triga_program_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_QUEUE_CREATE, triga_queue_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_QUEUE_DESTROY, triga_queue_destroy_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_QUEUE_QUERY, triga_queue_query_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_SUBMIT, triga_submit_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_TURN_BEGIN, triga_turn_begin_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(TRIGA_TURN_END, triga_turn_end_ioctl, DRM_RENDER_ALLOW),
};

/* DRM fills up a short argument, but would ignore what a long one asks for. */
static int check_unknown_fields(unsigned int cmd, void __user *arg)
{
	unsigned int number = _IOC_NR(cmd) - DRM_COMMAND_BASE;
	size_t known;
	int zeroed;

	if (_IOC_TYPE(cmd) != DRM_IOCTL_BASE || number >= ARRAY_SIZE(triga_ioctls))
		return 0;
	known = _IOC_SIZE(triga_ioctls[array_index_nospec(number, ARRAY_SIZE(triga_ioctls))].cmd);
	if (_IOC_SIZE(cmd) <= known)
		return 0;
	zeroed = check_zeroed_user(arg + known, _IOC_SIZE(cmd) - known);
	return zeroed > 0 ? 0 : zeroed ?: -E2BIG;
}

static long triga_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	return check_unknown_fields(cmd, (void __user *)arg) ?: drm_ioctl(filp, cmd, arg);
}

#ifdef CONFIG_COMPAT
static long triga_compat_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	return check_unknown_fields(cmd, (void __user *)arg) ?: drm_compat_ioctl(filp, cmd, arg);
}
#endif

static int open_node(struct inode *inode, struct file *filp)
{
#ifdef CONFIG_DRM_ACCEL
	if (!triga_uses_render_node())
		return accel_open(inode, filp);
#endif
	return drm_open(inode, filp);
}

static const struct file_operations triga_fops = {
	.owner = THIS_MODULE,
	.open = open_node,
	.release = drm_release,
	.unlocked_ioctl = triga_ioctl,
#ifdef CONFIG_COMPAT
	.compat_ioctl = triga_compat_ioctl,
#endif
	.llseek = noop_llseek,
	.mmap = drm_gem_mmap,
	.show_fdinfo = drm_show_fdinfo,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

#define DRIVER_WITH(node)                                                                          \
	{                                                                                          \
		.driver_features = (node) | DRIVER_GEM | DRIVER_SYNCOBJ | DRIVER_SYNCOBJ_TIMELINE, \
		.open = triga_open, .postclose = triga_postclose,                                  \
		.show_fdinfo = triga_show_fdinfo, .gem_create_object = triga_bo_alloc,             \
		.gem_prime_import = triga_prime_import, .ioctls = triga_ioctls,                    \
		.num_ioctls = ARRAY_SIZE(triga_ioctls), .fops = &triga_fops, .name = "triga",      \
		.desc = "Triga neural network accelerator", .major = 1,                            \
	}

const struct drm_driver triga_accel_driver = DRIVER_WITH(DRIVER_COMPUTE_ACCEL);
const struct drm_driver triga_render_driver = DRIVER_WITH(DRIVER_RENDER);
