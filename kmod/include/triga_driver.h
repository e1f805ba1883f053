/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a vendor's driver fills in, and the three functions that it calls.
 *
 * The driver owns probe, interrupts, clocks and firmware. The core owns the device node, memory,
 * queues, fences, timeouts and power management, and the device's drvdata. Fields are only ever
 * added to these structs, and zero in a new one keeps the old behaviour.
 */
#ifndef TRIGA_DRIVER_H
#define TRIGA_DRIVER_H

#include <linux/device.h>
#include <linux/pm.h>
#include <linux/scatterlist.h>

#include "triga_accel.h"

#define TRIGA_MAX_ENGINES 8
#define TRIGA_MAX_BINDINGS 64
#define TRIGA_ANSWER_BYTES 256

/**
 * struct triga_features - What a device is and can do.
 * @name: the model, which also names its command set.
 * @firmware: the firmware's version, or empty.
 * @command_version: of the command set.
 * @flags: any of DRM_TRIGA_DEVICE_ISOLATED, _COHERENT, _CONTIGUOUS and _OPAQUE. Claim the first
 *	only if a validator or an MMU keeps every job within its bindings.
 * @engines: a short name for each part that runs one job at a time; empty after the last.
 *	Any program may be run on any of them, so unlike engines need a device each.
 * @buffer_bytes: the most in one buffer, or 0 for the core's own limit.
 * @program_bytes: the most in one program.
 * @bindings: the most of one job, up to TRIGA_MAX_BINDINGS.
 * @alignment: of a binding's offset, and of a contiguous buffer's address: a power of two, or 0
 *	for none.
 * @clock_khz: the rate of &triga_result.cycles, or 0 if the device counts none.
 */
struct triga_features {
	char name[DRM_TRIGA_NAME_BYTES];
	char firmware[DRM_TRIGA_NAME_BYTES];
	u32 command_version;
	u32 flags;
	char engines[TRIGA_MAX_ENGINES][DRM_TRIGA_NAME_BYTES];
	u64 buffer_bytes;
	u32 program_bytes;
	u32 bindings;
	u32 alignment;
	u32 clock_khz;
};

/**
 * struct triga_buffer - Pinned memory that is mapped for the device's DMA.
 * @sgt: its bus addresses. Those of an imported buffer need not be aligned to pages.
 * @size: its bytes, a multiple of PAGE_SIZE.
 * @priv: for the driver's map and unmap.
 * @address: of its first byte as the device sees it, for relocations. The core sets it for
 *	contiguous memory. A driver with an MMU and opaque programs sets it in its map.
 */
struct triga_buffer {
	struct sg_table *sgt;
	u64 size;
	void *priv;
	u64 address;
};

/**
 * struct triga_binding - A range of a buffer, which the core has checked.
 * @buffer: NULL if the binding is empty.
 * @offset: of its first byte.
 * @size: its bytes.
 * @access: DRM_TRIGA_ACCESS_*.
 */
struct triga_binding {
	struct triga_buffer *buffer;
	u64 offset;
	u64 size;
	u32 access;
};

/**
 * struct triga_need - What a program does with one binding.
 * @size: it stays within so many bytes from the start.
 * @access: DRM_TRIGA_ACCESS_*, or 0 if it does not use the binding.
 */
struct triga_need {
	u64 size;
	u32 access;
};

/**
 * struct triga_job - One run of a program.
 * @engine: on which.
 * @client: whose it is; never 0, and never used again. Leave nothing of one client's for the next.
 * @tag: the client's value for traces.
 * @program: the validated or relocated commands, which no client can map. Heed their offset.
 * @binding_count: how many @bindings there are.
 * @bindings: each has at least what the program needs.
 */
struct triga_job {
	unsigned int engine;
	u64 client;
	u64 tag;
	struct triga_binding program;
	u32 binding_count;
	struct triga_binding *bindings;
};

/**
 * struct triga_result - How a job ended.
 * @cause: DRM_TRIGA_CAUSE_NONE, _MEMORY or _COMMAND if the engine is idle and fit for the next
 *	job. With _DEVICE or _TIMEOUT it may be in any state, and the core resets it.
 * @detail: for &drm_triga_queue_query.detail.
 * @cycles: that it took.
 */
