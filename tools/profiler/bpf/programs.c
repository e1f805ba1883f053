// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The BPF programs. They are on raw tracepoints, each its own: the kernel skips all programs on
 * ordinary tracepoints while one runs, and would so lose the end of a job in an interrupt.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel_types.h"

#define RING_BYTES (4 << 20)
#define MAX_KEYS 4096
/* This also bounds how many records a thread can cause in a second. */
#define LEAST_WAIT_NS 50000
#define LONG_STINT_NS 1000000ULL
#define STINT_CLASSES 5

#define MAP(name, kind, entries, key_type, value_type) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##kind);     \
		__uint(max_entries, entries);          \
		__type(key, key_type);                 \
		__type(value, value_type);             \
	} name SEC(".maps")

struct wait {
	__u64 since_ns;
	__u64 kind;
};

struct stint {
	__u64 began_ns;
	__u64 left_ns;
	__s32 pid;
	char name[RECORD_NAME_BYTES];
};

/*
 * Short tasks often slip in between a waiter and the task that has held it up. So @stints has the
 * last to have had the core for LONG_STINT_NS, the last for four times as long, and so on.
 */
struct core {
	__u64 switched_ns;
	struct stint stints[STINT_CLASSES];
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} ring SEC(".maps");

MAP(lost, ARRAY, 1, __u32, __u64);
MAP(cores, PERCPU_ARRAY, 1, __u32, struct core);
MAP(watched, LRU_HASH, MAX_KEYS, __s32, __u32); /* by process */
MAP(waits, HASH, MAX_KEYS, __s32, struct wait); /* by thread */
MAP(owners, LRU_HASH, MAX_KEYS, __u64, __s32); /* each client's process */

char terms[] SEC("license") = "Dual MIT/GPL";

static void count_loss(void)
{
	__u32 key = 0;
	__u64 *count = bpf_map_lookup_elem(&lost, &key);

	if (count)
		__sync_fetch_and_add(count, 1);
}

/* The reader polls, since waking it would disturb what is measured. */
static int emit(struct record *record)
{
	if (bpf_ringbuf_output(&ring, record, sizeof(*record), BPF_RB_NO_WAKEUP))
		count_loss();
	return 0;
}

/* Most tracepoints are in a worker or an interrupt, where the current task means nothing. */
static int emit_for_client(struct record *record, bool in_call)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __s32 *owner = bpf_map_lookup_elem(&owners, &record->client);

	record->pid = owner ? *owner : 0;
	if (!in_call)
		return emit(record);
	if (record->pid != task->tgid) {
		record->pid = task->tgid;
		bpf_map_update_elem(&owners, &record->client, &record->pid, BPF_ANY);
	}
	record->tid = task->pid;
	BPF_CORE_READ_STR_INTO(&record->name, task, group_leader, comm);
	return emit(record);
}

static __noinline int on_claim(const __u64 *args, enum record_kind kind, bool is_turn)
{
	const struct triga_claim *claim = (void *)args[0];
	struct record record = { bpf_ktime_get_ns(), .kind = kind, .is_turn = is_turn };
	const struct triga_queue *queue = BPF_CORE_READ(claim, queue);

	record.error = (int)args[1];
	record.client = BPF_CORE_READ(queue, client, id);
	record.number = BPF_CORE_READ(claim, number);
	record.tag = BPF_CORE_READ(claim, tag);
	record.device = BPF_CORE_READ(queue, engine, tdev, number);
	record.engine = BPF_CORE_READ(queue, engine, index);
	record.queue = BPF_CORE_READ(queue, id);
	return emit_for_client(&record, kind == RECORD_SUBMIT);
}

static __noinline int on_buffer(const __u64 *args, enum record_kind kind)
{
	const struct triga_bo *bo = (void *)args[0];
	struct record record = { bpf_ktime_get_ns(), .kind = kind, .amount = args[2] };
	const struct triga_device *tdev;

	record.client = BPF_CORE_READ(bo, payer, id);
	record.number = BPF_CORE_READ(bo, id);
	/* A triga_device starts with its drm_device. */
	tdev = (const void *)BPF_CORE_READ(bo, shmem.base.dev);
	record.device = BPF_CORE_READ(tdev, number);
	/* Any importer may sync a buffer, not only the client that pays for it. */
	return emit_for_client(&record, kind == RECORD_CREATE || kind == RECORD_IMPORT);
}

