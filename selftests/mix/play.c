// SPDX-License-Identifier: MIT
#include <math.h>

#include "play.h"

struct play play_open(struct triga_model *model, const struct triga_session_options *options)
{
	struct play play = { model };

	expect_success(triga_session_create(model, options, &play.session));
	return play;
}

void play_close(struct play *play)
{
	triga_session_destroy(play->session);
	triga_model_destroy(play->model);
}

static size_t elements(const struct triga_value *value)
{
	return triga_shape_elements(triga_value_shape(value));
}

static float *input_data(const struct play *play, size_t index)
{
	const struct triga_value *value = triga_graph_input(triga_model_graph(play->model), index);

	return seeded_floats(elements(value), play->seed * PLAY_TENSORS + index);
}

void play_feed(struct play *play)
{
	play->seed++;
	for (size_t i = 0; i < triga_session_input_count(play->session); i++) {
		struct triga_tensor *tensor = triga_session_input_at(play->session, i);
		float *data = input_data(play, i);

		expect_success(triga_tensor_write(tensor, data, triga_tensor_bytes(tensor, 0), 0));
		free(data);
	}
}

static bool output_agrees(const struct triga_tensor *tensor, const float *expected, size_t count,
			  float tolerance)
{
	float *actual = seeded_floats(count, 0), largest = 1;
	size_t i;

	expect_success(triga_tensor_read(tensor, actual, count * sizeof(*actual), 0));
	for (i = 0; i < count; i++)
		largest = fmaxf(largest, fabsf(expected[i]));
	for (i = 0; i < count && fabsf(actual[i] - expected[i]) <= tolerance * largest;)
		i++;
	if (i < count)
		print_error("element %zu of \"%s\" is %g, not %g\n", i, triga_tensor_name(tensor),
			    actual[i], expected[i]);
	free(actual);
	return i == count;
}

bool play_agrees(const struct play *play, float tolerance)
{
	const struct triga_graph *graph = triga_model_graph(play->model);
	void *inputs[PLAY_TENSORS] = { NULL }, *outputs[PLAY_TENSORS] = { NULL };
	size_t count = triga_graph_output_count(graph);
	bool agrees = true;

	assert_in_range(count, 1, PLAY_TENSORS);
	for (size_t i = 0; i < triga_graph_input_count(graph); i++)
		inputs[i] = input_data(play, i);
	for (size_t i = 0; i < count; i++)
		outputs[i] = seeded_floats(elements(triga_graph_output(graph, i)), 0);
	expect_success(triga_graph_evaluate(graph, (const void *const *)inputs, outputs));
	for (size_t i = 0; i < count; i++)
		agrees &= output_agrees(triga_session_output_at(play->session, i), outputs[i],
					elements(triga_graph_output(graph, i)), tolerance);
	for (size_t i = 0; i < PLAY_TENSORS; i++) {
		free(inputs[i]);
		free(outputs[i]);
	}
	return agrees;
}

void play_expect_run(struct play *play)
{
	play_feed(play);
	expect_success(triga_session_run(play->session));
	assert_true(play_agrees(play, 1e-4f));
}

static const struct triga_value *find_letter(const struct triga_graph *graph, char letter)
{
	return triga_graph_find(graph, (char[]){ letter, '\0' });
}

struct triga_model *sketch_model(const char *text)
{
	struct triga_graph *graph = new_graph();
	char name[2] = "a";

	triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(8, 1));
	triga_graph_add_input(graph, "y", TRIGA_FLOAT32, TRIGA_SHAPE(1, 32));
	for (const char *word = text; *word; name[0]++) {
		const struct triga_value *value = find_letter(graph, word[0]);
		size_t length = strcspn(word, " ");

		triga_graph_set_origin(graph, name, "Op");
		if (length == 1)
			value = triga_graph_add_unary(graph, TRIGA_SIN, value);
		else
			value = triga_graph_add_binary(graph, TRIGA_SUB, value,
						       find_letter(graph, word[1]));
		value = triga_graph_name(graph, value, name);
		if (!strchr(text, name[0]))
			triga_graph_add_output(graph, value);
		word += length + strspn(word + length, " ");
	}
	return model_of(graph);
}

const char *sketch_placement(const struct triga_session *session)
{
	static char placement[SKETCH_NODES + 1];

	memset(placement, 0, sizeof(placement));
	for (size_t i = 0; i < triga_session_step_count(session); i++) {
		const struct triga_step *step = triga_session_step(session, i);
		int device = puppet_index(triga_step_device(step));
		size_t node = triga_step_name(step)[0] - 'a';

		assert_in_range(node, 0, SKETCH_NODES - 1);
		placement[node] = device < 0 ? 'c' : '0' + device;
	}
	return placement;
}

const struct triga_pin *const *sketch_pins(const char *placement)
{
	static const struct triga_pin *list[SKETCH_NODES + 1];
	static struct triga_pin pins[SKETCH_NODES];
	static char names[SKETCH_NODES][2];
	size_t count = 0;

	for (size_t i = 0; placement[i]; i++) {
		if (placement[i] == '.')
			continue;
		names[i][0] = 'a' + i;
		pins[i] = *PIN(.node = names[i], .device = "cpu");
		if (placement[i] != 'c')
			pins[i].device = puppet_names[placement[i] - '0'];
		list[count++] = &pins[i];
	}
	list[count] = NULL;
	return list;
}

bool sketch_holds(const struct triga_graph *graph, char letter)
{
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		if (triga_node_name(triga_graph_node(graph, i))[0] == letter)
			return true;
	}
	return false;
}
