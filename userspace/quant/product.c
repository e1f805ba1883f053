// SPDX-License-Identifier: MIT
#include "common/constants.h"
#include "product.h"
#include "weights.h"

#define TILE 16

/* Each channel of the result is the product's times a factor, plus a bias. */
struct folding {
	struct copy *copy;
	int64_t channels;
	double *factors;
	double *biases;
	bool has_bias;
};

union product_attrs {
	struct triga_matmul_attrs matmul;
	struct triga_conv_attrs conv;
	struct triga_deconv_attrs deconv;
};

bool product_has_weights(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	return (op == TRIGA_OP_CONV || op == TRIGA_OP_DECONV || op == TRIGA_OP_MATMUL) &&
	       weights_input(node) == TRIGA_PRODUCT_WEIGHTS;
}

int64_t product_channels(const struct triga_node *node)
{
	struct grouping grouping = weights_grouping(node);
	struct extents extents = grouping_extents(&grouping);
	int last = grouping.shape.rank - 1;

	if (triga_node_op(node) == TRIGA_OP_MATMUL)
		return grouping.shape.dims[grouping.first == last ? last - 1 : last];
	return extents.outer * extents.inner;
}

/* Whether @constant varies at most along the axis that is @back from the end, and adds no axes. */
static bool lies_along(const struct triga_value *constant, const struct triga_value *x, int back,
		       int64_t channels)
{
	const struct triga_shape *shape = triga_value_shape(constant);

	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1 &&
		    (shape->rank - axis != back || shape->dims[axis] != channels))
			return false;
	}
	return shape->rank <= (rank_of(x) == TRIGA_UNKNOWN ? 1 : rank_of(x));
}

static bool apply(struct folding *folding, enum triga_binary kind, const float *numbers,
		  int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		if (!isfinite(numbers[i]) || (kind == TRIGA_DIV && numbers[i] == 0))
			return false;
	}
	for (int64_t i = 0; i < folding->channels; i++) {
		double number = numbers[count == 1 ? 0 : i];

		if (kind == TRIGA_ADD || kind == TRIGA_SUB) {
			folding->biases[i] += kind == TRIGA_ADD ? number : -number;
			folding->has_bias = true;
		} else {
			folding->factors[i] *= kind == TRIGA_MUL ? number : 1 / number;
			folding->biases[i] *= kind == TRIGA_MUL ? number : 1 / number;
		}
	}
	return true;
}

static bool absorb_constant(struct folding *folding, enum triga_binary kind,
			    const struct triga_value *constant)
{
	float *numbers;
	bool absorbed = !copy_check(folding->copy, constant_read_floats(constant, &numbers)) &&
			apply(folding, kind, numbers, elements_of(constant));

	free(numbers);
	return absorbed;
}

static bool absorb_binary(struct folding *folding, const struct triga_node *node,
			  const struct triga_value *x, int back)
{
	enum triga_binary kind = ((const struct triga_binary_attrs *)triga_node_attrs(node))->kind;
	bool is_first = triga_node_input(node, 0) == x;
	const struct triga_value *constant = triga_node_input(node, is_first);

	if (kind != TRIGA_ADD && kind != TRIGA_MUL &&
	    (!is_first || (kind != TRIGA_SUB && kind != TRIGA_DIV)))
		return false;
	return triga_value_is_constant(constant) &&
	       lies_along(constant, x, back, folding->channels) &&
	       absorb_constant(folding, kind, constant);
}

/* How far from the end the channels are after @node, if it only moves them; else 0. */
static int channels_after(const struct triga_node *node, int back, int64_t channels)
{
	const struct triga_shape *shape = triga_value_shape(result_of(node));
	const struct triga_transpose_attrs *transpose = triga_node_attrs(node);
	const struct triga_unary_attrs *unary = triga_node_attrs(node);

	switch (triga_node_op(node)) {
	case TRIGA_OP_UNARY:
		return unary->kind == TRIGA_IDENTITY ? back : 0;
	case TRIGA_OP_RESHAPE:
		return back == 1 && shape->rank > 0 && shape->dims[shape->rank - 1] == channels;
	case TRIGA_OP_TRANSPOSE:
		for (int axis = 0; axis < transpose->rank; axis++) {
			if (transpose->perm[axis] == transpose->rank - back)
				return transpose->rank - axis;
		}
		return 0;
	default:
		return 0;
	}
}

static void absorb_readers(struct folding *folding, const struct triga_node *product,
			   struct use *uses)
{
	const struct triga_value *x = result_of(product), *named = x;
	const struct triga_node *reader;
	int back = 1;

	while (back && (reader = uses[triga_value_index(x)].sole_reader) &&
	       triga_node_block(reader) == triga_node_block(product)) {
		if (triga_node_op(reader) != TRIGA_OP_BINARY) {
			back = channels_after(reader, back, folding->channels);
			x = result_of(reader);
			continue;
		}
		if (!absorb_binary(folding, reader, x, back))
			return;
		uses[triga_value_index(result_of(reader))].folded_from = x;
		x = result_of(reader);
		for (; named != x; named = result_of(uses[triga_value_index(named)].sole_reader))
			uses[triga_value_index(named)].rescaled = true;
	}
}

