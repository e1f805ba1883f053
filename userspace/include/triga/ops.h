/* SPDX-License-Identifier: MIT */
/*
 * The ops of a graph and their attributes.
 *
 * Inputs in [brackets] are optional: pass NULL, or leave them off the end.
 * Inputs marked * are integer vectors or scalars, unless stated, whose content
 * decides a shape. "Broadcast" means NumPy's rule, and a negative axis counts
 * from the end.
 *
 * A device sees static graphs only. There every shape is known, every * input
 * is a constant, no axis is negative, and all padding is explicit.
 *
 * Attribute structs grow only at their end, hold no pointers and no padding,
 * and take zero as the default of each field.
 */
#ifndef TRIGA_OPS_H
#define TRIGA_OPS_H

#include <triga/types.h>

#define TRIGA_MAX_SPATIAL 3

enum triga_op {
	TRIGA_OP_NONE,

	/* Movement */
	TRIGA_OP_RESHAPE, /* x, [operand*] */
	TRIGA_OP_TRANSPOSE, /* x */
	TRIGA_OP_SLICE, /* x, starts*, ends*, [axes*], [steps*]: clamped as in ONNX */
	TRIGA_OP_BROADCAST, /* x, shape*: either side's 1 gives way */
	TRIGA_OP_CONCAT, /* x... */
	TRIGA_OP_PAD, /* x, pads*, [scalar value], [axes*] */
	TRIGA_OP_GATHER, /* x, indices */
	TRIGA_OP_SCATTER, /* x, indices, updates */

	/* Elementwise */
	TRIGA_OP_UNARY, /* x */
	TRIGA_OP_BINARY, /* a, b: broadcast */
	TRIGA_OP_SELECT, /* bool condition, if true, if false: broadcast */
	TRIGA_OP_CAST, /* x */

	/* Generators */
	TRIGA_OP_SHAPE, /* x: its dimensions as an int64 vector */
	TRIGA_OP_IOTA, /* start*, limit*, step*: scalars of any one numeric type */

	/* Reductions */
	TRIGA_OP_REDUCE, /* x, [axes*]: all axes if absent, none if empty */
	TRIGA_OP_CUMULATE, /* x, axis*: running sums or products */
	TRIGA_OP_TOPK, /* x, k* -> values, int64 indices; sorted, ties by index */
	TRIGA_OP_POOL, /* x [N, spatial..., C] */

	/* Heavy */
	TRIGA_OP_MATMUL, /* a [..., M, K], b [..., K, N], [bias [N]], [residual] */
	TRIGA_OP_CONV, /* x [N, spatial..., C], w [O, kernel..., C/groups], [bias], [residual] */
	TRIGA_OP_DECONV, /* x [N, spatial..., C], w [C, kernel..., O/groups], [bias] */
	TRIGA_OP_RESIZE, /* x, [sizes*], [float32 scales*]: one of them, a number per axis */

	/*
	 * Ops that find a varying number of results fill the start of an output
	 * of the largest possible size, zero the rest, and give their count as
	 * an int64 vector of length 1. A slice by that count follows.
	 */
	TRIGA_OP_NONZERO, /* x -> int64 indices [rank, elements], count */
	TRIGA_OP_HOST, /* see struct triga_host_attrs */

	/* Composites, which become primitives on a device that declines them */
	TRIGA_OP_SOFTMAX, /* x */
	TRIGA_OP_NORM, /* x, [scale], [bias]: both broadcast to x */
	TRIGA_OP_ATTENTION, /* q [..., M, D], k [..., S, D], v [..., S, E], [mask] */

	TRIGA_OP_RNN, /* see struct triga_rnn_attrs */

	/* Composites. The scale, of a float type, and the zero point broadcast to x. */
	TRIGA_OP_QUANTISE, /* x, scale, [zero point]: see struct triga_quantise_attrs */
	TRIGA_OP_DEQUANTISE, /* x, scale, [zero point]: (x - zero) * scale, in the scale's type */

