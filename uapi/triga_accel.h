/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The ioctls of a Triga device node, whose DRM driver is named "triga". It is in /dev/accel, or
 * a render node in /dev/dri where the kernel lacks DRM_ACCEL.
 *
 * How the interface grows:
 *
 * - Numbers never change, and structs only grow at the end. Zero in a new
 *   field means what the struct meant without it.
 * - A shorter struct than the kernel's is filled up with zeros. A longer one is
 *   accepted if the part that the kernel does not know is zero, and refused with
 *   E2BIG if not. This holds for an ioctl's argument, whose size is in the
 *   ioctl's number, and for the elements of an array, whose size is its stride.
 * - Unknown flags, and padding that is not zero, are refused with EINVAL.
 * - Structs have the same layout in 32-bit and 64-bit processes.
 *
 * Any ioctl may fail with EFAULT, ENOMEM, or ENODEV once the device is gone.
 *
 * A client is an open file. Handles are closed, exported and imported, and
 * syncobjs made, waited for and turned into sync_files, by DRM's own ioctls.
 * An import fails with EADDRNOTAVAIL if the device cannot reach the memory: it is
 * scattered and the device needs it contiguous, or it is misaligned, or beyond the
 * device's addresses. Copy it to a buffer from BO_CREATE then.
 */
#ifndef TRIGA_ACCEL_H
#define TRIGA_ACCEL_H

#ifdef __KERNEL__
#include <drm/drm.h>
#else
#include <drm.h>
#endif

#define DRM_TRIGA_DEV_QUERY 0x00
#define DRM_TRIGA_BO_CREATE 0x01
#define DRM_TRIGA_BO_SYNC 0x02
#define DRM_TRIGA_PROGRAM_CREATE 0x03
#define DRM_TRIGA_QUEUE_CREATE 0x04
#define DRM_TRIGA_QUEUE_DESTROY 0x05
#define DRM_TRIGA_QUEUE_QUERY 0x06
#define DRM_TRIGA_SUBMIT 0x07
#define DRM_TRIGA_TURN_BEGIN 0x08
#define DRM_TRIGA_TURN_END 0x09

#define DRM_TRIGA_IOCTL(name, type) DRM_IOWR(DRM_COMMAND_BASE + DRM_TRIGA_##name, struct type)
#define DRM_IOCTL_TRIGA_DEV_QUERY DRM_TRIGA_IOCTL(DEV_QUERY, drm_triga_dev_query)
#define DRM_IOCTL_TRIGA_BO_CREATE DRM_TRIGA_IOCTL(BO_CREATE, drm_triga_bo_create)
#define DRM_IOCTL_TRIGA_BO_SYNC DRM_TRIGA_IOCTL(BO_SYNC, drm_triga_bo_sync)
#define DRM_IOCTL_TRIGA_PROGRAM_CREATE DRM_TRIGA_IOCTL(PROGRAM_CREATE, drm_triga_program_create)
#define DRM_IOCTL_TRIGA_QUEUE_CREATE DRM_TRIGA_IOCTL(QUEUE_CREATE, drm_triga_queue_create)
#define DRM_IOCTL_TRIGA_QUEUE_DESTROY DRM_TRIGA_IOCTL(QUEUE_DESTROY, drm_triga_queue_destroy)
#define DRM_IOCTL_TRIGA_QUEUE_QUERY DRM_TRIGA_IOCTL(QUEUE_QUERY, drm_triga_queue_query)
#define DRM_IOCTL_TRIGA_SUBMIT DRM_TRIGA_IOCTL(SUBMIT, drm_triga_submit)
#define DRM_IOCTL_TRIGA_TURN_BEGIN DRM_TRIGA_IOCTL(TURN_BEGIN, drm_triga_turn_begin)
#define DRM_IOCTL_TRIGA_TURN_END DRM_TRIGA_IOCTL(TURN_END, drm_triga_turn_end)

/* Of a name, with its NUL. */
#define DRM_TRIGA_NAME_BYTES 32

/**
 * struct drm_triga_array - An array in the caller's memory.
 * @pointer: its address.
 * @count: how many elements it has. If 0, the other fields are ignored.
 * @stride: the size of an element, from 1 to 4096; else EINVAL.
 */
