/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM triga

#if !defined(TRIGA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TRIGA_TRACE_H

#include <linux/tracepoint.h>

#include "core.h"

/* clang-format off */
DECLARE_EVENT_CLASS(triga_bo,
		    TP_PROTO(const struct triga_bo *bo, u64 offset, u64 size, u32 flags),
		    TP_ARGS(bo, offset, size, flags),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, buffer)
				     __field(u64, offset)
				     __field(u64, size)
				     __field(u32, device)
				     __field(u32, flags)),
		    TP_fast_assign(__entry->client = bo->payer->id;
				   __entry->buffer = bo->id;
				   __entry->offset = offset;
				   __entry->size = size;
				   __entry->device = to_triga_device(bo->shmem.base.dev)->number;
				   __entry->flags = flags;),
		    TP_printk("device=%u client=%llu buffer=%llu offset=%llu size=%llu flags=0x%x",
			      __entry->device, __entry->client, __entry->buffer, __entry->offset,
			      __entry->size, __entry->flags));

#define TRIGA_BO_EVENT(name)									\
	DEFINE_EVENT(triga_bo, name,								\
		     TP_PROTO(const struct triga_bo *bo, u64 offset, u64 size, u32 flags),	\
		     TP_ARGS(bo, offset, size, flags))

TRIGA_BO_EVENT(triga_bo_create);
TRIGA_BO_EVENT(triga_bo_import);
TRIGA_BO_EVENT(triga_bo_sync);
TRIGA_BO_EVENT(triga_bo_free);

DECLARE_EVENT_CLASS(triga_claim,
		    TP_PROTO(const struct triga_claim *claim, int error),
		    TP_ARGS(claim, error),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, job)
				     __field(u64, tag)
				     __field(u32, device)
				     __field(u32, engine)
				     __field(u32, queue)
				     __field(int, error)),
		    TP_fast_assign(__entry->client = claim->queue->client->id;
				   __entry->job = claim->number;
				   __entry->tag = claim->tag;
				   __entry->device = claim->queue->engine->tdev->number;
				   __entry->engine = claim->queue->engine->index;
				   __entry->queue = claim->queue->id;
				   __entry->error = error;),
		    TP_printk("device=%u engine=%u client=%llu queue=%u job=%llu tag=0x%llx error=%d",
			      __entry->device, __entry->engine, __entry->client, __entry->queue,
			      __entry->job, __entry->tag, __entry->error));

#define TRIGA_CLAIM_EVENT(name)							\
	DEFINE_EVENT(triga_claim, name,						\
		     TP_PROTO(const struct triga_claim *claim, int error),	\
		     TP_ARGS(claim, error))

TRIGA_CLAIM_EVENT(triga_job_submit);
TRIGA_CLAIM_EVENT(triga_job_ready);
TRIGA_CLAIM_EVENT(triga_job_start);
TRIGA_CLAIM_EVENT(triga_job_interrupt);
TRIGA_CLAIM_EVENT(triga_job_done);
TRIGA_CLAIM_EVENT(triga_job_timeout);
TRIGA_CLAIM_EVENT(triga_job_reset);
TRIGA_CLAIM_EVENT(triga_turn_request);
TRIGA_CLAIM_EVENT(triga_turn_begin);
TRIGA_CLAIM_EVENT(triga_turn_end);

TRACE_EVENT(triga_power_resume,
	    TP_PROTO(const struct triga_device *tdev, u64 took_ns, int error),
	    TP_ARGS(tdev, took_ns, error),
	    TP_STRUCT__entry(__field(u64, took_ns)
			     __field(u32, device)
			     __field(int, error)),
	    TP_fast_assign(__entry->took_ns = took_ns;
			   __entry->device = tdev->number;
			   __entry->error = error;),
	    TP_printk("device=%u took_ns=%llu error=%d",
		      __entry->device, __entry->took_ns, __entry->error));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
