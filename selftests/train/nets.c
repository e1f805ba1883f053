// SPDX-License-Identifier: MIT
#include "nets.h"

const float *noise(void)
{
	static float *numbers;

	if (!numbers)
		numbers = seeded_floats(NOISE_COUNT, 1);
	return numbers;
}

struct triga_net *new_net(uint64_t seed)
{
	struct triga_net *net;

	expect_success(triga_net_create(TRIGA_OPTIONS(triga_net_options, .seed = seed), &net));
	return net;
}

const struct triga_value *net_input(struct triga_net *net, const char *name, const char *text)
{
	struct notated tensor;

	notation_parse(text, &tensor);
	return triga_graph_add_input(triga_net_graph(net), name, tensor.type, &tensor.shape);
}

void end_with_squares(struct triga_net *net, const struct triga_value *y)
{
	struct triga_graph *graph = triga_net_graph(net);

	triga_graph_add_output(graph, y);
	expect_success(triga_net_set_loss(net, triga_graph_add_unary(graph, TRIGA_SQUARE, y)));
}

void end_with_labels(struct triga_net *net, const struct triga_value *logits)
{
	const struct triga_value *labels = net_input(net, "labels", "int32[?]");

	if (!triga_graph_output_count(triga_net_graph(net)))
		triga_graph_add_output(triga_net_graph(net), logits);
	expect_success(
		triga_net_set_loss(net, triga_net_add_cross_entropy(net, logits, labels, 0)));
}

struct triga_net *small_classifier(uint64_t seed, float dropout)
{
	struct triga_net *net = new_net(seed);
	const struct triga_value *x = net_input(net, "x", "float32[?,6,6,2]");

	x = triga_net_add_conv(net, "conv", x,
			       TRIGA_LAYER(.channels = 4, .kernel = { 3 }, .same = 1,
					   .no_bias = 1));
	x = triga_net_add_activation(net, "relu", triga_net_add_batch_norm(net, "norm", x, NULL));
	x = triga_net_add_pool(net, TRIGA_POOL_MAX, x, TRIGA_LAYER(.kernel = { 2 }));
	x = triga_net_add_dropout(net, triga_net_add_flatten(net, x), dropout);
	end_with_labels(net, triga_net_add_linear(net, "last", x, TRIGA_LAYER(.channels = 3)));
	return net;
}

struct triga_trainer *trainer_of(struct triga_net *net, const struct triga_trainer_options *options)
{
	struct triga_trainer *trainer;

	expect_success(triga_trainer_create(net, options ?: TRAINING(), &trainer));
	triga_net_destroy(net);
	return trainer;
}

struct triga_metrics make_step(struct triga_trainer *trainer, const struct triga_batch *batch)
{
	struct triga_metrics metrics = { sizeof(metrics) };

	expect_success(triga_trainer_step(trainer, batch, &metrics));
	return metrics;
}

struct triga_metrics evaluation(struct triga_trainer *trainer, const struct triga_batch *batch)
{
	struct triga_metrics metrics = { sizeof(metrics) };

	expect_success(triga_trainer_evaluate(trainer, batch, &metrics));
	return metrics;
}

const float *first_output(struct triga_trainer *trainer)
{
	struct triga_field output;

	expect_success(triga_trainer_output(trainer, 0, &output));
	assert_int_equal(output.type, TRIGA_FLOAT32);
	return output.data;
}

struct triga_parameter parameter_called(const struct triga_net *net, const char *name)
{
	struct triga_parameter parameter = { sizeof(parameter) };
	int index = triga_net_find(net, name);

	expect_success(index < 0 ? index : triga_net_parameter(net, index, &parameter));
	return parameter;
}

void write_parameter(struct triga_net *net, const char *name, const float *data, size_t count)
{
	expect_success(triga_net_write(net, name, data, count * sizeof(*data)));
}

/* FNV-1a */
uint64_t net_digest(const struct triga_net *net)
{
	uint64_t digest = 0xcbf29ce484222325;

	for (size_t i = 0; i < triga_net_parameter_count(net); i++) {
		struct triga_parameter parameter = { sizeof(parameter) };

		expect_success(triga_net_parameter(net, i, &parameter));
		for (int64_t at = 0; at < 4 * triga_shape_elements(&parameter.shape); at++)
			digest = (digest ^ ((const uint8_t *)parameter.data)[at]) * 0x100000001b3;
	}
	return digest;
}

struct triga_model *export_of(struct triga_net *net)
{
	struct triga_model *model;

	expect_success(triga_net_export(net, &model));
	return model;
}

void run_model(struct triga_model *model, struct triga_field x, float *y, size_t count)
{
	struct triga_session *session;
	struct triga_tensor *output;

	expect_success(triga_session_create(
		model,
		SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "cpu", .threads = 1)),
		&session));
	feed_floats(session, NULL, &x.shape, x.data, triga_shape_elements(&x.shape));
	expect_success(triga_session_run(session));
	output = triga_session_output_at(session, 0);
	assert_int_equal(triga_shape_elements(triga_tensor_shape(output)), count);
	expect_success(triga_tensor_read(output, y, count * sizeof(*y), TRIGA_LAYOUT_DECLARED));
	triga_session_destroy(session);
}

void expect_near_at(const float *actual, const float *expected, size_t count, const char *file,
		    int line)
{
	for (size_t i = 0; i < count; i++) {
		if (fabsf(actual[i] - expected[i]) <= 2e-5f * (0.5f + fabsf(expected[i])))
			continue;
		print_error("element %zu is %.8g, not %.8g\n", i, actual[i], expected[i]);
		_fail(file, line);
	}
}
