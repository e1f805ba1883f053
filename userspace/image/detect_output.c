// SPDX-License-Identifier: MIT
/* Holding the shapes of a detector's outputs against its head, and finding the values in them. */
#include <stdio.h>

#include <triga/tensor.h>

#include "detect.h"

/* As a number of candidates or values: whatever the shape has. */
#define ANY (-1)

float output_narrow_value(const struct output *output, size_t element)
{
	const struct triga_head_output *given = &output->given;
	uint32_t half, bits;
	float value;

	if (given->type == TRIGA_INT32)
		return (float)((const int32_t *)given->data)[element];
	if (given->type == TRIGA_INT64)
		return (float)((const int64_t *)given->data)[element];
	if (given->type == TRIGA_INT8)
		return ((float)((const int8_t *)given->data)[element] - given->zero_point) *
		       given->scale;
	if (given->type == TRIGA_UINT8)
		return ((float)((const uint8_t *)given->data)[element] - given->zero_point) *
		       given->scale;
	half = ((const uint16_t *)given->data)[element];
	bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
	if ((half & 0x7c00) == 0x7c00)
		bits |= 0x7f800000;
	memcpy(&value, &bits, sizeof(value));
	/* The difference of the two exponents' biases. */
	return value * 0x1p112f;
}

static int map_tensor(struct output *output)
{
	struct triga_head_output *given = &output->given;
	void *data;
	int err;

	if (given->data)
		return FAIL(-EINVAL, "it has both a tensor and data");
	err = triga_tensor_map(given->tensor, TRIGA_MAP_READ, &data);
	if (err)
		return err;
	output->mapped = true;
	given->data = data;
	given->bytes = triga_tensor_bytes(given->tensor, TRIGA_LAYOUT_DECLARED);
	given->shape = *triga_tensor_shape(given->tensor);
	given->type = triga_tensor_type(given->tensor);
	return 0;
}

static int check_type(const struct triga_head_output *given, bool list)
{
	bool whole = list && (given->type == TRIGA_INT32 || given->type == TRIGA_INT64);
	const char *name = triga_type_name(given->type);

	if (given->type == TRIGA_INT8 || given->type == TRIGA_UINT8) {
		if (!(given->scale > 0) || isinf(given->scale))
			return FAIL(-EINVAL, "it is %s, and needs a scale above 0", name);
		return 0;
	}
	if (given->type != TRIGA_FLOAT32 && given->type != TRIGA_FLOAT16 && !whole)
		return FAIL(-EOPNOTSUPP, "it is %s, not float32, float16, int8 or uint8", name);
	if (given->scale != 0 || given->zero_point)
		return FAIL(-EINVAL, "it is %s, and takes no scale or zero point", name);
	return 0;
}

static int check_memory(const struct triga_head_output *given, bool list)
{
	size_t width = triga_type_bits(given->type) / 8;
	const struct triga_shape *shape = &given->shape;
	char text[TRIGA_SHAPE_TEXT];
	int least = list ? 0 : 2;
	int64_t elements;

	if (shape->rank < least || shape->rank > 5)
		return FAIL(-EINVAL, "it has %d axes, not %d to 5", shape->rank, least);
	for (int i = 0; i < shape->rank; i++) {
		if (shape->dims[i] < 0 || shape->dims[i] > UINT32_MAX)
			return FAIL(-EINVAL, "axis %d has a length of %" PRId64, i, shape->dims[i]);
	}
	elements = triga_shape_elements(shape);
	if ((uint64_t)elements > given->bytes / width)
		return FAIL(-ENOSPC, "%zu bytes are too few for %s %s", given->bytes,
			    triga_type_name(given->type), triga_shape_text(shape, text));
	if ((elements && !given->data) || (uintptr_t)given->data % width)
		return FAIL(-EINVAL, "its data is NULL, or not aligned to its type");
	return 0;
}

static int open_output(struct output *output, bool list)
{
	struct triga_head_output *given = &output->given;
	int err = given->tensor ? map_tensor(output) : 0;

	if (!given->type)
		given->type = TRIGA_FLOAT32;
	if (!err)
		err = check_type(given, list);
	if (!err)
		err = check_memory(given, list);
	if (!err && given->layout > TRIGA_NHWC)
		return FAIL(-EINVAL, "its layout is neither NCHW nor NHWC");
	return err;
}