	TRIGA_OP_BITCAST, /* x: see struct triga_cast_attrs */
	TRIGA_OP_RANDOM, /* shape* */
	TRIGA_OP_GRID_SAMPLE, /* x [N, spatial..., C], grid [N, places..., coordinates] */
	TRIGA_OP_POOL_INDICES, /* x [N, spatial..., C]: see struct triga_pool_attrs */

	/*
	 * Control flow, which no device sees; <triga/flow.h> builds it. The first three
	 * enclose the blocks of two branches, and loop and end_loop that of a body. So
	 * the ORDER of nodes matters: a copy of a graph must keep it.
	 *
	 * All but carry and result give a mark, which only ties these nodes together.
	 * A condition is one bool. A failure is a constant text of uint8: the message
	 * of a run that takes the branch before it.
	 */
	TRIGA_OP_IF, /* condition* */
	TRIGA_OP_ELSE, /* the if's mark, [failure] */
	TRIGA_OP_END_IF, /* the else's mark, [failure] */
	TRIGA_OP_LOOP, /* the condition to begin */
	TRIGA_OP_CARRY, /* a value from outside the loop -> a variable that starts from it */
	TRIGA_OP_NEXT, /* a variable, what it is in the next iteration */
	TRIGA_OP_END_LOOP, /* the loop's mark, the condition to go on, the mark of each next... */
	TRIGA_OP_RESULT, /* an end_if's mark, each branch's value; or an end_loop's, a variable */

	/*
	 * Planning makes these of the ops that lie between dequantise and quantise, so a model need
	 * not hold them. A "byte" is an int8 or a uint8, and each input may be either.
	 */
	TRIGA_OP_INTEGER_MATMUL, /* see enum triga_product_input */
	TRIGA_OP_INTEGER_CONV,
	TRIGA_OP_INTEGER_BINARY, /* bytes a, b: broadcast */
	TRIGA_OP_INTEGER_POOL, /* see enum triga_integer_pool_input */
	TRIGA_OP_LOOKUP, /* bytes x, table [256] of bytes: indexed by x's bits, without a sign */

	/* Composites: float32 products with integer weights. See enum triga_product_input. */
	TRIGA_OP_SCALED_MATMUL,
	TRIGA_OP_SCALED_CONV,

	TRIGA_OP_PROGRAM, /* see struct triga_program_attrs */
};

/**
 * enum triga_reshape_mode - What the operand of a reshape means.
 * @TRIGA_RESHAPE_TO: the new shape, in which one -1 takes what is left.
 * @TRIGA_RESHAPE_KEEP_ZEROS: the same, and a 0 keeps the input's dimension.
 * @TRIGA_RESHAPE_SQUEEZE: axes of length 1 to drop; all such axes if absent.
 * @TRIGA_RESHAPE_UNSQUEEZE: axes of the output that are new.
 * @TRIGA_RESHAPE_FLATTEN: the axis at which the input is cut into a matrix.
 *
 * A device needs only the output's shape.
 */
enum triga_reshape_mode {
	TRIGA_RESHAPE_TO,
	TRIGA_RESHAPE_KEEP_ZEROS,
	TRIGA_RESHAPE_SQUEEZE,
	TRIGA_RESHAPE_UNSQUEEZE,
	TRIGA_RESHAPE_FLATTEN,
};

struct triga_reshape_attrs {
	uint32_t mode;
};

/* Output axis i is input axis perm[i]. A rank of 0 reverses the axes. */
struct triga_transpose_attrs {
	int32_t rank;
	int32_t perm[TRIGA_MAX_RANK];
};

struct triga_concat_attrs {
	int32_t axis;
};

enum triga_pad_mode {
	TRIGA_PAD_CONSTANT,
	TRIGA_PAD_REFLECT, /* without repeating the edge */
	TRIGA_PAD_EDGE,
	TRIGA_PAD_WRAP,
};

