/* SPDX-License-Identifier: MIT */
/* What the ops of attention share. They work on heads: [batch, heads, steps, depth]. */
#ifndef TRIGA_ONNX_OPS_HEADS_H
#define TRIGA_ONNX_OPS_HEADS_H

#include "onnx/ops/terms.h"

/* From and to [batch, steps, heads * depth]. */
const struct triga_value *heads_split(struct triga_graph *graph, const struct triga_value *x,
				      int64_t count);
const struct triga_value *heads_merge(struct triga_graph *graph, const struct triga_value *x);

/* @x after the steps of the @past, which may be absent. */
const struct triga_value *heads_append(struct triga_graph *graph, const struct triga_value *past,
				       const struct triga_value *x);

/*
 * Rotate the first @pairs of each head's numbers. The partners are neighbours if
 * @interleaved, and else @pairs apart. The tables have at least that many columns.
 */
struct rotation {
	const struct triga_value *cosines;
	const struct triga_value *sines;
	const struct triga_value *pairs;
	bool interleaved;
};

/* @positions: [batch, steps], rows of the tables; if NULL, those are [batch, steps, pairs]. */
const struct triga_value *heads_rotate(struct triga_graph *graph, const struct triga_value *x,
				       const struct rotation *rotation,
				       const struct triga_value *positions);

/* The stages of the scores, in the order of ONNX's qk_matmul_output_mode. */
enum scores {
	SCORES_SCALED,
	SCORES_CAPPED,
	SCORES_MASKED,
	SCORES_WEIGHTS,
	SCORES_STAGES
};

/**
 * struct attention - One attention. Several heads of queries may share one of keys and values.
 * @mask: is added to the scores; may be NULL.
 * @scale: 0 means 1 / sqrt(depth).
 * @cap: unless it is 0, scores become cap * tanh(scores / cap).
 * @precision: of the softmax, if not 0.
 * @scores: receives those of each stage, if @shows_scores.
 */
struct attention {
	const struct triga_value *queries;
	const struct triga_value *keys;
	const struct triga_value *values;
	const struct triga_value *mask;
	float scale;
	float cap;
	enum triga_type precision;
	bool shows_scores;
	const struct triga_value *scores[SCORES_STAGES];
};

void attention_add_bias(struct triga_graph *graph, struct attention *attention,
			const struct triga_value *bias);

/* Add the @penalty to the scores for which @allowed is false. */
void attention_allow(struct triga_graph *graph, struct attention *attention,
		     const struct triga_value *allowed, double penalty);

/* The number of each key. */
const struct triga_value *attention_keys(struct triga_graph *graph,
					 const struct attention *attention);

/* The number of each query's own key, as a column, when @past keys come before the first. */
const struct triga_value *attention_queries(struct triga_graph *graph,
					    const struct attention *attention,
					    const struct triga_value *past);

/* Hide from each query the keys after its own. */
void attention_make_causal(struct triga_graph *graph, struct attention *attention,
			   const struct triga_value *past);

/* @x, which has a row for each query, with zeros for the queries whose keys are all hidden. */
const struct triga_value *attention_clear_blind(struct triga_graph *graph,
						const struct attention *attention,
						const struct triga_value *x);

const struct triga_value *attention_apply(struct triga_graph *graph, struct attention *attention);

#endif