struct drm_triga_array {
	__u64 pointer;
	__u32 count;
	__u32 stride;
};

/**
 * enum drm_triga_query - What DEV_QUERY can be asked.
 * @DRM_TRIGA_QUERY_DEVICE: a &struct drm_triga_device_info.
 * @DRM_TRIGA_QUERY_ENGINE: a &struct drm_triga_engine_info, by index.
 * @DRM_TRIGA_QUERY_LIMITS: a &struct drm_triga_limits.
 * @DRM_TRIGA_QUERY_VENDOR: this and higher numbers are defined by the device.
 */
enum drm_triga_query {
	DRM_TRIGA_QUERY_DEVICE,
	DRM_TRIGA_QUERY_ENGINE,
	DRM_TRIGA_QUERY_LIMITS,
	DRM_TRIGA_QUERY_VENDOR = 0x10000,
};

/**
 * struct drm_triga_dev_query - Ask about the device.
 * @type: an &enum drm_triga_query; an unknown one gives EINVAL.
 * @index: which one, where there are several; else 0. Past the last gives EINVAL.
 * @pointer: receives as much of the answer as fits, and then zeros.
 * @size: in, the bytes at @pointer, from 0 to 4096 (else EINVAL); out, those of the answer.
 * @pad: zero.
 */
struct drm_triga_dev_query {
	__u32 type;
	__u32 index;
	__u64 pointer;
	__u32 size;
	__u32 pad;
};

/*
 * No client's job can reach another client's memory. Without this a job can reach any memory,
 * so SUBMIT needs CAP_SYS_RAWIO, or the module's parameter allow_unisolated.
 */
#define DRM_TRIGA_DEVICE_ISOLATED 0x1U
/* The device sees the CPU's caches, so it needs no BO_SYNC. */
#define DRM_TRIGA_DEVICE_COHERENT 0x2U
/* The queues hand out turns, and run no programs. */
#define DRM_TRIGA_DEVICE_TURNS 0x4U
/* Each buffer is one range of bus addresses, and an import has to be. */
#define DRM_TRIGA_DEVICE_CONTIGUOUS 0x8U
/* The kernel does not understand programs. They find their bindings by relocations. */
#define DRM_TRIGA_DEVICE_OPAQUE 0x10U
/* The device is not isolated, and the caller may not submit to it at present. */
#define DRM_TRIGA_DEVICE_FORBIDDEN 0x20U

/**
 * struct drm_triga_device_info - The device's identity.
 * @name: the model, which also names its command set.
 * @firmware: the firmware's version as text, or empty.
 * @command_version: of the command set. Later ones run the programs of earlier ones.
 * @flags: DRM_TRIGA_DEVICE_*.
 * @engine_count: engines are numbered from 0.
 * @pad: zero.
 * @client: the caller's number, as in tracepoints and fdinfo's drm-client-id.
 */
struct drm_triga_device_info {
	char name[DRM_TRIGA_NAME_BYTES];
	char firmware[DRM_TRIGA_NAME_BYTES];
	__u32 command_version;
	__u32 flags;
	__u32 engine_count;
	__u32 pad;
	__u64 client;
};

/**
 * struct drm_triga_engine_info - A part of the device that runs one job at a time.
 * @name: as in fdinfo's drm-engine-NAME.
 * @jobs: how many jobs or turns it has had, of all clients.
 * @busy_ns: how long they took.
 * @resets: how often it has been reset.
 */
struct drm_triga_engine_info {
	char name[DRM_TRIGA_NAME_BYTES];
	__u64 jobs;
	__u64 busy_ns;
	__u64 resets;
};

/**
 * struct drm_triga_limits - What one client may have.
 * @client_bytes: in buffers and programs that it made, or imported from another
 *	device. Each counts as at least 64 KiB, until its last handle, mapping,
 *	dma-buf and job are gone.
 * @buffer_bytes: in one buffer.
 * @program_bytes: in one program.
 * @queues: queues.
 * @jobs: unfinished jobs, over all its queues.
 * @bindings: bindings of one job.
 * @syncs: waits of one job, and signals.
 * @alignment: of a binding's offset.
 * @timeout_ms: how long a job may run, or a turn last.
 * @relocations: of one program; 0 unless the device is DRM_TRIGA_DEVICE_OPAQUE.
 * @dma_mask: the highest bus address that the device can use.
 */
