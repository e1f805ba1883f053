// SPDX-License-Identifier: MIT
/* Nets made of models, which must go on giving those models' answers. */
#include <stdio.h>

#include <triga/flow.h>
#include <triga/importer.h>

#include "nets.h"
#include "op_case.h"
#include "tiny_onnx.h"

#define SAMPLES 3
#define MOST_OUTPUTS 1024

static struct triga_net *net_of(struct triga_model *model, const struct triga_net_options *options)
{
	struct triga_net *net;

	expect_success(triga_net_import(model, options, &net));
	return net;
}

static struct triga_shape input_shape(struct triga_model *model)
{
	return *triga_value_shape(triga_graph_input(triga_model_graph(model), 0));
}

/* Whether the batch became dynamic. Either way each sample must give what it gave alone. */
static bool keeps_its_answers(struct triga_model *model)
{
	struct triga_field x = { TRIGA_FLOAT32, 0, input_shape(model), noise() };
	const struct triga_value *output = triga_graph_output(triga_model_graph(model), 0);
	size_t count = triga_shape_elements(triga_value_shape(output));
	float expected[MOST_OUTPUTS], y[MOST_OUTPUTS];
	struct triga_net *net = net_of(model, NULL);
	struct triga_model *exported = export_of(net);
	struct triga_trainer *trainer = trainer_of(net, NULL);
	bool is_free = input_shape(exported).dims[0] == ANY;

	assert_true(SAMPLES * count <= MOST_OUTPUTS);
	for (int i = 0; i < SAMPLES; i++) {
		x.data = noise() + i * triga_shape_elements(&x.shape);
		run_model(model, x, expected + i * count, count);
	}
	triga_model_destroy(model);
	x.data = noise();
	for (int samples = 1; samples <= (is_free ? SAMPLES : 1); samples += SAMPLES - 1) {
		x.shape.dims[0] = samples;
		run_model(exported, x, y, samples * count);
		assert_true(floats_are_close(y, expected, samples * count));
		evaluation(trainer, BATCH(x));
		assert_true(floats_are_close(first_output(trainer), expected, samples * count));
	}
	triga_trainer_destroy(trainer);
	triga_model_destroy(exported);
	return is_free;
}

static const struct triga_value *weights(struct triga_graph *graph, const struct triga_shape *shape)
{
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, shape,
					noise() + 50 * triga_graph_value_count(graph), 0);
}

/* From "x" [1, 5, 4, 2] in @layout: "stem", the tensor "features", "fc", and a softmax. */
static struct triga_model *classifier(enum triga_layout layout, bool ends_in_conv)
{
	struct triga_conv_attrs conv = { 0, { TRIGA_PADDING_SAME_UPPER }, { TRIGA_TANH } };
	struct triga_graph *graph = new_graph();
	bool is_first = layout == TRIGA_NCHW;
	const struct triga_value *x;

	triga_graph_set_layout(graph, layout);
	triga_graph_add_metadata(graph, "labels", "a\nb\nc\nd");
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32,
				  is_first ? TRIGA_SHAPE(1, 2, 5, 4) : TRIGA_SHAPE(1, 5, 4, 2));
	triga_graph_set_origin(graph, "stem", "Conv");
	x = is_first ? triga_graph_add_transpose(graph, x, (int32_t[]){ 0, 2, 3, 1 }, 4) : x;
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x, weights(graph, TRIGA_SHAPE(3, 3, 3, 2)),
			   weights(graph, TRIGA_SHAPE(3)));
	x = is_first ? triga_graph_add_transpose(graph, x, (int32_t[]){ 0, 3, 1, 2 }, 4) : x;
	x = triga_graph_name(graph, x, "features");
	triga_graph_set_origin(graph, "fc", "Gemm");
	if (ends_in_conv) {
		x = is_first ? triga_graph_add_transpose(graph, x, (int32_t[]){ 0, 2, 3, 1 }, 4) :
			       x;
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &(struct triga_conv_attrs){ 0 }, x,
				   weights(graph, TRIGA_SHAPE(4, 1, 1, 3)));
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE,
				   &(struct triga_reduce_attrs){ TRIGA_REDUCE_MEAN }, x,
				   triga_graph_add_ints(graph, INTS(1, 2)));
	} else {
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 1 },
				   triga_graph_add_reshape(graph, x, TRIGA_SHAPE(1, -1)),
				   weights(graph, TRIGA_SHAPE(4, 60)),
				   weights(graph, TRIGA_SHAPE(4)));
	}
	triga_graph_set_origin(graph, "chances", "Softmax");
	add_named_output(graph,
			 TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &(struct triga_softmax_attrs){ 1 },
					x),
			 "y");
	return model_of(graph);
}

