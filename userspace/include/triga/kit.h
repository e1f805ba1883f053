/* SPDX-License-Identifier: MIT */
/*
 * The plug-in kit, for a device that wants all tensors in one layout and rank. It converts graphs
 * and jobs to the form that a driver declares. This is a library of its own: link with
 * `pkg-config --libs triga-kit`.
 *
 * The ops are those of <triga/ops.h>, with these differences:
 *
 * - Every tensor has the declared rank, and none is empty. Broadcasting only repeats axes of
 *   length 1. A number is [1, 1, 1, 1], and a reduce keeps its axes.
 * - Axes and permutations are those of these tensors. Inputs keep their places, but those marked *
 *   are absent: &struct triga_kit_node has what they say.
 * - With TRIGA_NCHW, the images of conv, deconv and pool are [N, C, spatial...], a conv's weights
 *   [O, C/groups, kernel...] and a deconv's [C, O/groups, kernel...]. A bias, scale or zero for
 *   each channel broadcasts to the result, there and in a matmul.
 * - A window has all spatial axes of the rank, and no stride, dilation or count of groups is 0.
 * - A gather by TRIGA_INDEX_AXIS has its indices along their last axis, and they take the place
 *   of the axis that they pick from. A lookup's table lies along its last axis too.
 *
 * The library makes the structs that a driver is handed, and they grow at their ends.
 */
#ifndef TRIGA_KIT_H
#define TRIGA_KIT_H

#include <triga/device.h>

/**
 * struct triga_kit_tensor - A tensor in the device's form.
 * @index: a number below the graph's @tensor_count, for side tables.
 * @type: an &enum triga_type.
 * @constant: 1 if triga_kit_read() gives its content; else 0.
 * @shape: of the declared rank.
 * @strides: by axis, in elements. They are dense but for @row_alignment, and wholly so in a
 *	constant. Those of the graph's inputs and outputs bind the device; it may keep others in
 *	any way that it likes.
 * @bytes: its size with those strides.
 * @id: of a constant: as triga_value_id(), for its content in this form.
 */
struct triga_kit_tensor {
	size_t size;
	size_t index;
	uint32_t type;
	uint32_t constant;
	struct triga_shape shape;
	int64_t strides[TRIGA_MAX_RANK];
	uint64_t bytes;
	uint64_t id;
};

/**
 * struct triga_kit_node - A node in the device's form.
 * @op: an &enum triga_op.
 * @axes: bit i is set if a reduce or norm spans axis i.
 * @type: as triga_node_type().
 * @source: the library's node that it is made for, to name in messages. Its index is the step.
 * @attrs: the op's struct.
 * @input_count: the number of @inputs.
 * @inputs: NULL where one is absent; see triga_kit_input().
 * @output: its result.
 * @starts: of a slice, the first position on each axis; the output's shape gives the counts.
 * @steps: of a slice.
 * @before: of a pad, for each axis, as is @after.
 * @after: see @before.
 * @scales: of a resize, for each axis; all are 0 if it was given sizes.
 */
struct triga_kit_node {
	size_t size;
	uint32_t op;
	uint32_t axes;
	const char *type;
	const struct triga_node *source;
	const void *attrs;
	size_t input_count;
	const struct triga_kit_tensor *const *inputs;
	const struct triga_kit_tensor *output;
	int64_t starts[TRIGA_MAX_RANK];
	int64_t steps[TRIGA_MAX_RANK];
	int64_t before[TRIGA_MAX_RANK];
	int64_t after[TRIGA_MAX_RANK];
	float scales[TRIGA_MAX_RANK];
};

/**
 * struct triga_kit_graph - A graph in the device's form. It lives as long as its execution.
 * @node_count: at least 1.
 * @nodes: in an order in which they can run. The device has accepted each.
 * @tensor_count: the number of @tensors.
 * @tensors: by their index.
 * @input_count: the number of @inputs.
 * @inputs: one may be unread.
 * @output_count: the number of @outputs.
 * @outputs: each is written by a node, and no two are the same.
 */
