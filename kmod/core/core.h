/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The core's own objects. Only triga.ko and triga_gpuq.ko see them.
 *
 * References: a run holds its queue and buffers; a queue its client and device; a buffer the
 * client that pays for it; a job's fence its engine.
 *
 * Locks, outermost first: a queue's submit_lock or the device's bo_lock; reservations; the locks
 * of fences; an engine's lock. So no job's fence is signalled under an engine's lock.
 */
#ifndef TRIGA_CORE_H
#define TRIGA_CORE_H

#include <drm/drm_device.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_gem_shmem_helper.h>
#include <linux/cleanup.h>
#include <linux/kref.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "triga_driver.h"

#define TRIGA_MAX_QUEUES 64
#define TRIGA_MAX_SYNCS 64
#define TRIGA_MAX_STRUCT_BYTES 4096
#define TRIGA_MAX_RELOCATIONS 262144
#define TRIGA_PRIORITIES 3

struct triga_claim;
struct triga_queue;

/* What triga_gpuq.ko adds to a device. It is not unregistered while a file is open. */
struct triga_turn_ops {
	struct module *owner;
	int (*begin)(struct drm_file *file, struct drm_triga_turn_begin *args);
	int (*end)(struct drm_file *file, struct drm_triga_turn_end *args);
	/* The queue is destroyed: end its turn. */
	void (*revoke)(struct triga_queue *queue);
	void (*grant)(struct triga_claim *claim, bool cancelled);
};

struct triga_device {
	struct drm_device drm;
	const struct triga_driver *driver;
	const struct triga_turn_ops *turns;
	void *priv;
	u32 number; /* N of accelN, or of renderDN */
	struct triga_features features;
	unsigned int engine_count;
	struct triga_engine *engines[TRIGA_MAX_ENGINES];
	atomic_t runs; /* that are in a scheduler */
	struct mutex bo_lock; /* guards @bos, and their mappings against unplug */
	struct list_head bos;
};

struct triga_engine {
	struct kref ref;
	struct triga_device *tdev; /* which a fence's reference does not keep */
	unsigned int index;
	char name[DRM_TRIGA_NAME_BYTES];
	struct drm_gpu_scheduler sched;
	struct delayed_work watchdog; /* on the scheduler's ordered workqueue */
	wait_queue_head_t idle;
	bool broken; /* its last reset or power-on failed */

	spinlock_t lock; /* guards the rest, and its claims, shares and queues' status */
	struct list_head queues; /* that have claims */
	struct triga_queue *holder; /* whose claim has been granted */
	struct triga_run *running; /* on the hardware */
	struct triga_result failure; /* what the watchdog will report for @running */
	u64 start_ns; /* since when the holder is using it, or 0 */
	u64 round; /* counts grants */
	u64 clock_ns[TRIGA_PRIORITIES]; /* the service of a client that always had a claim */
	u32 rivals[TRIGA_PRIORITIES]; /* the clients that competed in this round */
	u64 jobs, busy_ns, resets;
	bool paused, gone;
};

/* One client's use of one engine. */
struct triga_share {
	u64 service_ns[TRIGA_PRIORITIES];
	u64 round[TRIGA_PRIORITIES]; /* the last in which it competed */
	u64 busy_ns, cycles, jobs;
};

struct triga_client {
	struct kref ref;
	u64 id;
	struct xarray queues;
	u32 next_queue;
	atomic_t queue_count, jobs;
	atomic64_t bytes;
	struct triga_share shares[TRIGA_MAX_ENGINES];
};

struct triga_queue {
	struct kref ref;
	struct triga_client *client;
	struct triga_engine *engine;
	u32 id;
	unsigned int level; /* its priority, from 0 for the lowest */
	struct mutex submit_lock; /* keeps claims, fences and the entity in one order */
	struct drm_sched_entity entity;

	struct list_head link;
	struct list_head claims;
	struct drm_triga_queue_query status;
	bool banned;
};

/* A job's or a turn's request for an engine. */
struct triga_claim {
	struct list_head link;
	struct triga_queue *queue;
	u64 number, tag;
	bool ready;
};

