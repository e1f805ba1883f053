// SPDX-License-Identifier: MIT
/*
 * Properties of the operators on masks, indices and boxes. A trial's inputs and outputs are
 * floats, so other types are cast from them and back.
 */
#include "trial.h"

static const enum triga_type types[] = {
	TRIGA_FLOAT32, TRIGA_INT32, TRIGA_INT64, TRIGA_BOOL, TRIGA_UINT8, TRIGA_INT8, TRIGA_FLOAT16,
};

/* Whole numbers from -2 * @scale to 2 * @scale, so that some are equal and some are zero. */
static trial_value add_whole(struct trial *trial, const struct triga_shape *shape,
			     enum triga_type type, double scale)
{
	trial_value x = add_number(trial, TRIGA_MUL, add_source(trial, shape), scale);

	return triga_graph_add_cast(trial->graph,
				    triga_graph_add_unary(trial->graph, TRIGA_ROUND, x), type);
}

/* Of a wide integer, a float would keep only the high bits. */
static void add_exact_sink(struct trial *trial, trial_value x)
{
	enum triga_type type = triga_value_type(x);

	trial->tolerance = 0;
	add_sink(trial, triga_graph_add_cast(trial->graph, x, TRIGA_FLOAT32));
	if (type == TRIGA_INT32 || type == TRIGA_INT64)
		add_exact_sink(trial, triga_graph_add_cast(trial->graph, x, TRIGA_INT16));
}

static struct triga_shape thinned(struct trial *trial, struct triga_shape shape)
{
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = one_in(trial, 4) ? 1 : shape.dims[axis];
	return shape;
}

static void arithmetic(struct trial *trial)
{
	static const enum triga_binary kinds[] = {
		TRIGA_EQUAL, TRIGA_LESS, TRIGA_LESS_EQUAL, TRIGA_ADD,
		TRIGA_SUB,   TRIGA_MUL,	 TRIGA_MIN,	   TRIGA_MAX,
	};
	enum triga_type type = types[pick(trial, 0, 3)];
	enum triga_binary kind = type == TRIGA_BOOL ? pick(trial, TRIGA_AND, TRIGA_XOR) :
						      PICK_OF(trial, kinds);
	struct triga_shape shape = pick_shape(trial, 0, 4), thin = thinned(trial, shape);
	double scale = one_in(trial, 4) ? 1e9 : 1;
	trial_value a = add_whole(trial, &shape, type, scale);
	trial_value b = add_whole(trial, &thin, type, scale);

	trial->special = one_in(trial, 3);
	if (type == TRIGA_BOOL && one_in(trial, 2))
		b = triga_graph_add_unary(trial->graph, TRIGA_NOT, b);
	if (one_in(trial, 2))
		add_exact_sink(trial, triga_graph_add_binary(trial->graph, kind, a, b));
	else
		add_exact_sink(trial, triga_graph_add_binary(trial->graph, kind, b, a));
}

static void power(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 0, 3), thin = thinned(trial, shape);
	trial_value base = add_source(trial, &shape);

	if (one_in(trial, 4))
		base = add_number(trial, TRIGA_POW, base, 3);
	else
		base = triga_graph_add_binary(trial->graph, TRIGA_POW, base,
					      add_whole(trial, &thin, TRIGA_FLOAT32, 2));
	trial->relative = 2e-7;
	add_exact_sink(trial, base);
}

static void rare_function(struct trial *trial)
{
	static const enum triga_unary kinds[] = { TRIGA_ERFC, TRIGA_EXPM1, TRIGA_LOG1P };
	struct triga_shape shape = pick_shape(trial, 0, 3);
	trial_value x = add_source(trial, &shape);

	trial->special = true;
	trial->relative = 1e-6;
	trial->tolerance = 1e-35;
	add_sink(trial, triga_graph_add_unary(trial->graph, PICK_OF(trial, kinds), x));
}

