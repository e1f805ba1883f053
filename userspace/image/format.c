// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <strings.h>

#include "format.h"

/* clang-format off */
#define PACKED(red, blue, step) { 0, red, step }, { 0, 1, step }, { 0, blue, step }
#define LUMA { 0, 0, 1 }
#define QUARTER(plane, offset, step) { plane, offset, step, 1, 1 }
#define HALF(offset) { 0, offset, 4, 1 }
/* clang-format on */

static const struct format formats[] = {
	{ TRIGA_FORMAT_RGB, "rgb", 3, { PACKED(0, 2, 3) } },
	{ TRIGA_FORMAT_BGR, "bgr", 3, { PACKED(2, 0, 3) } },
	{ TRIGA_FORMAT_RGBA, "rgba", 4, { PACKED(0, 2, 4), { 0, 3, 4 } } },
	{ TRIGA_FORMAT_BGRA, "bgra", 4, { PACKED(2, 0, 4), { 0, 3, 4 } } },
	{ TRIGA_FORMAT_RGBX, "rgbx", 3, { PACKED(0, 2, 4) } },
	{ TRIGA_FORMAT_BGRX, "bgrx", 3, { PACKED(2, 0, 4) } },
	{ TRIGA_FORMAT_GREY, "grey", 3, { LUMA, LUMA, LUMA } },
	{ TRIGA_FORMAT_NV12, "nv12", 3, { LUMA, QUARTER(1, 0, 2), QUARTER(1, 1, 2) } },
	{ TRIGA_FORMAT_NV21, "nv21", 3, { LUMA, QUARTER(1, 1, 2), QUARTER(1, 0, 2) } },
	{ TRIGA_FORMAT_I420, "i420", 3, { LUMA, QUARTER(1, 0, 1), QUARTER(2, 0, 1) } },
	{ TRIGA_FORMAT_YV12, "yv12", 3, { LUMA, QUARTER(2, 0, 1), QUARTER(1, 0, 1) } },
	{ TRIGA_FORMAT_YUYV, "yuyv", 3, { { 0, 0, 2 }, HALF(1), HALF(3) } },
	{ TRIGA_FORMAT_UYVY, "uyvy", 3, { { 0, 1, 2 }, HALF(0), HALF(2) } },
};

static const struct format *look_up(uint32_t fourcc)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i].fourcc == fourcc)
			return &formats[i];
	}
	return NULL;
}

const struct format *format_get(uint32_t fourcc)
{
	char letters[5] = "";

	if (look_up(fourcc))
		return look_up(fourcc);
	for (int i = 0; i < 4; i++) {
		unsigned char letter = fourcc >> 8 * i;

		letters[i] = (char)(letter < 128 && isprint(letter) ? letter : '?');
	}
	triga_fail(-EOPNOTSUPP, "Triga has no pixel format 0x%08x (\"%s\")", fourcc, letters);
	return NULL;
}

const char *triga_format_name(uint32_t format)
{
	return look_up(format) ? look_up(format)->name : NULL;
}

uint32_t triga_format_find(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(name, formats[i].name))
			return formats[i].fourcc;
	}
	if (name && !strcasecmp(name, "gray"))
		return TRIGA_FORMAT_GREY;
	triga_fail(-EINVAL, "no pixel format is called \"%.40s\"; there are", name ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		triga_fail(-EINVAL, "%s%s %s", triga_error(), i ? "," : "", formats[i].name);
	return TRIGA_FORMAT_NONE;
}

unsigned int format_planes(const struct format *format)
{
	return 1 + larger(format->components[1].plane, format->components[2].plane);
}

const struct component *format_leader(const struct format *format, unsigned int plane)
{
	const struct component *component = format->components;

	while (component->plane != plane)
		component++;
	return component;
}

uint32_t format_row_bytes(const struct format *format, unsigned int plane, uint32_t width)
{
	uint32_t bytes = 0;

	for (unsigned int i = 0; i < format->component_count; i++) {
		const struct component *component = &format->components[i];
		int64_t samples = ((width - 1) >> component->x_shift) + 1;

		if (component->plane == plane)
			bytes = larger(bytes, samples * component->step);
	}
	return bytes;
}

uint32_t format_rows(const struct format *format, unsigned int plane, uint32_t height)
{
	return ((height - 1) >> format_leader(format, plane)->y_shift) + 1;
}
