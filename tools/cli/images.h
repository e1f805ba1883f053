/* SPDX-License-Identifier: MIT */
/* The image flags, and what they make of photos, frames and models. */
#ifndef CLI_IMAGES_H
#define CLI_IMAGES_H

#include <triga/codec.h>

#include "file.h"

#define IMAGE_COLOURS 3

/* One number for all channels or one for each; @count is 0 if none was given. */
struct channel_numbers {
	int count;
	double numbers[IMAGE_COLOURS];
};

enum channel_order {
	ORDER_RGB,
	ORDER_BGR,
	ORDER_GREY,
};

struct image_options {
	struct triga_preprocess how; /* the fields that a flag sets as they are */
	bool sampling_given;
	struct triga_shape size; /* width and height; rank 0 if not given */
	struct channel_numbers fill, mean, scale, std;
	uint32_t order; /* an &enum channel_order */

	/* --frame */
	struct triga_image frame; /* has no format if not given */
	const char *frame_input; /* the first @frame_input_bytes name it */
	size_t frame_input_bytes;
};

bool file_is_photo(const struct file *file);

/* Write a photo into @tensor. @shape is its shape as far as it is known. */
int images_write_photo(const struct image_options *options, const struct file *file,
		       struct triga_tensor *tensor, const struct triga_shape *shape);

/*
 * The steps and the layout with which images_write_photo() fills @input, for photos that must all
 * come to one size. @how then names the size and the channels.
 */
int images_describe(const struct image_options *options, const struct triga_value *input,
		    struct triga_preprocess *how, enum triga_layout *layout);

/* With --frame, replace @model by one that has the preprocessing attached. */
int images_attach(const struct image_options *options, struct triga_model **model);

/* Give a photo or a raw frame to the attached preprocessing of @input. */
int images_write_frame(const struct file *file, struct triga_session *session, const char *input);

/* The input whose frames have a plane in the tensor @name, for the caller to free; or NULL. */
char *images_input_of_plane(const struct triga_model *model, const char *name);

#endif