/* The pads are those before each axis, then those after each. Negative ones crop. */
struct triga_pad_attrs {
	uint32_t mode;
};

/*
 * A negative index counts from the end, or with no_negatives is out of range.
 * One out of range fails the run, even if what it would pick is empty.
 */
enum triga_index_mode {
	TRIGA_INDEX_AXIS, /* each index picks a slice along the axis; gather only */
	TRIGA_INDEX_ELEMENTS, /* each index replaces its own coordinate along the axis */
	TRIGA_INDEX_ND, /* the last axis of the indices holds leading coordinates */
};

/* batch_axes: with TRIGA_INDEX_ND, leading axes that x and the indices share. */
struct triga_gather_attrs {
	uint32_t mode;
	int32_t axis;
	int32_t batch_axes;
	uint32_t no_negatives;
};

/* combine: the enum triga_binary that joins an update to what is there; 0 replaces it. */
struct triga_scatter_attrs {
	uint32_t mode;
	int32_t axis;
	uint32_t combine;
	uint32_t no_negatives;
};

enum triga_unary {
	TRIGA_IDENTITY, /* any type */
	TRIGA_CLIP, /* min(max(x, alpha), beta), keeping NaN; ReLU is (0, INFINITY) */
	TRIGA_LEAKY_RELU, /* x < 0 ? alpha * x : x */
	TRIGA_ELU, /* beta * (x < 0 ? alpha * expm1(x) : x) */
	TRIGA_SIGMOID,
	TRIGA_HARD_SIGMOID, /* clip(alpha * x + beta, 0, 1) */
	TRIGA_SILU, /* x * sigmoid(x) */
	TRIGA_HARD_SWISH, /* x * clip(alpha * x + beta, 0, 1) */
	TRIGA_GELU,
	TRIGA_GELU_TANH,
	TRIGA_SOFTPLUS,
	TRIGA_MISH,
	TRIGA_TANH,
	TRIGA_ERF,
	TRIGA_EXP,
	TRIGA_LOG,
	TRIGA_SQRT,
	TRIGA_RECIPROCAL,
	TRIGA_SQUARE,
	TRIGA_ABS,
	TRIGA_NEG,
	TRIGA_SIGN,
	TRIGA_FLOOR,
	TRIGA_CEIL,
	TRIGA_ROUND, /* ties to even */
	TRIGA_SIN,
	TRIGA_COS,
	TRIGA_TAN,
	TRIGA_ATAN,
	TRIGA_NOT, /* bool */
	TRIGA_IS_NAN, /* gives bool */
	TRIGA_ERFC,
	TRIGA_ERFINV,
	TRIGA_EXPM1,
	TRIGA_LOG1P,
};

/* kind: an enum triga_unary. Those before TRIGA_NOT are also the activations of epilogues. */
struct triga_unary_attrs {
	uint32_t kind;
	float alpha;
	float beta;
};

/* Both inputs have one type. Integers wrap round; their division by zero fails the run. */
enum triga_binary {
	TRIGA_BINARY_NONE,
	TRIGA_ADD,
	TRIGA_SUB,
	TRIGA_MUL,
	TRIGA_DIV, /* integers: towards zero */
	TRIGA_MIN, /* NaN wins */
	TRIGA_MAX, /* NaN wins */
	TRIGA_PRELU, /* a < 0 ? a * b : a */
	TRIGA_POW, /* the exponent may have another type */
	TRIGA_MOD, /* with the sign of b */
	TRIGA_FMOD, /* with the sign of a */
	TRIGA_EQUAL, /* comparisons give bool */
	TRIGA_LESS,
	TRIGA_LESS_EQUAL,
	TRIGA_AND, /* logical on bool, bitwise on integers */
	TRIGA_OR,
	TRIGA_XOR,
};

struct triga_binary_attrs {
	uint32_t kind;
};

