// SPDX-License-Identifier: MIT
/* The definitions, an element at a time, in doubles. It shares no table with the library. */
#include <math.h>

#include "scene.h"

#define TIE 1e-6

/* Luma's gain and black, and the factors of Cr in red, Cb and Cr in green, and Cb in blue. */
static const double published[][6] = {
	{ 1.164384, 16, 1.596027, -0.391762, -0.812968, 2.017232 },
	{ 1, 0, 1.402, -0.344136, -0.714136, 1.772 },
	{ 1.164384, 16, 1.792741, -0.213249, -0.532909, 2.112402 },
	{ 1, 0, 1.5748, -0.187324, -0.468124, 1.8556 },
};

static double clamp(double x, double low, double high)
{
	return fmin(fmax(x, low), high);
}

static int byte_at(const struct triga_image *frame, int plane, size_t column, size_t row)
{
	const struct triga_plane *at = &frame->planes[plane];

	return ((const uint8_t *)at->data)[at->offset + row * at->stride + column];
}

/* False if the format has no chroma. */
static bool read_yuv(const struct triga_image *frame, size_t x, size_t y, int *luma, int chroma[2])
{
	uint32_t format = frame->format;
	bool swapped = format == TRIGA_FORMAT_NV21 || format == TRIGA_FORMAT_YV12;

	for (size_t i = 0; i < 2; i++) {
		if (format == TRIGA_FORMAT_NV12 || format == TRIGA_FORMAT_NV21)
			chroma[i ^ swapped] = byte_at(frame, 1, x / 2 * 2 + i, y / 2);
		else if (format == TRIGA_FORMAT_I420 || format == TRIGA_FORMAT_YV12)
			chroma[i ^ swapped] = byte_at(frame, 1 + (int)i, x / 2, y / 2);
		else if (format == TRIGA_FORMAT_YUYV || format == TRIGA_FORMAT_UYVY)
			chroma[i] = byte_at(frame, 0,
					    x / 2 * 4 + 2 * i + (format == TRIGA_FORMAT_YUYV), y);
		else
			return false;
	}
	*luma = byte_at(frame, 0,
			frame->plane_count > 1 ? x : 2 * x + (format == TRIGA_FORMAT_UYVY), y);
	return true;
}

