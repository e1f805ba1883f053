/* SPDX-License-Identifier: MIT */
/*
 * The contract between the library and a device, the built-in CPU included.
 *
 * A driver's objects are its own; the library only hands their pointers back:
 *
 *   runtime	an opened device, shared by sessions on any threads
 *   backend	one session's queue on a runtime, used by one thread at a time
 *   execution	a compiled static graph, run on the backend that compiled it
 *
 * The library destroys executions before their backend, and backends before
 * their runtime, and none while a job of theirs is unfinished.
 */
#ifndef TRIGA_DEVICE_H
#define TRIGA_DEVICE_H

#include <triga/ahead.h>
#include <triga/graph.h>
#include <triga/session.h>
#include <triga/tensor.h>

#define TRIGA_DEVICE_ABI 1

/* The alignment of scratch memory and packed weights. */
#define TRIGA_ALIGNMENT 64

struct triga_compile;
struct triga_timeline;
struct triga_weight_cache;
struct triga_weight_store;
struct triga_weights;

/** struct triga_fence - A point on a timeline. It is reached with or without an error. */
struct triga_fence {
	struct triga_timeline *timeline;
	uint64_t point;
};

/**
 * triga_fence_signal() - Reach @fence, and so every earlier point, from any thread.
 * @error: 0, or a negative errno, which takes the calling thread's message along.
 *	It sticks to this point and all later ones.
 */
TRIGA_API void triga_fence_signal(struct triga_fence fence, int error);

/**
 * triga_fence_wait() - Sleep until @fence is reached.
 * @timeout_ns: negative for no limit.
 *
 * Return: 0, the fence's error with its message, or -ETIME.
 */
TRIGA_API int triga_fence_wait(struct triga_fence fence, int64_t timeout_ns);

/**
 * triga_fence_attach() - Say that all that is left of a job is queued in a kernel driver.
 * @fence: the job's done fence, which is still to be signalled.
 * @sync_file: signals once the job's outputs are in their dma-bufs. It is duplicated if needed.
 */
TRIGA_API void triga_fence_attach(struct triga_fence fence, int sync_file);

/**
 * triga_weights_get() - Share packed weights among all plans and sessions of a model.
 * @key: covers all that decides the content: see triga_value_id() and triga_hash().
 * @fill: writes all @bytes. It is called only if nobody holds weights of this key and size.
 *
 * The weights live until their last holder calls triga_weights_put().
 */
TRIGA_API int triga_weights_get(struct triga_weight_store *store, uint64_t key, size_t bytes,
				int (*fill)(void *user, void *data), void *user,
				struct triga_weights **weights);
TRIGA_API const void *triga_weights_data(const struct triga_weights *weights);
TRIGA_API void triga_weights_put(struct triga_weights *weights);

/**
 * struct triga_packing - How a driver packs one constant.
 * @form: all else that decides the packed bytes, in any process: a name, sizes and a plug-in's
 *	version, but no pointer or padding.
 * @bytes: of the packed weights.
 * @fill: writes them all.
 */
struct triga_packing {
	size_t size;
	const struct triga_value *constant;
	const void *form;
	size_t form_bytes;
	size_t bytes;
	int (*fill)(void *user, void *data);
	void *user;
};

/**
 * triga_weights_pack() - Like triga_weights_get(), while @request is being compiled. The weights
 *	are also kept in the compile cache, from which a later process maps them, read-only.
 */
TRIGA_API int triga_weights_pack(const struct triga_compile *request,
				 const struct triga_packing *packing,
				 struct triga_weights **weights);

/**
 * triga_weights_check() - Ask whether the model's constants can still be read, before a driver
 *	compiles again in a job.
 *
 * Return: -ESTALE if the model's file has been written to.
 */
TRIGA_API int triga_weights_check(const struct triga_weight_store *store);

/** triga_hash() - Mix @bytes at @data into @seed. Not for secrets. */
TRIGA_API uint64_t triga_hash(uint64_t seed, const void *data, size_t bytes);

/** struct triga_block - Memory that is in use from step @first to step @last, both included. */
struct triga_block {
	uint64_t bytes;
	uint64_t offset;
	uint32_t first;
	uint32_t last;
};

/**
 * triga_blocks_place() - Plan memory for steps that run in order on one queue.
 * @alignment: of each offset; a power of two.
 * @total: receives the size of the arena.
 *
 * Sets each block's offset so that blocks in use at one time share no byte.
 */