static void classifiers_keep_their_answers_in_any_batch(void **state)
{
	for (int i = 0; i < 4; i++)
		assert_true(keeps_its_answers(classifier(i & 1 ? TRIGA_NCHW : TRIGA_NHWC, i & 2)));
}

static bool node_is_freed(struct case_op op, const char *const inputs[CASE_INPUTS])
{
	struct triga_graph *graph = new_graph();

	triga_graph_add_output(graph, case_add(graph, op, inputs));
	return keeps_its_answers(model_of(graph));
}

#define X "float32[1,3,2]"
#define try_node(op, ...) node_is_freed(op, CASE_LIST(__VA_ARGS__))

static void usual_nodes_take_a_batch(void **state)
{
	assert_true(try_node(OP(RESHAPE, reshape, 0), X, "int64[2] = 1 6"));
	assert_true(try_node(OP(RESHAPE, reshape, 0), X, "int64[2] = -1 6"));
	assert_true(try_node(OP(RESHAPE, reshape, 0), X, "int64[3] = 1 -1 3"));
	assert_true(try_node(OP(RESHAPE, reshape, TRIGA_RESHAPE_FLATTEN), X, "int64[] = 1"));
	assert_true(try_node(OP(TRANSPOSE, transpose, 3, { 0, 2, 1 }), X));
	assert_true(try_node(PLAIN_OP(SLICE), X, "int64[1] = 1", "int64[1] = 3", "int64[1] = 1"));
	assert_true(try_node(PLAIN_OP(SLICE), X, "int64[3] = 0 2 1", "int64[3] = 1 -9 2", NULL,
			     "int64[3] = 1 -2 1"));
	assert_true(try_node(OP(RESIZE, resize, TRIGA_RESIZE_LINEAR), X, "int64[3] = 1 6 2"));
	assert_true(try_node(OP(PAD, pad, 0), X, "int64[6] = 0 1 0 0 0 2"));
	assert_true(try_node(OP(GATHER, gather, 0, 1), X, "int64[] = 2"));
	assert_true(try_node(OP(BINARY, binary, TRIGA_MUL), X, "float32[1,1,2] = 2 3"));
	assert_true(try_node(OP(REDUCE, reduce, TRIGA_REDUCE_MEAN), X, "int64[1] = 1"));
	assert_true(try_node(OP(MATMUL, matmul, 0), X, "float32[2,2] = 1 .."));
	assert_true(try_node(OP(SOFTMAX, softmax, -2), X));
	assert_true(try_node(OP(NORM, norm, 3, 0, 1e-5f), X, "float32[2] = 2 3"));
	assert_true(
		try_node(OP(RESIZE, resize, TRIGA_RESIZE_LINEAR), X, NULL, "float32[3] = 1 2 1"));
}

