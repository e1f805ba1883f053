/* SPDX-License-Identifier: MIT */
/* One seeded random graph, with what to feed it and how closely to judge it. */
#ifndef CLI_CONFORM_SAMPLE_H
#define CLI_CONFORM_SAMPLE_H

#include <triga/builder.h>

#include "../array.h"

#define SAMPLE_MAX_TENSORS 12
#define SAMPLE_MAX_RANK 6
#define SAMPLE_TEXT_BYTES 1024

/* Each draw is a statement of its own, since C leaves the order within an expression open. */
struct dice {
	uint64_t state;
};

/* From @low to @high, both included. */
int dice_roll(struct dice *dice, int low, int high);
bool dice_one_in(struct dice *dice, int count);

/*
 * Integer types get a multiple of the range, unless it is @whole: then it holds as it is.
 * With @ends, half of the numbers are @low or @high. Those of a @wide range need not fit 16 bits.
 */
struct range {
	float low;
	float high;
	bool whole;
	bool ends;
	bool wide;
};

#define RANGE(from, to) ((struct range){ (from), (to) })
#define RANGE_USUAL RANGE(-2, 2)

/* All numbers of a narrow integer type, and often the least and the largest. */
struct range range_of_type(enum triga_type type);

/* With @halves, floats are exact in 16 bits. */
int dice_fill(struct dice *dice, struct range range, bool halves, enum triga_type type,
	      const struct triga_shape *shape, struct array *array);

/*
 * A float may be off by roundings * epsilon * (|expected| + max(magnitude, RMS of the output)).
 * Failure is the graph's, and sticky.
 */
struct sample {
	struct dice dice;
	struct triga_graph *graph;
	unsigned int kind; /* of the op */
	unsigned int index; /* among the cases of its check */
	bool large;
	bool empty;
	bool bytes; /* in place of other types, over their whole range */
	bool dynamic; /* in the first dimension of its first input */
	bool halves;
	bool must_fail; /* the run, as it does on the reference */
	enum triga_type type; /* for the coverage table */
	double roundings;
	double magnitude;
	struct range ranges[SAMPLE_MAX_TENSORS]; /* of the inputs */
	char notes[SAMPLE_TEXT_BYTES / 4];
};

enum type_set {
	TYPES_FLOAT,
	TYPES_SIGNED,
	TYPES_NUMBER,
	TYPES_ANY,
};

enum triga_type dice_byte_type(struct dice *dice);

/* Choose @sample->type. The first cases of a check, and most others, are float32. */
enum triga_type sample_type(struct sample *sample, enum type_set set);

/* A shape that honours @sample->large and @sample->empty. */
struct triga_shape sample_shape(struct sample *sample, int least_rank);

/* A shape that broadcasts to @shape. */
struct triga_shape sample_shape_within(struct sample *sample, const struct triga_shape *shape);

const struct triga_value *sample_input(struct sample *sample, enum triga_type type,
				       const struct triga_shape *shape, struct range range);
const struct triga_value *sample_constant(struct sample *sample, enum triga_type type,
					  const struct triga_shape *shape, struct range range);

/* A constant, or one time in three an input. */
const struct triga_value *sample_operand(struct sample *sample, enum triga_type type,
					 const struct triga_shape *shape, struct range range);

/* An input of any shape, with a type from @set. */
const struct triga_value *sample_tensor(struct sample *sample, enum type_set set, int least_rank);

/* Add the attributes that shapes do not tell to the description. */
void sample_note(struct sample *sample, const char *format, ...) TRIGA_PRINTF(2, 3);
void sample_note_ints(struct sample *sample, const char *name, const int64_t *ints, int count);

void sample_describe(const struct sample *sample, char text[SAMPLE_TEXT_BYTES]);

#endif