static void running_sum(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 1, 4);
	enum triga_type type = types[pick(trial, 0, 2)];
	trial_value x = add_whole(trial, &shape, type, type == TRIGA_FLOAT32 ? 50 : 1e9);
	int64_t axis = pick(trial, -shape.rank, shape.rank - 1);
	struct triga_cumulate_attrs attrs = { .exclusive = one_in(trial, 2) };

	attrs.reverse = one_in(trial, 2);
	add_exact_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CUMULATE, &attrs, x,
					     triga_graph_add_ints(trial->graph, &axis, 1)));
}

static void nonzero(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 1, 4);
	trial_value x =
		add_whole(trial, &shape, one_in(trial, 2) ? TRIGA_BOOL : TRIGA_FLOAT32, 0.5);
	trial_value found[2];

	trial->special = one_in(trial, 2);
	triga_graph_add_node(trial->graph, TRIGA_OP_NONZERO, NULL, 0, &x, 1, found);
	add_exact_sink(trial, found[0]);
	add_exact_sink(trial, found[1]);
}

static void choice(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 0, 4);
	enum triga_type type = types[pick(trial, 0, 4)];
	trial_value inputs[3];

	for (int i = 0; i < 3; i++) {
		struct triga_shape thin = thinned(trial, shape);

		inputs[i] = add_whole(trial, &thin, i ? type : TRIGA_BOOL, i ? 1000 : 0.5);
	}
	trial->special = true;
	if (one_in(trial, 5))
		inputs[0] = triga_graph_add_unary(trial->graph, TRIGA_IS_NAN,
						  add_source(trial, &shape));
	add_exact_sink(trial, triga_graph_add_node(trial->graph, TRIGA_OP_SELECT, NULL, 0, inputs,
						   3, NULL));
}

static void cast(struct trial *trial)
{
	static const double scales[] = { 1e-4, 1, 20, 1e4, 1e9, 1e18 };
	struct triga_shape shape = pick_shape(trial, 0, 3);
	trial_value x = add_source(trial, &shape);

	x = add_number(trial, TRIGA_MUL, x, PICK_OF(trial, scales));
	for (int64_t casts = pick(trial, 1, 2); casts; casts--)
		x = triga_graph_add_cast(trial->graph, x, PICK_OF(trial, types));
	trial->special = true;
	add_exact_sink(trial, x);
}

/* Indices from @lowest to @highest, whatever the inputs hold. */
static trial_value add_indices(struct trial *trial, const struct triga_shape *shape, int64_t lowest,
			       int64_t highest)
{
	struct triga_unary_attrs range = { TRIGA_CLIP, (float)lowest, (float)highest };
	trial_value x = add_whole(trial, shape, TRIGA_FLOAT32, (double)highest / 2 + 0.5);

	x = TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &range, x);
	return triga_graph_add_cast(trial->graph, x, one_in(trial, 2) ? TRIGA_INT32 : TRIGA_INT64);
}

/* A gather from @x, whose attributes also suit a scatter if @scatters. */
static trial_value pick_gather(struct trial *trial, trial_value x, bool scatters,
			       struct triga_gather_attrs *attrs, trial_value *indices)
{
	const struct triga_shape *data = triga_value_shape(x);
	struct triga_shape shape = *TRIGA_SHAPE(pick(trial, 1, 3), pick(trial, 1, 6));
	int64_t length;

	attrs->mode = pick(trial, scatters, TRIGA_INDEX_ND);
	attrs->axis = (int32_t)pick(trial, 0, data->rank - 1);
	length = data->dims[attrs->axis];
	if (attrs->mode == TRIGA_INDEX_AXIS) {
		shape.rank = (int32_t)pick(trial, 0, 2);
	} else if (attrs->mode == TRIGA_INDEX_ELEMENTS) {
		shape = thinned(trial, *data);
		shape.dims[attrs->axis] = pick(trial, 1, length + 2);
	} else {
		int first = scatters ? 0 : attrs->axis;
		int64_t depth = pick(trial, 1, data->rank - first);

		*attrs = (struct triga_gather_attrs){ TRIGA_INDEX_ND, 0, first };
		shape = *data;
		shape.rank = first + 2;
		shape.dims[first] = pick(trial, 1, 9);
		shape.dims[first + 1] = depth;
		length = INT64_MAX;
		for (int axis = first; axis < first + depth; axis++)
			length = data->dims[axis] < length ? data->dims[axis] : length;
	}
	for (int axis = shape.rank; axis < TRIGA_MAX_RANK; axis++)
		shape.dims[axis] = 0;
	*indices = add_indices(trial, &shape, -length, length - 1);
	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_GATHER, attrs, x, *indices);
}

