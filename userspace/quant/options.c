// SPDX-License-Identifier: MIT
#include "options.h"
#include "common/util.h"

#define DEFAULT_PERCENTILE 99.99
#define DEFAULT_MAX_ERROR 0.2
#define DEFAULT_BLOCK_SIZE 32
#define LEAST_BLOCK_SIZE 16
#define MOST_SAMPLES (1 << 24)

static int read_sized(struct triga_quantize_options *ours,
		      const struct triga_quantize_options *theirs)
{
	int err = triga_options_read(ours, sizeof(*ours), theirs, "their struct");

	if (err)
		return err;
	if (ours->reserved)
		return triga_fail(-E2BIG, "a field is set that Triga %s does not have",
				  triga_version());
	return 0;
}

static const char *fault_of_values(const struct triga_quantize_options *options)
{
	uint32_t block = options->block_size;

	if (options->mode > TRIGA_QUANTIZE_WEIGHTS_FP16)
		return "the mode is unknown";
	if (options->method > TRIGA_CALIBRATION_MSE)
		return "the method is unknown";
	if (options->sample_count > MOST_SAMPLES)
		return "there can be at most 16777216 samples";
	if (options->percentile != 0 && !(options->percentile > 50 && options->percentile <= 100))
		return "the percentile must be above 50, and at most 100";
	if (!(options->max_error >= 0))
		return "the error budget must be above 0";
	if (block && (block < LEAST_BLOCK_SIZE || block & (block - 1)))
		return "the block size must be a power of two, and at least 16";
	return NULL;
}

static const char *fault_without_samples(const struct triga_quantize_options *options)
{
	if (options->sample || options->sample_name)
		return "a callback for samples needs a sample count";
	if (options->max_error > 0 && isfinite(options->max_error))
		return "an error budget needs samples";
	if (options->no_bias_correction)
		return "no_bias_correction needs samples";
	if (options->threads)
		return "threads need samples to run";
	return NULL;
}

static const char *fault_of_combination(const struct triga_quantize_options *options)
{
	if (options->sample_count && !options->sample)
		return "samples need a callback";
	if (options->method && options->mode != TRIGA_QUANTIZE_INT8)
		return "only the mode int8 has a method";
	if (options->devices && options->mode != TRIGA_QUANTIZE_INT8)
		return "only the mode int8 is made for devices";
	if (options->percentile != 0 && options->method != TRIGA_CALIBRATION_PERCENTILE)
		return "only the method percentile has a percentile";
	if (options->block_size && options->mode != TRIGA_QUANTIZE_WEIGHTS_INT4)
		return "only int4 weights have a block size";
	return options->sample_count ? NULL : fault_without_samples(options);
}

int options_take(struct triga_quantize_options *ours, const struct triga_quantize_options *theirs)
{
	const char *fault;
	int err;

	memset(ours, 0, sizeof(*ours));
	err = theirs ? read_sized(ours, theirs) : 0;
	if (err)
		return triga_fail_in(err, "quantize options");
	if (ours->mode == TRIGA_QUANTIZE_INT8 && !ours->sample_count)
		return triga_fail(-ENODATA, "the mode int8 needs samples to calibrate on");
	fault = fault_of_values(ours) ?: fault_of_combination(ours);
	if (fault)
		return triga_fail(-EINVAL, "%s", fault);
	if (ours->percentile == 0)
		ours->percentile = DEFAULT_PERCENTILE;
	if (ours->max_error == 0)
		ours->max_error = ours->sample_count ? DEFAULT_MAX_ERROR : INFINITY;
	if (!ours->block_size)
		ours->block_size = DEFAULT_BLOCK_SIZE;
	return 0;
}
