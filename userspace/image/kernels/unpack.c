// SPDX-License-Identifier: MIT
/* From a row's bytes to words, and from words to a line. */
#include "../taps.h"
#include "simd.h"

/* One or two @spreadings, which are added to the words if it @adds. */
SIMD_INLINE void spread_some(const struct spreading *spreadings, size_t how_many, bool adds,
			     size_t count, uint32_t *words)
{
	const struct spreading own[] = { spreadings[0], spreadings[how_many - 1] };

	for (size_t x = 0; x < count; x += LANES) {
		ivec pixels = { 0 };

		if (adds)
			memcpy(&pixels, words + x, sizeof(pixels));
		for_unrolled(size_t i = 0; i < how_many; i++) {
			const uint32_t *offsets = own[i].offsets + x / GROUP_PIXELS;

			for_unrolled(int group = 0; group < LANES / GROUP_PIXELS; group += 2)
				__builtin_prefetch(own[i].ahead + offsets[group]);
			pixels |= ivec_spread(own[i].row, offsets,
					      own[i].orders + x * sizeof(*words));
		}
		memcpy(words + x, &pixels, sizeof(pixels));
	}
}

void KERNEL(image_spread)(const struct spreading *spreadings, size_t spreading_count, size_t count,
			  uint32_t *words)
{
	if (spreading_count % 2)
		spread_some(spreadings, 1, false, count, words);
	else
		spread_some(spreadings, 2, false, count, words);
	for (size_t i = 2 - spreading_count % 2; i < spreading_count; i += 2)
		spread_some(spreadings + i, 2, true, count, words);
}

/* From pixels whose words are neighbours to a vector for each tap. */
SIMD_INLINE void load_taps(const uint32_t *words, size_t words_each, ivec by_tap[FEW_TAPS])
{
	ivec loaded[FEW_TAPS], evens[2], odds[2];

	for_unrolled(size_t i = 0; i < words_each; i++)
		memcpy(&loaded[i], words + i * LANES, sizeof(*loaded));
	by_tap[0] = loaded[0];
	if (words_each == 2)
		ivec_unzip(loaded[0], loaded[1], &by_tap[0], &by_tap[1]);
	if (words_each < 4)
		return;
	ivec_unzip(loaded[0], loaded[1], &evens[0], &odds[0]);
	ivec_unzip(loaded[2], loaded[3], &evens[1], &odds[1]);
	ivec_unzip(evens[0], evens[1], &by_tap[0], &by_tap[2]);
	ivec_unzip(odds[0], odds[1], &by_tap[1], &by_tap[3]);
}

struct unpacking {
	struct colours colours;
	const uint32_t *words;
	const float *weights;
	size_t weight_pitch, count, pitch;
	float *line;
};

SIMD_INLINE void unpack_as(struct unpacking job, size_t words_each, bool has_chroma, bool plain)
{
	for (size_t x = 0; x < job.count; x += LANES) {
		vec sums[TRIGA_MAX_CHANNELS], channels[TRIGA_MAX_CHANNELS];
		uvec components[TRIGA_MAX_CHANNELS];
		ivec by_tap[FEW_TAPS];

		load_taps(job.words + x * words_each, words_each, by_tap);
		for_unrolled(size_t tap = 0; tap < words_each; tap++) {
			vec weight = words_each == 1 ?
					     vec_splat(1) :
					     vec_load(job.weights + tap * job.weight_pitch + x);

			for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++)
				components[i] = (uvec)by_tap[tap] >> 8 * i;
			to_channels(&job.colours, has_chroma, plain, components, channels);
			for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++)
				sums[i] = tap ? vec_fma(channels[i], weight, sums[i]) :
						channels[i] * weight;
		}
		store_channels(&job.colours, plain, sums, job.line + x, job.pitch);
	}
}

SIMD_INLINE void unpack_by(const struct unpacking *job, size_t words_each)
{
	if (job->colours.channels != COLOURS)
		unpack_as(*job, words_each, job->colours.has_chroma, false);
	else if (job->colours.has_chroma)
		unpack_as(*job, words_each, true, true);
	else
		unpack_as(*job, words_each, false, true);
}

void KERNEL(image_unpack)(const struct colours *colours, const uint32_t *words, size_t words_each,
			  const struct taps *taps, size_t count, float *line, size_t pitch)
{
	struct unpacking job = { *colours, words, taps->weights, taps->pitch, count, pitch };

	job.line = line;
	if (words_each == 1)
		unpack_by(&job, 1);
	else if (words_each == 2)
		unpack_by(&job, 2);
	else
		unpack_by(&job, FEW_TAPS);
}
