// SPDX-License-Identifier: MIT
/* Putting a preprocessing in front of a model. */
#include <triga/model.h>

#include "front.h"
#include "job.h"
#include "note.h"

static int find_input(const struct triga_graph *graph, const char *name,
		      const struct triga_value **input)
{
	struct note note;

	*input = name ? triga_graph_look_up(graph, name) : triga_graph_input(graph, 0);
	if (!note_read(graph, name, &note))
		return FAIL(-EALREADY, "input \"%s\" has its preprocessing already", note.input);
	if (!name && triga_graph_input_count(graph) != 1)
		return FAIL(-EINVAL, "it has %zu inputs; name the one that is to get the picture",
			    triga_graph_input_count(graph));
	if (!*input || triga_value_producer(*input) || triga_value_is_constant(*input))
		return FAIL(-ENOENT, "it has no input \"%s\"", name ?: "");
	return 0;
}

/* A frame is a batch of one, whatever the usual batch is. */
static int settle(struct front *front, const struct triga_value *input)
{
	const struct triga_shape *usual = triga_value_usual_shape(input);
	const struct triga_shape *declared = triga_value_shape(input);
	struct triga_shape shape = *declared;
	int err = target_check_type(triga_value_type(input));

	for (int axis = (int)larger(shape.rank - 3, 0); usual && axis < shape.rank; axis++)
		shape.dims[axis] = usual->dims[axis];
	if (!err)
		err = input_settle(&front->input, &shape, triga_value_layout(input), &front->route,
				   &front->frame, &front->colours);
	if (!err && front->input.items != 1)
		err = FAIL(-EINVAL, "it has a batch of %" PRId64 ", but a frame is one picture",
			   front->input.items);
	return err ? triga_fail_in(err, "input \"%s\"", triga_value_name(input)) : 0;
}

/* With its padding as further columns, a frame of that stride is a dense tensor. */
static void add_plane(struct front *front, const char *input, unsigned int plane)
{
	const struct triga_image *image = &front->frame.image;
	const struct format *format = front->frame.format;
	int64_t depth = format_leader(format, plane)->step,
		bytes = (int64_t)image->planes[plane].stride;
	char *name = note_plane_name(input, format, plane);

	if (bytes > (int64_t)TRIGA_MAX_CHANNELS * TRIGA_MAX_IMAGE_SIDE)
		bytes = format_row_bytes(format, plane, image->width);
	if (bytes % depth)
		depth = 1;
	if (!name)
		triga_graph_fail(front->graph, -ENOMEM, "out of memory");
	front->planes[plane] = triga_graph_add_input(
		front->graph, name, TRIGA_UINT8,
		TRIGA_SHAPE(1, format_rows(format, plane, image->height), bytes / depth, depth));
	triga_graph_set_value_layout(front->graph, front->planes[plane], TRIGA_NHWC);
	free(name);
}

static void build(struct front *front, const struct triga_value *input)
{
	struct note note = { triga_value_name(input), front->frame.image, front->route.mapping };
	struct triga_graph *graph = front->graph;
	const struct triga_value *result;

	for (unsigned int plane = 0; plane < front->frame.image.plane_count; plane++)
		add_plane(front, note.input, plane);
	triga_graph_set_origin(graph, "preprocess", "Preprocess");
	result = triga_graph_name(graph, front_build(front, triga_value_type(input)), note.input);
	triga_graph_set_origin(graph, NULL, NULL);
	triga_graph_set_value_layout(graph, result, front->input.array.layout);
	triga_graph_add_output(graph, result);
	note_write(graph, &note);
}

int triga_model_attach(struct triga_model *model, const char *name, const struct triga_image *frame,
		       const struct triga_preprocess *how, struct triga_model **result)
{
	const struct triga_value *input;
	struct front front = { 0 };
	int err;

	*result = NULL;
	if (!model)
		return FAIL(-EINVAL, "the model is NULL");
	err = picture_describe(&front.frame, frame);
	if (err)
		triga_fail_in(err, "the frame");
	if (!err)
		err = route_begin(&front.route, how, &front.frame);
	if (!err)
		err = find_input(triga_model_graph(model), name, &input);
	if (!err)
		err = settle(&front, input);
	if (!err)
		err = triga_graph_create(&front.graph);
	if (err)
		return triga_fail_in(err, "%s", triga_model_name(model));
	build(&front, input);
	return triga_model_prepend(model, front.graph, result);
}

int triga_model_frame(const struct triga_model *model, const char *input, struct triga_image *frame,
		      struct triga_mapping *mapping)
{
	struct note note;
	int err;

	if (!model)
		return FAIL(-EINVAL, "the model is NULL");
	err = note_read(triga_model_graph(model), input, &note);
	if (!err && frame)
		err = triga_options_write(frame, &note.frame, sizeof(note.frame), "the frame");
	if (!err)
		err = mapping_give(mapping, &note.mapping);
	return err ? triga_fail_in(err, "%s", triga_model_name(model)) : 0;
}
