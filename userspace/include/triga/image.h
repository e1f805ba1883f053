/* SPDX-License-Identifier: MIT */
/*
 * From a camera's frame or a photo to a model's input; link with libtriga-image.
 * The functions keep no state, and any threads may call them at once.
 */
#ifndef TRIGA_IMAGE_H
#define TRIGA_IMAGE_H

#include <triga/matrix.h>
#include <triga/types.h>

#define TRIGA_MAX_IMAGE_SIDE (1 << 20)
#define TRIGA_MAX_IMAGE_PIXELS 250000000
#define TRIGA_MAX_PLANES 4
#define TRIGA_MAX_CHANNELS 4

struct triga_model;
struct triga_session;
struct triga_tensor;

#define TRIGA_FOURCC(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

/**
 * enum triga_format - How pixels lie in memory.
 *
 * The names give the order of the bytes. The numbers are DRM's fourccs, whose names give the order
 * in a little-endian word: TRIGA_FORMAT_RGB is DRM_FORMAT_BGR888. An X is a byte without meaning.
 * An odd side has as much chroma as the next even one.
 */
enum triga_format {
	TRIGA_FORMAT_NONE,
	TRIGA_FORMAT_RGB = TRIGA_FOURCC('B', 'G', '2', '4'),
	TRIGA_FORMAT_BGR = TRIGA_FOURCC('R', 'G', '2', '4'),
	TRIGA_FORMAT_RGBA = TRIGA_FOURCC('A', 'B', '2', '4'),
	TRIGA_FORMAT_BGRA = TRIGA_FOURCC('A', 'R', '2', '4'),
	TRIGA_FORMAT_RGBX = TRIGA_FOURCC('X', 'B', '2', '4'),
	TRIGA_FORMAT_BGRX = TRIGA_FOURCC('X', 'R', '2', '4'),
	TRIGA_FORMAT_GREY = TRIGA_FOURCC('R', '8', ' ', ' '),
	TRIGA_FORMAT_NV12 = TRIGA_FOURCC('N', 'V', '1', '2'),
	TRIGA_FORMAT_NV21 = TRIGA_FOURCC('N', 'V', '2', '1'),
	TRIGA_FORMAT_I420 = TRIGA_FOURCC('Y', 'U', '1', '2'),
	TRIGA_FORMAT_YV12 = TRIGA_FOURCC('Y', 'V', '1', '2'),
	TRIGA_FORMAT_YUYV = TRIGA_FOURCC('Y', 'U', 'Y', 'V'),
	TRIGA_FORMAT_UYVY = TRIGA_FOURCC('U', 'Y', 'V', 'Y'),
};

/** triga_format_name() - Such as "nv12"; NULL if the library lacks @format. It sets no message. */
TRIGA_API const char *triga_format_name(uint32_t format);

/** triga_format_find() - The format called @name, or else TRIGA_FORMAT_NONE and a message. */
TRIGA_API uint32_t triga_format_find(const char *name);

/** enum triga_encoding - What luma and chroma mean. Unless FULL, black is 16 and white 235. */
enum triga_encoding {
	TRIGA_BT601,
	TRIGA_BT601_FULL,
	TRIGA_BT709,
	TRIGA_BT709_FULL,
};

/**
 * struct triga_plane - Where one plane of an image lies.
 * @data: the start of its buffer. For a dma-buf it is optional: the caller's own mapping, which
 *	saves making one for each call.
 * @bytes: of the buffer at @data.
 * @offset: of the first row in the buffer.
 * @stride: from one row to the next, in bytes. Default: rows without gaps.
 * @fd: with TRIGA_IMAGE_DMABUF, the buffer. Planes may share one.
 */
struct triga_plane {
	void *data;
	size_t bytes;
	uint64_t offset;
	uint64_t stride;
	int32_t fd;
	uint32_t reserved;
};

/* The planes are in dma-bufs, or in other files that can be mapped. */
#define TRIGA_IMAGE_DMABUF (1u << 0)
/* The pixels are not to be touched before @fence has signalled. */
#define TRIGA_IMAGE_FENCE (1u << 1)

/**
 * struct triga_image - Describes pixels that the caller owns.
 * @format: an &enum triga_format, or the same number from DRM.
 * @encoding: an &enum triga_encoding, for the formats with chroma.
 * @flags: TRIGA_IMAGE_*.
 * @plane_count: the format's; or by default 1, for planes that follow each other in one buffer. A
 *	chroma plane then has the luma's stride, or half of it in I420 and YV12, as in V4L2.
 * @modifier: DRM's. Any but DRM_FORMAT_MOD_LINEAR, which is 0, is refused with -EOPNOTSUPP.
 * @fence: with TRIGA_IMAGE_FENCE, a sync_file, which stays the caller's. Its error fails the call.
 * @fence_timeout_ms: then the call fails with -ETIMEDOUT. Default: 10,000. Negative: no limit.
 *
 * A buffer that is too short for its plane is refused with -ENOSPC. The last row needs no padding.
 */