static void gather(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 1, 4);
	trial_value x = add_whole(trial, &shape, PICK_OF(trial, types), 50), indices;
	struct triga_gather_attrs attrs = { 0 };

	add_exact_sink(trial, pick_gather(trial, x, false, &attrs, &indices));
}

/* Sums of whole numbers are exact in any order. */
static void scatter(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 1, 4);
	bool adds = one_in(trial, 3);
	enum triga_type type = adds ? TRIGA_FLOAT32 : PICK_OF(trial, types);
	trial_value x = add_whole(trial, &shape, type, 50), indices;
	struct triga_gather_attrs like = { 0 };
	trial_value picked = pick_gather(trial, x, true, &like, &indices);
	struct triga_scatter_attrs attrs = { like.mode, like.axis, adds ? TRIGA_ADD : 0 };

	add_exact_sink(trial,
		       TRIGA_ADD_NODE(trial->graph, TRIGA_OP_SCATTER, &attrs, x, indices,
				      add_whole(trial, triga_value_shape(picked), type, 50)));
}

/* What a detector does when it has found nothing. */
static void nothing_found(struct trial *trial)
{
	struct triga_scatter_attrs attrs = { TRIGA_INDEX_ELEMENTS };
	struct triga_shape shape = pick_shape(trial, 1, 4);
	trial_value x = add_source(trial, &shape), none, indices;

	attrs.axis = (int32_t)pick(trial, 0, shape.rank - 1);
	none = add_slice(trial, x, attrs.axis, 0, 0, 1);
	indices = triga_graph_add_cast(trial->graph, none, TRIGA_INT64);
	x = TRIGA_ADD_NODE(trial->graph, TRIGA_OP_SCATTER, &attrs, x, indices, none);
	add_exact_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONCAT,
					     &(struct triga_concat_attrs){ attrs.axis }, none, x,
					     none, add_source(trial, &shape), none));
}

static void ranks(struct trial *trial)
{
	struct triga_shape shape = pick_shape(trial, 1, 4);
	struct triga_topk_attrs top = { (int32_t)pick(trial, 0, shape.rank - 1) };
	struct triga_reduce_attrs extreme = { pick(trial, TRIGA_REDUCE_ARGMAX,
						   TRIGA_REDUCE_ARGMIN) };
	int64_t k = pick(trial, 1, shape.dims[top.axis]), axis = top.axis;
	trial_value x = add_whole(trial, &shape, TRIGA_FLOAT32, one_in(trial, 2) ? 1 : 100);
	trial_value found[2];

	trial->special = one_in(trial, 2);
	top.smallest = one_in(trial, 2);
	extreme.last_index = one_in(trial, 2);
	triga_graph_add_node(trial->graph, TRIGA_OP_TOPK, &top, sizeof(top),
			     TRIGA_INPUTS(x, triga_graph_add_ints(trial->graph, &k, 1)), found);
	add_exact_sink(trial, found[0]);
	add_exact_sink(trial, found[1]);
	add_exact_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_REDUCE, &extreme, x,
					     triga_graph_add_ints(trial->graph, &axis, 1)));
}

