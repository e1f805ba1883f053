/* SPDX-License-Identifier: MIT */
/*
 * A session runs one model, from chosen inputs to wanted outputs. One thread at
 * a time may use a session and its tensors; sessions run independently.
 */
#ifndef TRIGA_SESSION_H
#define TRIGA_SESSION_H

#include <triga/runtime.h>
#include <triga/types.h>

struct triga_model;
struct triga_session;
struct triga_step;
struct triga_tensor;

/**
 * enum triga_precision - Which arithmetic a device may use.
 * @TRIGA_PRECISION_NORMAL: fp32, with fast algorithms such as Winograd's.
 * @TRIGA_PRECISION_HIGH: fp32, with the plainest arithmetic.
 * @TRIGA_PRECISION_LOW: also allows fp16 and bf16, and to lose a NaN or an infinity.
 */
enum triga_precision {
	TRIGA_PRECISION_NORMAL,
	TRIGA_PRECISION_HIGH,
	TRIGA_PRECISION_LOW,
};

/**
 * enum triga_memory - Whether to spend memory on speed.
 * @TRIGA_MEMORY_LOW: smaller packed weights and scratch, and fewer cached plans.
 */
enum triga_memory {
	TRIGA_MEMORY_NORMAL,
	TRIGA_MEMORY_LOW,
};

/**
 * enum triga_priority - Whose work goes first on a device that several sessions or processes use.
 * @TRIGA_PRIORITY_HIGH: needs CAP_SYS_NICE on a device of the kernel module.
 */
enum triga_priority {
	TRIGA_PRIORITY_LOW = -1,
	TRIGA_PRIORITY_NORMAL,
	TRIGA_PRIORITY_HIGH,
};

/**
 * enum triga_goal - What a session with several devices plans for.
 * @TRIGA_GOAL_LATENCY: the shortest run.
 * @TRIGA_GOAL_THROUGHPUT: the most runs a second, when several sessions on one runtime run at once.
 */
enum triga_goal {
	TRIGA_GOAL_LATENCY,
	TRIGA_GOAL_THROUGHPUT,
};

/**
 * enum triga_mix - How a session uses its runtime's devices.
 * @TRIGA_MIX_AUTO: as they help.
 * @TRIGA_MIX_ORDER: each node goes to the first listed device that takes it; nothing is timed.
 * @TRIGA_MIX_FORCE: for tests: spread the work over all of them, whatever that costs.
 */
enum triga_mix {
	TRIGA_MIX_AUTO,
	TRIGA_MIX_ORDER,
	TRIGA_MIX_FORCE,
};

/**
 * struct triga_pin - Nodes that must run on one device. Give @node, or else @from, @to or both.
 * @device: one of the runtime's, or "cpu".
 * @node: the name of a model's node.
 * @from: the name of a tensor: the nodes that depend on it.
 * @to: the name of a tensor: the nodes that it depends on. With @from, the nodes between them.
 */
struct triga_pin {
	size_t size;
	const char *device;
	const char *node;
	const char *from;
	const char *to;
};

/**
 * struct triga_session_options - What a session computes, and how.
 * @runtime: a runtime to share. Default: one of its own.
 * @runtime_options: for a runtime of its own; not together with @runtime.
 * @inputs: NULL-terminated names of inner tensors that the caller supplies. They
 *	become inputs, after the model's own, and nothing computes them.
 * @outputs: NULL-terminated names of any tensors; only what they need is run.
 *	Default: the model's outputs.
 * @precision: an &enum triga_precision.
 * @memory: an &enum triga_memory.
 * @strict: fail rather than fall back to a device that is not listed, or copy an imported dma-buf
 *	that a device cannot reach.
 * @cached_plans: how many plans to keep. Default: 16, or 2 at TRIGA_MEMORY_LOW.
 * @priority: an &enum triga_priority. Devices without priorities ignore it.
 * @job_us: cut the work into jobs of about so many microseconds of a device's time, between
 *	which more urgent work can run. Default: no bound.
 * @cache_dir: the compile cache's folder. Default: $TRIGA_CACHE_DIR, else
 *	$XDG_CACHE_HOME/triga, else $HOME/.cache/triga, else none.
 * @cache_data: from triga_session_save_cache(); it is searched before the folder. It
 *	stays in use until the session's end, and is copied less if aligned to 64 bytes.
 * @cache_bytes: its size.
 * @cache_mib: the most that the folder may hold. Default: 2048.
 * @no_cache: neither read nor write the folder.
 * @goal: an &enum triga_goal.
 * @mix: an &enum triga_mix.
 * @mix_seed: for TRIGA_MIX_FORCE: 0 shares the work evenly, and others place it at random.
 * @trial_ms: about how long a new plan's alternatives may be timed on zeros. Default: 3000.
 *	Negative: trust the cost model.
 * @pins: NULL-terminated; where they overlap, the later one holds. They need not outlive the call.
 * @loop_timeout_ns: a run fails with -ETIMEDOUT if a loop of the model would begin another
 *	iteration so long after the run began to compute. Default, or negative: no limit.
 */