/* Each could be mistaken for one that leaves the first axis alone. */
static void no_node_mixes_samples(void **state)
{
	try_node(OP(RESHAPE, reshape, 0), X, "int64[3] = 1 1 -1");
	try_node(OP(RESHAPE, reshape, 0), X, "int64[2] = 3 2");
	try_node(OP(RESHAPE, reshape, TRIGA_RESHAPE_FLATTEN), X, "int64[] = 0");
	try_node(OP(RESHAPE, reshape, TRIGA_RESHAPE_SQUEEZE), "float32[1,1,2]");
	try_node(OP(RESHAPE, reshape, TRIGA_RESHAPE_SQUEEZE), "float32[1,1,2]", "int64[1] = 0");
	try_node(OP(RESHAPE, reshape, TRIGA_RESHAPE_UNSQUEEZE), X, "int64[1] = 0");
	try_node(OP(TRANSPOSE, transpose, 0), "float32[1,3,1]");
	try_node(OP(TRANSPOSE, transpose, 3, { 2, 1, 0 }), "float32[1,3,1]");
	try_node(PLAIN_OP(SLICE), X, "int64[2] = 0 1", "int64[2] = 1 3");
	try_node(PLAIN_OP(SLICE), X, "int64[1] = -1", "int64[1] = -99", NULL, "int64[1] = -1");
	try_node(PLAIN_OP(SLICE), X, "int64[1] = 0", "int64[1] = 99", NULL, "int64[1] = 2");
	try_node(PLAIN_OP(BROADCAST), X, "int64[4] = 1 1 3 2");
	try_node(PLAIN_OP(BROADCAST), "float32[1,1]", "int64[2] = 1 4");
	try_node(OP(CONCAT, concat, 1), X, "float32[1,1,2] = 5 6");
	try_node(OP(CONCAT, concat, 0), X, "float32[0,3,2] =");
	try_node(OP(PAD, pad, 0), X, "int64[6] = 1 0 0 -1 0 0", "float32[] = 3");
	try_node(OP(GATHER, gather, 0, 0), X, "int64[1] = 0");
	try_node(OP(GATHER, gather, 0, 0), "float32[1,1,2]", "int64[] = 0");
	try_node(OP(GATHER, gather, TRIGA_INDEX_ELEMENTS, 1), X, "int64[1,1,2] = 2 0");
	try_node(OP(GATHER, gather, TRIGA_INDEX_ND, 1), X, "int64[1,2] = 0 2");
	try_node(OP(SCATTER, scatter, TRIGA_INDEX_ND), X, "int64[1,2] = 0 2", "float32[1,2] = 5 6");
	try_node(OP(SCATTER, scatter, TRIGA_INDEX_ELEMENTS, 1), X, "int64[1,1,2] = 0 2",
		 "float32[1,1,2] = 5 6");
	try_node(OP(BINARY, binary, TRIGA_ADD), X, "float32[1,1,1,2] = 2 3");
	try_node(OP(BINARY, binary, TRIGA_ADD), "float32[1]", "float32[1,3] = 1 ..");
	try_node(PLAIN_OP(SELECT), "bool[1,1,1,2] = 0 1", X, "float32[] = 3");
	try_node(OP(REDUCE, reduce, TRIGA_REDUCE_MEAN, 1), X);
	try_node(OP(REDUCE, reduce, TRIGA_REDUCE_SUM, 1), X, "int64[2] = 0 2");
	try_node(OP(REDUCE, reduce, TRIGA_REDUCE_MAX), "float32[1,1,2]", "int64[1] = -3");
	try_node(OP(CUMULATE, cumulate, 0), X, "int64[] = -3");
	try_node(OP(TOPK, topk, 0), X, "int64[1] = 1");
	try_node(OP(MATMUL, matmul, 0), "float32[1,1] = 2", "float32[1,3]");
	try_node(OP(MATMUL, matmul, 1), "float32[1,3] = 1 ..", "float32[1,3]");
	try_node(OP(MATMUL, matmul, 0), "float32[1,3]", "float32[1,3,2] = 1 ..");
	try_node(OP(MATMUL, matmul, 0), "float32[1,2] = 1 2", "float32[2,1] = 1 2", "float32[1]");
	try_node(OP(MATMUL, matmul, 0), "float32[1,2]", "float32[2,2] = 1 ..", NULL,
		 "float32[1,2] = 1 2");
	try_node(OP(CONV, conv, 0), "float32[1,3,2] = 1 ..", X);
	try_node(OP(RESIZE, resize, TRIGA_RESIZE_LINEAR), X, NULL, "float32[3] = 1.2 2 1");
	try_node(OP(RESIZE, resize, TRIGA_RESIZE_LINEAR, TRIGA_GRID_TF_HALF_PIXEL), X, NULL,
		 "float32[3] = 1 2 1");
	try_node(OP(SOFTMAX, softmax, 0), X);
	try_node(OP(NORM, norm, 7, 0, 1e-5f), X);
	try_node(OP(ATTENTION, attention, 1), "float32[1,2] = 1 2", "float32[1,2] = 1 2",
		 "float32[1,2]");
	try_node(OP(ATTENTION, attention, 1), X, "float32[1,2,2] = 0 ..", "float32[1,2,2] = 0 ..");
}

