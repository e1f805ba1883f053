/* SPDX-License-Identifier: MIT */
/* One model on its way to being quantised, and the steps of that. */
#ifndef QUANT_JOB_H
#define QUANT_JOB_H

#include "histogram.h"
#include "samples.h"
#include "weights.h"

/* The key of a result's metadata that holds its mode. */
#define MODE_KEY "triga.quantize"

/* A node with weights. */
struct layer {
	const struct triga_node *node;
	const char *name; /* its node's, which others may share */
	char *label; /* its own */
	const char *reason;
	struct narrow_weights weights; /* of type float32, and without data, if it cannot narrow */
	float *bias; /* of a product that is quantised; NULL if it has none */
	bool integer; /* when it is quantised, so is its input */
	bool held; /* it stays in float for now, though it could be quantised */
	double error;
	double sensitivity;
};

/* What makes a tensor, as far as that can be done on bytes. */
enum role {
	ROLE_FLOAT,
	ROLE_ALIAS, /* a transpose, which planning takes out: it shares all with its root */
	ROLE_PRODUCT,
	ROLE_MOVE, /* it only picks elements, and so keeps its operand's scale */
	ROLE_CONCAT,
	ROLE_MEAN,
	ROLE_BINARY,
	ROLE_CLIP, /* in the epilogue of a product or a binary */
	ROLE_MAP, /* part of an elementwise function of one tensor, which becomes a lookup */
};

/* A value of the prepared graph. All but the first four fields are those of roots. */
struct tensor {
	const struct triga_value *value;
	struct layer *layer; /* that makes it */
	struct tensor *root;
	enum role role;

	struct tensor *source; /* of which a map is a function; else itself */
	size_t readers;
	size_t map_readers;
	bool inner; /* its readers fuse with its node, so it is never rounded */

	struct tensor *leader; /* whose range it has */
	struct histogram *histogram;
	struct range range;
	bool adopted; /* its range is that of a concat */
	bool mixed; /* it is, or comes of, a concat of very different ranges */
	bool unfit; /* no one scale suits it */

	/* These three follow the layers that are quantised now. */
	bool entry; /* an integer layer reads it */
	bool computable; /* its node can work on bytes */
	bool wanted; /* a reader can */
};

struct job {
	struct triga_quantize_options options;
	struct triga_scheme scheme; /* of the layers that compute in integers */
	struct triga_model *model; /* prepared */
	const struct triga_graph *graph;
	struct layer *layers;
	size_t layer_count;
	struct tensor *tensors; /* by the value's index */
	size_t tensor_count;
	struct samples samples;
	double error;
};

#define for_each_layer(item, job)                                                                \
	for (struct layer * (item) = (job)->layers; (item) < (job)->layers + (job)->layer_count; \
	     (item)++)

#define for_each_tensor(item, job)                    \
	for (struct tensor * (item) = (job)->tensors; \
	     (item) < (job)->tensors + (job)->tensor_count; (item)++)

static inline struct tensor *tensor_of(const struct job *job, const struct triga_value *value)
{
	return &job->tensors[triga_value_index(value)];
}

static inline struct tensor *root_of(const struct job *job, const struct triga_value *value)
{
	return tensor_of(job, value)->root;
}

static inline struct tensor *layer_input(const struct job *job, const struct layer *layer)
{
	return root_of(job, triga_node_input(layer->node, TRIGA_PRODUCT_X));
}

static inline bool layer_is_quantised(const struct layer *layer)
{
	return layer->weights.type != TRIGA_FLOAT32 && !layer->held;
}

/* Whether its node works on bytes. */
static inline bool tensor_is_active(const struct tensor *tensor)
{
	return tensor->computable && tensor->wanted;
}

/* Whether it exists only as bytes. */
static inline bool tensor_is_rounded(const struct tensor *tensor)
{
	return tensor_is_active(tensor) && !tensor->inner;
}

int job_progress(const struct job *job, const char *stage, size_t done, size_t total);

/* survey.c: refuse samples that show nothing, and warn of those of an odd scale. */
int survey_samples(struct job *job);

/* layers.c: list them, and choose their types; once ranges are known, make their weights narrow. */
int layers_find(struct job *job);
int layers_narrow(struct job *job);

/* For good, unlike one that is held. */
void layer_leave_in_float(struct layer *layer, const char *reason);

/* Fail unless some layer is quantised. */
int layers_check_any(const struct job *job);

/* Whether a layer is a product whose result can be seen from outside. */
bool layer_is_measurable(const struct layer *layer);

/* regions.c: give tensors their roles; find which are bytes, with the layers as they are. */
void regions_find(struct job *job);
void regions_mark(struct job *job);

/* The root of input @index of the node that makes @tensor, if its role has that as bytes. */
struct tensor *tensor_operand(const struct job *job, const struct tensor *tensor, size_t index);

#define for_each_operand(item, job, tensor) \
	for (size_t item##_at = 0; ((item) = tensor_operand(job, tensor, item##_at)); item##_at++)

/* ranges.c: run the samples, and give a range to each tensor that may become bytes. */
int ranges_calibrate(struct job *job);

/* The scale and zero of @tensor in the scheme's type. */
float tensor_scale(const struct job *job, const struct tensor *tensor);
int tensor_zero(const struct job *job, const struct tensor *tensor);

/* flats.c: leave out of each histogram the ends that no reader of its tensor tells apart. */
int flats_trim(struct job *job);

/* correct.c: measure each layer's own error, and take its mean out through the bias. */
int layers_correct(struct job *job);

/* budget.c: measure the outputs' error, and hold layers in float until it is within the budget. */
int budget_meet(struct job *job);

/* report.c */
int report_create(const struct job *job, struct triga_quantize_report **report);

#endif