/*
 * Floats become integers towards zero, saturating, with NaN as 0. Integers wrap round.
 * What is too large for a float type becomes infinite; NaN if the type has no infinity;
 * and the largest number if it has neither.
 *
 * TRIGA_OP_BITCAST reads the same bits as another type, at the widths that
 * triga_type_packed_bits() gives. A narrower type adds a last axis, with the low bits
 * first, and a wider one takes such an axis away. One width must divide the other.
 */
struct triga_cast_attrs {
	uint32_t type;
};

/*
 * x / scale, in the type of both, plus the zero point, which has the output's @type. For an
 * integer type the quotient is rounded first, with ties to even, and a NaN is stored as 0.
 * The sum saturates; with @overflow, a float type takes it as a cast does.
 *
 * To dequantise, the difference is rounded to float32, unless the scale is a float64.
 */
struct triga_quantise_attrs {
	uint32_t type;
	uint32_t overflow;
};

/*
 * Numbers of @type float32 or float64, uniform from 0 to below 1, or standard @normal. They differ
 * from run to run, unless the node is @seeded: then they depend on the @seed and their place alone.
 */
struct triga_random_attrs {
	uint32_t type;
	uint32_t normal;
	uint32_t seeded;
	uint32_t seed;
};

enum triga_reduce {
	TRIGA_REDUCE_SUM,
	TRIGA_REDUCE_MEAN,
	TRIGA_REDUCE_MAX, /* NaN wins */
	TRIGA_REDUCE_MIN, /* NaN wins */
	TRIGA_REDUCE_PRODUCT,
	TRIGA_REDUCE_ARGMAX, /* over one axis; gives int64 */
	TRIGA_REDUCE_ARGMIN,
};

/* keep_axes: reduced axes stay, with length 1. last_index: ties go to the last index. */
struct triga_reduce_attrs {
	uint32_t kind;
	uint32_t keep_axes;
	uint32_t last_index;
};

struct triga_cumulate_attrs {
	uint32_t exclusive;
	uint32_t reverse;
	uint32_t product;
};

struct triga_topk_attrs {
	int32_t axis;
	uint32_t smallest;
};

enum triga_padding {
	TRIGA_PADDING_EXPLICIT,
	TRIGA_PADDING_SAME_UPPER, /* ceil(in / stride) outputs; an odd pad goes after */
	TRIGA_PADDING_SAME_LOWER, /* an odd pad goes before */
};

/* A window over 1 to 3 spatial axes. A stride or dilation of 0 means 1. */
struct triga_window {
	uint32_t padding;
	int32_t strides[TRIGA_MAX_SPATIAL];
	int32_t dilations[TRIGA_MAX_SPATIAL];
	int32_t before[TRIGA_MAX_SPATIAL];
	int32_t after[TRIGA_MAX_SPATIAL];
};

enum triga_pool_kind {
	TRIGA_POOL_MAX, /* NaN wins; -INFINITY for a window that holds only padding */
	TRIGA_POOL_MEAN, /* of the taps inside the input */
	TRIGA_POOL_MEAN_PADDED, /* of the taps inside the input and its padding */
};

/*
 * ceil: round the output's size up, but drop a window that would start after
 * the input. The last window may then reach beyond the padding.
 *
 * TRIGA_OP_POOL_INDICES gives, as int64, the pixel of its image at which each window has
 * its first maximum; -1 for a window that holds only padding.
 */
struct triga_pool_attrs {
	uint32_t kind;
	uint32_t ceil;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	struct triga_window window;
};

/*
 * Matmul and conv end in an epilogue: activation(product + bias + residual).
 * The residual has the output's shape.
 *
 * Both inputs of a matmul have rank 2 or more, and their leading axes broadcast.
 * transpose_b: b is [..., N, K].
 */
struct triga_matmul_attrs {
	uint32_t transpose_b;
	struct triga_unary_attrs activation;
};

/* groups: 0 means 1. */
struct triga_conv_attrs {
	int32_t groups;
	struct triga_window window;
	struct triga_unary_attrs activation;
};