struct triga_kit_graph {
	size_t size;
	size_t node_count;
	const struct triga_kit_node *const *nodes;
	size_t tensor_count;
	const struct triga_kit_tensor *const *tensors;
	size_t input_count;
	const struct triga_kit_tensor *const *inputs;
	size_t output_count;
	const struct triga_kit_tensor *const *outputs;
};

/**
 * struct triga_kit_job - One run of an execution, in host memory with the declared alignment.
 * @inputs: the data of each input of the graph, with zeros between rows. It is not to be written.
 * @outputs: room for each output.
 * @scratch: holds nothing from job to job; NULL if none was asked for.
 * @tracer: NULL unless the run is traced.
 */
struct triga_kit_job {
	size_t size;
	const void *const *inputs;
	void *const *outputs;
	void *scratch;
	struct triga_tracer *tracer;
};

/**
 * struct triga_kit_driver - The form that a device wants, and the entries that see it.
 * @ops: all else, such as the name, @probe, @execution_destroy, @save and the quantisation
 *	@scheme. It has no flags, @supports, @compile, @load, @describe or @submit, nor the two
 *	last entries here. Its @program_check and @program_load see only what @target_compile wrote,
 *	or a ready-made blob, whose tensors are dense. Only such blobs need @program_ports.
 * @layout: TRIGA_NCHW or TRIGA_NHWC.
 * @rank: of every tensor: 4 or 5.
 * @alignment: of the addresses in a job, in bytes: a power of two up to 2^20, or 0 for any.
 * @row_alignment: the same, of the distance from one run of a tensor's last axis to the next.
 * @supports: as in &struct triga_device_ops; @node is valid during the call. It may be asked about
 *	one node with its axes in several orders, and must answer alike wherever a graph is loaded.
 * @compile: as there. Of @request it uses @weights, and answers @scratch_bytes and @table_bytes.
 *	A driver that loads programs need have neither this nor @supports.
 * @run: run a job to its end.
 * @load: optional, as there.
 * @target_supports: optional, as is @target_compile: the same ahead of time; see <triga/ahead.h>.
 * @target_compile: write a program, for jobs with the inputs and outputs of @graph.
 */
struct triga_kit_driver {
	size_t size;
	const struct triga_device_ops *ops;
	uint32_t layout;
	uint32_t rank;
	uint32_t alignment;
	uint32_t row_alignment;
	int (*supports)(void *backend, const struct triga_kit_node *node, struct triga_cost *cost);
	int (*compile)(void *backend, const struct triga_kit_graph *graph,
		       struct triga_compile *request, void **execution);
	int (*run)(void *backend, void *execution, const struct triga_kit_job *job);
	int (*load)(void *backend, const struct triga_kit_graph *graph,
		    struct triga_compile *request, const void *data, size_t bytes,
		    void **execution);
	int (*target_supports)(const struct triga_target *target,
			       const struct triga_kit_node *node);
	int (*target_compile)(const struct triga_target *target,
			      const struct triga_kit_graph *graph, struct triga_writer *writer);
};

/**
 * triga_kit_wrap() - Make the table of @driver, for triga_device_entry() to return, or for
 *	triga_device_register(). It copies @driver and its @ops.
 *
 * Return: the table, which lasts as long as the process; NULL, with a message, if @driver is wrong.
 */
TRIGA_API const struct triga_device_ops *triga_kit_wrap(const struct triga_kit_driver *driver);

/** triga_kit_input() - Input @index of @node; NULL if it is absent. */
TRIGA_API const struct triga_kit_tensor *triga_kit_input(const struct triga_kit_node *node,
							 size_t index);

/** triga_kit_attrs_fit() - As triga_node_attrs_fit(). */
TRIGA_API bool triga_kit_attrs_fit(const struct triga_kit_node *node, size_t bytes);

/** triga_kit_read() - As triga_value_read(): write the @bytes of a constant to aligned @data. */
TRIGA_API int triga_kit_read(const struct triga_kit_tensor *constant, void *data);

#endif
