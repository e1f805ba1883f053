/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every difference between the kernels that we support. The top-level Kbuild probes for them. */
#ifndef TRIGA_COMPAT_H
#define TRIGA_COMPAT_H

#include <drm/gpu_scheduler.h>
#include <linux/module.h>

#ifdef TRIGA_HAVE_BARE_NAMESPACE
#define TRIGA_IMPORT_DMA_BUF() MODULE_IMPORT_NS(DMA_BUF)
#else
#define TRIGA_IMPORT_DMA_BUF() MODULE_IMPORT_NS("DMA_BUF")
#endif

/* A scheduler with a workqueue of its own and no timeout. */
static inline int triga_sched_init(struct drm_gpu_scheduler *sched,
				   const struct drm_sched_backend_ops *ops, u32 credits,
				   const char *name, struct device *dev)
{
#ifdef TRIGA_HAVE_SCHED_INIT_ARGS
	const struct drm_sched_init_args args = {
		.ops = ops,
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
		.credit_limit = credits,
		.timeout = MAX_SCHEDULE_TIMEOUT,
		.name = name,
		.dev = dev,
	};

	return drm_sched_init(sched, &args);
#else
	return drm_sched_init(sched, ops, NULL, DRM_SCHED_PRIORITY_COUNT, credits, 0,
			      MAX_SCHEDULE_TIMEOUT, NULL, NULL, name, dev);
#endif
}

static inline int triga_sched_job_init(struct drm_sched_job *job, struct drm_sched_entity *entity,
				       u64 client)
{
#ifdef TRIGA_HAVE_SCHED_CLIENT_ID
	return drm_sched_job_init(job, entity, 1, NULL, client);
#else
	return drm_sched_job_init(job, entity, 1, NULL);
#endif
}

#endif
