// SPDX-License-Identifier: MIT
/*
 * Attention with an online softmax, after Dao and others' FlashAttention: the scores of one block
 * of keys at a time weigh its values, and the sums so far are scaled whenever the maximum rises.
 *
 * The components of a float4 of scores are a band's four queries. A lane scores four keys, and
 * then sums its own columns of the values with the weights of all lanes.
 */
#define ARGS attention_args
#define BUFFERS(X)                 \
	X(WRITE, 0, real, result)  \
	X(READ, 1, real4, queries) \
	X(READ, 2, real4, keys)    \
	X(READ, 3, real4, values)  \
	X(READ, 4, real, mask)
#define SHARED_TYPE float4
#define SHARED_SIZE (ATTENTION_BANDS * (ATTENTION_BLOCK + ATTENTION_LANES))

#include "dialect.h"
#include "attention.h"
#include "numbers.h"

CONSTANT(ATTENTION_QUADS, QUADS);
DECLARE_KERNEL;

#include "walk.h"

#define LANES ATTENTION_LANES
#define GROUP_QUERIES (4 * ATTENTION_BANDS)

/* Of @key, whose dot products are @sums, for the queries whose masks lie at @mask_at. */
FUNCTION(float4, finish_scores, float4 sums, int key, int4 mask_at)
{
	if (key >= args.keys)
		return make_float4(-INFINITY);
	sums *= args.scale;
	mask_at += key * args.mask_stride;
	if (args.offsets.w >= 0)
		sums += make_float4(load(mask, mask_at.x), load(mask, mask_at.y),
				    load(mask, mask_at.z), load(mask, mask_at.w));
	return sums;
}

FUNCTION(void, write_column, int at, int first_query, int column, float4 x)
{
	for (int i = first_query; column < args.width && i < min(first_query + 4, args.queries);
	     i++) {
		store(result, at + i * args.result_stride + column, x.x);
		x = x.yzwx;
	}
}

KERNEL
{
	int tiles = (args.queries + GROUP_QUERIES - 1) / GROUP_QUERIES;
	int head_index = GROUP / tiles;
	int lane = THREAD % LANES;
	int first_query = GROUP % tiles * GROUP_QUERIES + THREAD / LANES * 4;
	int weights_at = THREAD / LANES * (ATTENTION_BLOCK + LANES);
	int maxima_at = weights_at + ATTENTION_BLOCK;
	int4 at = args.offsets + CALL(offsets_of, head_index, 0, args.head_rank);
	/* Queries, keys and columns past the end repeat the last, and are not used. */
	int4 rows = min(first_query + make_int4(0, 1, 2, 3), make_int4(args.queries - 1));
	int4 query_at = at.x + rows * args.row_strides.x;
	int4 mask_at = at.w + rows * args.row_strides.w;
	int last_quad = (args.width - 1) / 4;
	float4 highest = make_float4(LOWEST_FLOAT);
	float4 total = ZERO4;
	float4 sums[4 * QUADS];
	float4 scores[4];

	EACH(i, 4 * QUADS)
		sums[i] = ZERO4;
	for (int first_key = 0; first_key < args.keys; first_key += ATTENTION_BLOCK) {
		float4 raised = highest;
		float4 fading;

		EACH(i, 4)
			scores[i] = ZERO4;
		for (int quad = 0; quad < args.depth_quads; quad++) {
			float4 q0 = load4(queries, query_at.x + quad);
			float4 q1 = load4(queries, query_at.y + quad);
			float4 q2 = load4(queries, query_at.z + quad);
			float4 q3 = load4(queries, query_at.w + quad);

			EACH(i, 4) {
				int key = min(first_key + i * LANES + lane, args.keys - 1);
				float4 k = load4(keys, at.y + key * args.row_strides.y + quad);

				scores[i] +=
					make_float4(dot(q0, k), dot(q1, k), dot(q2, k), dot(q3, k));
			}
		}
		EACH(i, 4) {
			scores[i] = CALL(finish_scores, scores[i], first_key + i * LANES + lane,
					 mask_at);
			raised = max(raised, scores[i]);
		}
		shared_tile[maxima_at + lane] = raised;
		group_barrier();
		for (int i = 0; i < LANES; i++)
			raised = max(raised, shared_tile[maxima_at + i]);
		EACH(i, 4)
			shared_tile[weights_at + i * LANES + lane] = exp(scores[i] - raised);
		group_barrier();
		fading = exp(highest - raised);
		highest = raised;
		total *= fading;
		EACH(i, 4 * QUADS)
			sums[i] *= fading;
		for (int key = 0; key < min(ATTENTION_BLOCK, args.keys - first_key); key++) {
			float4 weights = shared_tile[weights_at + key];
			int value_at = at.z + (first_key + key) * args.row_strides.z;

			total += weights;
			EACH(i, QUADS) {
				float4 v =
					load4(values, value_at + min(i * LANES + lane, last_quad));

				sums[4 * i] += weights * v.x;
				sums[4 * i + 1] += weights * v.y;
				sums[4 * i + 2] += weights * v.z;
				sums[4 * i + 3] += weights * v.w;
			}
		}
	}
	at.x = args.result_offset + CALL(offsets_of, head_index, args.head_rank, args.rank).x;
	EACH(i, 4 * QUADS)
		CALL(write_column, at.x, first_query, 4 * (i / 4 * LANES + lane) + i % 4,
		     sums[i] / total);
}
