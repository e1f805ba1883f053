/* SPDX-License-Identifier: MIT */
/*
 * Seeded property tests of the CPU backend. A trial builds a random graph, which
 * the reference kernels evaluate as it stands, with no pass and no plan. A
 * session must then give the same, on a random number of threads.
 */
#ifndef SELFTESTS_BACKENDS_TRIAL_H
#define SELFTESTS_BACKENDS_TRIAL_H

#include <triga/builder.h>
#include <triga/triga.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define MAX_TRIAL_TENSORS 64
#define MAX_EXPECTED_STEPS 8

typedef const struct triga_value *trial_value;

/**
 * struct trial - One graph and its inputs.
 * @tolerance: as a share of an output's largest magnitude.
 * @relative: and as a share of each element's own.
 * @special: inputs also hold NaN, infinities and magnitudes of every size.
 * @centre: what inputs scatter round.
 * @plain: use TRIGA_PRECISION_HIGH.
 * @low_precision, @low_memory: use those options.
 * @scaled: convolutions have integer weights.
 * @may_pair: the paired product is on, where it exists.
 * @is_watched: the session has a callback.
 * @band_rows: unless 0, all steps that can are chained, in bands of so many rows.
 */
struct trial {
	uint64_t state;
	struct triga_graph *graph;
	double tolerance;
	double relative;
	bool special;
	bool plain;
	bool low_precision;
	bool low_memory;
	bool scaled;
	bool may_pair;
	bool is_watched;
	int band_rows;
	float centre;
};

struct layer {
	struct triga_shape in;
	struct triga_shape weights;
	struct triga_conv_attrs attrs;
	bool late_weights;
};

/**
 * struct property - A family of trials.
 * @steps: each of these "type kernel" must run in some trial, so that the
 *	property does test the kernels that it is meant for.
 * @absent: no step may be of this type, since a pass has to remove it.
 * @applies: to that instruction set on this processor; NULL if it does to all.
 */
struct property {
	const char *name;
	void (*build)(struct trial *trial);
	int trials;
	const char *steps[MAX_EXPECTED_STEPS];
	const char *absent[MAX_EXPECTED_STEPS];
	bool (*applies)(const char *set);
};

/* Each list ends with a NULL name. */
extern const struct property product_properties[];
extern const struct property paired_properties[];
extern const struct property chain_properties[];
extern const struct property narrow_properties[];
extern const struct property row_properties[];
extern const struct property index_properties[];
extern const struct property recurrent_properties[];
extern const struct property graph_properties[];
extern const struct property integer_properties[];

/* Whether the instruction set has the paired product. All trials of such a property use it. */
bool has_pairs(const char *set);

/* Prints what went wrong as TAP comments. */
bool property_holds(const struct property *property);

/* From @low to @high, both included. */
int64_t pick(struct trial *trial, int64_t low, int64_t high);
bool one_in(struct trial *trial, int chances);
float pick_float(struct trial *trial);
/* Any bytes, or mostly the least and the largest of either sign, or all the same one of those. */
void pick_bytes(struct trial *trial, uint8_t *bytes, size_t count);
#define PICK_OF(trial, array) ((array)[pick(trial, 0, ARRAY_SIZE(array) - 1)])

/* Mostly small, and on either side of the vector widths. */
int64_t pick_length(struct trial *trial, int64_t most);
struct triga_shape pick_shape(struct trial *trial, int least_rank, int most_rank);
void pick_perm(struct trial *trial, int rank, int32_t *perm);
struct triga_unary_attrs pick_activation(struct trial *trial);
void pick_layer(struct trial *trial, struct layer *layer, int64_t groups, int64_t in_group,
		int64_t out_group, int64_t most_taps, int64_t most_length);

trial_value add_input(struct trial *trial, const struct triga_shape *shape);
trial_value add_constant(struct trial *trial, const struct triga_shape *shape, float scale);
trial_value add_slice(struct trial *trial, trial_value x, int64_t axis, int64_t start, int64_t end,
		      int64_t step);
trial_value add_concat(struct trial *trial, int axis, trial_value a, trial_value b);
trial_value add_number(struct trial *trial, enum triga_binary kind, trial_value x, double number);
trial_value add_reduce(struct trial *trial, trial_value x, enum triga_reduce kind, uint32_t axes,
		       bool keep);

trial_value add_scaled_conv(struct trial *trial, const struct triga_conv_attrs *attrs,
			    trial_value x, const struct triga_shape *weights, trial_value bias);

/* An input as kernels meet them: dense, in scratch memory, or a view of another tensor. */
trial_value add_source(struct trial *trial, const struct triga_shape *shape);

/* Make @x an output: as it is, through scratch memory, or as a part of a larger one. */
void add_sink(struct trial *trial, trial_value x);

/* Add a residual and an activation as nodes of their own, for the passes to fuse, and a sink. */
void finish_product(struct trial *trial, trial_value y);
void add_layer(struct trial *trial, const struct layer *layer);

#endif
