// SPDX-License-Identifier: MIT
/* Drawing numbers, types, shapes and tensors. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "sample.h"

#define SMALL_ELEMENTS 6000
#define FLOAT32_CASES 3

/* Steele, Lea and Flood's SplitMix64. */
static uint64_t next_bits(struct dice *dice)
{
	uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

int dice_roll(struct dice *dice, int low, int high)
{
	return high > low ? low + (int)(next_bits(dice) % (uint64_t)(high - low + 1)) : low;
}

bool dice_one_in(struct dice *dice, int count)
{
	return dice_roll(dice, 1, count) == 1;
}

/* Eleven significant bits, and no subnormal number, which devices may flush. */
static float cut_to_half(float number)
{
	uint32_t bits;

	memcpy(&bits, &number, sizeof(bits));
	bits &= ~UINT32_C(0x1fff);
	memcpy(&number, &bits, sizeof(bits));
	return fabsf(number) < 0x1p-14f ? 0 : number;
}

struct range range_of_type(enum triga_type type)
{
	float count = (float)(1 << triga_type_packed_bits(type));
	float least = triga_type_is_signed(type) ? -count / 2 : 0;

	return (struct range){ least, least + count - 1, .whole = true, .ends = true };
}

enum triga_type dice_byte_type(struct dice *dice)
{
	return dice_one_in(dice, 2) ? TRIGA_INT8 : TRIGA_UINT8;
}

int dice_fill(struct dice *dice, struct range range, bool halves, enum triga_type type,
	      const struct triga_shape *shape, struct array *array)
{
	/* Wide integers get values that 16-bit floats cannot hold. */
	float factor = triga_type_bits(type) < 32 ? 20 : 1500;
	int err = array_allocate(array, TRIGA_FLOAT32, shape);
	bool is_float = triga_type_is_float(type);
	float *data = array->data;

	for (size_t i = 0; !err && i < array->bytes / sizeof(*data); i++) {
		float fraction = (float)(next_bits(dice) >> 40) * 0x1p-24f;
		float number = range.low + fraction * (range.high - range.low);

		if (type == TRIGA_BOOL)
			data[i] = fraction < 0.5f;
		else if (range.ends && fraction < 0.5f)
			data[i] = fraction < 0.25f ? range.low : range.high;
		else if (range.whole)
			data[i] = (float)dice_roll(dice, (int)range.low, (int)range.high);
		else if (is_float)
			data[i] = halves && !range.wide ? cut_to_half(number) : number;
		else
			data[i] = factor * (triga_type_is_signed(type) ? number : fabsf(number));
	}
	return err ? err : array_cast(array, type);
}

enum triga_type sample_type(struct sample *sample, enum type_set set)
{
	static const enum triga_type types[] = {
		TRIGA_FLOAT16, TRIGA_BFLOAT16, TRIGA_FLOAT64, TRIGA_INT8,
		TRIGA_INT16,   TRIGA_INT32,    TRIGA_INT64,   TRIGA_UINT8,
		TRIGA_UINT16,  TRIGA_UINT32,   TRIGA_UINT64,  TRIGA_BOOL,
	};
	static const int counts[] = {
		[TYPES_FLOAT] = 3, [TYPES_SIGNED] = 7, [TYPES_NUMBER] = 11, [TYPES_ANY] = 12
	};

	sample->type = TRIGA_FLOAT32;
	if (sample->bytes)
		sample->type = dice_byte_type(&sample->dice);
	else if (sample->index >= FLOAT32_CASES && !sample->large && dice_one_in(&sample->dice, 3))
		sample->type = types[dice_roll(&sample->dice, 0, counts[set] - 1)];
	return sample->type;
}

struct triga_shape sample_shape(struct sample *sample, int least_rank)
{
	struct dice *dice = &sample->dice;
	struct triga_shape shape = { 4, 0, { 1 } };
	int room = SMALL_ELEMENTS;

	/* Over 1 MiB even in 16 bits. */
	if (sample->large) {
		shape.dims[1] = dice_roll(dice, 95, 105);
		shape.dims[2] = dice_roll(dice, 95, 105);
		shape.dims[3] = dice_roll(dice, 59, 67);
		return shape;
	}
	if (sample->empty && !least_rank)
		least_rank = 1;
	/* The first case has the rank that every device knows. */
	if (sample->index)
		shape.rank = dice_roll(dice, least_rank, SAMPLE_MAX_RANK);
	for (int axis = shape.rank - 1; axis >= 0; axis--) {
		int most = dice_one_in(dice, axis == shape.rank - 1 ? 2 : 6) ? 70 : 5;

		shape.dims[axis] = dice_roll(dice, 1, most < room ? most : room);
		room /= (int)shape.dims[axis];
	}
	if (sample->empty)
		shape.dims[dice_roll(dice, 0, shape.rank - 1)] = 0;
	return shape;
}

struct triga_shape sample_shape_within(struct sample *sample, const struct triga_shape *shape)
{
	struct triga_shape part = { .rank = shape->rank };

	if (dice_one_in(&sample->dice, 2))
		part.rank = dice_roll(&sample->dice, 0, shape->rank);
	for (int axis = 0; axis < part.rank; axis++)
		part.dims[axis] = dice_one_in(&sample->dice, 3) ?
					  1 :
					  shape->dims[shape->rank - part.rank + axis];
	return part;
}

const struct triga_value *sample_input(struct sample *sample, enum triga_type type,
				       const struct triga_shape *shape, struct range range)
{
	size_t index = triga_graph_input_count(sample->graph);
	char name[32];

	if (index == SAMPLE_MAX_TENSORS)
		return sample_constant(sample, type, shape, range);
	sample->ranges[index] = sample->bytes ? range_of_type(type) : range;
	snprintf(name, sizeof(name), "x%zu", index);
	return triga_graph_add_input(sample->graph, name, type, shape);
}

const struct triga_value *sample_constant(struct sample *sample, enum triga_type type,
					  const struct triga_shape *shape, struct range range)
{
	const struct triga_value *value = NULL;
	struct array array = { 0 };
	int err = dice_fill(&sample->dice, sample->bytes ? range_of_type(type) : range,
			    sample->halves, type, shape, &array);

	if (err)
		triga_graph_fail(sample->graph, err, "cannot make a constant");
	else
		value = triga_graph_add_constant(sample->graph, type, shape, array.data, 0);
	array_release(&array);
	return value;
}

const struct triga_value *sample_operand(struct sample *sample, enum triga_type type,
					 const struct triga_shape *shape, struct range range)
{
	if (sample->index && !sample->large && dice_one_in(&sample->dice, 3))
		return sample_input(sample, type, shape, range);
	return sample_constant(sample, type, shape, range);
}

const struct triga_value *sample_tensor(struct sample *sample, enum type_set set, int least_rank)
{
	enum triga_type type = sample_type(sample, set);
	struct triga_shape shape = sample_shape(sample, least_rank);

	return sample_input(sample, type, &shape, RANGE_USUAL);
}

void sample_note(struct sample *sample, const char *format, ...)
{
	size_t used = strlen(sample->notes);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sample->notes + used, sizeof(sample->notes) - used, format, arguments);
	va_end(arguments);
}

