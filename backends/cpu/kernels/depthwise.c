// SPDX-License-Identifier: MIT
/*
 * Depthwise convolution, a row of the output at a time.
 *
 * The usual windows take a block of neighbouring pixels at once: each input
 * vector is loaded once and feeds every pixel of the block whose window holds it.
 */
#include "simd.h"

#define MAX_BLOCK 8
#define MIN_BLOCK 4
#define MAX_WINDOW 7
/* The widest whose taps stay in registers beside the largest block. AVX2 has only 16. */
#define MAX_BLOCK_WINDOW (LANES == 8 ? 3 : MAX_WINDOW)

/* Where the first tap of @channel lies, among so many @taps for each. */
SIMD_INLINE size_t weights_at(size_t channel, size_t taps)
{
	return channel / PANEL * PANEL * taps + channel % PANEL;
}

/* Any window and one vector of channels, at one pixel or at several that meet no padding. */
SIMD_INLINE void convolve_pixels(const struct depthwise_args *args, ptrdiff_t x, int pixels,
				 size_t channel, size_t count)
{
	size_t taps = (size_t)args->window_width * args->window_height;
	const float *weights = args->weights + weights_at(channel, taps);
	ptrdiff_t step = args->stride * args->in_stride;
	vec sums[MIN_BLOCK];

	for_unrolled(int pixel = 0; pixel < pixels; pixel++)
		sums[pixel] = vec_load_bias(&args->epilogue, channel, count);
	for (ptrdiff_t tap = 0; tap < args->window_width; tap++) {
		ptrdiff_t column = x * args->stride - args->pad + tap * args->dilation;
		const float *in;

		if (column < 0 || column >= args->in_width)
			continue;
		in = args->in + column * args->in_stride + channel;
		for (ptrdiff_t row = args->first_row; row < args->end_row; row++) {
			vec weight = vec_load(weights + (row * args->window_width + tap) * PANEL);

			for_unrolled(int pixel = 0; pixel < pixels; pixel++)
				sums[pixel] = vec_fma(vec_load_last(in + pixel * step, count),
						      weight, sums[pixel]);
			in += args->in_row_stride;
		}
	}
	for_unrolled(int pixel = 0; pixel < pixels; pixel++, x++)
		vec_store_last(args->out + x * args->out_stride + channel,
			       vec_finish(&args->epilogue, sums[pixel], x, channel, count), count);
}

SIMD_INLINE bool is_inner_block(const struct depthwise_args *args, ptrdiff_t x)
{
	ptrdiff_t reach =
		(MIN_BLOCK - 1) * args->stride + (args->window_width - 1) * args->dilation;
	ptrdiff_t start = x * args->stride - args->pad;

	return x + MIN_BLOCK <= args->out_width && start >= 0 && start + reach < args->in_width;
}

static void convolve_any(const struct depthwise_args *shared, size_t first_channel)
{
	const struct depthwise_args args = *shared; /* a copy cannot alias the output */

	for (ptrdiff_t x = 0; x < args.out_width;) {
		bool is_block = !FEW_VARIANTS && is_inner_block(&args, x);

		for (size_t channel = first_channel; channel < args.channels; channel += LANES) {
			if (is_block)
				convolve_pixels(&args, x, MIN_BLOCK, channel,
						args.channels - channel);
			else
				convolve_pixels(&args, x, 1, channel, args.channels - channel);
		}
		x += is_block ? MIN_BLOCK : 1;
	}
}

/* One row of the window over a block. Only the columns from @first to @end exist. */
SIMD_INLINE void add_window_row(vec sums[MAX_BLOCK], const float *in, ptrdiff_t in_stride,
				const float *weights, ptrdiff_t first, ptrdiff_t end, int window,
				int stride, int block)
{
	int span = (block - 1) * stride + window;
	vec taps[MAX_WINDOW];

	for_unrolled(int tap = 0; tap < window; tap++)
		taps[tap] = vec_load(weights + (size_t)tap * PANEL);
	for_unrolled(int column = 0; column < span; column++) {
		vec input;

		if ((column < window / 2 && column < first) ||
		    (column >= span - window / 2 && column >= end))
			continue;
		input = vec_load(in);
		in += in_stride;
		for_unrolled(int tap = 0; tap < window; tap++) {
			int pixel = (column - tap) / stride;

			if (column >= tap && (column - tap) % stride == 0 && pixel < block)
				sums[pixel] = vec_fma(input, taps[tap], sums[pixel]);
		}
	}
}

