// SPDX-License-Identifier: MIT
/* A warp, row by row of the target. */
#include "job.h"

/* With chroma, components share a load only if they lie at the same step in one plane. */
static int describe(struct warp_source *source, const struct picture *picture)
{
	const struct component *components = picture->format->components;

	for (unsigned int i = 0; i < TRIGA_MAX_CHANNELS; i++)
		source->shifts[i] = 8 * components[i].offset;
	for (unsigned int i = 0; i < COLOURS; i++) {
		const struct component *own = &components[i];
		uint64_t extent = picture_extent(picture, own->plane);
		const uint8_t *data = picture->rows[own->plane];

		if (i && own->plane == own[-1].plane && own->step == own[-1].step)
			continue;
		if (extent > UINT32_MAX)
			return FAIL(-E2BIG, "a warp takes planes that span less than 4 GiB");
		if (extent < sizeof(uint32_t))
			data = memcpy(&source->tiny_planes[i], data, extent);
		source->loads[i] = (struct plane_words){
			.data = data,
			.stride = picture->image.planes[own->plane].stride,
			.step = own->step,
			.x_shift = own->x_shift,
			.y_shift = own->y_shift,
			.last = larger((int64_t)extent - (int64_t)sizeof(uint32_t), 0),
		};
	}
	return 0;
}

int warp_all(const struct job *job)
{
	struct warp_source source = { 0 };
	struct sink sink;
	int err = sink_create(&sink, job, X) ?: describe(&source, &job->source);

	for (uint32_t y = 0; !err && y < job->route.axes[Y].size; y++) {
		job->kernels->warp(&source, &job->route, &job->colours, y, sink.line, sink.pitch);
		sink_write(&sink, y, sink.line, sink.pitch);
	}
	sink_destroy(&sink);
	return err;
}