/* With three samples the shapes would fit. */
static void a_lower_rank_does_not_mix_samples(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, X);
	const struct triga_value *means = TRIGA_ADD_NODE(
		graph, TRIGA_OP_REDUCE, &(struct triga_reduce_attrs){ TRIGA_REDUCE_MEAN }, x,
		triga_graph_add_ints(graph, INTS(1)));

	triga_graph_add_output(graph, triga_graph_add_binary(graph, TRIGA_SUB, x, means));
	keeps_its_answers(model_of(graph));
}

static void a_batch_that_a_reshape_would_join_stays_one(void **state)
{
	for (int first = 0; first < 2; first++) {
		struct triga_reshape_attrs attrs = { TRIGA_RESHAPE_KEEP_ZEROS };
		struct triga_graph *graph = new_graph();
		const struct triga_value *x = notation_value(graph, "float32[?,3,2]");
		struct triga_model *model;
		struct triga_net *net;

		triga_graph_set_usual_shape(graph, x, TRIGA_SHAPE(1, 3, 2));
		triga_graph_add_output(
			graph, TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &attrs, x,
					      triga_graph_add_ints(graph, INTS(first, -1))));
		model = model_of(graph);
		net = net_of(model, NULL);
		assert_value(triga_net_graph(net), triga_graph_input(triga_net_graph(net), 0),
			     first ? "float32[1,3,2]" : "float32[?,3,2]");
		x = net_input(net, "many", "float32[?,3,2]");
		assert_int_equal(!triga_net_add_model(net, model, &x, 1, NULL), first);
		triga_net_destroy(net);
		triga_model_destroy(model);
	}
}

static void expect_parameter(const struct triga_net *net, const char *name, const char *shape)
{
	struct triga_parameter parameter = parameter_called(net, name);
	char text[TRIGA_SHAPE_TEXT];

	assert_string_equal(triga_shape_text(&parameter.shape, text), shape);
}

static void weights_are_named_after_their_nodes(void **state)
{
	struct triga_model *model = classifier(TRIGA_NCHW, false), *exported;
	struct triga_net *net = net_of(model, NULL);

	triga_model_destroy(model);
	assert_int_equal(triga_net_parameter_count(net), 4);
	expect_parameter(net, "stem.weight", "[3, 3, 3, 2]");
	expect_parameter(net, "stem.bias", "[3]");
	expect_parameter(net, "fc.weight", "[4, 60]");
	expect_parameter(net, "fc.bias", "[4]");
	exported = export_of(net);
	triga_net_destroy(net);
	assert_int_equal(triga_model_label_count(exported), 4);
	assert_string_equal(triga_value_name(triga_graph_output(triga_model_graph(exported), 0)),
			    "y");
	assert_int_equal(triga_value_layout(triga_graph_find(triga_model_graph(exported), "x")),
			 TRIGA_NCHW);
	triga_model_destroy(exported);
}

static void a_net_may_end_at_a_tensor(void **state)
{
	struct triga_model *model = classifier(TRIGA_NHWC, false);
	struct triga_net *net = net_of(model, IMPORTING(.output = "features")), *none;

	assert_int_equal(triga_net_parameter_count(net), 2);
	assert_value(triga_net_graph(net), triga_graph_output(triga_net_graph(net), 0),
		     "float32[?,5,4,3]");
	expect_failure(triga_net_import(model, IMPORTING(.output = "creatures"), &none), -ENOENT,
		       "creatures");
	triga_net_destroy(net);
	triga_model_destroy(model);
}

static void expect_new_head(enum triga_layout layout, bool ends_in_conv, const char *weight_shape)
{
	struct triga_model *model = classifier(layout, ends_in_conv);
	struct triga_field x = { TRIGA_FLOAT32, 0, input_shape(model), noise() };
	struct triga_net *net = net_of(model, IMPORTING(.classes = 2));
	const struct triga_batch *batch;
	struct triga_trainer *trainer;

	triga_model_destroy(model);
	x.shape.dims[0] = 3;
	batch = BATCH(x, LABELS(1, 0, 1));
	assert_int_equal(triga_net_parameter_count(net), 4);
	expect_parameter(net, "head.weight", weight_shape);
	end_with_labels(net, triga_graph_output(triga_net_graph(net), 0));
	trainer = trainer_of(net, TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.05));
	for (int step = 0; step < 60; step++)
		make_step(trainer, batch);
	assert_true(evaluation(trainer, batch).loss < 0.1);
	model = export_of(net);
	assert_int_equal(triga_model_label_count(model), 0);
	triga_model_destroy(model);
	triga_trainer_destroy(trainer);
}