static int64_t batch_of(const struct output *output)
{
	return output->given.shape.rank > 2 ? output->given.shape.dims[0] : 1;
}

static int find_item(struct output *output, int64_t batch, uint32_t item)
{
	if (item >= batch)
		return FAIL(-EINVAL, "a batch of %" PRId64 " has no item %u", batch, item);
	output->start = triga_shape_elements(&output->given.shape) / batch * item;
	return 0;
}

/* An output with @length values for each picture of the batch that @boxes has. */
static int read_list(struct output *output, const struct output *boxes, size_t length)
{
	const struct triga_shape *shape = &output->given.shape;
	char text[TRIGA_SHAPE_TEXT];

	if ((uint64_t)triga_shape_elements(shape) != (uint64_t)batch_of(boxes) * length)
		return FAIL(-EINVAL, "%s is not %zu values for each of %" PRId64 " pictures",
			    triga_shape_text(shape, text), length, batch_of(boxes));
	output->value_step = 1;
	return 0;
}

static bool fits(int64_t length, int64_t wanted)
{
	return wanted == ANY || length == wanted;
}

static const char *length_text(int64_t length, const char *any, char text[TRIGA_SHAPE_TEXT])
{
	if (length == ANY)
		return any;
	snprintf(text, TRIGA_SHAPE_TEXT, "%" PRId64, length);
	return text;
}

/* An output in which each candidate is a row or a column. */
static int read_table(const struct head *head, struct output *output, int64_t candidates,
		      int64_t values)
{
	const struct triga_shape *shape = &output->given.shape;
	int64_t down = shape->dims[shape->rank > 2], across = shape->dims[shape->rank - 1];
	bool flat = shape->rank < 4 || (shape->rank == 4 && shape->dims[2] == 1);
	uint32_t layout = output->given.layout;
	bool rows = layout != TRIGA_NCHW && fits(down, candidates) && fits(across, values);
	bool columns = layout != TRIGA_NHWC && fits(across, candidates) && fits(down, values);
	char text[3][TRIGA_SHAPE_TEXT];

	if (!flat || (!rows && !columns))
		return FAIL(-EINVAL, "%s is not %s candidates of %s values, as this head of %s has",
			    triga_shape_text(shape, text[0]), length_text(candidates, "N", text[1]),
			    length_text(values, "some", text[2]), head->kind->name);
	if (rows && columns)
		columns = head->kind->columns;
	output->candidates = columns ? across : down;
	output->values = columns ? down : across;
	output->candidate_step = columns ? 1 : across;
	output->value_step = columns ? across : 1;
	/* Far more likely than so many classes is that the axes are the other way round. */
	if (values == ANY && candidates == ANY && !layout && output->candidates &&
	    output->values > output->candidates)
		return FAIL(-EINVAL, "%s has more values than candidates for %s; give the classes",
			    triga_shape_text(shape, text[0]), head->kind->name);
	return 0;
}

/* Whether @shape is @grid with its cells from @axis on, and @values for each anchor. */
static bool has_cells(const struct triga_shape *shape, int axis, const struct grid *grid,
		      int64_t values)
{
	int64_t other = shape->dims[axis == 1 ? 3 : 1], depth = grid->depth;

	if (shape->rank < 4 || shape->dims[axis] != (int64_t)grid->rows ||
	    shape->dims[axis + 1] != (int64_t)grid->columns)
		return false;
	if (shape->rank == 5)
		return other == depth && fits(shape->dims[4], values);
	return other % depth == 0 && fits(other / depth, values);
}