struct drm_triga_limits {
	__u64 client_bytes;
	__u64 buffer_bytes;
	__u32 program_bytes;
	__u32 queues;
	__u32 jobs;
	__u32 bindings;
	__u32 syncs;
	__u32 alignment;
	__u32 timeout_ms;
	__u32 relocations;
	__u64 dma_mask;
};

/**
 * struct drm_triga_bo_create - Make a buffer of zeros.
 * @size: in, from 1 to &drm_triga_limits.buffer_bytes (else EINVAL); out, rounded up to pages.
 * @flags: none yet.
 * @handle: out, a GEM handle.
 * @mmap_offset: out, where to mmap() the device's file for it.
 *
 * EDQUOT: the client's memory is used up. An imported buffer, whose import has
 * the same limits, is mapped through its dma-buf.
 */
struct drm_triga_bo_create {
	__u64 size;
	__u32 flags;
	__u32 handle;
	__u64 mmap_offset;
};

/* After the CPU has written, and before the device uses it. */
#define DRM_TRIGA_SYNC_TO_DEVICE 0x1U
/* After the device has written, and before the CPU reads. */
#define DRM_TRIGA_SYNC_TO_CPU 0x2U

/**
 * struct drm_triga_bo_sync - Maintain the CPU's caches for a range. It waits for no job.
 * @handle: a buffer; else ENOENT.
 * @flags: exactly one DRM_TRIGA_SYNC_TO_*.
 * @offset: where the range starts.
 * @size: its bytes, at least 1 and all within the buffer; else EINVAL.
 *
 * It serves this device's view of the buffer, also of an imported one.
 */
struct drm_triga_bo_sync {
	__u32 handle;
	__u32 flags;
	__u64 offset;
	__u64 size;
};

/**
 * enum drm_triga_relocation_type - How an address is written, always little-endian.
 * @DRM_TRIGA_RELOCATION_64: as 8 bytes.
 * @DRM_TRIGA_RELOCATION_32: as 4 bytes. SUBMIT gives EOVERFLOW unless the range is below 4 GiB.
 * @DRM_TRIGA_RELOCATION_LOW_32: its lower half, as 4 bytes.
 * @DRM_TRIGA_RELOCATION_HIGH_32: its upper half, as 4 bytes.
 */
enum drm_triga_relocation_type {
	DRM_TRIGA_RELOCATION_64,
	DRM_TRIGA_RELOCATION_32,
	DRM_TRIGA_RELOCATION_LOW_32,
	DRM_TRIGA_RELOCATION_HIGH_32,
};

/* As a relocation's binding: the program itself, which can only be read. */
#define DRM_TRIGA_BINDING_PROGRAM 0xffffffffU

/**
 * struct drm_triga_relocation - A place in an opaque program that gets an address for each job.
 * @offset: of the bytes to replace. They lie within the program, and after those of the
 *	relocation before.
 * @type: an &enum drm_triga_relocation_type.
 * @binding: below &drm_triga_limits.bindings, or DRM_TRIGA_BINDING_PROGRAM.
 * @access: DRM_TRIGA_ACCESS_*, at least one: what the program does with the range.
 * @start: of the range in the binding. The device's address of that byte is written.
 * @size: of the range, at least 1. SUBMIT checks that the binding holds it.
 */
struct drm_triga_relocation {
	__u32 offset;
	__u32 type;
	__u32 binding;
	__u32 access;
	__u64 start;
	__u64 size;
};

/**
 * struct drm_triga_program_create - Copy and validate commands, once for all their runs.
 * @commands: their address.
 * @size: their bytes, from 1 to &drm_triga_limits.program_bytes; else EINVAL.
 * @flags: none yet.
 * @handle: out, a GEM handle that cannot be mapped, exported or bound as data.
 * @binding_count: out, the highest binding that it uses, plus 1.
 * @fault_offset: out, with ENOEXEC, the offset of the command that the validator refused, or
 *	the &drm_triga_relocation.offset of the first relocation that breaks a rule.
 * @pad: zero.
 * @relocations: &struct drm_triga_relocation, up to &drm_triga_limits.relocations; else EINVAL.
 *
 * EDQUOT: the client's memory is used up. EOPNOTSUPP: the device hands out turns.
 */