struct triga_result {
	enum drm_triga_cause cause;
	u64 detail;
	u64 cycles;
};

/**
 * struct triga_driver - The vendor's table.
 *
 * Each entry may sleep, and returns 0 or a negative errno unless it says otherwise. For one
 * engine, @run, @dump and @reset are called one at a time, with the power on. Fences wait for
 * those three, so they must end in bounded time and allocate with GFP_NOWAIT only. @query,
 * @validate, @map and @unmap are called at any time, in parallel, and with the power off too.
 */
struct triga_driver {
	/** @init: Start the device, which is left powered, and fill in @features. */
	int (*init)(void *priv, struct triga_features *features);
	/** @fini: Stop the device, even mid-job. No DMA or triga_job_done() may follow. */
	void (*fini)(void *priv);
	/**
	 * @query: Optional. Answer a DEV_QUERY of DRM_TRIGA_QUERY_VENDOR or above into
	 * TRIGA_ANSWER_BYTES of zeros. Returns the answer's size, or -EINVAL.
	 */
	int (*query)(void *priv, u32 type, u32 index, void *answer);
	/**
	 * @validate: Check that commands can do nothing but touch their bindings, and say how in
	 * @needs, which starts as &triga_features.bindings zeroed entries. Else return -ENOEXEC,
	 * with the offset of the command at fault. NULL if, and only if, programs are opaque.
	 */
	int (*validate)(void *priv, const void *commands, size_t size, struct triga_need *needs,
			u32 *fault_offset);
	/**
	 * @run: Start a job on its idle engine, and see to a call of triga_job_done(). The job is
	 * valid until that call or @reset. An error resets the engine.
	 */
	int (*run)(void *priv, const struct triga_job *job);
	/**
	 * @reset: Abandon the engine's job and make it fit for the next. Even if this fails, no DMA
	 * or triga_job_done() for that job may follow; it is then tried again before the next job.
	 */
	int (*reset)(void *priv, unsigned int engine);
	/**
	 * @map: Optional. Make what the device needs to reach a buffer, or refuse the buffer: with
	 * -EADDRNOTAVAIL if it is out of reach.
	 */
	int (*map)(void *priv, struct triga_buffer *buffer);
	/** @unmap: Undo @map. For buffers that outlive the device, it comes after @fini. */
	void (*unmap)(void *priv, struct triga_buffer *buffer);
	/**
	 * @power: Optional. Switch the idle device off or on again. If switching on fails after a
	 * system suspend, the core goes on as if it had not, and calls @reset before the next job.
	 */
	int (*power)(void *priv, bool on);
	/** @dump: Optional. Describe an engine before its reset, as a string for a devcoredump. */
	void (*dump)(void *priv, unsigned int engine, char *text, size_t size);
};

/**
 * triga_device_register() - Start a device and give it a node. Call it last in probe.
 * @dev: the device, with its DMA mask set.
 * @driver: its table.
 * @priv: the first argument of each entry.
 *
 * Return: 0, or a negative errno.
 */
int triga_device_register(struct device *dev, const struct triga_driver *driver, void *priv);

/**
 * triga_device_unregister() - Fail a device's jobs and remove its node. Call it first in remove.
 * @dev: the device.
 *
 * It waits for no client. When it returns, the core is done with the table and its @priv.
 */
void triga_device_unregister(struct device *dev);

/**
 * triga_job_done() - Report the end of an engine's job, from any context.
 * @dev: the device.
 * @engine: its index.
 * @result: how the job ended. It is ignored if the core has given up on the job.
 */
void triga_job_done(struct device *dev, unsigned int engine, const struct triga_result *result);

/**
 * triga_binding_address() - Where the device finds a binding or a program.
 * @binding: not an empty one.
 *
 * Return: the address of its first byte.
 */
static inline u64 triga_binding_address(const struct triga_binding *binding)
{
	return binding->buffer->address + binding->offset;
}

/* For &device_driver.pm. */
extern const struct dev_pm_ops triga_pm_ops;

#endif