static void a_new_head_learns_new_classes(void **state)
{
	expect_new_head(TRIGA_NCHW, false, "[2, 60]");
	expect_new_head(TRIGA_NCHW, true, "[2, 3]");
	expect_new_head(TRIGA_NHWC, true, "[2, 3]");
}

static void a_head_takes_its_width_from_the_old_weights(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, "float32[?,?]");
	struct triga_model *model;
	struct triga_net *net;

	triga_graph_add_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL,
						     &(struct triga_matmul_attrs){ 0 }, x,
						     weights(graph, TRIGA_SHAPE(5, 3))));
	model = model_of(graph);
	net = net_of(model, IMPORTING(.classes = 2));
	expect_parameter(net, "head.weight", "[2, 5]");
	triga_net_destroy(net);
	triga_model_destroy(model);
}

/* As after triga_model_prepend(), which gives values other indices. */
static void the_names_of_another_batch_norm_are_not_believed(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, X);
	char name[64];

	x = triga_graph_add_binary(graph, TRIGA_MUL, x, weights(graph, TRIGA_SHAPE(2)));
	triga_graph_add_output(graph, triga_graph_add_binary(graph, TRIGA_ADD, x,
							     weights(graph, TRIGA_SHAPE(2))));
	for (int part = 0; part < TRIGA_BATCH_NORM_PARTS; part++) {
		sprintf(name, TRIGA_BATCH_NORM_NAME, triga_value_index(x), part);
		triga_graph_name(graph, triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1), name);
	}
	assert_true(keeps_its_answers(model_of(graph)));
}

static void a_model_may_not_have_a_nets_marks(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *mark =
		triga_net_add_batch_norm(net, "a", net_input(net, "x", X), NULL);
	const struct triga_host_attrs *attrs = triga_node_attrs(triga_value_producer(mark));
	struct triga_graph *graph = new_graph();
	struct triga_model *model;

	triga_graph_add_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, attrs,
						     notation_value(graph, X)));
	triga_net_destroy(net);
	model = model_of(graph);
	expect_failure(triga_net_import(model, NULL, &net), -EINVAL, "only a net");
	triga_model_destroy(model);
}

static void a_head_needs_a_layer_to_replace(void **state)
{
	struct triga_model *model = chain_model();
	struct triga_net *net;

	expect_failure(triga_net_import(model, IMPORTING(.classes = 2), &net), -EINVAL, "net: ");
	triga_model_destroy(model);
}

static void an_onnx_batch_norm_is_one_again(void **state)
{
	struct triga_field x = REALS(noise(), 1, TINY_IN, 1, 5);
	float expected[5 * TINY_OUT], y[5 * TINY_OUT];
	struct triga_trainer *trainer;
	struct triga_model *model;
	struct triga_net *net;
	int statistics = 0;
	size_t bytes;
	void *file = tiny_onnx_bytes(&bytes);

	expect_success(triga_model_load(file, bytes, NULL, &model));
	free(file);
	net = net_of(model, NULL);
	triga_model_destroy(model);
	for (size_t i = 0; i < triga_net_parameter_count(net); i++) {
		struct triga_parameter parameter = { sizeof(parameter) };

		expect_success(triga_net_parameter(net, i, &parameter));
		statistics += parameter.is_statistic;
	}
	assert_int_equal(triga_net_parameter_count(net), 5);
	assert_int_equal(statistics, 2);
	tiny_onnx_compute(noise(), 5, expected);
	model = export_of(net);
	run_model(model, x, y, LENGTH(y));
	triga_model_destroy(model);
	assert_true(floats_are_close(y, expected, LENGTH(y)));

	/* In training, a factor on the input cancels. */
	expect_success(triga_net_set_loss(net, triga_graph_output(triga_net_graph(net), 0)));
	trainer = trainer_of(net, TRAINING(.rate = 1e-30));
	make_step(trainer, BATCH(x));
	memcpy(expected, first_output(trainer), sizeof(expected));
	for (int i = 0; i < 5 * TINY_IN; i++)
		y[i] = 3 * noise()[i];
	x.data = y;
	make_step(trainer, BATCH(x));
	assert_true(floats_are_close(first_output(trainer), expected, LENGTH(expected)));
	triga_trainer_destroy(trainer);
}