struct triga_session_options {
	size_t size;
	struct triga_runtime *runtime;
	const struct triga_runtime_options *runtime_options;
	const char *const *inputs;
	const char *const *outputs;
	uint32_t precision;
	uint32_t memory;
	uint32_t strict;
	uint32_t cached_plans;
	int32_t priority;
	uint32_t job_us;
	const char *cache_dir;
	const void *cache_data;
	size_t cache_bytes;
	uint32_t cache_mib;
	uint32_t no_cache;
	uint32_t goal;
	uint32_t mix;
	uint32_t mix_seed;
	int32_t trial_ms;
	const struct triga_pin *const *pins;
	int64_t loop_timeout_ns;
};

/** triga_session_create() - Make a session, which holds on to @model. Nothing is planned yet. */
TRIGA_API int triga_session_create(struct triga_model *model,
				   const struct triga_session_options *options,
				   struct triga_session **session);

/** triga_session_destroy() - End @session, and with it its tensors and steps. */
TRIGA_API void triga_session_destroy(struct triga_session *session);

/** triga_session_model() - The model that it runs, which lives at least as long as it does. */
TRIGA_API struct triga_model *triga_session_model(struct triga_session *session);

/** triga_session_runtime() - The runtime in use, which other sessions may be given. */
TRIGA_API struct triga_runtime *triga_session_runtime(struct triga_session *session);

TRIGA_API size_t triga_session_input_count(const struct triga_session *session);
TRIGA_API size_t triga_session_output_count(const struct triga_session *session);
TRIGA_API struct triga_tensor *triga_session_input_at(struct triga_session *session, size_t index);
TRIGA_API struct triga_tensor *triga_session_output_at(struct triga_session *session, size_t index);

/** triga_session_input() - Find an input. A NULL @name means the only one that is needed. */
TRIGA_API struct triga_tensor *triga_session_input(struct triga_session *session, const char *name);

/** triga_session_output() - Find an output. A NULL @name means the only one. */
TRIGA_API struct triga_tensor *triga_session_output(struct triga_session *session,
						    const char *name);

/** triga_session_needs_input() - Whether a wanted output depends on input @index. */
TRIGA_API bool triga_session_needs_input(const struct triga_session *session, size_t index);

/**
 * triga_session_prepare() - Plan for the inputs' shapes now; a run does so by itself.
 *
 * Afterwards outputs have their shapes and the steps can be listed, except for
 * those whose shapes depend on data, which are known after a run.
 */
TRIGA_API int triga_session_prepare(struct triga_session *session);

/**
 * triga_session_run() - Compute the outputs, and wait for them.
 *
 * Inputs keep their data from run to run. A run with the shapes of the one
 * before it allocates nothing. After a failure the session is still usable.
 *
 * Return: -ENODATA if a needed input has not been written, mapped for writing
 * or bound; -ECANCELED if a callback stopped the run.
 */
TRIGA_API int triga_session_run(struct triga_session *session);

/**
 * triga_session_cancel() - From any thread: let the run in progress submit no further job.
 *
 * It then ends with -ECANCELED once its devices are idle, unless all its jobs were submitted.
 * Without a run this does nothing.
 */
TRIGA_API void triga_session_cancel(struct triga_session *session);

#define TRIGA_MAX_RUN_WAITS 64

/**
 * struct triga_run_options - What an asynchronous run waits for.
 * @sync_files: no input is read and no output written before all have signalled.
 *	They are duplicated. If one carries an error, the run fails with it, though a
 *	device that waited for it by itself has then written the outputs.
 * @sync_file_count: up to TRIGA_MAX_RUN_WAITS.
 * @timeout_ns: for all of them, from the start; then the run fails with -ETIMEDOUT.
 *	Default, or negative: no limit.
 */
struct triga_run_options {
	size_t size;
	const int *sync_files;
	size_t sync_file_count;
	int64_t timeout_ns;
};

/**
 * triga_session_start() - Begin what triga_session_run() does, and return at once.
 *
 * Until triga_session_wait() has collected the run, use only the three functions
 * below, and triga_session_cancel(), on the session and its tensors. Destroying the
 * session cancels a run that waits for its sync_files on the host or is in a loop, and
 * waits for any other.
 *
 * Return: -EBUSY if the session has no room for another run; it has room for one.
 */
TRIGA_API int triga_session_start(struct triga_session *session,
				  const struct triga_run_options *options);

/**
 * triga_session_fd() - A file to poll: readable while triga_session_wait() would not sleep.
 *
 * Return: the same fd for the session's life, which is not to be read or closed;
 * or a negative errno.
 */
TRIGA_API int triga_session_fd(struct triga_session *session);

/**
 * triga_session_sync_file() - Wait until the rest of the started run is queued in a kernel driver.
 * @timeout_ns: negative for no limit.
 *
 * Return: a new sync_file, for the caller to close, that signals when the outputs
 * are in their dma-bufs; -ETIME; the run's error, if it has failed; or -EOPNOTSUPP,
 * once it has ended, if its last work was not a kernel driver's. In each case the
 * run is still to be collected.
 */
