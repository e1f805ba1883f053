/* SPDX-License-Identifier: MIT */
/*
 * TensorFlow's ops, for the formats that have taken them over: GraphDef, TFLite
 * and MNN. Each function has the meaning of the op in its comment.
 *
 * Operands may be integers of any width, and need not be constants unless that
 * is stated; but the length of a list must be known. Axes may count from the
 * end. Images are channels-last. Indices come out as int64.
 *
 * Like the builder's functions, these take the NULL of a failed graph, and put
 * their own failures into the graph.
 */
#ifndef TRIGA_IMPORT_TF_H
#define TRIGA_IMPORT_TF_H

#include "common/formulas.h"

/* Checks, in tf_check.c. @what is the operand's name in messages. */

#define tf_rank checked_rank
#define tf_axis checked_axis

/* The one integer of a constant, which must fit 32 bits; 0 on failure. */
int32_t tf_constant_int(struct triga_graph *graph, const struct triga_value *x, const char *what);

/* Integers as int64. */
const struct triga_value *tf_integers(struct triga_graph *graph, const struct triga_value *x,
				      const char *what);

/* Integers of any shape as an int64 vector. */
const struct triga_value *tf_list(struct triga_graph *graph, const struct triga_value *x,
				  const char *what);

/* The known number of elements of @x, which may be @most at most; 0 on failure. */
int tf_length(struct triga_graph *graph, const struct triga_value *x, int most, const char *what);

/* @x, which from here on is known to have @rank. Another rank fails, now or at planning. */
const struct triga_value *tf_with_rank(struct triga_graph *graph, const struct triga_value *x,
				       int rank);

/* @x, whose @axis must have @length, a vector of one. Another fails, now or at planning. */
const struct triga_value *tf_with_length(struct triga_graph *graph, const struct triga_value *x,
					 int axis, const struct triga_value *length);

/* @x. It fails if that is a small int64 constant with a negative element. */
const struct triga_value *tf_not_negative(struct triga_graph *graph, const struct triga_value *x,
					  const char *what);

/* A select between equal shapes, which gives one side itself if @condition is a constant. */
const struct triga_value *tf_choose(struct triga_graph *graph, const struct triga_value *condition,
				    const struct triga_value *yes, const struct triga_value *no);

/* Slices and joins, in tf_slice.c */

/* Bit i belongs to entry i of the lists. offset: TFLite's; the ends count from the starts. */
struct tf_slice_masks {
	uint32_t begin;
	uint32_t end;
	uint32_t ellipsis;
	uint32_t new_axis;
	uint32_t shrink;
	bool offset;
};

/* StridedSlice. NULL @strides are ones. */
const struct triga_value *tf_strided_slice(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *begin,
					   const struct triga_value *end,
					   const struct triga_value *strides,
					   const struct tf_slice_masks *masks);

/* Slice. A size of -1 takes the rest. */
const struct triga_value *tf_slice(struct triga_graph *graph, const struct triga_value *x,
				   const struct triga_value *begin, const struct triga_value *size);

/* ReverseV2. */
const struct triga_value *tf_reverse(struct triga_graph *graph, const struct triga_value *x,
				     const struct triga_value *axes);

/* Pack. */
const struct triga_value *tf_pack(struct triga_graph *graph, const struct triga_value *const *parts,
				  size_t count, int axis);

/* Unpack, into @count @parts. */
void tf_unpack(struct triga_graph *graph, const struct triga_value *x, int axis,
	       const struct triga_value **parts, size_t count);

/* SplitV, of whose @sizes one may be -1; with NULL @sizes, Split into equal parts. */
void tf_split(struct triga_graph *graph, const struct triga_value *x, int axis,
	      const struct triga_value *sizes, const struct triga_value **parts, size_t count);

/* Padding and rearranging, in tf_move.c */

/* Transpose. @perm is a constant. */
const struct triga_value *tf_transpose(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *perm);

enum tf_pad_mode {
	TF_PAD_CONSTANT,
	TF_PAD_REFLECT, /* without repeating the edge */
	TF_PAD_SYMMETRIC, /* repeating it */
};

/* Pad, PadV2 and MirrorPad. @paddings is [rank, 2]. A NULL @value is 0. */
const struct triga_value *tf_pad(struct triga_graph *graph, const struct triga_value *x,
				 const struct triga_value *paddings, enum tf_pad_mode mode,
				 const struct triga_value *value);

/* @x, cut or padded with zeros at the end of @axis to @length, a vector of one. */
const struct triga_value *tf_fit(struct triga_graph *graph, const struct triga_value *x, int axis,
				 const struct triga_value *length);

/* SpaceToBatchND. @block is [M], and @paddings [M, 2]. */
const struct triga_value *tf_space_to_batch(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *block,
					    const struct triga_value *paddings);

/* BatchToSpaceND. */
const struct triga_value *tf_batch_to_space(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *block,
					    const struct triga_value *crops);

/* DepthToSpace and SpaceToDepth, with blocks of @side by @side. */
const struct triga_value *tf_depth_to_space(struct triga_graph *graph, const struct triga_value *x,
					    int32_t side);
const struct triga_value *tf_space_to_depth(struct triga_graph *graph, const struct triga_value *x,
					    int32_t side);

/* BroadcastArgs: the shape to which the shapes @a and @b broadcast, in their type. */
const struct triga_value *tf_broadcast_args(struct triga_graph *graph, const struct triga_value *a,
					    const struct triga_value *b);

/* Indexing, in tf_index.c. As in TensorFlow, a negative index is out of range. */