struct triga_wait {
	struct dma_fence_cb cb;
	struct dma_fence *fence;
	struct triga_run *run;
};

/* A job as the core sees it. */
struct triga_run {
	struct drm_sched_job base;
	struct triga_claim claim;
	struct dma_fence *grant; /* its only dependency in drm_sched: the arbiter signals it */
	struct dma_fence *done;
	bool holds_engine;
	struct triga_wait *waits;
	unsigned int wait_count;
	atomic_t unmet; /* waits, plus 1 until it is pushed */
	struct work_struct release, retire;
	struct triga_job job;
	struct triga_binding bindings[];
};

struct triga_bo {
	struct drm_gem_shmem_object shmem;
	struct triga_buffer buffer;
	struct list_head link; /* in the device's, while it is mapped for it */
	struct triga_client *payer;
	struct dma_buf *import;
	struct dma_buf_attachment *attachment; /* to @import, while it is mapped */
	struct list_head importers; /* other devices' mappings, under its reservation */
	u64 id;
	size_t overhead; /* kernel memory that is paid for with it */
	bool pinned, exported;
	struct sg_table *block; /* contiguous memory, in place of shmem's */
	struct page **pages; /* of @block */
	struct triga_need *needs; /* set if it is a program */
	u32 need_count, program_bytes, relocation_count;
	struct drm_triga_relocation *relocations;
	u8 *commands; /* mapped while there are relocations, with a copy for each engine */
};

#define to_triga_device(dev) container_of(dev, struct triga_device, drm)
#define to_triga_bo(obj) container_of(obj, struct triga_bo, shmem.base)
#define triga_buffer_bo(memory) container_of(memory, struct triga_bo, buffer)

/* Each is in the file of its noun. */
drm_ioctl_t triga_dev_query_ioctl, triga_bo_create_ioctl, triga_bo_sync_ioctl,
	triga_program_create_ioctl, triga_queue_create_ioctl, triga_queue_destroy_ioctl,
	triga_queue_query_ioctl, triga_turn_begin_ioctl, triga_turn_end_ioctl, triga_submit_ioctl;

/* module.c */
extern struct workqueue_struct *triga_wq;
unsigned int triga_timeout_ms(void);
bool triga_uses_render_node(void);
bool triga_device_forbidden(const struct triga_device *tdev, bool audit);
void triga_device_limits(const struct triga_device *tdev, struct drm_triga_limits *limits);

/* device.c */
int triga_device_add(struct device *dev, const struct triga_driver *driver, void *priv,
		     const struct triga_turn_ops *turns);

/* client.c */
extern const struct drm_driver triga_accel_driver, triga_render_driver;
void triga_client_put(struct triga_client *client);

/* query.c */
void triga_show_fdinfo(struct drm_printer *printer, struct drm_file *file);

/* bo.c */
struct drm_gem_object *triga_bo_alloc(struct drm_device *drm, size_t size);
struct triga_bo *triga_bo_create(struct drm_file *file, u64 size, size_t overhead);
struct triga_bo *triga_bo_lookup(struct drm_file *file, u32 handle, bool program);
int triga_bo_map(struct triga_bo *bo);
void triga_bo_unmap_all(struct triga_device *tdev);
void triga_bo_sync(struct triga_bo *bo, u64 offset, u64 size, bool to_device);

/* contiguous.c */
extern const struct vm_operations_struct triga_contiguous_vm_ops;
int triga_contiguous_alloc(struct triga_bo *bo);
void triga_contiguous_free(struct triga_bo *bo);
int triga_contiguous_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma);
struct sg_table *triga_contiguous_get_sg_table(struct drm_gem_object *obj);
int triga_contiguous_vmap(struct drm_gem_object *obj, struct iosys_map *map);
void triga_contiguous_vunmap(struct drm_gem_object *obj, struct iosys_map *map);

/* reach.c */
int triga_bo_check_reach(const struct triga_bo *bo);

/* relocation.c */
int triga_relocations_read(struct triga_bo *program, struct drm_triga_program_create *args);
int triga_relocations_check(const struct triga_job *job);
void triga_relocations_apply(const struct triga_job *job);