struct drm_triga_program_create {
	__u64 commands;
	__u32 size;
	__u32 flags;
	__u32 handle;
	__u32 binding_count;
	__u32 fault_offset;
	__u32 pad;
	struct drm_triga_array relocations;
};

/**
 * enum drm_triga_priority - A ready job goes before all of lower priority, but stops none.
 * @DRM_TRIGA_PRIORITY_LOW: runs when nothing else is ready.
 * @DRM_TRIGA_PRIORITY_NORMAL: the default.
 * @DRM_TRIGA_PRIORITY_HIGH: needs CAP_SYS_NICE; else EACCES.
 *
 * Clients of equal priority get equal shares of an engine's time.
 */
enum drm_triga_priority {
	DRM_TRIGA_PRIORITY_LOW = -1,
	DRM_TRIGA_PRIORITY_NORMAL = 0,
	DRM_TRIGA_PRIORITY_HIGH = 1,
};

/**
 * struct drm_triga_queue_create - Make a queue, whose jobs run in order.
 * @engine: its index; else EINVAL.
 * @priority: an &enum drm_triga_priority; else EINVAL.
 * @flags: none yet.
 * @queue: out, its number, which is never 0.
 *
 * EDQUOT: the client has all the queues that it may.
 */
struct drm_triga_queue_create {
	__u32 engine;
	__s32 priority;
	__u32 flags;
	__u32 queue;
};

/**
 * struct drm_triga_queue_destroy - End a queue without waiting, as closing the file does.
 * @queue: its number; else ENOENT.
 * @pad: zero.
 *
 * Its unfinished jobs fail with ECANCELED. One that is on the device does so when
 * the device is done with it. A turn ends at once.
 */
struct drm_triga_queue_destroy {
	__u32 queue;
	__u32 pad;
};

/**
 * enum drm_triga_cause - Why a job failed, and the error that its fence has.
 * @DRM_TRIGA_CAUSE_NONE: it did not.
 * @DRM_TRIGA_CAUSE_TIMEOUT: ETIMEDOUT. No interrupt came in time, or a turn lasted too long.
 * @DRM_TRIGA_CAUSE_MEMORY: EFAULT. An access to memory failed.
 * @DRM_TRIGA_CAUSE_COMMAND: EINVAL. The device refused a command.
 * @DRM_TRIGA_CAUSE_DEVICE: EIO. The device or its firmware broke down.
 * @DRM_TRIGA_CAUSE_UNPLUGGED: ENODEV. The device is gone.
 * @DRM_TRIGA_CAUSE_CANCELLED: ECANCELED. Its queue was banned or destroyed.
 *
 * Only fences show the last two, since there is then no queue to ask, or an earlier failure.
 */
enum drm_triga_cause {
	DRM_TRIGA_CAUSE_NONE,
	DRM_TRIGA_CAUSE_TIMEOUT,
	DRM_TRIGA_CAUSE_MEMORY,
	DRM_TRIGA_CAUSE_COMMAND,
	DRM_TRIGA_CAUSE_DEVICE,
	DRM_TRIGA_CAUSE_UNPLUGGED,
	DRM_TRIGA_CAUSE_CANCELLED,
};

/**
 * struct drm_triga_queue_query - Ask how a queue's jobs went, which a syncobj does not tell.
 * @queue: its number; else ENOENT.
 * @pad: zero.
 * @submitted: out, the number of its last job or turn. They count from 1.
 * @finished: out, that of the last to have ended, in any way.
 * @failed: out, that of the first that failed, or 0. All before it succeeded.
 * @tag: out, that job's tag.
 * @error: out, its negative errno.
 * @cause: out, an &enum drm_triga_cause.
 * @detail: out, defined by the device.
 *
 * A failure bans the queue, and no other: its later jobs are cancelled, and it takes no more.
 */
struct drm_triga_queue_query {
	__u32 queue;
	__u32 pad;
	__u64 submitted;
	__u64 finished;
	__u64 failed;
	__u64 tag;
	__s32 error;
	__u32 cause;
	__u64 detail;
};

#define DRM_TRIGA_ACCESS_READ 0x1U
#define DRM_TRIGA_ACCESS_WRITE 0x2U