static int read_grid(const struct grid *grid, struct output *output, int64_t values)
{
	const struct triga_shape *shape = &output->given.shape;
	bool outer = output->given.layout != TRIGA_NHWC && has_cells(shape, 2, grid, values);
	bool inner = output->given.layout != TRIGA_NCHW && has_cells(shape, 1, grid, values);
	size_t cells = grid->rows * grid->columns;
	char text[2][TRIGA_SHAPE_TEXT];

	if (!outer && !inner)
		return FAIL(
			-EINVAL,
			"%s is not %zu rows and %zu columns, at stride %u, of %zu times %s values",
			triga_shape_text(shape, text[0]), grid->rows, grid->columns,
			grid->level.stride, grid->depth, length_text(values, "some", text[1]));
	output->candidates = grid->candidates;
	output->values = triga_shape_elements(shape) / shape->dims[0] / grid->candidates;
	if (outer && inner && cells > 1)
		return FAIL(-EINVAL, "%s fits both NCHW and NHWC; give its layout",
			    triga_shape_text(shape, text[0]));
	output->anchor_step = outer ? cells * output->values : output->values;
	output->candidate_step = outer ? output->values : grid->depth * output->values;
	output->value_step = 1;
	if (outer && shape->rank == 4) {
		output->candidate_step = 1;
		output->value_step = cells;
	}
	return 0;
}

static int settle_classes(struct head *head, const struct output *output, int64_t others)
{
	uint32_t flags = head->how.flags;
	int backgrounds =
		!!(flags & TRIGA_HEAD_BACKGROUND_FIRST) + !!(flags & TRIGA_HEAD_BACKGROUND_LAST);

	if ((int64_t)output->values <= others + backgrounds)
		return FAIL(-EINVAL, "%zu values leave no class for this head of %s",
			    output->values, head->kind->name);
	head->how.classes = output->values - others;
	return 0;
}

static int read_shape(struct head *head, struct output *outputs, size_t index, size_t count)
{
	const struct triga_head *how = &head->how;
	int64_t candidates = head->candidates ? (int64_t)head->candidates : ANY;
	int64_t others = (int64_t)head->first_score + how->extras, values;
	struct output *output = &outputs[index];
	int err;

	if (head->kind->listed && index != LIST_BOXES)
		return read_list(output, outputs, index == LIST_COUNT ? 1 : outputs->candidates);
	if (head->kind->labelled)
		return read_table(head, output, ANY, others + (head->kind->listed ? 0 : 2));
	if (head->kind->apart && index == 0)
		return read_table(head, output, candidates, others);
	if (head->kind->apart) {
		candidates = outputs[0].candidates;
		others = 0;
	}
	values = how->classes ? others + how->classes : ANY;
	if (head->kind->grids && count == how->level_count &&
	    (count > 1 || output->given.shape.rank > 3))
		err = read_grid(&head->grids[index], output, values);
	else
		err = read_table(head, output, candidates, values);
	return err ? err : settle_classes(head, output, others);
}

int outputs_open(struct head *head, const struct triga_head_output *theirs, struct output *outputs,
		 size_t count)
{
	const struct head_kind *kind = head->kind;

	if (kind->grids && count != 1 && count != head->how.level_count)
		return FAIL(-EINVAL, "a head of %zu levels has that many outputs or one, not %zu",
			    head->how.level_count, count);
	if (kind->listed && count != LIST_COUNT && count != LIST_COUNT + 1)
		return FAIL(
			-EINVAL,
			"a head of %s has boxes, classes, scores and perhaps a count, not %zu outputs",
			kind->name, count);
	if (!kind->grids && !kind->listed && count != 1u + kind->apart)
		return FAIL(-EINVAL, "a head of %s has %s, not %zu", kind->name,
			    kind->apart ? "two outputs, boxes and scores" : "one output", count);
	if (!theirs)
		return FAIL(-EINVAL, "the outputs are NULL");
	for (size_t i = 0; i < count; i++) {
		struct triga_head_output *given = &outputs[i].given;
		bool list = kind->listed && i != LIST_BOXES;
		int err = element_read(given, sizeof(*given), theirs, i, "the output");

		if (!err && !given->tensor && !given->data && !given->shape.rank)
			return -ENOENT;
		if (!err)
			err = open_output(&outputs[i], list);
		if (!err)
			err = find_item(&outputs[i], batch_of(&outputs[list ? LIST_BOXES : i]),
					head->how.item);
		if (!err)
			err = read_shape(head, outputs, i, count);
		if (err) {
			triga_fail_in(err, "output %zu", i);
			return err;
		}
	}
	return 0;
}

void outputs_close(struct output *outputs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (outputs[i].mapped)
			triga_tensor_unmap(outputs[i].given.tensor);
	}
}
