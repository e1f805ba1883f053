/* SPDX-License-Identifier: MIT */
/* What matmul, convolution and transposed convolution have in common. */
#ifndef GPU_OPS_PRODUCT_H
#define GPU_OPS_PRODUCT_H

#include "kernels/window.h"
#include "planner.h"

enum product_kind {
	PRODUCT_PLAIN,
	PRODUCT_SCALED,
	PRODUCT_INTEGER,
};

/* A launch in the making. */
struct product {
	struct window_args args;
	struct gpu_tensor input;
	struct gpu_tensor weights;
	struct gpu_tensor bias;
	struct gpu_tensor residual;
	struct gpu_tensor output;
	struct triga_unary_attrs activation;
	enum product_kind kind;
	/* Unless it is plain, its table and the last constants of kernels/window.h: */
	struct gpu_tensor parameters;
	int bits;
	int blocks;
	int result;
};

/* Weights as a @view of @shape [batch, y, x, terms, columns] into @value. */
struct filter {
	const struct triga_value *value;
	struct gpu_tensor tensor; /* no storage for a constant, which is then taken as dense */
};

/* The whole of @value, for the caller to give its five axes. */
struct filter filter_open(struct gpu_planner *planner, const struct triga_value *value);

/* As rows of whole quads, @terms of them for each tap. */
struct gpu_tensor filter_rows(struct gpu_planner *planner, const struct filter *filter,
			      int64_t terms);

/* Sets the weights and their arguments for the gemm kernel; returns a batch's stride in quads. */
int product_set_weights(struct gpu_planner *planner, struct product *product,
			const struct filter *filter);

/* @value, which may be NULL, is @batches runs of the product's columns. */
void product_set_bias(struct gpu_planner *planner, struct product *product,
		      const struct triga_value *value, int64_t batches);

/* @tensor if its last axis is in quads; else a copy, filled up with the zero of @node's x. */
struct gpu_tensor product_quads(struct gpu_planner *planner, const struct triga_node *node,
				const struct gpu_tensor *tensor);

/* The factor and the shift for the kernels' divide(). */
void product_set_divisor(int4 *words, uint32_t divisor);

/* A window of one tap on an image of one row. Batches and places are left to the caller. */
struct window_args product_matrix_args(int rows, int columns, int quads);

/* Completes @launch with the product's tensors, arguments and epilogue. */
void product_emit(struct gpu_planner *planner, struct product *product, struct gpu_launch *launch);
void product_emit_gemm(struct gpu_planner *planner, struct product *product);
void product_emit_depthwise(struct gpu_planner *planner, struct product *product);

int product_check(const struct triga_node *node, const struct triga_unary_attrs *activation);
int product_check_window(const struct triga_node *node, const struct triga_window *window);

/* parameters.c */
enum product_kind product_kind(const struct triga_node *node);
int product_check_parameters(const struct triga_node *node);
bool product_needs_float32(const struct triga_node *node);

/* For a product that has its activation, and its columns for each of @groups. */
void product_set_parameters(struct gpu_planner *planner, struct product *product,
			    const struct triga_node *node, int64_t groups);

/* winograd.c: for a convolution whose product lacks only its weights. */
bool winograd_suits(const struct gpu_planner *planner, const struct product *product,
		    const struct filter *filter);
void winograd_emit(struct gpu_planner *planner, struct product *product,
		   const struct filter *filter);

/* tiles.c */
gpu_tuner tune_gemm, tune_depthwise;

#endif