/**
 * struct drm_triga_binding - The range of a buffer that a program knows by this one's index.
 * @handle: a buffer; else ENOENT. If all fields are 0, the binding is empty.
 * @access: DRM_TRIGA_ACCESS_*, at least one (else EINVAL) and all that the program needs
 *	(else EACCES).
 * @offset: a multiple of &drm_triga_limits.alignment; else EINVAL.
 * @size: at least 1 and within the buffer (else EINVAL), and what the program needs (else ERANGE).
 */
struct drm_triga_binding {
	__u32 handle;
	__u32 access;
	__u64 offset;
	__u64 size;
};

/**
 * struct drm_triga_sync - A point on a syncobj.
 * @handle: the syncobj; else ENOENT.
 * @flags: none yet.
 * @point: on its timeline, or 0 for a binary syncobj.
 */
struct drm_triga_sync {
	__u32 handle;
	__u32 flags;
	__u64 point;
};

/**
 * struct drm_triga_submit - Queue one run of a program. If this fails, nothing has changed.
 * @queue: its number; else ENOENT.
 * @program: its handle; else ENOENT.
 * @bindings: &struct drm_triga_binding, no fewer than the program uses; else ERANGE.
 * @waits: &struct drm_triga_sync, each already submitted; else EINVAL. They only
 *	order the job: it runs whether or not they failed.
 * @signals: &struct drm_triga_sync that get the job's fence. A sync_file from a
 *	binary syncobj has the job's error.
 * @tag: any value, for traces.
 * @flags: none yet.
 * @pad: zero.
 * @job: out, its number in the queue.
 *
 * The job waits for no fence on its buffers, but leaves its own there, for
 * readers or writers if the buffer is a dma-buf.
 *
 * EINVAL: an array is over its limit. EBUSY: the client has all the jobs that it may.
 * ECANCELED: the queue is banned. EIO: the device cannot be powered.
 * EPERM: see DRM_TRIGA_DEVICE_ISOLATED. EOVERFLOW: an address does not fit its relocation.
 * EOPNOTSUPP: the device hands out turns.
 */
struct drm_triga_submit {
	__u32 queue;
	__u32 program;
	struct drm_triga_array bindings;
	struct drm_triga_array waits;
	struct drm_triga_array signals;
	__u64 tag;
	__u32 flags;
	__u32 pad;
	__u64 job;
};

/* End the turn in @turn, and compete for the next in the same step. */
#define DRM_TRIGA_TURN_RENEW 0x1U

/**
 * struct drm_triga_turn_begin - Sleep until it is this queue's turn on a GPU.
 * @queue: its number; else ENOENT.
 * @flags: DRM_TRIGA_TURN_RENEW, or 0.
 * @tag: any value, for traces.
 * @deadline_ns: by CLOCK_MONOTONIC, after which to give up with ETIME; 0 for none.
 *	A negative one gives EINVAL.
 * @turn: in, with DRM_TRIGA_TURN_RENEW a turn as for TURN_END, and else ignored;
 *	out, the new turn's number.
 *
 * Once the old turn has ended the flag is cleared, so the call can be repeated
 * after EINTR. A client gets its share only while it asks: one that has more
 * work renews its turn, or begins the next before the last has ended.
 *
 * ECANCELED: the queue is banned or destroyed. EOPNOTSUPP: the device runs programs.
 */
struct drm_triga_turn_begin {
	__u32 queue;
	__u32 flags;
	__u64 tag;
	__s64 deadline_ns;
	__u64 turn;
};

/* End the turn when @sync_file signals, with or without an error. */
#define DRM_TRIGA_TURN_ON_FENCE 0x1U

/**
 * struct drm_triga_turn_end - Give the GPU to the next client.
 * @queue: its number; else ENOENT.
 * @flags: DRM_TRIGA_TURN_ON_FENCE, or 0 to end it now.
 * @turn: a turn that the queue holds and has not yet ended; else EINVAL.
 * @sync_file: with the flag a sync_file, and else 0; if not, EINVAL.
 * @pad: zero.
 *
 * ETIMEDOUT: the turn lasted too long and was taken away, which banned the queue.
 * EOPNOTSUPP: the device runs programs.
 */
struct drm_triga_turn_end {
	__u32 queue;
	__u32 flags;
	__u64 turn;
	__s32 sync_file;
	__u32 pad;
};

#endif