TRIGA_API int triga_blocks_place(struct triga_block *blocks, size_t count, size_t alignment,
				 uint64_t *total);

/** triga_tensor_data() - The host address of the first element of a job's tensor, or NULL. */
TRIGA_API void *triga_tensor_data(const struct triga_tensor *tensor);

/**
 * struct triga_placement - Where in a dma-buf, or in an app's buffer, a job's tensor lies.
 * @id: of this use of the buffer, and never given again; a key for a driver's imports.
 * @fd: valid until the job is done. It is -1 for an app's buffer, which only a runtime from
 *	@adopt is given, and in which the tensor is dense.
 * @offset: of the first element, in bytes; a multiple of its size.
 * @strides: by axis, in elements; none is negative.
 * @handle: of an app's buffer; see &struct triga_buffer.
 * @bytes: the room from @offset on.
 */
struct triga_placement {
	size_t size;
	uint64_t id;
	int32_t fd;
	uint32_t reserved;
	uint64_t offset;
	int64_t strides[TRIGA_MAX_RANK];
	uint64_t handle;
	uint64_t bytes;
};

/**
 * triga_tensor_placement() - For a driver with TRIGA_DRIVER_DMABUF. The caller sets the size.
 *
 * Return: false if the tensor is dense in host memory, at triga_tensor_data().
 */
TRIGA_API bool triga_tensor_placement(const struct triga_tensor *tensor,
				      struct triga_placement *placement);

/** struct triga_backend_options - A session's wishes; see &struct triga_session_options. */
struct triga_backend_options {
	size_t size;
	uint32_t precision;
	uint32_t memory;
	int32_t priority;
	uint32_t job_us;
};

/**
 * struct triga_cost - A device's own estimate for one node. Without one, the library measures it.
 * @seconds: of the node's work; 0 if there is no estimate.
 * @job_seconds: what each job takes besides; the same for all nodes, as is the next.
 * @byte_seconds: what it takes to bring a byte from host memory, or back.
 */
struct triga_cost {
	size_t size;
	double seconds;
	double job_seconds;
	double byte_seconds;
};

/*
 * The steps run as one, as in an SDK that takes whole graphs. The driver reports or times step 0
 * alone, for the whole job, and shows nothing: the library tells the watcher of every step.
 */
#define TRIGA_COMPILE_AS_ONE (1u << 0)

/**
 * struct triga_compile - A request to compile, and the driver's answer.
 * @graph: static, and alive as long as the execution. The device has accepted
 *	each node. Each output is written by a node, and no two are the same.
 * @weights: the model's store, for triga_weights_get().
 * @scratch_bytes: answer: working memory that each job needs.
 * @table_bytes: answer: the execution's own memory, for reports.
 * @step_count: answer: how many steps a job has.
 * @flags: answer: TRIGA_COMPILE_*.
 * @cache: the library's, for triga_weights_pack().
 */
struct triga_compile {
	size_t size;
	const struct triga_graph *graph;
	struct triga_weight_store *weights;
	uint64_t scratch_bytes;
	uint64_t table_bytes;
	uint64_t step_count;
	uint64_t flags;
	const struct triga_weight_cache *cache;
};

/**
 * struct triga_step_info - One step of an execution.
 * @node: what it computes. A node that costs no work needs no step.
 * @kernel: how; alive as long as the execution.
 */
struct triga_step_info {
	size_t size;
	const struct triga_node *node;
	const char *kernel;
};

/*
 * The watcher has callbacks, so each step needs its reports, and its tensors shown if they can be.
 * Without this it wants only times, and a driver that gives them all need not report.
 */
#define TRIGA_OBSERVE_TENSORS (1u << 0)

/**
 * struct triga_observer - Reports the steps of a job as they run.
 * @show: tell where input (before) or output (after) @index of @step's node lies
 *	in host memory, for the @report that follows. Constants need not be shown.
 * @report: call it before and after each step. If it fails, end the job with that error.
 *	The library times the step from one to the other.
 * @time: give the time of @step by the device's own clock instead, at any moment before
 *	the job's done fence is signalled.
 * @flags: TRIGA_OBSERVE_*.
 *
 * Calls may come from any thread, but one at a time.
 */