#define PROGRAM(tracepoint, handler, ...)          \
	SEC("raw_tp/triga_" #tracepoint)           \
	int tracepoint(const __u64 *args)          \
	{                                          \
		return handler(args, __VA_ARGS__); \
	}

PROGRAM(job_submit, on_claim, RECORD_SUBMIT, false)
PROGRAM(job_ready, on_claim, RECORD_READY, false)
PROGRAM(job_start, on_claim, RECORD_START, false)
PROGRAM(job_interrupt, on_claim, RECORD_INTERRUPT, false)
PROGRAM(job_timeout, on_claim, RECORD_TIMEOUT, false)
PROGRAM(job_reset, on_claim, RECORD_RESET, false)
PROGRAM(job_done, on_claim, RECORD_DONE, false)
PROGRAM(turn_request, on_claim, RECORD_SUBMIT, true)
PROGRAM(turn_begin, on_claim, RECORD_START, true)
PROGRAM(turn_end, on_claim, RECORD_DONE, true)
PROGRAM(bo_create, on_buffer, RECORD_CREATE)
PROGRAM(bo_import, on_buffer, RECORD_IMPORT)
PROGRAM(bo_sync, on_buffer, RECORD_SYNC)
PROGRAM(bo_free, on_buffer, RECORD_FREE)

SEC("raw_tp/triga_power_resume")
int power_resume(const __u64 *args)
{
	const struct triga_device *tdev = (void *)args[0];
	struct record record = { bpf_ktime_get_ns(), .kind = RECORD_RESUME, .amount = args[1] };

	record.error = (int)args[2];
	record.device = BPF_CORE_READ(tdev, number);
	return emit(&record);
}

static void begin_wait(const struct task_struct *task, enum record_kind kind)
{
	__s32 pid = BPF_CORE_READ(task, tgid), tid;
	struct wait wait = { .kind = kind };

	if (!bpf_map_lookup_elem(&watched, &pid))
		return;
	tid = BPF_CORE_READ(task, pid);
	wait.since_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&waits, &tid, &wait, BPF_ANY))
		count_loss();
}

static void name_rival(struct record *record, const struct core *core)
{
	__u64 since_ns = record->ns - record->amount;
	__s64 most_ns = 0;

	for (int i = 0; i < STINT_CLASSES; i++) {
		const struct stint *stint = &core->stints[i];
		__s64 ns =
			stint->left_ns - (stint->began_ns > since_ns ? stint->began_ns : since_ns);

		if (ns <= most_ns)
			continue;
		most_ns = ns;
		record->other_pid = stint->pid;
		__builtin_memcpy(record->name, stint->name, sizeof(record->name));
	}
}

static void end_wait(const struct task_struct *task, const struct task_struct *other,
		     const struct core *core)
{
	struct record record = { .tid = BPF_CORE_READ(task, pid) };
	const struct wait *wait = bpf_map_lookup_elem(&waits, &record.tid);

	if (!wait)
		return;
	record.ns = core->switched_ns;
	record.amount = record.ns - wait->since_ns;
	record.kind = wait->kind;
	bpf_map_delete_elem(&waits, &record.tid);
	if ((__s64)record.amount < LEAST_WAIT_NS)
		return;
	record.device = bpf_get_smp_processor_id();
	record.pid = BPF_CORE_READ(task, tgid);
	record.other_pid = BPF_CORE_READ(other, tgid);
	BPF_CORE_READ_STR_INTO(&record.name, other, group_leader, comm);
	name_rival(&record, core);
	emit(&record);
}

static void leave_core(struct core *core, const struct task_struct *task)
{
	__u64 ns = bpf_ktime_get_ns();

	for (int i = 0; i < STINT_CLASSES && ns - core->switched_ns > LONG_STINT_NS << 2 * i; i++) {
		struct stint *stint = &core->stints[i];

		stint->began_ns = core->switched_ns;
		stint->left_ns = ns;
		stint->pid = BPF_CORE_READ(task, tgid);
		BPF_CORE_READ_STR_INTO(&stint->name, task, group_leader, comm);
	}
	core->switched_ns = ns;
}

SEC("raw_tp/sched_wakeup")
int thread_wakes(const __u64 *args)
{
	begin_wait((void *)args[0], RECORD_WOKEN);
	return 0;
}

SEC("raw_tp/sched_switch")
int core_switches(const __u64 *args)
{
	const struct task_struct *leaving = (void *)args[1], *coming = (void *)args[2];
	bool still_runnable = args[0] || !args[3];
	__s32 tid = BPF_CORE_READ(leaving, pid);
	__u32 key = 0;
	struct core *core = bpf_map_lookup_elem(&cores, &key);

	if (!core)
		return 0;
	leave_core(core, leaving);
	/* A thread can be woken before it has left its core, and then has not waited. */
	if (still_runnable)
		begin_wait(leaving, RECORD_PREEMPTED);
	else if (bpf_map_lookup_elem(&waits, &tid))
		bpf_map_delete_elem(&waits, &tid);
	end_wait(coming, leaving, core);
	return 0;
}