void sample_note_ints(struct sample *sample, const char *name, const int64_t *ints, int count)
{
	sample_note(sample, " %s=", name);
	for (int i = 0; i < count; i++)
		sample_note(sample, "%s%" PRId64, i ? "," : "", ints[i]);
}

static void describe_value(FILE *stream, const struct triga_value *value)
{
	char shape[TRIGA_SHAPE_TEXT];

	if (!value)
		fputs("none", stream);
	else if (triga_value_producer(value))
		fprintf(stream, "#%zu", triga_node_index(triga_value_producer(value)));
	else
		fprintf(stream, "%s %s %s",
			triga_value_is_constant(value) ? "constant" : triga_value_name(value),
			triga_type_name(triga_value_type(value)),
			triga_shape_text(triga_value_shape(value), shape));
}

void sample_describe(const struct sample *sample, char text[SAMPLE_TEXT_BYTES])
{
	FILE *stream = fmemopen(memset(text, 0, SAMPLE_TEXT_BYTES), SAMPLE_TEXT_BYTES - 1, "w");
	const struct triga_node *node;

	if (!stream)
		return;
	for (size_t n = 0; (node = triga_graph_node(sample->graph, n)); n++) {
		fprintf(stream, "%s#%zu = %s(", n ? "; " : "", n, triga_node_type(node));
		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			fputs(i ? ", " : "", stream);
			describe_value(stream, triga_node_input(node, i));
		}
		fputc(')', stream);
	}
	fputs(sample->notes, stream);
	fclose(stream);
}