struct triga_observer {
	size_t size;
	void (*show)(struct triga_observer *observer, size_t step, bool after, size_t index,
		     const void *data, const struct triga_view *view);
	int (*report)(struct triga_observer *observer, size_t step, bool after);
	void (*time)(struct triga_observer *observer, size_t step, uint64_t nanoseconds);
	uint64_t flags;
};

enum triga_span_kind {
	TRIGA_SPAN_STEP,
	TRIGA_SPAN_PIECE, /* one submission to the hardware */
	TRIGA_SPAN_SEND, /* of inputs to the device */
	TRIGA_SPAN_RECEIVE,
};

/**
 * struct triga_span - A part of a job, for a trace.
 * @start_ns: of CLOCK_MONOTONIC, like @end_ns. If only the kernel knows when a piece runs, both
 *	are the time of its submission.
 * @step: the step, or the first one of a piece.
 * @last_step: of a piece.
 * @tag: of a piece, as it is given to the kernel with the job or turn.
 */
struct triga_span {
	size_t size;
	uint32_t kind;
	uint32_t reserved;
	int64_t start_ns;
	int64_t end_ns;
	uint64_t step;
	uint64_t last_step;
	uint64_t tag;
};

/* The user wants the time of each step, even if that makes the job slower. */
#define TRIGA_TRACE_EACH_STEP (1u << 0)

/**
 * struct triga_tracer - Takes the parts of a job for `triga trace`, which shows the whole anyway.
 * @flags: TRIGA_TRACE_*. Without any, the job is to run as it does when nobody traces it.
 * @tag: for the job's first piece. It and the 2^24 - 1 numbers after it are the job's alone.
 * @now: reads CLOCK_MONOTONIC.
 * @record: call it from any thread, but one at a time, and before the done fence is signalled.
 */
struct triga_tracer {
	size_t size;
	uint64_t flags;
	uint64_t tag;
	int64_t (*now)(void);
	void (*record)(struct triga_tracer *tracer, const struct triga_span *span);
};

/** triga_span_begin() - The time for triga_span_end(). For both, @tracer may be NULL. */
static inline int64_t triga_span_begin(const struct triga_tracer *tracer)
{
	return tracer ? tracer->now() : 0;
}

/** triga_span_end() - Record a step or a copy that ends now. */
static inline void triga_span_end(struct triga_tracer *tracer, enum triga_span_kind kind,
				  uint64_t step, int64_t start_ns)
{
	if (tracer) {
		struct triga_span span = { sizeof(span),  (uint32_t)kind, 0,	start_ns,
					   tracer->now(), step,		  step, 0 };

		tracer->record(tracer, &span);
	}
}

/**
 * struct triga_gate - A sync_file of the app's, before which a job may not touch its tensors.
 * @sync_file: for the device to wait for. The library looks for its error, and closes it.
 * @wait: wait on the host instead. If it fails, end the job with that error.
 */
struct triga_gate {
	size_t size;
	int32_t sync_file;
	uint32_t reserved;
	int (*wait)(struct triga_gate *gate);
};

/**
 * struct triga_job - One run of an execution. All of it stays valid until @done.
 * @inputs: a tensor for each input of the graph, dense unless it has a placement.
 *	They are not to be written.
 * @outputs: one for each output.
 * @scratch: holds nothing from job to job; NULL if none was asked for.
 * @waits: start after these. If one has failed, signal @done with its error.
 * @done: signal it exactly once, if and only if submit returns 0.
 * @observer: NULL unless somebody watches.
 * @gate: NULL unless the driver has TRIGA_DRIVER_GATES. A job with an @observer has none.
 * @tracer: NULL unless the run is traced.
 */
struct triga_job {
	size_t size;
	struct triga_tensor *const *inputs;
	struct triga_tensor *const *outputs;
	struct triga_tensor *scratch;
	const struct triga_fence *waits;
	size_t wait_count;
	struct triga_fence done;
	struct triga_observer *observer;
	struct triga_gate *gate;
	struct triga_tracer *tracer;
};

/** struct triga_writer - Takes the bytes of a saved execution, in any number of pieces. */
struct triga_writer {
	size_t size;
	int (*write)(struct triga_writer *writer, const void *data, size_t bytes);
};

