// SPDX-License-Identifier: MIT
/*
 * Unary, binary, select and cast. A node whose only reader is another of these, with the same
 * shape, gets no tensor: it waits, and becomes a step of its reader's chain.
 */
#include "axes.h"
#include "kernels/chain.h"
#include "ops.h"

#define SAME(kind) (KIND_##kind == TRIGA_##kind)

_Static_assert(SAME(IDENTITY) && SAME(CLIP) && SAME(LEAKY_RELU) && SAME(ELU) && SAME(SIGMOID) &&
		       SAME(HARD_SIGMOID) && SAME(SILU) && SAME(HARD_SWISH) && SAME(GELU) &&
		       SAME(GELU_TANH) && SAME(SOFTPLUS) && SAME(MISH) && SAME(TANH) && SAME(ERF) &&
		       SAME(EXP) && SAME(LOG) && SAME(SQRT) && SAME(RECIPROCAL) && SAME(SQUARE) &&
		       SAME(ABS) && SAME(NEG) && SAME(SIGN) && SAME(FLOOR) && SAME(CEIL) &&
		       SAME(ROUND) && SAME(SIN) && SAME(COS) && SAME(TAN) && SAME(ATAN) &&
		       SAME(NOT) && SAME(IS_NAN) && SAME(ADD) && SAME(SUB) && SAME(MUL) &&
		       SAME(DIV) && SAME(MIN) && SAME(MAX) && SAME(PRELU) && SAME(POW) &&
		       SAME(MOD) && SAME(FMOD) && SAME(EQUAL) && SAME(LESS) && SAME(LESS_EQUAL) &&
		       SAME(AND) && SAME(OR) && SAME(XOR),
	       "the kernels number the functions as <triga/ops.h> does");

/* Below this, more threads are better than wider ones, and one program serves all strides. */
#define FEWEST_FOR_QUADS 8192

/* The counts go on past the room that there is. */
struct chain {
	const struct triga_value *inputs[CHAIN_INPUTS];
	uint32_t steps[CHAIN_STEPS];
	float4 numbers[CHAIN_STEPS];
	int input_count;
	int step_count;
};

/* A STEP_ number; STEP_NONE for a node that is no step. */
static int function_of(const struct triga_node *node)
{
	const struct triga_binary_attrs *binary = triga_node_attrs(node);
	const struct triga_unary_attrs *unary = triga_node_attrs(node);
	enum triga_type type = triga_value_type(triga_node_output(node, 0));

	switch (triga_node_op(node)) {
	case TRIGA_OP_UNARY:
		return unary->kind <= KIND_IS_NAN ? STEP_UNARY + unary->kind : STEP_NONE;
	case TRIGA_OP_BINARY:
		return binary->kind <= KIND_XOR ? STEP_BINARY + binary->kind : STEP_NONE;
	case TRIGA_OP_SELECT:
		return STEP_SELECT;
	case TRIGA_OP_CAST:
		if (gpu_is_narrow(type))
			return gpu_is_real(triga_value_type(triga_node_input(node, 0))) ?
				       STEP_SATURATE :
				       STEP_WRAP;
		if (type == TRIGA_FLOAT32)
			return STEP_UNARY + KIND_IDENTITY;
		return type == TRIGA_BOOL ? STEP_TO_BOOL : STEP_TO_HALF;
	default:
		return STEP_NONE;
	}
}

/* On narrow integers, real numbers give the right answer where nothing can wrap round. */
static bool computes_in(int function, enum triga_type type)
{
	switch (function) {
	case STEP_SELECT:
	case STEP_SATURATE:
	case STEP_WRAP:
	case STEP_UNARY + KIND_IDENTITY:
	case STEP_BINARY + KIND_MIN:
	case STEP_BINARY + KIND_MAX:
		return gpu_is_held(type);
	default:
		return gpu_is_real(type);
	}
}

static int check_chain(const struct gpu_traits *traits, const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_output(node, 0));
	int function = function_of(node);

	if (function == STEP_NONE)
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this kind");
	if (!computes_in(function, type))
		return gpu_decline_type(type);
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		enum triga_type given = triga_value_type(triga_node_input(node, i));
		bool converts = (triga_node_op(node) == TRIGA_OP_CAST && gpu_is_real(type)) ||
				(function == STEP_BINARY + KIND_POW &&
				 triga_value_scalar(triga_node_input(node, i), &(double){ 0 }));

		if (!computes_in(function, given) && (!converts || triga_type_is_float(given)))
			return gpu_decline_type(given);
	}
	return 0;
}

static bool waits(const struct gpu_planner *planner, const struct triga_value *value)
{
	const struct triga_node *producer = triga_value_producer(value);

	return producer && function_of(producer) != STEP_NONE &&
	       !planner->plan->values[triga_value_index(value)].storage;
}

static int add_input(struct chain *chain, const struct triga_value *value)
{
	for (int i = 0; i < min64(chain->input_count, CHAIN_INPUTS); i++) {
		if (chain->inputs[i] == value)
			return OPERAND_INPUT + i;
	}
	if (chain->input_count < CHAIN_INPUTS)
		chain->inputs[chain->input_count] = value;
	return OPERAND_INPUT + chain->input_count++;
}

