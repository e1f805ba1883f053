// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>

#include <triga/builder.h>

#include "model.h"

#define TOLERANCE 0.05 /* in levels */

static const double mean[] = { 120, 110, 100 }, scale[] = { 0.5, 1, 2 };

struct triga_model *negating_model(int rows, int columns)
{
	const struct triga_value *x;
	struct triga_graph *graph;
	struct triga_model *model;

	CHECK(triga_graph_create(&graph));
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, 3, rows, columns));
	triga_graph_add_output(
		graph, triga_graph_name(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "y"));
	CHECK(triga_model_from_graph(graph, NULL, &model));
	return model;
}

struct triga_model *nv12_model(const struct setting *frames, int rows, int columns)
{
	struct triga_model *plain = negating_model(rows, columns), *model;
	struct triga_preprocess how = { sizeof(how) };

	for (int i = 0; i < 3; i++) {
		how.mean[i] = (float)mean[i];
		how.scale[i] = (float)scale[i];
	}
	CHECK(triga_model_attach(plain, NULL,
				 TRIGA_OPTIONS(triga_image, TRIGA_FORMAT_NV12, frames->width,
					       frames->height),
				 &how, &model));
	triga_model_destroy(plain);
	return model;
}

/* Red, green and blue; or luma, Cb and Cr, and then it returns true. */
static bool read_pixel(const struct setting *frames, const uint8_t *const planes[3], int x, int y,
		       double pixel[3])
{
	size_t stride = frames->stride, luma_bytes = stride * frames->height;
	const uint8_t *second = planes[1] ?: planes[0] + luma_bytes;
	const uint8_t *third = planes[2] ?: second + luma_bytes / 4;
	const uint8_t *row = planes[0] + y * stride, *pair = row + x / 2 * 4;
	const uint8_t *both = second + y / 2 * stride + x / 2 * 2;
	size_t apart = y / 2 * (stride / 2) + x / 2;
	const struct {
		uint32_t fourccs[2];
		bool has_chroma;
		const uint8_t *at[3];
	} layouts[] = {
		{ { V4L2_PIX_FMT_NV12, V4L2_PIX_FMT_NV12M }, true, { row + x, both, both + 1 } },
		{ { V4L2_PIX_FMT_NV21, V4L2_PIX_FMT_NV21M }, true, { row + x, both + 1, both } },
		{ { V4L2_PIX_FMT_YUV420, V4L2_PIX_FMT_YUV420M },
		  true,
		  { row + x, second + apart, third + apart } },
		{ { V4L2_PIX_FMT_YVU420, V4L2_PIX_FMT_YVU420M },
		  true,
		  { row + x, third + apart, second + apart } },
		{ { V4L2_PIX_FMT_YUYV }, true, { row + 2 * x, pair + 1, pair + 3 } },
		{ { V4L2_PIX_FMT_UYVY }, true, { row + 2 * x + 1, pair, pair + 2 } },
		{ { V4L2_PIX_FMT_RGB24 },
		  false,
		  { row + 3 * x, row + 3 * x + 1, row + 3 * x + 2 } },
		{ { V4L2_PIX_FMT_BGR24 },
		  false,
		  { row + 3 * x + 2, row + 3 * x + 1, row + 3 * x } },
		{ { V4L2_PIX_FMT_RGBA32, V4L2_PIX_FMT_RGBX32 },
		  false,
		  { row + 4 * x, row + 4 * x + 1, row + 4 * x + 2 } },
		{ { V4L2_PIX_FMT_ABGR32, V4L2_PIX_FMT_XBGR32 },
		  false,
		  { row + 4 * x + 2, row + 4 * x + 1, row + 4 * x } },
		{ { V4L2_PIX_FMT_GREY }, false, { row + x, row + x, row + x } },
	};
	size_t i = 0;

	while (layouts[i].fourccs[0] != frames->fourcc && layouts[i].fourccs[1] != frames->fourcc)
		REQUIRE(++i < COUNT(layouts));
	for (int channel = 0; channel < 3; channel++)
		pixel[channel] = *layouts[i].at[channel];
	return layouts[i].has_chroma;
}

static double colour(const struct setting *frames, const uint8_t *const planes[3], int x, int y,
		     int channel)
{
	bool full = frames->range == V4L2_QUANTIZATION_FULL_RANGE;
	double kr = frames->colorspace == REC709 ? 0.2126 : 0.299;
	double kb = frames->colorspace == REC709 ? 0.0722 : 0.114;
	double pixel[3], rgb[3], luma;

	if (!read_pixel(frames, planes, x, y, pixel))
		return pixel[channel];
	luma = full ? pixel[0] / 255 : (pixel[0] - 16) / 219;
	rgb[0] = luma + 2 * (1 - kr) * (pixel[2] - 128) / (full ? 255 : 224);
	rgb[2] = luma + 2 * (1 - kb) * (pixel[1] - 128) / (full ? 255 : 224);
	rgb[1] = (luma - kr * rgb[0] - kb * rgb[2]) / (1 - kr - kb);
	return 255 * fmin(fmax(rgb[channel], 0), 1);
}

/* Bilinear, between the centres of pixels. Shrinking, it never reaches past an edge. */
static double sample(const struct setting *frames, const uint8_t *const planes[3], int column,
		     int row, int channel)
{
	double x = (column + 0.5) * frames->width / COLUMNS - 0.5;
	double y = (row + 0.5) * frames->height / ROWS - 0.5, sum = 0;

	for (int j = (int)y; j <= (int)y + 1; j++) {
		for (int i = (int)x; i <= (int)x + 1; i++)
			sum += (1 - fabs(x - i)) * (1 - fabs(y - j)) *
			       colour(frames, planes, i, j, channel);
	}
	return sum;
}

bool shows_frame(const float values[VALUES], const struct setting *frames,
		 const uint8_t *const planes[3])
{
	double darkest = 255, brightest = 0;

	for (int i = 0; i < VALUES; i++) {
		int channel = i / (ROWS * COLUMNS);
		double wanted = sample(frames, planes, i % COLUMNS, i / COLUMNS % ROWS, channel);
		double got = mean[channel] - values[i] / scale[channel];

		if (!(fabs(got - wanted) <= TOLERANCE)) {
			printf("# value %d is of level %g, not %g\n", i, got, wanted);
			return false;
		}
		darkest = fmin(darkest, wanted);
		brightest = fmax(brightest, wanted);
	}
	/* A blank frame would prove little. */
	return brightest - darkest > 100;
}