TRIGA_API int triga_session_sync_file(struct triga_session *session, int64_t timeout_ns);

/**
 * triga_session_wait() - Collect the oldest started run.
 * @timeout_ns: negative for no limit.
 *
 * Return: the run's result; or -ETIME, which no run gives, if it goes on.
 */
TRIGA_API int triga_session_wait(struct triga_session *session, int64_t timeout_ns);

/*
 * A step is one op as it runs: after folding and fusion, on one device. Steps
 * are valid until the session's next prepare, run or trim.
 */
TRIGA_API size_t triga_session_step_count(const struct triga_session *session);
TRIGA_API const struct triga_step *triga_session_step(const struct triga_session *session,
						      size_t index);

/** triga_step_index() - Its place among the session's steps. */
TRIGA_API size_t triga_step_index(const struct triga_step *step);

/** triga_step_name() - The name of the model's node that it comes from. */
TRIGA_API const char *triga_step_name(const struct triga_step *step);

/** triga_step_type() - What it computes, such as "conv", "add" or "softmax". */
TRIGA_API const char *triga_step_type(const struct triga_step *step);

/** triga_step_kernel() - How the device computes it, such as "winograd 4x4". */
TRIGA_API const char *triga_step_kernel(const struct triga_step *step);

TRIGA_API const char *triga_step_device(const struct triga_step *step);

/** triga_step_reason() - Why it runs on that device. */
TRIGA_API const char *triga_step_reason(const struct triga_step *step);

/** triga_step_flops() - Operations by the plain algorithm; a multiply-add is two. */
TRIGA_API uint64_t triga_step_flops(const struct triga_step *step);

/*
 * The tensors of a step, constants aside. Their names, types and shapes are
 * always there. In a callback triga_tensor_read() gives the inputs before the
 * step and the outputs after it, where the device can show them.
 */
TRIGA_API size_t triga_step_input_count(const struct triga_step *step);
TRIGA_API size_t triga_step_output_count(const struct triga_step *step);
TRIGA_API const struct triga_tensor *triga_step_input(const struct triga_step *step, size_t index);
TRIGA_API const struct triga_tensor *triga_step_output(const struct triga_step *step, size_t index);

/* Return 0 to go on; anything else stops the run. It must not change the session. */
typedef int (*triga_step_fn)(void *user, const struct triga_step *step);

/** triga_session_set_callbacks() - Be called round each step. Either may be NULL. */
TRIGA_API void triga_session_set_callbacks(struct triga_session *session, triga_step_fn before,
					   triga_step_fn after, void *user);

/** triga_session_set_timing() - Time each step of the runs that follow, which can slow them. */
TRIGA_API void triga_session_set_timing(struct triga_session *session, bool on);

/**
 * triga_step_nanoseconds() - What it took in the last timed run, once that has ended.
 *
 * The time is by the device's clock if its driver gives that, and else by the host's.
 *
 * Return: the time of triga_step_span() steps together, or -1 if there is none.
 */
TRIGA_API int64_t triga_step_nanoseconds(const struct triga_step *step);

/**
 * triga_step_span() - How many steps, from this one on, run as one and so have one time.
 *
 * Return: 1 for a step that runs by itself; 0 if an earlier step's span covers it.
 */
TRIGA_API size_t triga_step_span(const struct triga_step *step);

/**
 * struct triga_memory_use - Bytes held for a session.
 * @weights: packed weights of the model, which all its sessions share.
 * @scratch: inner tensors and the kernels' working memory.
 * @tensors: inputs and outputs that are not bound.
 * @plans: the cached plans' graphs and tables.
 * @plan_count: how many plans are cached, the current one included.
 * @device: what devices hold besides, as far as their drivers tell: weights, programs and scratch.
 */
struct triga_memory_use {
	size_t size;
	uint64_t weights;
	uint64_t scratch;
	uint64_t tensors;
	uint64_t plans;
	uint64_t plan_count;
	uint64_t device;
};

/** triga_session_memory() - Fill in @use, whose size the caller sets. */
TRIGA_API int triga_session_memory(const struct triga_session *session,
				   struct triga_memory_use *use);

/**
 * triga_session_save_cache() - Write what devices have compiled for the session's cached plans.
 *	The CPU's packed weights go to the cache's folder, as they do at the session's end.
 * @data: NULL asks only for the size.
 * @bytes: receives the size, which is 0 if no device in use can save.
 *
 * Return: -ENOSPC if that is more than @room.
 */
TRIGA_API int triga_session_save_cache(struct triga_session *session, void *data, size_t room,
				       size_t *bytes);

/**
 * triga_session_trim() - Give cached memory back. Inputs and outputs keep their data.
 * @level: 0 gives nothing. From 1, that percentage of the plans not in use, the
 *	oldest first; from 50, scratch too; 100, also the current plan, and with it
 *	the packed weights that no other session uses. The next run restores what it needs.
 */
TRIGA_API int triga_session_trim(struct triga_session *session, unsigned int level);

#endif