/* Each flag is a restriction. Symmetric: the zero point is 0 for int8, and 128 for uint8. */
#define TRIGA_SCHEME_SYMMETRIC_ACTIVATIONS (1u << 0)
#define TRIGA_SCHEME_SYMMETRIC_WEIGHTS (1u << 1)
/* Weights have one scale and zero point, and not one for each output channel. */
#define TRIGA_SCHEME_PER_TENSOR (1u << 2)
/* No weight is its type's lowest number. */
#define TRIGA_SCHEME_NARROW_WEIGHTS (1u << 3)
/* Every scale is a power of two. */
#define TRIGA_SCHEME_POWER_OF_TWO (1u << 4)
/* An integer product gives bytes, even where only floats are wanted of it. */
#define TRIGA_SCHEME_BYTE_RESULTS (1u << 5)

/**
 * struct triga_scheme - How a device wants models to be quantised.
 * @activation_type: TRIGA_INT8 or TRIGA_UINT8, as is @weights_type.
 * @weights_type: see @activation_type.
 * @flags: TRIGA_SCHEME_*.
 *
 * Only constants are weights. Where a product's second operand is none, it is an activation.
 */
struct triga_scheme {
	size_t size;
	uint32_t activation_type;
	uint32_t weights_type;
	uint64_t flags;
};

/*
 * The device reads and writes tensors in dma-bufs where they lie, and the library does not
 * prepare them for the CPU. Other drivers get every tensor dense, in host memory.
 */
#define TRIGA_DRIVER_DMABUF (1u << 0)
/* Its dma-bufs are for those who ask: a session does not keep its tensors there by default. */
#define TRIGA_DRIVER_ALLOCATE_ON_REQUEST (1u << 1)
/* With TRIGA_DRIVER_DMABUF: it heeds a job's gate, and so may get a job before its inputs exist. */
#define TRIGA_DRIVER_GATES (1u << 2)

/**
 * struct triga_device_ops - The table that a driver fills in.
 * @abi: TRIGA_DEVICE_ABI.
 * @flags: TRIGA_DRIVER_*.
 * @name: for lists of devices.
 * @probe: describe device @index, but for its name; -ENODEV past the last one. "auto" calls it
 *	too, so it should be quick where there is no hardware. If device 0 fails, or another
 *	with another error, the message tells users why it is missing, and what to do.
 * @supports: 0 and a cost for a static node that it can run; else -EOPNOTSUPP,
 *	with the reason as the message. It must decline ops and types that it does not know.
 * @compile: make an execution. It may still refuse, with -EOPNOTSUPP, and is then
 *	offered smaller graphs.
 * @describe: fill in @info for step @index.
 * @submit: start a job, after those submitted before. It may finish before it returns.
 *
 * The rest are optional:
 *
 * @open: make a runtime, which is else NULL. @options->threads is worked out, and never 0.
 * @close: end it.
 * @backend_create: make a backend. Without this the runtime stands in for each backend.
 * @backend_destroy: end it.
 * @save: write what @load needs to make @execution again without compiling. It may be
 *	called at any time between jobs, also on an execution that was loaded.
 * @load: like @compile, from what @save wrote for an equal graph, with equal weights, options
 *	and device version. @data is aligned to TRIGA_ALIGNMENT, and stays as long as the
 *	execution, so weights can be used in place. If it fails, the library compiles.
 * @allocate: make a dma-buf of at least @bytes that the device can reach, filled with zeros;
 *	returns its fd, which is open for reading and writing; or -EOPNOTSUPP if this device
 *	makes none, and the library looks elsewhere.
 * @memory: the bytes that the device holds for @backend and its executions, with the weights
 *	that they share with others, but not what @allocate made. A callback may be the caller.
 * @adopt: in place of @probe and @open, for the device of an app's @context, which is valid
 *	during the call. Only its head has been checked. With TRIGA_DRIVER_DMABUF, jobs on this
 *	runtime may have tensors in the app's buffers.
 * @scheme: what the quantiser is to make for this driver's devices. It must stay valid.
 *
 * One with TRIGA_DRIVER_DMABUF may have:
 *
 * @reach: called before each job for each of its tensors in a dma-buf; @port counts the inputs and
 *	then the outputs. 0 if the device can use it there; else -EADDRNOTAVAIL, with the reason as
 *	the message, and the job gets all its tensors in host memory. Other errors end the run.
 *
 * A driver that runs programs (<triga/ahead.h>) has all of the next four, and may then lack
 * @supports, @compile and @describe. A program's bytes are aligned to TRIGA_ALIGNMENT, and come
 * from a file: trust nothing in them.
 *
 * @program_format: a name for ever. Drivers that can run each other's programs have the same.
 * @program_ports: list a program's inputs and outputs. It needs no device.
 * @program_check: 0 if this device can run it; else -EOPNOTSUPP, with the reason as the message,
 *	and the session falls back. It is called often. Other errors end the session.
 * @program_load: like @load. The graph has the ports that @program_ports gave, and the execution
 *	is neither described nor saved: it has one step. No tensor of its jobs has gaps.
 *
 * One that compiles ahead of time also has these three, which need no device:
 *
 * @target_find: check and complete the target's name. A message says which names there are.
 * @target_supports: like @supports.
 * @target_compile: like @compile, but write a program, with the graph's inputs and outputs.
 */