/* prime.c */
struct dma_buf *triga_prime_export(struct drm_gem_object *obj, int flags);
struct drm_gem_object *triga_prime_import(struct drm_device *drm, struct dma_buf *dmabuf);

/* queue.c */
struct triga_queue *triga_queue_lookup(struct drm_file *file, u32 id);
void triga_queue_put(struct triga_queue *queue);
void triga_queue_destroy(struct triga_queue *queue);

/* arbiter.c: all need the engine's lock. */
void triga_claim_add(struct triga_claim *claim);
void triga_claim_remove(struct triga_claim *claim);
int triga_claim_record(const struct triga_claim *claim, const struct triga_result *result);
void triga_engine_charge(struct triga_engine *engine, u64 cycles);
void triga_engine_dispatch(struct triga_engine *engine);
void triga_engine_release(struct triga_engine *engine);

/* engine.c */
int triga_engine_create(struct triga_device *tdev, unsigned int index);
void triga_engine_put(struct triga_engine *engine);
void triga_engine_stop(struct triga_engine *engine);
void triga_engine_drain(struct triga_engine *engine);
void triga_engine_start_job(struct triga_engine *engine, struct triga_run *run);

/* run.c */
extern const struct drm_sched_backend_ops triga_sched_ops;
struct triga_run *triga_run_alloc(struct triga_queue *queue, u32 binding_count, u64 tag);
void triga_run_free(struct triga_run *run);
u64 triga_run_push(struct triga_run *run);
void triga_run_grant(struct triga_claim *claim, bool cancelled);
void triga_run_end(struct triga_run *run, const struct triga_result *result);

/* dump.c */
void triga_dump(const struct triga_run *run, const struct triga_result *result);

/* power.c */
void triga_power_init(struct triga_device *tdev);
void triga_power_fini(struct triga_device *tdev);
int triga_power_get(struct triga_device *tdev);
void triga_power_put(struct triga_device *tdev);

static inline void triga_bo_put(struct triga_bo *bo)
{
	drm_gem_object_put(IS_ERR_OR_NULL(bo) ? NULL : &bo->shmem.base);
}

/* As a CLASS(), holds off an unplug within a scope. It is negative if the device is gone. */
static inline int triga_enter(struct drm_device *drm)
{
	int section;

	return drm_dev_enter(drm, &section) ? section : -ENODEV;
}

DEFINE_CLASS(triga_enter, int, _T < 0 ? (void)0 : drm_dev_exit(_T), triga_enter(drm),
	     struct drm_device *drm)
DEFINE_FREE(triga_bo, struct triga_bo *, triga_bo_put(_T))
DEFINE_FREE(triga_queue, struct triga_queue *, _T ? triga_queue_put(_T) : (void)0)

static inline bool triga_bo_contains(const struct triga_bo *bo, u64 offset, u64 size)
{
	return size && size <= bo->buffer.size && offset <= bo->buffer.size - size;
}

static inline bool triga_array_fits(const struct drm_triga_array *array, u32 limit)
{
	return !array->count ||
	       (array->count <= limit && array->stride && array->stride <= TRIGA_MAX_STRUCT_BYTES);
}

static inline int triga_array_read(const struct drm_triga_array *array, u32 index, void *element,
				   size_t size)
{
	const void __user *source = u64_to_user_ptr(array->pointer) + index * array->stride;

	return copy_struct_from_user(element, size, source, array->stride);
}

/* From one engine's copy of a relocated program to the next. They share no page. */
static inline u64 triga_program_stride(const struct triga_device *tdev, u32 program_bytes)
{
	return round_up((u64)program_bytes, max_t(u64, tdev->features.alignment, PAGE_SIZE));
}

/* For an index that came from userspace, and is below the count. */
static inline struct triga_engine *triga_engine_at(const struct triga_device *tdev, u32 index)
{
	return tdev->engines[array_index_nospec(index, TRIGA_MAX_ENGINES)];
}

static inline struct triga_share *triga_queue_share(const struct triga_queue *queue)
{
	return &queue->client->shares[queue->engine->index];
}

#endif