/* GatherV2. */
const struct triga_value *tf_gather(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *indices, int axis, int batch_dims);

/* GatherNd. */
const struct triga_value *tf_gather_nd(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *indices);

/* TensorScatterUpdate if @combine is 0; else TensorScatterAdd and its like. */
const struct triga_value *tf_scatter_into(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *indices,
					  const struct triga_value *updates,
					  enum triga_binary combine);

/* ScatterNd: sums @updates into zeros. */
const struct triga_value *tf_scatter_nd(struct triga_graph *graph,
					const struct triga_value *indices,
					const struct triga_value *updates,
					const struct triga_value *shape);

/* SparseToDense. */
const struct triga_value *tf_sparse_to_dense(struct triga_graph *graph,
					     const struct triga_value *indices,
					     const struct triga_value *shape,
					     const struct triga_value *values,
					     const struct triga_value *otherwise);

/* Where: the coordinates of what is not zero, as [count, rank]. */
const struct triga_value *tf_where(struct triga_graph *graph, const struct triga_value *x);

/* Select, whose @condition may be a vector along the first axis. SelectV2 is emit_select(). */
const struct triga_value *tf_select(struct triga_graph *graph, const struct triga_value *condition,
				    const struct triga_value *yes, const struct triga_value *no);

/* ReverseSequence. */
const struct triga_value *tf_reverse_sequence(struct triga_graph *graph,
					      const struct triga_value *x,
					      const struct triga_value *lengths, int sequence_axis,
					      int batch_axis);

/*
 * UnsortedSegmentSum, Prod, Max and Min, with @count segments; negative @ids are dropped.
 * With a NULL @count, SegmentSum and its like, Mean too, on sorted @ids.
 */
const struct triga_value *tf_segments(struct triga_graph *graph, enum triga_reduce kind,
				      const struct triga_value *x, const struct triga_value *ids,
				      const struct triga_value *count);

/* Unique of a vector: returns the values, and gives the place of each element among them. */
const struct triga_value *tf_unique(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value **places);

/* Images, in tf_image.c */

/* ResizeNearestNeighbor and ResizeBilinear to @size, [height, width]. The type stays. */
const struct triga_value *tf_resize(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *size, enum triga_resize_mode mode,
				    bool align_corners, bool half_pixel_centers);

/* Nearest with neither flag, as TFLite does it for 8-bit types: in fixed point. */
const struct triga_value *tf_resize_bytes(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *size);

/* CropAndResize, nearest or linear. It gives float32. */
const struct triga_value *tf_crop_and_resize(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *boxes,
					     const struct triga_value *images,
					     const struct triga_value *size,
					     enum triga_resize_mode mode, float outside);

/*
 * Conv2DBackpropInput and its 3-D form, to the channels-last @shape.
 * @weights: as TRIGA_OP_DECONV takes them.
 * @window: of the forward convolution: SAME_UPPER, or explicit. @bias may be NULL.
 */
const struct triga_value *tf_conv_transpose(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *weights,
					    const struct triga_value *bias,
					    const struct triga_value *shape,
					    const struct triga_window *window);

/*
 * NonMaxSuppressionV4 on @boxes [N, 4] and @scores [N]. @score_threshold may be NULL.
 * @padded: give @most indices, with zeros after the last; else only those found.
 * @count: receives their number as a scalar; may be NULL.
 */
const struct triga_value *tf_nms(struct triga_graph *graph, const struct triga_value *boxes,
				 const struct triga_value *scores, const struct triga_value *most,
				 const struct triga_value *iou_threshold,
				 const struct triga_value *score_threshold, bool padded,
				 const struct triga_value **count);

/* iou_threshold: an overlap from which a box is dropped outright; may be NULL. */
struct tf_soft_nms {
	const struct triga_value *boxes;
	const struct triga_value *scores;
	const struct triga_value *most;
	const struct triga_value *iou_threshold;
	const struct triga_value *score_threshold;
	const struct triga_value *sigma;
	bool padded;
};

/*
 * NonMaxSuppressionV5 with a positive sigma, in tf_soft_nms.c: each box that is taken lowers the
 * scores of the rest. The @outputs are the indices as int32, their scores, and their number.
 */
void tf_soft_nms(struct triga_graph *graph, const struct tf_soft_nms *given,
		 const struct triga_value *outputs[3]);

/* Arithmetic, in tf_math.c */

/* FloorDiv, of floats or integers. FloorMod is TRIGA_MOD. */
const struct triga_value *tf_floor_div(struct triga_graph *graph, const struct triga_value *a,
				       const struct triga_value *b);

/* Range, of three numbers of one type. */
const struct triga_value *tf_range(struct triga_graph *graph, const struct triga_value *start,
				   const struct triga_value *limit, const struct triga_value *step);

/* BatchMatMulV2. */
const struct triga_value *tf_matmul(struct triga_graph *graph, const struct triga_value *a,
				    const struct triga_value *b, bool transpose_a,
				    bool transpose_b);

/* FakeQuantWithMinMaxVars. @low and @high are scalars, or vectors along the last axis. */
const struct triga_value *tf_fake_quant(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *low,
					const struct triga_value *high, int bits,
					bool narrow_range);

/* MatrixSetDiag; with a NULL @x, MatrixDiag. */
const struct triga_value *tf_set_diagonal(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *diagonal);

/* MatrixBandPart. A negative number of diagonals keeps all on that side. */
const struct triga_value *tf_band_part(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *lower,
				       const struct triga_value *upper);

#endif