static void a_shared_weight_is_one_parameter(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, "float32[1,3]");
	const struct triga_value *shared = weights(graph, TRIGA_SHAPE(3, 3));
	struct triga_model *model;
	struct triga_net *net;

	/* The nodes have one name. */
	triga_graph_set_origin(graph, "layer", "MatMul");
	for (int i = 0; i < 3; i++)
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, x,
				   i == 1 ? weights(graph, TRIGA_SHAPE(3, 3)) : shared);
	triga_graph_add_output(graph, x);
	model = model_of(graph);
	net = net_of(model, NULL);
	assert_int_equal(triga_net_parameter_count(net), 2);
	triga_net_destroy(net);
	assert_true(keeps_its_answers(model));
}

static void the_factors_of_a_shape_are_no_parameters(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, "float32[?,2]"), *sizes;
	struct triga_trainer *trainer;
	struct triga_model *model;
	struct triga_net *net;

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, x,
			   weights(graph, TRIGA_SHAPE(2, 2)));
	sizes = triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, &x, 1, NULL);
	sizes = triga_graph_add_binary(graph, TRIGA_MUL,
				       triga_graph_add_cast(graph, sizes, TRIGA_FLOAT32),
				       notation_value(graph, "float32[2] = 1 2"));
	triga_graph_add_output(
		graph, TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &(struct triga_resize_attrs){ 0 }, x,
				      triga_graph_add_cast(graph, sizes, TRIGA_INT64)));
	model = model_of(graph);
	net = net_of(model, NULL);
	triga_model_destroy(model);
	assert_int_equal(triga_net_parameter_count(net), 1);
	expect_success(triga_net_set_loss(net, triga_graph_output(triga_net_graph(net), 0)));
	trainer = trainer_of(net, NULL);
	make_step(trainer, BATCH(REALS(((float[]){ 3, 4 }), 1, 2)));
	expect_near(triga_trainer_gradient(trainer, 0), FLOATS(1.5f, 1.5f, 2, 2));
	triga_trainer_destroy(trainer);
}

struct branching {
	struct triga_graph *graph;
	const struct triga_value *x;
};

/* Only rows of one number can be squeezed. */
static void squeeze_or_add_up(void *user, bool truth, const struct triga_value **results)
{
	const struct branching *branching = user;
	struct triga_graph *graph = branching->graph;
	const struct triga_value *axes = triga_graph_add_ints(graph, INTS(1));

	if (truth)
		results[0] = TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE,
					    &(struct triga_reshape_attrs){ TRIGA_RESHAPE_SQUEEZE },
					    triga_graph_add_unary(graph, TRIGA_NEG, branching->x),
					    axes);
	else
		results[0] = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE,
					    &(struct triga_reduce_attrs){ 0 }, branching->x, axes);
}

static void a_branch_that_shapes_decide_has_a_gradient(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = notation_value(graph, "float32[?,?,1]"), *is_one, *y;
	struct triga_trainer *trainer;
	struct triga_model *model;
	struct triga_net *net;

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, x,
			   weights(graph, TRIGA_SHAPE(1, 1)));
	is_one = triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, &x, 1, NULL);
	is_one = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &(struct triga_gather_attrs){ 0 }, is_one,
				triga_graph_add_ints(graph, INTS(1)));
	is_one = triga_graph_add_binary(graph, TRIGA_EQUAL, is_one,
					triga_graph_add_ints(graph, INTS(1)));
	triga_graph_add_if(graph, is_one, squeeze_or_add_up, &(struct branching){ graph, x }, &y,
			   1);
	triga_graph_add_output(graph, y);
	model = model_of(graph);
	net = net_of(model, NULL);
	triga_model_destroy(model);
	expect_success(triga_net_set_loss(net, triga_graph_output(triga_net_graph(net), 0)));
	trainer = trainer_of(net, NULL);
	make_step(trainer, BATCH(REALS(((float[]){ 3 }), 1, 1, 1)));
	expect_near(triga_trainer_gradient(trainer, 0), FLOATS(-3));
	make_step(trainer, BATCH(REALS(((float[]){ 3, 4 }), 1, 2, 1)));
	expect_near(triga_trainer_gradient(trainer, 0), FLOATS(7));
	triga_trainer_destroy(trainer);
}