/* Add @node after all that waits for it, and return its result as an operand. */
static int add_step(const struct gpu_planner *planner, struct chain *chain,
		    const struct triga_node *node)
{
	const struct triga_unary_attrs *unary = triga_node_attrs(node);
	enum triga_type type = triga_value_type(triga_node_output(node, 0));
	uint32_t step = function_of(node);
	float4 numbers = { 0 };

	if (triga_node_op(node) == TRIGA_OP_UNARY)
		SET4(numbers, 0, unary->alpha, unary->beta);
	else if (step == STEP_SATURATE || step == STEP_WRAP)
		SET4(numbers, 0, (float)gpu_lowest(type), (float)gpu_highest(type));
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);
		int operand = OPERAND_NUMBER;
		double number;

		if (triga_value_scalar(input, &number))
			numbers[i] = number;
		else if (waits(planner, input))
			operand = add_step(planner, chain, triga_value_producer(input));
		else
			operand = add_input(chain, input);
		step |= (uint32_t)operand << (8 + 4 * i);
	}
	if (chain->step_count < CHAIN_STEPS) {
		chain->steps[chain->step_count] = step;
		memcpy(chain->numbers[chain->step_count], numbers, sizeof(numbers));
	}
	return OPERAND_STEP + chain->step_count++;
}

/* Whether the chain that ends in @node fits one dispatch. */
static bool gather_chain(const struct gpu_planner *planner, const struct triga_node *node,
			 struct chain *chain)
{
	memset(chain, 0, sizeof(*chain));
	add_step(planner, chain, node);
	return chain->input_count <= CHAIN_INPUTS && chain->step_count <= CHAIN_STEPS;
}

static int access_of(const struct gpu_axes *axes, int slot, int64_t offset)
{
	if (!axes->axis[0].strides[slot])
		return INPUT_SINGLE;
	return gpu_axes_have_quads(axes, slot, offset) ? INPUT_QUAD : INPUT_STRIDED;
}

static void describe_walk(struct chain_args *args, const struct gpu_axes *axes,
			  const struct triga_view *views)
{
	args->rank = axes->rank;
	args->items = gpu_axes_elements(axes);
	SET4(args->offsets, 0, 0, views[0].offset, views[1].offset);
	SET4(args->further_offsets, views[2].offset, views[3].offset, views[4].offset,
	     views[5].offset);
	for (int i = 0; i < axes->rank; i++) {
		const int64_t *strides = axes->axis[i].strides;

		SET4(args->lengths[i], axes->axis[i].length, 0, strides[0], strides[1]);
		SET4(args->strides[i], strides[2], strides[3], strides[4], strides[5]);
	}
}

static void emit_chain(struct gpu_planner *planner, const struct chain *chain,
		       const struct triga_value *output)
{
	const struct triga_shape *shape = triga_value_shape(output);
	struct triga_view views[GPU_SLOTS] = { 0 };
	struct gpu_tensor tensors[GPU_SLOTS];
	struct chain_args args = { 0 };
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_chain,
		.name = chain->step_count > 1 ? "elementwise chain" : "elementwise",
		.args = &args,
		.args_bytes = sizeof(args),
	};
	struct gpu_axes axes;
	bool in_quads;

	for (int i = 0; i < chain->input_count; i++) {
		struct gpu_tensor input = gpu_value(planner, chain->inputs[i]);

		tensors[1 + i] = gpu_broadcast(&input, shape);
	}
	tensors[0] = gpu_output(planner, output);
	for (int slot = 0; slot <= chain->input_count; slot++) {
		views[slot] = tensors[slot].view;
		launch.slots[slot] = &tensors[slot];
	}
	axes = gpu_axes_of(shape, ALL_AXES, 0, views, GPU_SLOTS);
	in_quads = gpu_axes_elements(&axes) >= FEWEST_FOR_QUADS &&
		   gpu_axes_have_quads(&axes, 0, views[0].offset);
	for (int i = 0; i < chain->input_count; i++) {
		int access = in_quads ? access_of(&axes, 1 + i, views[1 + i].offset) : INPUT_SINGLE;

		launch.constants[CHAIN_ACCESSES] |= access << 2 * i;
	}
	if (in_quads)
		gpu_axes_widen(&axes);
	launch.constants[CHAIN_QUADS] = in_quads;
	memcpy(&launch.constants[CHAIN_FIRST_STEP], chain->steps, sizeof(chain->steps));
	memcpy(args.numbers, chain->numbers, sizeof(args.numbers));
	describe_walk(&args, &axes, views);
	gpu_emit_items(planner, &launch, gpu_axes_elements(&axes));
}

static void lower_chain(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	const struct triga_node *reader = gpu_sole_reader(planner, output);
	struct chain chain;

	/* Whatever waits fits a dispatch of its own, and so does a node for which nothing waits. */
	for (size_t i = 0; !planner->error && !gather_chain(planner, node, &chain); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		if (waits(planner, input)) {
			gather_chain(planner, triga_value_producer(input), &chain);
			emit_chain(planner, &chain, input);
		}
	}
	if (planner->error)
		return;
	if (reader && function_of(reader) != STEP_NONE &&
	    triga_shape_equal(triga_value_shape(output),
			      triga_value_shape(triga_node_output(reader, 0))))
		return;
	emit_chain(planner, &chain, output);
}

const struct gpu_op gpu_op_unary = { check_chain, lower_chain, sizeof(struct triga_unary_attrs),
				     GPU_TYPES_HELD };

const struct gpu_op gpu_op_binary = { check_chain, lower_chain, sizeof(struct triga_binary_attrs),
				      GPU_TYPES_ANY };

const struct gpu_op gpu_op_select = { check_chain, lower_chain, 0, GPU_TYPES_HELD };

const struct gpu_op gpu_op_cast = { check_chain, lower_chain, sizeof(struct triga_cast_attrs),
				    GPU_TYPES_ANY };
