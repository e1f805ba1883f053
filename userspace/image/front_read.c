// SPDX-License-Identifier: MIT
/* The nodes that pick pixels out of a frame's bytes, and then turn only those into colours. */
#include "front.h"

static const struct triga_value *take_rows(const struct front *front, unsigned int plane,
					   const struct picks *rows, int32_t *indices)
{
	const int64_t *dims = triga_value_shape(front->planes[plane])->dims;
	const struct triga_value *bytes = triga_graph_add_reshape(
		front->graph, front->planes[plane], TRIGA_SHAPE(1, dims[1], dims[2] * dims[3]));

	for (size_t i = 0; i < rows->count; i++)
		indices[i] = rows->at[i] >> format_leader(front->frame.format, plane)->y_shift;
	return front_take(front, bytes, 1, indices, rows->count);
}

/* Each component becomes [1, rows, columns]. What nobody reads is later dropped. */
static void take_components(const struct front *front, const struct picks picks[AXES],
			    const struct triga_value *components[TRIGA_MAX_CHANNELS])
{
	int32_t *indices = front_allocate(front, picks[X].count + picks[Y].count, sizeof(*indices));
	const struct format *format = front->frame.format;
	const struct triga_value *rows[MAX_FORMAT_PLANES] = { NULL };

	for (unsigned int i = 0; indices && i < format->component_count; i++) {
		const struct component *component = &format->components[i];
		unsigned int plane = component->plane;

		if (i && format->fourcc == TRIGA_FORMAT_GREY) {
			components[i] = components[0];
			continue;
		}
		rows[plane] = rows[plane] ?: take_rows(front, plane, &picks[Y], indices);
		for (size_t x = 0; x < picks[X].count; x++)
			indices[x] = component->offset +
				     (picks[X].at[x] >> component->x_shift) * component->step;
		components[i] = triga_graph_add_cast(
			front->graph, front_take(front, rows[plane], 2, indices, picks[X].count),
			TRIGA_FLOAT32);
	}
	free(indices);
}

static void take_points(const struct front *front, const struct picks points[AXES],
			const struct triga_value *components[TRIGA_MAX_CHANNELS])
{
	int32_t *indices = front_allocate(front, points[X].count, sizeof(*indices));
	const struct format *format = front->frame.format;
	struct triga_graph *graph = front->graph;

	for (unsigned int i = 0; indices && i < format->component_count; i++) {
		const struct component *component = &format->components[i];
		const struct triga_value *bytes = front->planes[component->plane];
		const int64_t *dims = triga_value_shape(bytes)->dims;

		if (i && format->fourcc == TRIGA_FORMAT_GREY) {
			components[i] = components[0];
			continue;
		}
		if (triga_value_bytes(bytes) > INT32_MAX)
			triga_graph_fail(graph, -E2BIG, "a warp takes planes of less than 2 GiB");
		for (size_t at = 0; at < points[X].count; at++)
			indices[at] = (int32_t)((points[Y].at[at] >> component->y_shift) * dims[2] *
							dims[3] +
						(int64_t)(points[X].at[at] >> component->x_shift) *
							component->step +
						component->offset);
		bytes = triga_graph_add_reshape(graph, bytes,
						TRIGA_SHAPE(1, 1, dims[1] * dims[2] * dims[3]));
		components[i] = triga_graph_add_cast(
			graph, front_take(front, bytes, 2, indices, points[X].count),
			TRIGA_FLOAT32);
	}
	free(indices);
}

static const struct triga_value *with_number(const struct front *front, enum triga_binary kind,
					     const struct triga_value *x, float number)
{
	return triga_graph_add_binary(front->graph, kind, x,
				      triga_graph_add_scalar(front->graph, TRIGA_FLOAT32, number));
}

static const struct triga_value *chroma_term(const struct front *front,
					     const struct triga_value *chroma,
					     const float factors[COLOURS])
{
	bool reversed = front->colours.blue_first;
	const float ordered[] = { factors[reversed ? 2 : 0], factors[1],
				  factors[reversed ? 0 : 2] };

	return triga_graph_add_binary(
		front->graph, TRIGA_MUL, with_number(front, TRIGA_SUB, chroma, NO_CHROMA),
		triga_graph_add_constant(front->graph, TRIGA_FLOAT32, TRIGA_SHAPE(COLOURS, 1, 1),
					 ordered, 0));
}

/* Elementwise ops, and no product, which a device might round to 16 bits. */
static const struct triga_value *decode(const struct front *front,
					const struct triga_value *const *components)
{
	const struct colours *colours = &front->colours;
	const struct triga_value *x = components[0];

	if (colours->black) {
		x = with_number(front, TRIGA_SUB, x, (float)colours->black);
		x = with_number(front, TRIGA_MUL, front_clip(front, x, 0, INFINITY), colours->gain);
	}
	if (colours->channels > 1) {
		x = triga_graph_add_binary(front->graph, TRIGA_ADD, x,
					   chroma_term(front, components[1],
						       colours->blue_factors));
		x = triga_graph_add_binary(front->graph, TRIGA_ADD, x,
					   chroma_term(front, components[2], colours->red_factors));
	}
	return front_clip(front, x, 0, WHITE);
}

static const struct triga_value *mix_grey(const struct front *front,
					  const struct triga_value *const *components)
{
	const struct triga_value *green = components[1], *grey = green;

	for (int i = 0; i < COLOURS && components[i] != green; i += 2) {
		const struct triga_value *excess =
			triga_graph_add_binary(front->graph, TRIGA_SUB, components[i], green);

		grey = triga_graph_add_binary(front->graph, TRIGA_ADD, grey,
					      with_number(front, TRIGA_MUL, excess,
							  i ? GREY_BLUE : GREY_RED));
	}
	return grey;
}

static const struct triga_value *to_channels(const struct front *front,
					     const struct triga_value *const *components)
{
	const struct triga_value *x;
	const struct colours *colours = &front->colours;
	struct triga_graph *graph = front->graph;
	int red = colours->blue_first ? 2 : 0;

	if (colours->has_chroma)
		x = decode(front, components);
	else if (colours->channels == 1)
		x = mix_grey(front, components);
	else
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ 0 },
				   components[red], components[1], components[2 - red]);
	if (colours->channels < TRIGA_MAX_CHANNELS)
		return x;
	if (colours->has_alpha)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ 0 }, x,
				      components[3]);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &(struct triga_pad_attrs){ 0 }, x,
			      triga_graph_add_ints(graph, (int64_t[]){ 0, 0, 0, 1, 0, 0 }, 6),
			      triga_graph_add_scalar(graph, TRIGA_FLOAT32, WHITE));
}

const struct triga_value *front_read(const struct front *front, const struct picks picks[AXES])
{
	const struct triga_value *components[TRIGA_MAX_CHANNELS] = { NULL };

	take_components(front, picks, components);
	return to_channels(front, components);
}

const struct triga_value *front_read_points(const struct front *front,
					    const struct picks points[AXES])
{
	const struct triga_value *components[TRIGA_MAX_CHANNELS] = { NULL };

	take_points(front, points, components);
	return to_channels(front, components);
}
