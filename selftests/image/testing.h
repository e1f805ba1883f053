/* SPDX-License-Identifier: MIT */
/* What the cmocka programs here share. */
#ifndef SELFTESTS_IMAGE_TESTING_H
#define SELFTESTS_IMAGE_TESTING_H

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scene.h"
#include "sessions.h"

#define HOW(...) TRIGA_OPTIONS(triga_preprocess, __VA_ARGS__)
#define IMAGE(...) TRIGA_OPTIONS(triga_image, __VA_ARGS__)

/* Its output "y" is its input "x". */
static inline struct triga_model *copying_model(enum triga_type type,
						const struct triga_shape *shape)
{
	struct triga_graph *graph = new_graph();

	add_named_output(graph, triga_graph_add_input(graph, "x", type, shape), "y");
	return model_of(graph);
}

static inline struct triga_model *picture_model(enum triga_type type, int64_t batch,
						int64_t channels, int64_t height, int64_t width)
{
	struct triga_shape shape = { .rank = 4, .dims = { batch, channels, height, width } };

	return copying_model(type, &shape);
}

/* The same frame with all planes in one memfd, which the caller closes. */
static inline struct triga_image in_memfd(const struct triga_image *frame)
{
	struct triga_image shared = *frame;
	int fd = memfd_create("frame", 0);
	size_t end = 0;

	shared.flags = TRIGA_IMAGE_DMABUF;
	for (uint32_t i = 0; i < frame->plane_count; i++) {
		const struct triga_plane *plane = &frame->planes[i];

		assert_int_equal(write(fd, plane->data, plane->bytes), plane->bytes);
		shared.planes[i] = (struct triga_plane){ .offset = end + plane->offset,
							 .stride = plane->stride,
							 .fd = fd };
		end += plane->bytes;
	}
	return shared;
}

/* @tensor is float32 [1, channels, height, width]. */
static inline void expect_scene(const struct triga_tensor *tensor, const struct scene *scene,
				double tolerance)
{
	size_t bytes = sizeof(float) * scene->channels * scene->height * scene->width;
	float *planes = malloc(bytes);
	double error;

	expect_success(triga_tensor_read(tensor, planes, bytes, TRIGA_LAYOUT_DECLARED));
	error = scene_error(scene, planes);
	free(planes);
	if (error > tolerance) {
		scene_print(scene);
		fail_msg("it is off by %g levels", error);
	}
}

#endif