/*
 * The inputs of the integer and scaled products, which have the attributes and shapes of a matmul
 * or conv with N output channels.
 *
 * An INTEGER product of bytes is defined to the bit, and is so the same on every device.
 * Its sum, an int32 that wraps round, is that of (x - x's zero) * (weight - its zero), to which
 * padding adds nothing, plus the bias if that is an int32. The result is:
 *
 *   without a scale	the sum. There is no activation.
 *   with a result's zero	round(activation(sum * scale)) + that zero, saturated to its type.
 *			The sum becomes a float32 first, and so is the product. Ties go to even,
 *			and NaN to the zero. The activation is a clip, or none.
 *   else		activation(sum * scale + a float32 bias + residual), in float32. Only this
 *			form takes those two, and it alone may round as float32 ops do.
 *
 * The scale and the weights' zero are scalars or [N], and the other two zeros scalars. A zero has
 * the type of its tensor. Any of them may come at run time, and so may the weights.
 *
 * A SCALED product is the float32 one on (weight - its zero) * scale. The weights are integers of
 * 8, 4 or 2 bits. The scale is [blocks, N], after the batch axes of a matmul's weights: each
 * channel's weights, in their order, fall into that many equal blocks. The zero has the weights'
 * type, and is then a scalar or like the scale; or it is float32, and like the scale. There are no
 * other zeros.
 */
enum triga_product_input {
	TRIGA_PRODUCT_X,
	TRIGA_PRODUCT_WEIGHTS,
	TRIGA_PRODUCT_BIAS, /* optional, as are all after it but a scaled product's scale */
	TRIGA_PRODUCT_RESIDUAL,
	TRIGA_PRODUCT_SCALE, /* float32 */
	TRIGA_PRODUCT_WEIGHTS_ZERO,
	TRIGA_PRODUCT_X_ZERO,
	TRIGA_PRODUCT_RESULT_ZERO,
	TRIGA_PRODUCT_INPUTS
};

/*
 * round(activation((a - zeros[0]) * scales[0] OP (b - zeros[1]) * scales[1])) + zero, saturated
 * to @type, which is a byte. Each operation rounds to float32, and ties go to even.
 * @kind is TRIGA_ADD, TRIGA_SUB, TRIGA_MUL, TRIGA_MIN or TRIGA_MAX. The activation is a clip, or
 * none. The scales are from 0 to 2^32.
 */
struct triga_integer_binary_attrs {
	uint32_t kind;
	uint32_t type;
	int32_t zero;
	int32_t zeros[2];
	float scales[2];
	struct triga_unary_attrs activation;
};

/*
 * The inputs of an integer pool, which has a pool's attributes and is a mean of either kind. The
 * result is round(sum of (x - x's zero) / taps / divisor) + its zero, saturated to the zero's type.
 * The sum is exact, since a window has at most TRIGA_MAX_INTEGER_TAPS, each division rounds to
 * float32, and ties go to even. A window without taps gives the zero. All but x are scalars.
 *
 * The maximum of bytes is an ordinary pool.
 */
enum triga_integer_pool_input {
	TRIGA_INTEGER_POOL_X,
	TRIGA_INTEGER_POOL_X_ZERO,
	TRIGA_INTEGER_POOL_DIVISOR, /* float32 */
	TRIGA_INTEGER_POOL_RESULT_ZERO,
	TRIGA_INTEGER_POOL_INPUTS
};

#define TRIGA_MAX_INTEGER_TAPS 65536

/*
 * The output's size is (in - 1) * stride + (kernel - 1) * dilation + 1 + extra
 * - before - after. With SAME padding it is in * stride, or size where that is
 * not 0; the padding may then be negative.
 */
struct triga_deconv_attrs {
	int32_t groups;
	struct triga_window window;
	int32_t extra[TRIGA_MAX_SPATIAL];
	int32_t size[TRIGA_MAX_SPATIAL];
};

