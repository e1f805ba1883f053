// SPDX-License-Identifier: MIT
/* Each set of kernels against the scalar reference, on seeded scenes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scene.h"

#define TOLERANCE 0.01 /* of a level */
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* The caller frees it. Without room to spare, and NULL if the call fails. */
static void *convert(const struct scene *scene, enum triga_type type, enum triga_layout layout)
{
	size_t bytes = (size_t)scene->width * scene->height * triga_type_bits(type) / 8 *
		       (layout == TRIGA_NC4HW4 ? 4 : scene->channels);
	struct triga_array array = { sizeof(array), malloc(bytes),   bytes,	    type,
				     layout,	    scene->channels, scene->height, scene->width };

	if (array.data)
		memset(array.data, 0xff, bytes);
	if (!triga_image_to_array(&scene->frame, &scene->how, &array, NULL))
		return array.data;
	printf("# %s\n", triga_error());
	free(array.data);
	return NULL;
}

static bool agrees(struct scene *scene)
{
	float *planes = convert(scene, TRIGA_FLOAT32, TRIGA_NCHW);
	double error = planes ? scene_error(scene, planes) : INFINITY;

	if (error > TOLERANCE) {
		scene_print(scene);
		printf("# is off by %g\n", error);
	}
	free(planes);
	scene_free(scene);
	return error <= TOLERANCE;
}

static bool nv21_of_33x17_with_stride_48(unsigned int trial)
{
	struct scene scene;

	scene_frame(&scene, TRIGA_FORMAT_NV21, 33, 17, 15);
	return scene.frame.planes[0].stride == 48 && scene.frame.planes[1].stride == 48 &&
	       agrees(&scene);
}

static bool each_format_at_each_width(unsigned int trial)
{
	struct scene scene;

	scene_frame(&scene, scene_formats[trial % 13], 1 + trial / 13, 3, trial % 2 * 5);
	scene.channels = 3 + scene_below(2);
	return agrees(&scene);
}

static bool resampling(unsigned int trial)
{
	struct scene scene;

	scene_random(&scene, false);
	return agrees(&scene);
}

static bool warps(unsigned int trial)
{
	struct scene scene;

	scene_random(&scene, true);
	return agrees(&scene);
}

static double element_of(const void *data, enum triga_type type, size_t index)
{
	unsigned int bits = triga_type_bits(type), exponent;
	uint64_t word = 0;
	double number;
	float single;

	memcpy(&word, (const char *)data + index * bits / 8, bits / 8);
	exponent = word >> 10 & 31;
	switch (type) {
	case TRIGA_FLOAT64:
		memcpy(&number, &word, sizeof(number));
		return number;
	case TRIGA_FLOAT32:
	case TRIGA_BFLOAT16:
		word <<= 32 - bits;
		memcpy(&single, &word, sizeof(single));
		return single;
	case TRIGA_FLOAT16:
		number = ldexp((double)(word & 1023) + (exponent ? 1024 : 0),
			       (int)(exponent ?: 1) - 25);
		return (exponent == 31 ? INFINITY : number) * (word >> 15 ? -1 : 1);
	default:
		if (triga_type_is_signed(type))
			return (double)((int64_t)(word << (64 - bits)) >> (64 - bits));
		return (double)word;
	}
}

/* What @type makes of @number, with ties to even. */
static double rounded(double number, enum triga_type type)
{
	int exponent, bits = (int)triga_type_bits(type) - triga_type_is_signed(type);
	double unit;

	if (!triga_type_is_float(type))
		return fmin(fmax(nearbyint(number), -ldexp(triga_type_is_signed(type), bits)),
			    ldexp(1, bits) - 1);
	if (bits > 16)
		return number;
	frexp(number, &exponent);
	unit = type == TRIGA_BFLOAT16 ? ldexp(1, exponent - 8) :
					fmax(ldexp(1, exponent - 11), 0x1p-24);
	number = nearbyint(number / unit) * unit;
	return type == TRIGA_FLOAT16 && fabs(number) > 65504 ? number * INFINITY : number;
}

static bool types_and_layouts(unsigned int trial)
{
	static const float factors[] = { 1, 1, -1, 1e-6f, 400, 1e8f, 1e18f };
	enum triga_type type = TRIGA_FLOAT32 + trial % 12;
	enum triga_layout layout = TRIGA_NCHW + trial / 12 % 3;
	size_t pixels, stored;
	struct scene scene;
	bool same = true;
	float *planes;
	void *data;

	scene_random(&scene, !scene_below(5));
	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++)
		scene.how.scale[i] *= factors[scene_below(COUNT(factors))];
	pixels = (size_t)scene.width * scene.height;
	stored = layout == TRIGA_NC4HW4 ? 4 : scene.channels;
	planes = convert(&scene, TRIGA_FLOAT32, TRIGA_NCHW);
	data = convert(&scene, type, layout);
	for (size_t i = 0; planes && data && i < pixels * stored; i++) {
		size_t at = layout == TRIGA_NCHW ? i : i % pixels * stored + i / pixels;

		same &= element_of(data, type, at) ==
			(i / pixels < scene.channels ? rounded(planes[i], type) : 0);
	}
	if (!same)
		printf("# as %s in layout %d\n", triga_type_name(type), layout);
	same &= planes && data;
	free(planes);
	free(data);
	scene_free(&scene);
	return same;
}

static const struct property {
	const char *name;
	bool (*holds)(unsigned int trial);
	unsigned int trials;
} properties[] = {
	{ "NV21 of 33x17 with stride 48", nv21_of_33x17_with_stride_48, 8 },
	{ "each format at each width", each_format_at_each_width, 13 * 50 },
	{ "resampling", resampling, 500 },
	{ "warps", warps, 150 },
	{ "types and layouts", types_and_layouts, 360 },
};

#ifdef __x86_64__
static const char *const sets[] = { "", "avx2", "portable" };
#else
static const char *const sets[] = { "", "portable" };
#endif

int main(int argc, char **argv)
{
	unsigned int times = argc > 1 ? strtoul(argv[1], NULL, 10) : 1, failures = 0;

	printf("1..%zu\n", COUNT(sets) * COUNT(properties));
	for (size_t i = 0; i < COUNT(sets) * COUNT(properties); i++) {
		const struct property *property = &properties[i / COUNT(sets)];
		const char *set = sets[i % COUNT(sets)];
		bool holds = true;

		setenv("TRIGA_CPU_KERNELS", set, 1);
		for (unsigned int trial = 0; trial < times * property->trials && holds; trial++) {
			scene_seed(trial + 1);
			holds = property->holds(trial % property->trials);
		}
		printf("%sok %zu - %s, on the %s kernels\n", holds ? "" : "not ", i + 1,
		       property->name, set[0] ? set : "best");
		failures += !holds;
	}
	return !!failures;
}