static void a_teacher_stays_and_is_not_exported(void **state)
{
	struct triga_model *model = classifier(TRIGA_NHWC, true);
	struct triga_field pictures = REALS(noise(), SAMPLES, 5, 4, 2);
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[?,5,4,2]"), *teacher, *student;
	float expected[SAMPLES * 4], y[SAMPLES * 4];
	struct triga_trainer *trainer;

	for (int i = 0; i < SAMPLES; i++)
		run_model(model, REALS(noise() + 40 * i, 1, 5, 4, 2), expected + 4 * i, 4);
	teacher = triga_net_add_model(net, model, &x, 1, NULL);
	triga_model_destroy(model);
	student = triga_net_add_linear(net, "a", triga_net_add_flatten(net, x),
				       TRIGA_LAYER(.channels = 4));
	triga_graph_add_output(triga_net_graph(net), student);
	expect_success(triga_net_set_loss(net, triga_net_add_mse(net, student, teacher)));
	assert_int_equal(triga_net_parameter_count(net), 2);
	trainer = trainer_of(net, TRAINING(.rate = 0.2));
	for (int step = 0; step < 60; step++)
		make_step(trainer, BATCH(pictures));
	model = export_of(net);
	triga_trainer_destroy(trainer);
	run_model(model, pictures, y, LENGTH(y));
	assert_true(floats_are_close(y, expected, LENGTH(y)));
	for (size_t i = 0; i < triga_graph_node_count(triga_model_graph(model)); i++)
		assert_int_not_equal(triga_node_op(triga_graph_node(triga_model_graph(model), i)),
				     TRIGA_OP_CONV);
	triga_model_destroy(model);
}

static void a_teacher_needs_its_inputs(void **state)
{
	const char *const *inputs =
		NAMES("float32[?,2,5,4]", "int32[?,5,4,2]", "float32[?,?,4,2]", "float32[?,5,4,2]");
	struct triga_model *model = classifier(TRIGA_NHWC, true);

	for (int i = 0; inputs[i]; i++) {
		struct triga_net *net = new_net(0);
		const struct triga_value *x = net_input(net, "x", inputs[i]);

		expect_null(triga_net_add_model(net, model, &x, i < 3, NULL), "input");
		triga_net_destroy(net);
	}
	triga_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(classifiers_keep_their_answers_in_any_batch),
		cmocka_unit_test(usual_nodes_take_a_batch),
		cmocka_unit_test(no_node_mixes_samples),
		cmocka_unit_test(weights_are_named_after_their_nodes),
		cmocka_unit_test(a_net_may_end_at_a_tensor),
		cmocka_unit_test(a_new_head_learns_new_classes),
		cmocka_unit_test(a_lower_rank_does_not_mix_samples),
		cmocka_unit_test(a_head_takes_its_width_from_the_old_weights),
		cmocka_unit_test(the_names_of_another_batch_norm_are_not_believed),
		cmocka_unit_test(a_model_may_not_have_a_nets_marks),
		cmocka_unit_test(a_head_needs_a_layer_to_replace),
		cmocka_unit_test(an_onnx_batch_norm_is_one_again),
		cmocka_unit_test(a_shared_weight_is_one_parameter),
		cmocka_unit_test(the_factors_of_a_shape_are_no_parameters),
		cmocka_unit_test(a_batch_that_a_reshape_would_join_stays_one),
		cmocka_unit_test(a_branch_that_shapes_decide_has_a_gradient),
		cmocka_unit_test(a_teacher_stays_and_is_not_exported),
		cmocka_unit_test(a_teacher_needs_its_inputs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