enum triga_resize_mode {
	TRIGA_RESIZE_NEAREST,
	TRIGA_RESIZE_LINEAR,
	TRIGA_RESIZE_CUBIC,
};

/* From an output coordinate to the input's, as in ONNX's Resize. */
enum triga_resize_grid {
	TRIGA_GRID_HALF_PIXEL,
	TRIGA_GRID_HALF_PIXEL_SYMMETRIC,
	TRIGA_GRID_PYTORCH_HALF_PIXEL,
	TRIGA_GRID_ALIGN_CORNERS,
	TRIGA_GRID_ASYMMETRIC,
	TRIGA_GRID_TF_HALF_PIXEL,
};

enum triga_resize_rounding {
	TRIGA_ROUND_HALF_DOWN,
	TRIGA_ROUND_HALF_UP,
	TRIGA_ROUND_DOWN,
	TRIGA_ROUND_UP,
};

/*
 * How nearest finds the input's coordinate. Where that lies on the edge of two pixels, the errors
 * of a runtime's own arithmetic pick one. All but EXACT and FIXED round each operation to float32.
 * The scale is the given one or else out / in. The step is 1 / the given scale or else in / out;
 * with aligned corners it is (in - 1) / (out - 1). The formulas are those of half pixels.
 */
enum triga_resize_arithmetic {
	TRIGA_ARITHMETIC_EXACT,
	TRIGA_ARITHMETIC_DIVIDE, /* (x + 0.5) / scale - 0.5; within 1e-6 of a half is a half */
	TRIGA_ARITHMETIC_MULTIPLY, /* (x + 0.5) * step - 0.5 */
	TRIGA_ARITHMETIC_OFFSET, /* x * step + (0.5 * step - 0.5); HALF_DOWN floors that + 0.499 */
	TRIGA_ARITHMETIC_FIXED, /* x * (floor(in * 65536 / out) + 1) / 65536, on any grid */
};

/* With scales, each output dimension is floor(in * scale), and corners align to that length. */
struct triga_resize_attrs {
	uint32_t mode;
	uint32_t grid;
	uint32_t rounding;
	uint32_t exclude_outside;
	float cubic_a;
	uint32_t arithmetic;
};

enum triga_outside {
	TRIGA_OUTSIDE_ZERO,
	TRIGA_OUTSIDE_EDGE,
	TRIGA_OUTSIDE_REFLECT, /* at the places that -1 and 1 stand for */
};

/* What a grid's coordinates mean. */
enum triga_coordinates {
	TRIGA_COORDINATES_EDGES, /* -1 and 1 are the outer edges of the first and last pixel */
	TRIGA_COORDINATES_CENTRES, /* they are the centres of those: "align corners" */
	TRIGA_COORDINATES_PIXELS, /* pixel i has its centre at i; reflects as CENTRES does */
};

/*
 * The output is [N, places..., C]. A place has a coordinate for each of 1 to 3 spatial axes,
 * that of the LAST axis first: x, y, z. The grid may have any float type.
 * mode: an enum triga_resize_mode. Nearest has ties to even, and cubic a coefficient of -0.75.
 */
struct triga_grid_sample_attrs {
	uint32_t mode;
	uint32_t outside;
	uint32_t coordinates;
};

