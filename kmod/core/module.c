// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module itself, and the limits that its parameters set. */
#include <linux/capability.h>
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/user_namespace.h>

#include "core.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

EXPORT_TRACEPOINT_SYMBOL_GPL(triga_turn_request);
EXPORT_TRACEPOINT_SYMBOL_GPL(triga_turn_begin);
EXPORT_TRACEPOINT_SYMBOL_GPL(triga_turn_end);

static unsigned int timeout_ms = 5000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms, "How long a job may run or a turn last (1 to 600000, default 5000)");

static unsigned int client_memory_mib;
module_param(client_memory_mib, uint, 0644);
MODULE_PARM_DESC(client_memory_mib, "One client's buffers and programs (default 0: half of RAM)");

static unsigned int client_jobs = 1024;
module_param(client_jobs, uint, 0644);
MODULE_PARM_DESC(client_jobs, "One client's unfinished jobs (1 to 65536, default 1024)");

static bool allow_unisolated;
module_param(allow_unisolated, bool, 0644);
MODULE_PARM_DESC(allow_unisolated, "Let any client use a device whose jobs can reach all memory");

static bool render_node = !IS_ENABLED(CONFIG_DRM_ACCEL);
module_param(render_node, bool, 0444);
MODULE_PARM_DESC(render_node, "Put nodes in /dev/dri, as on a kernel without DRM_ACCEL");

/* For what may block, which the path that signals fences must not. */
struct workqueue_struct *triga_wq;

unsigned int triga_timeout_ms(void)
{
	return clamp(READ_ONCE(timeout_ms), 1U, 600000U);
}
EXPORT_SYMBOL_GPL(triga_timeout_ms);

bool triga_uses_render_node(void)
{
	return render_node || !IS_ENABLED(CONFIG_DRM_ACCEL);
}

/* To the calling task. A container's root does not count, since the memory is the host's. */
bool triga_device_forbidden(const struct triga_device *tdev, bool audit)
{
	if (tdev->features.flags & (DRM_TRIGA_DEVICE_ISOLATED | DRM_TRIGA_DEVICE_TURNS) ||
	    READ_ONCE(allow_unisolated))
		return false;
	return audit ? !capable(CAP_SYS_RAWIO) : !ns_capable_noaudit(&init_user_ns, CAP_SYS_RAWIO);
}

void triga_device_limits(const struct triga_device *tdev, struct drm_triga_limits *limits)
{
	const struct triga_features *features = &tdev->features;
	u64 client_bytes = (u64)READ_ONCE(client_memory_mib) * SZ_1M;

	*limits = (struct drm_triga_limits){
		.client_bytes = client_bytes ?: (u64)totalram_pages() / 2 * PAGE_SIZE,
		/* A scatterlist counts bytes in 32 bits. */
		.buffer_bytes = min_not_zero(features->buffer_bytes, (u64)SZ_2G),
		.program_bytes = features->program_bytes,
		.queues = TRIGA_MAX_QUEUES,
		.jobs = clamp(READ_ONCE(client_jobs), 1U, 65536U),
		.bindings = features->bindings,
		.syncs = TRIGA_MAX_SYNCS,
		.alignment = features->alignment ?: 1,
		.timeout_ms = triga_timeout_ms(),
		.relocations = features->flags & DRM_TRIGA_DEVICE_OPAQUE ? TRIGA_MAX_RELOCATIONS :
									   0,
		.dma_mask = dma_get_mask(tdev->drm.dev),
	};
}

static int __init triga_init(void)
{
	triga_wq = alloc_workqueue("triga", WQ_UNBOUND, 0);
	return triga_wq ? 0 : -ENOMEM;
}
module_init(triga_init);

static void __exit triga_exit(void)
{
	destroy_workqueue(triga_wq);
}
module_exit(triga_exit);

TRIGA_IMPORT_DMA_BUF();
MODULE_DESCRIPTION("Tensor memory and job queues for neural network accelerators");
MODULE_LICENSE("Dual MIT/GPL");
