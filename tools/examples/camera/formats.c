// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "formats.h"

/* Those that end in "m" have a buffer for each plane. */
static const struct format formats[] = {
	{ "nv12", V4L2_PIX_FMT_NV12, TRIGA_FORMAT_NV12, YUV },
	{ "nv12m", V4L2_PIX_FMT_NV12M, TRIGA_FORMAT_NV12, YUV },
	{ "nv21", V4L2_PIX_FMT_NV21, TRIGA_FORMAT_NV21, YUV },
	{ "nv21m", V4L2_PIX_FMT_NV21M, TRIGA_FORMAT_NV21, YUV },
	{ "i420", V4L2_PIX_FMT_YUV420, TRIGA_FORMAT_I420, YUV },
	{ "i420m", V4L2_PIX_FMT_YUV420M, TRIGA_FORMAT_I420, YUV },
	{ "yv12", V4L2_PIX_FMT_YVU420, TRIGA_FORMAT_YV12, YUV },
	{ "yv12m", V4L2_PIX_FMT_YVU420M, TRIGA_FORMAT_YV12, YUV },
	{ "yuyv", V4L2_PIX_FMT_YUYV, TRIGA_FORMAT_YUYV, YUV },
	{ "uyvy", V4L2_PIX_FMT_UYVY, TRIGA_FORMAT_UYVY, YUV },
	{ "rgb", V4L2_PIX_FMT_RGB24, TRIGA_FORMAT_RGB, RGB },
	{ "bgr", V4L2_PIX_FMT_BGR24, TRIGA_FORMAT_BGR, RGB },
	{ "rgba", V4L2_PIX_FMT_RGBA32, TRIGA_FORMAT_RGBA, RGB },
	{ "bgra", V4L2_PIX_FMT_ABGR32, TRIGA_FORMAT_BGRA, RGB },
	{ "rgbx", V4L2_PIX_FMT_RGBX32, TRIGA_FORMAT_RGBX, RGB },
	{ "bgrx", V4L2_PIX_FMT_XBGR32, TRIGA_FORMAT_BGRX, RGB },
	{ "grey", V4L2_PIX_FMT_GREY, TRIGA_FORMAT_GREY, GREY },
};

const struct format *format_at(size_t index)
{
	return index < sizeof(formats) / sizeof(*formats) ? &formats[index] : NULL;
}

const struct format *format_by_name(const char *name)
{
	size_t i = 0;

	while (format_at(i) && strcmp(formats[i].name, name) != 0)
		i++;
	return format_at(i);
}

const struct format *format_by_fourcc(uint32_t v4l2)
{
	size_t i = 0;

	while (format_at(i) && formats[i].v4l2 != v4l2)
		i++;
	return format_at(i);
}

/* A driver may leave the encoding and the range to follow from the colour space. */
static int find_encoding(const struct v4l2_pix_format_mplane *pixels, const struct format *format,
			 uint32_t *encoding)
{
	uint32_t matrix = pixels->ycbcr_enc, range = pixels->quantization;
	bool full;

	if (matrix == V4L2_YCBCR_ENC_DEFAULT)
		matrix = V4L2_MAP_YCBCR_ENC_DEFAULT(pixels->colorspace);
	if (range == V4L2_QUANTIZATION_DEFAULT)
		range = V4L2_MAP_QUANTIZATION_DEFAULT(format->colours == RGB, pixels->colorspace,
						      matrix);
	full = range == V4L2_QUANTIZATION_FULL_RANGE;
	if (format->colours == RGB && !full)
		return triga_fail(-EOPNOTSUPP, "its RGB has a limited range; try another --format");
	if (format->colours != YUV)
		return 0;
	if (matrix == V4L2_YCBCR_ENC_601 || matrix == V4L2_YCBCR_ENC_XV601)
		*encoding = full ? TRIGA_BT601_FULL : TRIGA_BT601;
	else if (matrix == V4L2_YCBCR_ENC_709 || matrix == V4L2_YCBCR_ENC_XV709)
		*encoding = full ? TRIGA_BT709_FULL : TRIGA_BT709;
	else
		return triga_fail(-EOPNOTSUPP, "its colours are neither BT.601 nor BT.709");
	return 0;
}

static struct v4l2_pix_format_mplane as_planes(const struct v4l2_format *format)
{
	const struct v4l2_pix_format *single = &format->fmt.pix;

	if (V4L2_TYPE_IS_MULTIPLANAR(format->type))
		return format->fmt.pix_mp;
	return (struct v4l2_pix_format_mplane){
		.width = single->width,
		.height = single->height,
		.pixelformat = single->pixelformat,
		.field = single->field,
		.colorspace = single->colorspace,
		.ycbcr_enc = single->ycbcr_enc,
		.quantization = single->quantization,
		.num_planes = 1,
		.plane_fmt[0].bytesperline = single->bytesperline,
	};
}

int format_describe(const struct v4l2_format *theirs, struct triga_image *image)
{
	struct v4l2_pix_format_mplane pixels = as_planes(theirs);
	const struct format *format = format_by_fourcc(pixels.pixelformat);

	if (!format || pixels.num_planes > TRIGA_MAX_PLANES)
		return triga_fail(-EOPNOTSUPP, "it has chosen a format that Triga lacks");
	if (V4L2_FIELD_IS_SEQUENTIAL(pixels.field) || pixels.field == V4L2_FIELD_ALTERNATE)
		return triga_fail(-EOPNOTSUPP, "it gives the two fields of a frame apart");

	/* Where planes share a buffer, Triga expects them just where V4L2 puts them. */
	*image = (struct triga_image){
		.size = sizeof(*image),
		.format = format->triga,
		.width = pixels.width,
		.height = pixels.height,
		.flags = TRIGA_IMAGE_DMABUF,
		.plane_count = pixels.num_planes,
	};
	for (unsigned int i = 0; i < pixels.num_planes; i++)
		image->planes[i].stride = pixels.plane_fmt[i].bytesperline;
	return find_encoding(&pixels, format, &image->encoding);
}