struct triga_device_ops {
	size_t size;
	uint32_t abi;
	uint32_t flags;
	const char *name;
	int (*probe)(unsigned int index, struct triga_device_info *info);
	int (*open)(unsigned int index, const struct triga_runtime_options *options,
		    void **runtime);
	void (*close)(void *runtime);
	int (*backend_create)(void *runtime, const struct triga_backend_options *options,
			      void **backend);
	void (*backend_destroy)(void *backend);
	int (*supports)(void *backend, const struct triga_node *node, struct triga_cost *cost);
	int (*compile)(void *backend, struct triga_compile *request, void **execution);
	void (*execution_destroy)(void *execution);
	void (*describe)(void *execution, size_t index, struct triga_step_info *info);
	int (*submit)(void *backend, void *execution, const struct triga_job *job);
	int (*save)(void *execution, struct triga_writer *writer);
	int (*load)(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		    void **execution);
	int (*allocate)(void *runtime, uint64_t bytes);
	uint64_t (*memory)(void *backend);
	int (*adopt)(const struct triga_context *context,
		     const struct triga_runtime_options *options, struct triga_device_info *info,
		     void **runtime);
	const struct triga_scheme *scheme;
	int (*reach)(void *execution, size_t port, const struct triga_placement *placement);
	char program_format[32];
	int (*program_ports)(const void *data, size_t bytes, struct triga_port_list *list);
	int (*program_check)(void *backend, const void *data, size_t bytes);
	int (*program_load)(void *backend, struct triga_compile *request, const void *data,
			    size_t bytes, void **execution);
	int (*target_find)(struct triga_target *target);
	int (*target_supports)(const struct triga_target *target, const struct triga_node *node);
	int (*target_compile)(const struct triga_target *target, const struct triga_graph *graph,
			      struct triga_writer *writer);
};

/**
 * triga_device_register() - Add a driver to this process, for its whole life.
 *
 * Return: -EEXIST if the name is taken; -EPROTO for another ABI.
 */
TRIGA_API int triga_device_register(const struct triga_device_ops *ops);

/**
 * triga_device_scheme() - The scheme that the driver of device @name declares; NULL if it has none.
 *	Its plug-in must be installed, but no device need be present.
 */
TRIGA_API int triga_device_scheme(const char *name, const struct triga_scheme **scheme);

/**
 * triga_device_open_node() - Open a file in /dev that should be there, for reading and writing.
 *
 * Return: its fd, which is closed on exec; or an error whose message says which group to join, or
 * how to pass the node into a container.
 */
TRIGA_API int triga_device_open_node(const char *path);

/** TRIGA_NODE_PATH_BYTES - Room for the path of a node, with its NUL. */
#define TRIGA_NODE_PATH_BYTES 64

/**
 * triga_device_next_node() - List the nodes that may be triga.ko's, without opening any.
 * @after: what the last call returned, or -1 to start.
 * @path: receives /dev/accel/accelN or /dev/dri/renderDN.
 *
 * Other drivers' render nodes are left out, unless there is no /sys to tell. Their accel nodes are
 * not, so check that the DRM driver is "triga" before any other ioctl.
 *
 * Return: N; or -ENOENT after the last, which leaves no message.
 */
TRIGA_API int triga_device_next_node(int after, char path[TRIGA_NODE_PATH_BYTES]);

/**
 * triga_device_entry() - What the plug-in device-NAME.so exports: the table of driver NAME.
 *
 * Return: NULL, with a message, if it has none.
 */
TRIGA_API const struct triga_device_ops *triga_device_entry(void);

#endif