static void scale_weights(const struct folding *folding, const struct extents *extents,
			  float *weights)
{
	for (int64_t outer = 0; outer < extents->outer; outer++) {
		const double *factors =
			folding->factors + outer * extents->inner % folding->channels;

		for (int64_t row = 0; row < extents->length; row++) {
			for (int64_t i = 0; i < extents->inner; i++, weights++)
				*weights = (float)(*weights * factors[i]);
		}
	}
}

static const struct triga_value *add_transposed(struct copy *copy, const float *matrix,
						int64_t rows, int64_t columns)
{
	float *turned = calloc(rows * columns, sizeof(*turned));
	const struct triga_value *value;

	if (!turned) {
		copy_check(copy, fail_no_memory());
		return NULL;
	}
	for (int64_t first = 0; first < rows; first += TILE) {
		for (int64_t column = 0; column < columns; column++) {
			for (int64_t row = first; row < first + TILE && row < rows; row++)
				turned[column * rows + row] = matrix[row * columns + column];
		}
	}
	value = copy_data(copy, TRIGA_FLOAT32, TRIGA_SHAPE(columns, rows), turned);
	free(turned);
	return value;
}

static const struct triga_value *add_weights(const struct folding *folding,
					     const struct triga_node *node,
					     union product_attrs *attrs)
{
	const struct triga_value *old = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS), *value;
	const struct triga_shape *shape = triga_value_shape(old);
	struct grouping grouping = weights_grouping(node);
	struct extents extents = grouping_extents(&grouping);
	float *weights;

	if (copy_check(folding->copy, constant_read_floats(old, &weights))) {
		free(weights);
		return NULL;
	}
	scale_weights(folding, &extents, weights);
	if (triga_node_op(node) == TRIGA_OP_MATMUL && shape->rank == 2 &&
	    !attrs->matmul.transpose_b) {
		attrs->matmul.transpose_b = true;
		value = add_transposed(folding->copy, weights, shape->dims[0], shape->dims[1]);
	} else {
		value = copy_data(folding->copy, TRIGA_FLOAT32, shape, weights);
	}
	free(weights);
	return value;
}

static const struct triga_value *add_bias(const struct folding *folding)
{
	const struct triga_value *bias = NULL;
	void *numbers = NULL;

	if (folding->has_bias &&
	    !copy_check(folding->copy, constant_convert(folding->biases, folding->channels,
							TRIGA_FLOAT64, TRIGA_FLOAT32, &numbers)))
		bias = copy_data(folding->copy, TRIGA_FLOAT32, TRIGA_SHAPE(folding->channels),
				 numbers);
	free(numbers);
	return bias;
}

/* Copy the attributes of @node, but for its activation, which is returned. */
static struct triga_unary_attrs take_attrs(const struct triga_node *node,
					   union product_attrs *attrs)
{
	struct triga_unary_attrs activation = { TRIGA_IDENTITY };

	memset(attrs, 0, sizeof(*attrs));
	if (triga_node_op(node) == TRIGA_OP_DECONV) {
		attrs->deconv = *(const struct triga_deconv_attrs *)triga_node_attrs(node);
	} else if (triga_node_op(node) == TRIGA_OP_CONV) {
		const struct triga_conv_attrs *conv = triga_node_attrs(node);

		attrs->conv.groups = conv->groups;
		attrs->conv.window = conv->window;
		activation = conv->activation;
	} else {
		const struct triga_matmul_attrs *matmul = triga_node_attrs(node);

		attrs->matmul.transpose_b = matmul->transpose_b;
		activation = matmul->activation;
	}
	return activation;
}

static const struct triga_value *add_folded(struct folding *folding, const struct triga_node *node,
					    struct use *uses)
{
	const struct triga_value *bias = folding->copy->inputs[TRIGA_PRODUCT_BIAS];
	const struct triga_value *residual = folding->copy->inputs[TRIGA_PRODUCT_RESIDUAL];
	const struct triga_value *y = folding->copy->inputs[TRIGA_PRODUCT_X], *weights;
	struct triga_graph *graph = folding->copy->graph;
	union product_attrs attrs;
	struct triga_unary_attrs activation = take_attrs(node, &attrs);

	if (triga_value_is_constant(bias) && absorb_constant(folding, TRIGA_ADD, bias))
		bias = NULL;
	if (!bias && !residual && activation.kind == TRIGA_IDENTITY)
		absorb_readers(folding, node, uses);
	weights = add_weights(folding, node, &attrs);
	y = TRIGA_ADD_NODE(graph, triga_node_op(node), &attrs, y, weights, add_bias(folding));
	if (bias)
		y = triga_graph_add_binary(graph, TRIGA_ADD, y, bias);
	if (residual)
		y = triga_graph_add_binary(graph, TRIGA_ADD, y, residual);
	if (activation.kind != TRIGA_IDENTITY)
		y = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &activation, y);
	return y;
}

const struct triga_value *product_fold(struct copy *copy, const struct triga_node *node,
				       struct use *uses)
{
	struct folding folding = { copy, product_channels(node) };
	const struct triga_value *result;

	folding.factors = calloc(2 * folding.channels, sizeof(double));
	if (!folding.factors) {
		copy_check(copy, fail_no_memory());
		return NULL;
	}
	folding.biases = folding.factors + folding.channels;
	for (int64_t i = 0; i < folding.channels; i++)
		folding.factors[i] = 1;
	result = add_folded(&folding, node, uses);
	free(folding.factors);
	return result;
}