static void suppression(struct trial *trial)
{
	struct triga_host_attrs attrs = { .function = "nms", .ints = { one_in(trial, 2) } };
	int64_t images = pick(trial, 1, 2),
		boxes = one_in(trial, 10) ? 600 : pick_length(trial, 90);
	int64_t classes = pick(trial, 1, 4), most = pick(trial, 1, boxes + 3);
	trial_value inputs[5] = { NULL }, found[2];

	inputs[0] = add_whole(trial, TRIGA_SHAPE(images, boxes, 4), TRIGA_FLOAT32, 3);
	inputs[1] = add_whole(trial, TRIGA_SHAPE(images, classes, boxes), TRIGA_FLOAT32, 9);
	inputs[2] = triga_graph_add_ints(trial->graph, &most, 1);
	inputs[3] =
		triga_graph_add_scalar(trial->graph, TRIGA_FLOAT32, (double)pick(trial, 0, 4) / 4);
	if (one_in(trial, 2))
		inputs[4] = triga_graph_add_scalar(trial->graph, TRIGA_FLOAT32, 2);
	triga_graph_add_node(trial->graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, 5, found);
	add_exact_sink(trial, found[0]);
	add_exact_sink(trial, found[1]);
}

static void regions(struct trial *trial)
{
	struct triga_host_attrs attrs = { .function = "roi_align", .floats = { 0.5f } };
	int64_t count = pick(trial, 1, 6);
	struct triga_shape shape = { .rank = 4 };
	trial_value x, corners;

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = axis == 3 ? pick_length(trial, 40) :
					       pick(trial, 1, axis ? 12 : 3);
	attrs.ints[0] = (int32_t)pick(trial, 1, 4);
	attrs.ints[1] = (int32_t)pick(trial, 1, 4);
	attrs.ints[2] = (int32_t)pick(trial, 0, 3);
	attrs.ints[4] = one_in(trial, 2);
	x = add_source(trial, &shape);
	/* Through integers, which have no NaN. */
	corners = triga_graph_add_cast(
		trial->graph, add_indices(trial, TRIGA_SHAPE(count, 4), -5, 30), TRIGA_FLOAT32);
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_HOST, &attrs, x, corners,
				add_indices(trial, TRIGA_SHAPE(count), 0, shape.dims[0] - 1)));
}

static void sampling(struct trial *trial)
{
	struct triga_grid_sample_attrs attrs = { .mode = TRIGA_RESIZE_LINEAR };
	struct triga_shape shape = { .rank = 4 };
	trial_value x;

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = axis == 3 ? pick_length(trial, 40) :
					       pick(trial, 1, axis ? 9 : 3);
	attrs.outside = pick(trial, TRIGA_OUTSIDE_ZERO, TRIGA_OUTSIDE_EDGE);
	attrs.coordinates = pick(trial, TRIGA_COORDINATES_EDGES, TRIGA_COORDINATES_PIXELS);
	x = add_source(trial, &shape);
	shape.dims[1] = pick_length(trial, 60);
	shape.dims[3] = 2;
	add_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_GRID_SAMPLE, &attrs, x,
				       add_source(trial, &shape)));
}

const struct property index_properties[] = {
	{ "arithmetic",
	  arithmetic,
	  200,
	  { "add scalar", "mul scalar", "max scalar", "equal scalar", "less scalar", "and scalar",
	    "xor scalar", "not scalar" } },
	{ "power", power, 20, { "pow scalar", "square vector" } },
	{ "rare functions", rare_function, 20, { "erfc scalar", "expm1 scalar", "log1p scalar" } },
	{ "running sums", running_sum, 40, { "cumulate scalar" } },
	{ "nonzero", nonzero, 30, { "nonzero scalar" } },
	{ "select", choice, 60, { "select scalar", "is_nan scalar" } },
	{ "cast", cast, 200, { "cast scalar" } },
	{ "gather", gather, 80, { "gather copy" } },
	{ "scatter", scatter, 60, { "scatter copy" } },
	{ "nothing found", nothing_found, 20, { "concat copy" }, { "scatter" } },
	{ "ranks", ranks, 60, { "topk scalar", "argmax scalar", "argmin scalar" } },
	{ "suppression", suppression, 50, { "nms scalar" } },
	{ "regions", regions, 50, { "roi_align vector" } },
	{ "sampling", sampling, 40, { "grid_sample vector" } },
	{ NULL },
};
