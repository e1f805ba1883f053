// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "scene.h"

const uint32_t scene_formats[13] = {
	TRIGA_FORMAT_RGB,  TRIGA_FORMAT_BGR,  TRIGA_FORMAT_RGBA, TRIGA_FORMAT_BGRA,
	TRIGA_FORMAT_RGBX, TRIGA_FORMAT_BGRX, TRIGA_FORMAT_GREY, TRIGA_FORMAT_NV12,
	TRIGA_FORMAT_NV21, TRIGA_FORMAT_I420, TRIGA_FORMAT_YV12, TRIGA_FORMAT_YUYV,
	TRIGA_FORMAT_UYVY,
};

static uint64_t state;

void scene_seed(uint64_t seed)
{
	state = seed * 0x9e3779b97f4a7c15;
}

uint32_t scene_below(uint32_t end)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % end;
}

static double between(double low, double high)
{
	return low + (high - low) * scene_below(1 << 20) / (1 << 20);
}

static void add_plane(struct triga_image *frame, size_t row_bytes, size_t rows, size_t padding)
{
	struct triga_plane *plane = &frame->planes[frame->plane_count++];

	plane->offset = scene_below(4);
	plane->stride = row_bytes + padding;
	plane->bytes = plane->offset + plane->stride * rows - padding;
	plane->data = malloc(plane->bytes);
	for (size_t i = 0; plane->data && i < plane->bytes; i++)
		((uint8_t *)plane->data)[i] = scene_below(256);
}

void scene_frame(struct scene *scene, uint32_t format, uint32_t width, uint32_t height,
		 uint32_t padding)
{
	size_t pairs = (width + 1) / 2, halved = (height + 1) / 2;
	struct triga_image *frame = &scene->frame;

	*scene = (struct scene){ { sizeof(*frame), format, width, height, scene_below(4) },
				 { sizeof(scene->how) },
				 .width = width,
				 .height = height,
				 .channels = 3 };
	if (format == TRIGA_FORMAT_RGB || format == TRIGA_FORMAT_BGR)
		add_plane(frame, 3 * (size_t)width, height, padding);
	else if (format == TRIGA_FORMAT_YUYV || format == TRIGA_FORMAT_UYVY)
		add_plane(frame, 4 * pairs, height, padding);
	else
		add_plane(frame, format >> 16 == ('4' << 8 | '2') ? 4 * (size_t)width : width,
			  height, padding);
	if (format == TRIGA_FORMAT_NV12 || format == TRIGA_FORMAT_NV21)
		add_plane(frame, 2 * pairs, halved, padding ? padding - width % 2 : 0);
	for (int i = 0; i < 2 && (format == TRIGA_FORMAT_I420 || format == TRIGA_FORMAT_YV12); i++)
		add_plane(frame, pairs, halved, padding);
}

static void choose_warp(struct scene *scene)
{
	static const uint32_t samplings[] = { TRIGA_SAMPLING_LINEAR, TRIGA_SAMPLING_NEAREST,
					      TRIGA_SAMPLING_CUBIC };
	double tilt = scene_below(2) ? 0.004 : 0;

	scene->unwarp = (struct triga_matrix){ {
		{ between(0.3, 1.5), between(-0.25, 0.25), between(-9, 9) },
		{ between(-0.25, 0.25), between(0.3, 1.5), between(-9, 9) },
		{ between(-tilt, tilt), between(-tilt, tilt), 1 },
	} };
	scene->warp = scene->unwarp;
	triga_matrix_invert(&scene->warp);
	scene->how.warp = &scene->warp;
	scene->how.sampling = samplings[scene_below(3)];
	scene->how.border = scene_below(2);
	scene->how.fit = 0;
}

void scene_random(struct scene *scene, bool warps)
{
	uint32_t most = scene_below(4) ? 40 : 150, format = scene_formats[scene_below(13)];
	uint32_t width = 1 + scene_below(most), height = 1 + scene_below(most);
	struct triga_preprocess *how = &scene->how;

	scene_frame(scene, format, width, height, scene_below(2) * scene_below(20));
	if (scene_below(2)) {
		how->crop.x = scene_below(width);
		how->crop.y = scene_below(height);
		width = 1 + scene_below(width - how->crop.x);
		height = 1 + scene_below(height - how->crop.y);
		how->crop.width = width;
		how->crop.height = height;
	}
	how->rotate = 90 * scene_below(4);
	how->flip = scene_below(4);
	how->fit = scene_below(4);
	how->sampling = scene_below(7);
	scene->width = scene_below(4) ? 1 + scene_below(45) : how->rotate % 180 ? height : width;
	scene->height = scene_below(4) ? 1 + scene_below(45) : how->rotate % 180 ? width : height;
	scene->channels = (uint32_t[]){ 1, 3, 3, 4 }[scene_below(4)];
	if (scene->channels > 1 && scene_below(2))
		how->channels = scene->channels == 3 ? TRIGA_FORMAT_BGR : TRIGA_FORMAT_BGRA;
	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		how->fill[i] = (float)scene_below(256);
		how->mean[i] = (float)between(0, 150);
		how->scale[i] = (float)between(0.01, 2);
	}
	if (warps)
		choose_warp(scene);
}

void scene_free(struct scene *scene)
{
	for (uint32_t i = 0; i < scene->frame.plane_count; i++)
		free(scene->frame.planes[i].data);
}

void scene_print(const struct scene *scene)
{
	const struct triga_preprocess *how = &scene->how;

	printf("# %s %ux%u, crop %ux%u+%u+%u, rotate %u, flip %u\n",
	       triga_format_name(scene->frame.format), scene->frame.width, scene->frame.height,
	       how->crop.width, how->crop.height, how->crop.x, how->crop.y, how->rotate, how->flip);
	printf("# fit %u, sampling %u, warp %d, border %u, to %ux%ux%u\n", how->fit, how->sampling,
	       !!how->warp, how->border, scene->width, scene->height, scene->channels);
}

double scene_error(const struct scene *scene, const float *planes)
{
	double worst = 0;

	for (uint32_t channel = 0; channel < scene->channels; channel++) {
		double scale = scene->how.scale[channel] != 0 ? scene->how.scale[channel] : 1;

		for (uint32_t i = 0; i < scene->width * scene->height; i++, planes++) {
			double expected =
				scene_expect(scene, i % scene->width, i / scene->width, channel);

			worst = isnan(*planes) ? INFINITY :
						 fmax(worst, fabs(*planes - expected) / scale);
		}
	}
	return worst;
}
