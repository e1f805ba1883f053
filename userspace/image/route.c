// SPDX-License-Identifier: MIT
#include "route.h"

static const char *fault_of_choices(const struct triga_preprocess *how)
{
	if (how->rotate % 90 || how->rotate >= 360)
		return "rotate must be 0, 90, 180 or 270; a warp turns by any angle";
	if (how->flip & ~(TRIGA_FLIP_HORIZONTAL | TRIGA_FLIP_VERTICAL))
		return "the flip is unknown";
	if (how->fit > TRIGA_FIT_CORNER)
		return "the fit is unknown";
	if (how->sampling > TRIGA_SAMPLING_CENTRE)
		return "the sampling is unknown";
	if (how->border > TRIGA_BORDER_EDGE)
		return "the border is unknown";
	if (!how->warp)
		return how->border ? "only a warp has a border" : NULL;
	if (how->fit)
		return "a warp takes the place of a fit";
	if (how->sampling > TRIGA_SAMPLING_CUBIC && how->sampling != TRIGA_SAMPLING_CENTRE)
		return "a warp takes nearest, linear or cubic sampling";
	return NULL;
}

static const char *fault_of_levels(const struct triga_preprocess *how)
{
	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		if (!(how->fill[i] >= 0 && how->fill[i] <= WHITE))
			return "the fill must be from 0 to 255";
		if (!isfinite(how->mean[i]) || !isfinite(how->scale[i]))
			return "mean and scale must be finite";
	}
	return NULL;
}

static int settle_crop(struct triga_rect *crop, const struct triga_image *source)
{
	if (!crop->x && !crop->y && !crop->width && !crop->height)
		*crop = (struct triga_rect){ 0, 0, source->width, source->height };
	if (crop->width && crop->height && (uint64_t)crop->x + crop->width <= source->width &&
	    (uint64_t)crop->y + crop->height <= source->height)
		return 0;
	return FAIL(-EINVAL, "the crop of %ux%u at (%u, %u) is empty, or leaves the image of %ux%u",
		    crop->width, crop->height, crop->x, crop->y, source->width, source->height);
}

int route_begin(struct route *route, const struct triga_preprocess *theirs,
		const struct picture *source)
{
	struct triga_preprocess *how = &route->how;
	int err = triga_options_read(how, sizeof(*how), theirs, "the preprocessing");
	const char *fault = err ? NULL : fault_of_choices(how) ?: fault_of_levels(how);
	struct axis *axes = route->axes;

	if (fault)
		return FAIL(-EINVAL, "the preprocessing: %s", fault);
	if (!err)
		err = settle_crop(&how->crop, &source->image);
	if (err)
		return err;
	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++)
		how->scale[i] = how->scale[i] != 0 ? how->scale[i] : 1;
	route->transposed = how->rotate % 180;
	axes[X ^ route->transposed] = (struct axis){ how->crop.x, how->crop.width };
	axes[Y ^ route->transposed] = (struct axis){ how->crop.y, how->crop.height };
	axes[X].mirrored = (how->rotate == 90 || how->rotate == 180) ^
			   !!(how->flip & TRIGA_FLIP_HORIZONTAL);
	axes[Y].mirrored = (how->rotate >= 180) ^ !!(how->flip & TRIGA_FLIP_VERTICAL);
	return 0;
}

/* Let @axis shrink or grow as much as @other does, where that is what the fit needs. */
static void fit_axis(struct axis *axis, const struct axis *other, enum triga_fit fit)
{
	double natural = (double)axis->length * other->size / other->length;

	axis->span = axis->length;
	axis->count = axis->size;
	if (fit == TRIGA_FIT_CROP && natural > axis->size)
		axis->span = (double)axis->size * other->length / other->size;
	if (fit >= TRIGA_FIT_LETTERBOX && natural < axis->size)
		axis->count = (uint32_t)fmax(nearbyint(natural), 1);
	axis->start = (axis->length - axis->span) / 2;
	axis->before = fit == TRIGA_FIT_LETTERBOX ? (axis->size - axis->count) / 2 : 0;
}

/* From the target to the picture that is cropped, turned and flipped. */
static int undo_fit(const struct route *route, struct triga_matrix *matrix)
{
	if (route->how.warp) {
		*matrix = *route->how.warp;
		return triga_matrix_invert(matrix) ? triga_fail_in(-EDOM, "the warp") : 0;
	}
	triga_matrix_identity(matrix);
	for (int i = 0; i < AXES; i++) {
		const struct axis *axis = &route->axes[i];
		double step = axis->span / axis->count;

		matrix->m[i][i] = step;
		matrix->m[i][2] = axis->start + (0.5 - axis->before) * step - 0.5;
	}
	return 0;
}

int route_end(struct route *route, uint32_t width, uint32_t height)
{
	struct triga_matrix unturn = { .m[2][2] = 1 };
	struct axis *axes = route->axes;
	int err = picture_check_size(width, height);

	if (err)
		return err;
	axes[X].size = width;
	axes[Y].size = height;
	for (int i = 0; i < AXES; i++) {
		double *row = unturn.m[i ^ route->transposed];

		fit_axis(&axes[i], &axes[!i], route->how.fit);
		row[i] = axes[i].mirrored ? -1 : 1;
		row[2] = axes[i].first + (axes[i].mirrored ? axes[i].length - 1 : 0);
	}
	route->mapping = (struct triga_mapping){ sizeof(route->mapping), .source = route->how.crop,
						 .width = width, .height = height };
	err = undo_fit(route, &route->mapping.to_source);
	triga_matrix_then(&route->mapping.to_source, &unturn);
	return err;
}

int mapping_give(struct triga_mapping *theirs, const struct triga_mapping *ours)
{
	return theirs ? triga_options_write(theirs, ours, sizeof(*ours), "the mapping") : 0;
}