/* Red, green, blue, alpha and grey. */
static void read_pixel(const struct triga_image *frame, size_t x, size_t y, double pixel[5])
{
	const char *name = triga_format_name(frame->format);
	const double *factors = published[frame->encoding];
	int luma, chroma[2];

	pixel[3] = 255;
	if (read_yuv(frame, x, y, &luma, chroma)) {
		double level = factors[0] * fmax(luma - factors[1], 0);

		pixel[0] = clamp(level + factors[2] * (chroma[1] - 128), 0, 255);
		pixel[1] = clamp(level + factors[3] * (chroma[0] - 128) +
					 factors[4] * (chroma[1] - 128),
				 0, 255);
		pixel[2] = clamp(level + factors[5] * (chroma[0] - 128), 0, 255);
		pixel[4] = clamp(level, 0, 255);
		return;
	}
	for (size_t i = 0; i < 3; i++)
		pixel[name[0] == 'b' ? 2 - i : i] =
			byte_at(frame, 0, name[0] == 'g' ? x : x * (name[3] ? 4 : 3) + i, y);
	if (name[3] == 'a')
		pixel[3] = byte_at(frame, 0, 4 * x + 3, y);
	pixel[4] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

/* Of the picture that is cropped and turned. */
static int side_of(const struct scene *scene, int axis)
{
	const struct triga_rect *crop = &scene->how.crop;

	if (axis ^ (scene->how.rotate % 180 != 0))
		return (int)(crop->height ?: scene->frame.height);
	return (int)(crop->width ?: scene->frame.width);
}

static double level_at(const struct scene *scene, int x, int y, uint32_t channel)
{
	const struct triga_preprocess *how = &scene->how;
	int width = side_of(scene, 0), height = side_of(scene, 1);
	double pixel[5];

	x = (int)clamp(how->flip & TRIGA_FLIP_HORIZONTAL ? width - 1 - x : x, 0, width - 1);
	y = (int)clamp(how->flip & TRIGA_FLIP_VERTICAL ? height - 1 - y : y, 0, height - 1);
	for (uint32_t turned = 0; turned < how->rotate; turned += 90) {
		int old_x = x, old_width = width;

		x = y;
		y = width - 1 - old_x;
		width = height;
		height = old_width;
	}
	read_pixel(&scene->frame, how->crop.x + x, how->crop.y + y, pixel);
	if (scene->channels == 1)
		return pixel[4];
	return pixel[how->channels && channel < 3 ? 2 - channel : channel];
}

static double keys(double t, double a)
{
	t = fabs(t);
	if (t <= 1)
		return (a + 2) * t * t * t - (a + 3) * t * t + 1;
	return t < 2 ? a * t * t * t - 5 * a * t * t + 8 * a * t - 4 * a : 0;
}

/* A target pixel that covers the source from @low to @high, of which pixel i covers i to i + 1. */
static double weight_of(uint32_t sampling, double low, double high, int pixel, int side)
{
	double distance = pixel + 0.5 - (low + high) / 2, wide = fmax(high - low, 1);
	bool inside = pixel >= 0 && pixel < side;

	switch (sampling) {
	case TRIGA_SAMPLING_LINEAR:
		return fmax(1 - fabs(distance), 0);
	case TRIGA_SAMPLING_CUBIC:
		return keys(distance, -0.75);
	case TRIGA_SAMPLING_AREA:
		return fmax(fmin(high, pixel + 1) - fmax(low, pixel), 0);
	case TRIGA_SAMPLING_SMOOTH_LINEAR:
		return inside * fmax(1 - fabs(distance / wide), 0);
	case TRIGA_SAMPLING_SMOOTH_CUBIC:
		return inside * keys(distance / wide, -0.5);
	default:
		return pixel == floor(sampling == TRIGA_SAMPLING_NEAREST ? low : (low + high) / 2);
	}
}

static bool is_tie(uint32_t sampling, double low, double high)
{
	double place = sampling == TRIGA_SAMPLING_NEAREST ? low : (low + high) / 2;

	return (sampling == TRIGA_SAMPLING_NEAREST || sampling == TRIGA_SAMPLING_CENTRE) &&
	       high - low != 1 && fabs(place - round(place)) < TIE;
}

static double sample(const struct scene *scene, uint32_t sampling, const double low[2],
		     const double high[2], uint32_t channel)
{
	int width = side_of(scene, 0), height = side_of(scene, 1), reach[2];
	bool fills = scene->how.warp && scene->how.border == TRIGA_BORDER_FILL;
	double sum = 0, total = 0;

	for (int i = 0; i < 2; i++) {
		reach[i] = 3 + 2 * (int)(high[i] - low[i]);
		if (is_tie(sampling, low[i], high[i]))
			return NAN;
	}
	for (int y = (int)low[1] - reach[1]; y <= (int)high[1] + reach[1]; y++) {
		double down = weight_of(sampling, low[1], high[1], y, height);

		for (int x = (int)low[0] - reach[0]; down != 0 && x <= (int)high[0] + reach[0];
		     x++) {
			double weight = down * weight_of(sampling, low[0], high[0], x, width);
			bool outside = x < 0 || y < 0 || x >= width || y >= height;

			if (weight != 0)
				sum += weight * (fills && outside ? scene->how.fill[channel] :
								    level_at(scene, x, y, channel));
			total += weight;
		}
	}
	return sum / total;
}

static double warped(const struct scene *scene, uint32_t x, uint32_t y, uint32_t channel)
{
	uint32_t sampling = scene->how.sampling;
	double point[3], low[2], high[2];

	for (int i = 0; i < 3; i++)
		point[i] = scene->unwarp.m[i][0] * x + scene->unwarp.m[i][1] * y +
			   scene->unwarp.m[i][2];
	for (int i = 0; i < 2; i++) {
		low[i] = clamp(point[i] / point[2], -9, 999) + 0.25;
		high[i] = low[i] + 0.5;
	}
	return sample(scene, sampling == TRIGA_SAMPLING_NEAREST ? TRIGA_SAMPLING_CENTRE : sampling,
		      low, high, channel);
}

static double fitted(const struct scene *scene, uint32_t x, uint32_t y, uint32_t channel)
{
	const double sizes[] = { scene->width, scene->height }, places[] = { x, y };
	double across = sizes[0] / side_of(scene, 0), down = sizes[1] / side_of(scene, 1);
	uint32_t fit = scene->how.fit;
	double low[2], high[2];

	for (int i = 0; i < 2; i++) {
		double side = side_of(scene, i), used = side, covered = sizes[i], place = places[i];

		if (fit == TRIGA_FIT_CROP)
			used = sizes[i] / fmax(across, down);
		if (fit == TRIGA_FIT_LETTERBOX || fit == TRIGA_FIT_CORNER) {
			covered = side * fmin(across, down);
			if (fabs(covered - floor(covered) - 0.5) < TIE)
				return NAN;
			covered = fmax(round(covered), 1);
		}
		if (fit == TRIGA_FIT_LETTERBOX)
			place -= floor((sizes[i] - covered) / 2);
		if (place < 0 || place >= covered)
			return scene->how.fill[channel];
		low[i] = (side - used) / 2 + place * used / covered;
		high[i] = low[i] + used / covered;
		if (fit == TRIGA_FIT_CROP && is_tie(scene->how.sampling, low[i], high[i] + TIE / 9))
			return NAN;
	}
	return sample(scene, scene->how.sampling, low, high, channel);
}

double scene_expect(const struct scene *scene, uint32_t x, uint32_t y, uint32_t channel)
{
	double level = (scene->how.warp ? warped : fitted)(scene, x, y, channel);
	double scale = scene->how.scale[channel] != 0 ? scene->how.scale[channel] : 1;

	return isnan(level) ? NAN : (clamp(level, 0, 255) - scene->how.mean[channel]) * scale;
}