/*
 * A named function on the CPU: one registered through <triga/custom.h>, or
 *
 * "nms": boxes [B, N, 4], scores [B, C, N], [int64 most per class*],
 *	[IoU threshold], [score threshold] -> int64 (batch, class, box) rows, count.
 *	ints[0]: boxes are centre and size, not two corners.
 * "roi_align": x [N, H, W, C], regions [R, 4], int64 batch indices [R]
 *	-> [R, ints[0], ints[1], C]. ints[2]: samples per bin and axis, 0 to adapt;
 *	ints[3]: maximum, not mean; ints[4]: shift by half a pixel. floats[0]: scale.
 * "roi_pool": x [N, H, W, C], regions [R, 5] of (batch, x1, y1, x2, y2)
 *	-> [R, ints[0], ints[1], C]: the maxima of Fast R-CNN's bins. floats[0]: scale.
 * "dft": x [..., length, 2] of complex numbers -> their Fourier transform.
 *	ints[0]: the inverse, which divides by the length.
 * "determinant": x [..., M, M] -> [...].
 * "sort_rows": x [R, C] -> int64 [R]: the rows in rising lexical order, ties by index.
 * "delta_rule": linear attention in float32, over T steps with H heads. q [B, T, H, G, K],
 *	k [B, T, H, K], v [B, T, H, V], state [B, H, K, V], [decay like k], [rate [B, T, H]]
 *	-> [B, T, H, G, V], the last state. A step scales the state's rows by the decay, adds
 *	k' * v or k' * rate * (v - k * state), and gives q * state. ints[0]: give all
 *	states as [B, 1 + T, H, K, V], from the given one to the last.
 */
struct triga_host_attrs {
	char function[48];
	int32_t ints[8];
	float floats[8];
};

struct triga_softmax_attrs {
	int32_t axis;
	uint32_t log;
};

/*
 * (x - mean) / sqrt(variance + epsilon) * scale + bias.
 * axes: bit i is set if the statistics span the i-th axis from the END.
 * rms: the mean is taken as zero.
 */
struct triga_norm_attrs {
	uint32_t axes;
	uint32_t rms;
	float epsilon;
};

/*
 * softmax(scale * q * k' + mask) * v. The leading axes of q, k and v are equal,
 * and the mask broadcasts to [..., M, S].
 */
struct triga_attention_attrs {
	float scale;
};

/*
 * The cells of a recurrent layer. x is a gate's part of the terms, r is its part of
 * the product of the state h and the recurrence, and F, G and H are the functions.
 *
 * PLAIN, of one gate:	h = G(x + r)
 * GRU, of three:	update = F(x + r), reset = F(x + r),
 *			new = G(x + (reset * h) times its recurrence + reset bias),
 *			h = (1 - update) * new + update * h
 * GRU_RESET_AFTER:	the same, but new = G(x + reset * (r + reset bias))
 * LSTM, of four:	input = F(x + r + peephole * c), forget = F(x + r + peephole * c),
 *			new = G(x + r), c = forget * c + input * new,
 *			output = F(x + r + peephole * c), h = output * H(c)
 */
enum triga_rnn_cell {
	TRIGA_RNN_PLAIN,
	TRIGA_RNN_GRU,
	TRIGA_RNN_GRU_RESET_AFTER,
	TRIGA_RNN_LSTM,
};

enum triga_rnn_function_kind {
	TRIGA_RNN_USUAL, /* sigmoid for F; tanh for G and H */
	TRIGA_RNN_SIGMOID,
	TRIGA_RNN_TANH,
	TRIGA_RNN_CLIP, /* this and the next four: as in enum triga_unary */
	TRIGA_RNN_LEAKY_RELU,
	TRIGA_RNN_ELU,
	TRIGA_RNN_HARD_SIGMOID,
	TRIGA_RNN_SOFTPLUS,
	TRIGA_RNN_AFFINE, /* alpha * x + beta */
	TRIGA_RNN_SCALED_TANH, /* alpha * tanh(beta * x) */
	TRIGA_RNN_THRESHOLD, /* x > alpha ? x : 0 */
	TRIGA_RNN_SOFTSIGN, /* x / (1 + |x|) */
};

struct triga_rnn_function {
	uint32_t kind;
	float alpha;
	float beta;
};

/* An LSTM's gate that is 1 minus the other still has its block, which is not used. */
enum triga_rnn_coupling {
	TRIGA_RNN_UNCOUPLED,
	TRIGA_RNN_FORGET_FROM_INPUT,
	TRIGA_RNN_INPUT_FROM_FORGET,
};

/*
 * The inputs, for T steps, a batch of B, and G gates of U units each. The state is
 * S wide, which is U unless there is a projection. All but the first two are
 * optional, and all but the lengths have one float type.
 */
