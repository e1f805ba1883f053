/* SPDX-License-Identifier: MIT */
/*
 * Quantising a model. This is a library of its own: link with `pkg-config --libs triga-quant`.
 *
 * An error here is relative: the root mean square of the difference from the float model, over
 * that of the float model's own numbers. For the outputs, it is over their variation, and the mean
 * of the samples' errors; a new infinity or NaN makes it infinite. NaN stands for "not measured".
 */
#ifndef TRIGA_QUANTIZE_H
#define TRIGA_QUANTIZE_H

#include <triga/model.h>
#include <triga/session.h>

/**
 * enum triga_quantize_mode - What becomes narrow. Only the first needs samples.
 * @TRIGA_QUANTIZE_INT8: weights, with a scale for each channel, and the tensors between layers.
 * @TRIGA_QUANTIZE_WEIGHTS_INT8: weights alone. Here and below, layers compute in float.
 * @TRIGA_QUANTIZE_WEIGHTS_INT4: those of matmuls in blocks of 4-bit numbers, and others as int8.
 * @TRIGA_QUANTIZE_WEIGHTS_FP16: weights as float16.
 */
enum triga_quantize_mode {
	TRIGA_QUANTIZE_INT8,
	TRIGA_QUANTIZE_WEIGHTS_INT8,
	TRIGA_QUANTIZE_WEIGHTS_INT4,
	TRIGA_QUANTIZE_WEIGHTS_FP16,
};

/**
 * enum triga_calibration - How a tensor's range follows from the numbers that it has held.
 * @TRIGA_CALIBRATION_AUTO: as the library sees fit, which may change from release to release.
 * @TRIGA_CALIBRATION_MINMAX: it spans them all.
 * @TRIGA_CALIBRATION_PERCENTILE: it leaves out a fixed share at each end.
 * @TRIGA_CALIBRATION_KL: it changes their distribution least, by Kullback and Leibler's measure.
 * @TRIGA_CALIBRATION_MSE: it gives them the least squared error.
 */
enum triga_calibration {
	TRIGA_CALIBRATION_AUTO,
	TRIGA_CALIBRATION_MINMAX,
	TRIGA_CALIBRATION_PERCENTILE,
	TRIGA_CALIBRATION_KL,
	TRIGA_CALIBRATION_MSE,
};

/*
 * Resize and write the inputs of @session, which is one of the float model's, and do not run it.
 * An @index may come several times, and must then give the same data. An input that is not written
 * keeps what it had. Return 0, or a negative errno from triga_fail(), which ends the work.
 */
typedef int (*triga_sample_fn)(void *user, size_t index, struct triga_session *session);

/* What messages call a sample, such as its file. It must stay valid until the next callback. */
typedef const char *(*triga_sample_name_fn)(void *user, size_t index);

/*
 * @done of the @total steps of a @stage are done. Its name, such as "calibrating", is for people.
 * Return 0 to go on; anything else ends the work with -ECANCELED.
 */
typedef int (*triga_progress_fn)(void *user, const char *stage, size_t done, size_t total);

/**
 * struct triga_quantize_options - How to quantise. A field that would have no effect is refused.
 * @mode: an &enum triga_quantize_mode.
 * @method: an &enum triga_calibration.
 * @sample_count: up to 2^24. With any samples, errors are measured and biases corrected.
 * @sample: gives them. All callbacks come on the caller's thread.
 * @sample_name: optional. Default: "sample" and its index.
 * @progress: optional.
 * @user: for the callbacks.
 * @percentile: for TRIGA_CALIBRATION_PERCENTILE: above 50, and up to 100. Default: 99.99.
 * @max_error: the budget. The most sensitive layers stay in float until no output has a larger
 *	error on the samples, and so do those that no sample puts to the test. INFINITY is none.
 *	Default: 0.2 with samples.
 * @block_size: for int4: how many weights share a scale; a power of two from 16. Default: 32.
 * @no_bias_correction: leave in each layer's result the shift that quantising gives its mean.
 * @keep_float: NULL-terminated names of layers that stay in float.
 * @threads: CPU threads, to run the samples. Default: as in &struct triga_runtime_options.
 * @reserved: zero.
 * @devices: for int8: names divided by commas. The result obeys the &struct triga_scheme of each.
 *	Their plug-ins must be installed, but no device need be present.
 */
struct triga_quantize_options {
	size_t size;
	uint32_t mode;
	uint32_t method;
	size_t sample_count;
	triga_sample_fn sample;
	triga_sample_name_fn sample_name;
	triga_progress_fn progress;
	void *user;
	double percentile;
	double max_error;
	uint32_t block_size;
	uint32_t no_bias_correction;
	const char *const *keep_float;
	uint32_t threads;
	uint32_t reserved;
	const char *devices;
};

/**
 * struct triga_quantize_layer - What has become of a node with weights.
 * @name: the node's, or if it has none, that of its result. A recurrence adds ":recurrence",
 *	and a name that is taken "#2" and so on. With or without those, it serves in keep_float.
 * @type: the word that the model's file has for its op.
 * @reason: for people: why it is wider than the mode would have it; else "".
 * @weights_type: the &enum triga_type in which its weights are stored.
 * @input_type: that in which it reads its input: int8 or uint8 if it computes in integers.
 * @weight_count: how many weights it has.
 * @weight_error: the error of those. The three errors are those that the layer has when it is
 *	quantised, also if the budget then keeps it in float.
 * @error: that of its result, when it is given the float model's tensors.
 * @sensitivity: that of the outputs when it alone is quantised; measured if the budget needs it.
 */
struct triga_quantize_layer {
	size_t size;
	const char *name;
	const char *type;
	const char *reason;
	uint32_t weights_type;
	uint32_t input_type;
	uint64_t weight_count;
	double weight_error;
	double error;
	double sensitivity;
};

/**
 * struct triga_quantize_report - What was done. The library makes it, and owns all that it shows.
 * @error: the largest of the outputs' errors on the samples.
 * @max_error: the budget that was in force; INFINITY if none.
 * @layer_count: the number of @layers.
 * @layers: in the order in which they run.
 */
struct triga_quantize_report {
	size_t size;
	double error;
	double max_error;
	size_t layer_count;
	const struct triga_quantize_layer *const *layers;
};

/**
 * triga_model_quantize() - Make a quantised copy of @model, with the same inputs and outputs.
 * @result: receives a model that does not depend on @model, to run or to triga_model_save().
 * @report: may be NULL. Both receive NULL on failure.
 *
 * Return: -EALREADY if @model is quantised; -ENODATA if samples are needed and there are none, if
 * one lacks an input, or if no input ever holds two different numbers; -EDOM if a sample is not
 * finite, or if there is a budget and an output never is; -EOPNOTSUPP if no layer can be quantised;
 * -ERANGE if the budget leaves none.
 */
TRIGA_API int triga_model_quantize(struct triga_model *model,
				   const struct triga_quantize_options *options,
				   struct triga_model **result,
				   struct triga_quantize_report **report);

TRIGA_API void triga_quantize_report_destroy(struct triga_quantize_report *report);

#endif