struct triga_image {
	size_t size;
	uint32_t format;
	uint32_t width;
	uint32_t height;
	uint32_t encoding;
	uint32_t flags;
	uint32_t plane_count;
	uint64_t modifier;
	int32_t fence;
	int32_t fence_timeout_ms;
	struct triga_plane planes[TRIGA_MAX_PLANES];
};

/**
 * triga_image_create() - Make a black image in new memory: one buffer, without gaps.
 *
 * The caller may change its encoding, which does not change the bytes.
 */
TRIGA_API int triga_image_create(uint32_t format, uint32_t width, uint32_t height,
				 struct triga_image **image);

/** triga_image_destroy() - Free an image that the library has made. */
TRIGA_API void triga_image_destroy(struct triga_image *image);

/**
 * enum triga_fit - What to do where source and target differ in shape.
 * @TRIGA_FIT_CROP: keep the aspect ratio, and take the centre.
 * @TRIGA_FIT_LETTERBOX: keep all of it, in the centre, and fill the rest.
 * @TRIGA_FIT_CORNER: the same, at the top left.
 */
enum triga_fit {
	TRIGA_FIT_STRETCH,
	TRIGA_FIT_CROP,
	TRIGA_FIT_LETTERBOX,
	TRIGA_FIT_CORNER,
};

/**
 * enum triga_sampling - How a pixel is made of the source's.
 * @TRIGA_SAMPLING_LINEAR: as OpenCV's INTER_LINEAR. The next three are likewise its modes.
 * @TRIGA_SAMPLING_SMOOTH_LINEAR: as Pillow's BILINEAR, which widens against aliasing.
 * @TRIGA_SAMPLING_SMOOTH_CUBIC: as Pillow's BICUBIC.
 * @TRIGA_SAMPLING_CENTRE: the pixel under the centre, as Pillow's NEAREST.
 *
 * A warp takes the first three, and CENTRE, which is there the same as NEAREST.
 */
enum triga_sampling {
	TRIGA_SAMPLING_LINEAR,
	TRIGA_SAMPLING_NEAREST,
	TRIGA_SAMPLING_CUBIC,
	TRIGA_SAMPLING_AREA,
	TRIGA_SAMPLING_SMOOTH_LINEAR,
	TRIGA_SAMPLING_SMOOTH_CUBIC,
	TRIGA_SAMPLING_CENTRE,
};

/** enum triga_border - What a warp finds outside its source: the fill, or the nearest pixel. */
enum triga_border {
	TRIGA_BORDER_FILL,
	TRIGA_BORDER_EDGE,
};

/* Swap left and right; swap top and bottom. */
#define TRIGA_FLIP_HORIZONTAL (1u << 0)
#define TRIGA_FLIP_VERTICAL (1u << 1)

struct triga_rect {
	uint32_t x;
	uint32_t y;
	uint32_t width;
	uint32_t height;
};

/**
 * struct triga_preprocess - The way from a source to a target, in the order of these fields.
 * @crop: the part of the source to use. Default: all of it.
 * @rotate: clockwise, by 0, 90, 180 or 270 degrees.
 * @flip: TRIGA_FLIP_*.
 * @warp: from the picture so far to the target, in place of @fit.
 * @fit: an &enum triga_fit.
 * @sampling: an &enum triga_sampling.
 * @border: an &enum triga_border.
 * @channels: of a tensor or array: TRIGA_FORMAT_RGB, BGR, RGBA, BGRA or GREY. Default: by their
 *	number, GREY, RGB or RGBA; and RGB if a model leaves that open.
 * @width: for a model that leaves it open. Default: the tensor's present one, or that of the
 *	input's usual shape; else the picture's.
 * @height: likewise.
 * @fill: from 0 to 255, for each of the target's channels in its order; RGB for one with chroma.
 * @mean: a channel's result is (pixel - @mean) * @scale, with pixels from 0 to 255.
 * @scale: 0 means 1. An integer type takes the result rounded and saturated.
 */