enum triga_rnn_input {
	TRIGA_RNN_TERMS, /* [T, B, G * U]: the layer's input times its weights, plus the biases */
	TRIGA_RNN_RECURRENCE, /* [G * U, S] */
	TRIGA_RNN_STATE, /* [B, S]: the first h; zeros if absent */
	TRIGA_RNN_MEMORY, /* LSTM, [B, U]: the first c; zeros if absent */
	TRIGA_RNN_LENGTHS, /* integers [B], from 0 to T: steps from there on are left out */
	TRIGA_RNN_CARRY, /* [T, B]: multiplies h and c before each step; 0 starts afresh */
	TRIGA_RNN_RESET_BIAS, /* GRU, [U] */
	TRIGA_RNN_PEEPHOLES, /* LSTM, [3 * U]: for input, output and forget, in this order */
	TRIGA_RNN_PROJECTION, /* LSTM, [S, U]: h becomes h times this, plus its bias */
	TRIGA_RNN_PROJECTION_BIAS, /* [S] */
	TRIGA_RNN_NORM_SCALE, /* LSTM, [G * U]: each gate's sum is normalised, then scaled */
	TRIGA_RNN_NORM_BIAS, /* [G * U]: added after that */
	TRIGA_RNN_INPUTS
};

/**
 * struct triga_rnn_attrs - The recurrence of one layer, in one direction.
 * @cell: an enum triga_rnn_cell.
 * @reverse: start at the last step of each sequence. The states keep their places.
 * @blocks: which block of U in the terms, recurrence and norm each gate has: input,
 *	output, forget and new of an LSTM; update, reset and new of a GRU. All
 *	zeros mean that order. An LSTM stored as input, forget, new, output has 0, 3, 1, 2.
 * @functions: F, G and H.
 * @coupling: an enum triga_rnn_coupling.
 * @clip: bounds the size of what F and G are given. 0 is no bound, here and below.
 * @memory_clip: bounds each new c.
 * @projection_clip: bounds each projected h.
 * @epsilon: added to the variance of the norm.
 *
 * The terms are an ordinary matmul, and a layer of two directions is two nodes.
 * The outputs are h of every step [T, B, S], with zeros for steps that are left
 * out; the last h [B, S]; and the last c [B, U], or [B, 0] if the cell has none.
 */
struct triga_rnn_attrs {
	uint32_t cell;
	uint32_t reverse;
	int32_t blocks[4];
	struct triga_rnn_function functions[3];
	uint32_t coupling;
	float clip;
	float memory_clip;
	float projection_clip;
	float epsilon;
};

/* A variable keeps its first rank, unless @any_rank, and the length of axis i if bit i is set. */
struct triga_carry_attrs {
	uint32_t fixed_axes;
	uint32_t any_rank;
};

/* append: join the value to the variable along axis 0. One without rows takes the value's shape. */
struct triga_next_attrs {
	uint32_t append;
};

/* How many inputs and outputs a program may have in all. */
#define TRIGA_MAX_PROGRAM_PORTS 512

enum triga_program_input {
	TRIGA_PROGRAM_CODE, /* a constant of uint8 */
	TRIGA_PROGRAM_SHAPE, /* a constant: that of the output */
	TRIGA_PROGRAM_INPUTS, /* the program's own, from here on: distinct, and no constants */
};

/*
 * Output number @output, of @type, of a device's program: see <triga/ahead.h>. Neighbouring nodes
 * with the same code and inputs share one run. A driver whose program_format is @format runs it,
 * and is never shown the node in "supports" or "compile". @device is a name for messages.
 */
struct triga_program_attrs {
	char format[32];
	char device[32];
	uint32_t output;
	uint32_t type;
};

/** triga_op_name() - Such as "conv"; "unknown" for a number that this library lacks. */
TRIGA_API const char *triga_op_name(enum triga_op op);

#endif