SIMD_INLINE void convolve_block(const struct depthwise_args *args, ptrdiff_t x, int window,
				int stride, int block)
{
	ptrdiff_t start = x * stride - args->pad;
	const float *first_in = args->in + (start < 0 ? 0 : start) * args->in_stride;
	const float *first_weights = args->weights + (size_t)args->first_row * window * PANEL;
	size_t taps = (size_t)window * args->window_height;
	const struct epilogue *epilogue = &args->epilogue;

	for (size_t channel = 0; channel + LANES <= args->channels; channel += LANES) {
		const float *weights = first_weights + weights_at(channel, taps);
		float *out = args->out + x * args->out_stride + channel;
		const float *in = first_in + channel;
		vec bias = vec_load_bias(epilogue, channel, LANES);
		vec sums[MAX_BLOCK];

		for_unrolled(int pixel = 0; pixel < block; pixel++)
			sums[pixel] = bias;
		for (int row = args->first_row; row < args->end_row; row++) {
			add_window_row(sums, in, args->in_stride, weights, -start,
				       args->in_width - start, window, stride, block);
			in += args->in_row_stride;
			weights += (size_t)window * PANEL;
		}
		if (epilogue->residual) {
			for_unrolled(int pixel = 0; pixel < block; pixel++)
				sums[pixel] += vec_load(epilogue->residual + channel +
							(x + pixel) * epilogue->residual_stride);
		}
		for_unrolled(int pixel = 0; pixel < block; pixel++, out += args->out_stride)
			vec_store(out, vec_clamp(sums[pixel], epilogue->low, epilogue->high));
	}
}

/* The last block overlaps the one before it, so the output must not be the residual. */
SIMD_INLINE void convolve_blocks(const struct depthwise_args *args, int window, int stride,
				 int block)
{
	for (ptrdiff_t x = 0; x < args->out_width; x += block)
		convolve_block(args, x + block <= args->out_width ? x : args->out_width - block,
			       window, stride, block);
}

SIMD_INLINE ptrdiff_t covered_by(ptrdiff_t width, int block)
{
	return (width + block - 1) / block * block;
}

SIMD_INLINE void convolve_row(const struct depthwise_args *shared, int window, int stride)
{
	const struct depthwise_args args = *shared; /* a copy cannot alias the output */
	ptrdiff_t width = FEW_VARIANTS ? MIN_BLOCK : args.out_width;

	if (width >= 8 && window <= MAX_BLOCK_WINDOW &&
	    covered_by(width, 8) <= covered_by(width, 7))
		convolve_blocks(&args, window, stride, 8);
	else if (width == 7 || width > 12)
		convolve_blocks(&args, window, stride, 7);
	else
		convolve_blocks(&args, window, stride, MIN_BLOCK);
}

#define DEFINE_WINDOW(window, stride)                                                \
	static void window_##window##_by_##stride(const struct depthwise_args *args) \
	{                                                                            \
		convolve_row(args, window, stride);                                  \
	}

DEFINE_WINDOW(3, 1)
DEFINE_WINDOW(3, 2)
DEFINE_WINDOW(5, 1)
DEFINE_WINDOW(5, 2)
DEFINE_WINDOW(7, 1)

static void (*const windows[MAX_WINDOW + 1][3])(const struct depthwise_args *args) = {
	[3] = { [1] = window_3_by_1, [2] = window_3_by_2 },
	[5] = { [1] = window_5_by_1, [2] = window_5_by_2 },
	[7] = { [1] = window_7_by_1 },
};

static bool has_blocks(const struct depthwise_args *args)
{
	ptrdiff_t half = args->window_width / 2;
	ptrdiff_t reach = (args->out_width - 1) * args->stride + args->window_width - args->pad;

	return args->window_width <= MAX_WINDOW && args->stride <= 2 &&
	       windows[args->window_width][args->stride] && args->dilation == 1 &&
	       args->out_width >= MIN_BLOCK && args->pad <= half && reach - args->in_width <= half;
}

void KERNEL(depthwise)(const struct depthwise_args *args)
{
	size_t done = 0;

	if (has_blocks(args)) {
		windows[args->window_width][args->stride](args);
		done = args->channels / LANES * LANES;
	}
	if (done < args->channels)
		convolve_any(args, done);
}