struct triga_preprocess {
	size_t size;
	struct triga_rect crop;
	uint32_t rotate;
	uint32_t flip;
	const struct triga_matrix *warp;
	uint32_t fit;
	uint32_t sampling;
	uint32_t border;
	uint32_t channels;
	uint32_t width;
	uint32_t height;
	float fill[TRIGA_MAX_CHANNELS];
	float mean[TRIGA_MAX_CHANNELS];
	float scale[TRIGA_MAX_CHANNELS];
};

/**
 * struct triga_mapping - Where a target's pixels came from: the way back, for boxes and landmarks.
 * @to_source: from a point of the target to that of the whole source.
 * @source: the part of the source that was used: its crop.
 * @width: of the target, as is @height.
 *
 * The caller sets @size. Each function that fills in a mapping also takes NULL.
 */
struct triga_mapping {
	size_t size;
	struct triga_matrix to_source;
	struct triga_rect source;
	uint32_t width;
	uint32_t height;
};

/**
 * triga_image_convert() - Write all pixels of @target, which has any format and size, from @source.
 *
 * The two must not overlap. Alpha is sampled like a colour, and is 255 if @source has none.
 */
TRIGA_API int triga_image_convert(const struct triga_image *source,
				  const struct triga_preprocess *how,
				  const struct triga_image *target, struct triga_mapping *mapping);

/**
 * struct triga_array - Dense memory for one picture.
 * @data: aligned to its element type.
 * @bytes: the room at @data.
 * @type: an &enum triga_type: an integer of 8 to 64 bits, or a float of 16 to 64.
 * @layout: TRIGA_NCHW, TRIGA_NHWC or TRIGA_NC4HW4.
 * @channels: 1, 3 or 4.
 */
struct triga_array {
	size_t size;
	void *data;
	size_t bytes;
	uint32_t type;
	uint32_t layout;
	uint32_t channels;
	uint32_t height;
	uint32_t width;
	uint32_t reserved;
};

/** triga_image_to_array() - Convert, resample and normalise @source into @target, in one pass. */
TRIGA_API int triga_image_to_array(const struct triga_image *source,
				   const struct triga_preprocess *how,
				   const struct triga_array *target, struct triga_mapping *mapping);

/**
 * triga_image_to_tensor() - The same, straight into a session's input.
 * @item: which picture of the batch. The others stay as they are.
 *
 * The last three axes are channels, height and width, or height, width and channels: as the
 * tensor's layout says, unless only the other end has 1, 3 or 4. Dimensions that are still
 * unknown are set first, with a batch of 1; so is the size, if @how gives one. They stay set, so
 * where each picture is to keep its own size, give it in @how.
 */
TRIGA_API int triga_image_to_tensor(const struct triga_image *source,
				    const struct triga_preprocess *how, struct triga_tensor *tensor,
				    size_t item, struct triga_mapping *mapping);

/**
 * triga_model_attach() - Make a model that takes frames, and has their preprocessing among its ops.
 * @input: the name of the input that is to get the picture; NULL for the only one.
 * @frame: only its format, size and encoding count, and its strides if it has any: a GPU reads a
 *	frame with gaps in place only if they are these. A dma-buf must then have at least these,
 *	and the padding of its last row too.
 * @result: shares the weights of @model, which may be destroyed. It can be saved, and any program
 *	can then run it. In place of @input it has a uint8 input [1, rows, columns, bytes] for each
 *	plane: INPUT.pixels; or INPUT.y, and INPUT.uv or INPUT.u and INPUT.v. @input stays the name
 *	of an inner tensor.
 */
TRIGA_API int triga_model_attach(struct triga_model *model, const char *input,
				 const struct triga_image *frame,
				 const struct triga_preprocess *how, struct triga_model **result);

/**
 * triga_model_frame() - Ask which frames a model with attached preprocessing takes.
 * @input: as it was given to triga_model_attach(); NULL if only one takes frames.
 * @frame: receives format, size and encoding. The caller sets its size, or passes NULL.
 *
 * Return: -ENOENT if there is no such input.
 */
TRIGA_API int triga_model_frame(const struct triga_model *model, const char *input,
				struct triga_image *frame, struct triga_mapping *mapping);

/**
 * triga_session_set_frame() - Give @frame to a session whose model has attached preprocessing.
 *
 * Dma-bufs are bound as by triga_tensor_import(), and must keep their pixels until the run has
 * ended. Other memory is copied. This waits for the frame's fence; to let the run do that, pass the
 * fence to triga_session_start() instead.
 *
 * Return: -EINVAL if format, size or encoding are not those of triga_model_frame().
 */
TRIGA_API int triga_session_set_frame(struct triga_session *session, const char *input,
				      const struct triga_image *frame);

#endif
