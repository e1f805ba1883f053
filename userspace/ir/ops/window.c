// SPDX-License-Identifier: MIT
/* The geometry of pool, conv and deconv. */
#include "ir/ops/window.h"

int window_check_rank(const struct triga_value *value, const char *what)
{
	return check_rank(value, 3, TRIGA_MAX_SPATIAL + 2, what);
}

COLD int window_check(struct triga_window *window)
{
	int err = check_range(window->padding, 0, TRIGA_PADDING_SAME_LOWER, "the kind of padding");

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL && !err; axis++) {
		window->strides[axis] = window->strides[axis] ?: 1;
		window->dilations[axis] = window->dilations[axis] ?: 1;
		err = check_range(window->strides[axis], 1, INT32_MAX, "a stride");
		if (!err)
			err = check_range(window->dilations[axis], 1, INT32_MAX, "a dilation");
	}
	return err;
}

int window_span(const struct triga_window *window, int axis, int64_t kernel, int64_t *span)
{
	int err;

	*span = TRIGA_UNKNOWN;
	if (kernel < 0)
		return 0;
	err = check_range(kernel, 1, INT32_MAX, "the kernel's size");
	if (err)
		return err;
	*span = (kernel - 1) * window->dilations[axis] + 1;
	return check_range(*span, 1, INT32_MAX, "the dilated kernel's size");
}

void window_split_padding(struct triga_window *window, int axis, int64_t total)
{
	int64_t odd_one = window->padding != TRIGA_PADDING_SAME_UPPER;

	window->before[axis] = (int32_t)((max64(total, 0) + odd_one) / 2);
	window->after[axis] = (int32_t)(total - window->before[axis]);
}

/* Rounds up. @divisor is positive. */
static int64_t divide_up(int64_t number, int64_t divisor)
{
	return number / divisor + (number % divisor > 0);
}

static int slide(const struct triga_window *window, int axis, int64_t span, bool round_up,
		 int64_t *size)
{
	int64_t stride = window->strides[axis];
	int64_t padded = *size + window->before[axis] + window->after[axis];
	int64_t places = divide_up(padded - span + 1, stride);

	if (round_up)
		places = divide_up(padded - span, stride) + 1;
	if (places < 1 && *size)
		return triga_fail(
			-EINVAL,
			"the window spans %" PRId64
			" along spatial axis %d, but the input with its padding has only %" PRId64,
			span, axis, padded);
	if (round_up && (places - 1) * stride >= *size + window->before[axis])
		places--;
	*size = max64(places, 0);
	return 0;
}

static int check_pads(const struct triga_window *window)
{
	int err = 0;

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL && !err; axis++)
		err = check_range(min64(window->before[axis], window->after[axis]), 0, INT32_MAX,
				  "a pad");
	return err;
}

COLD int window_infer(struct triga_window *window, const int64_t *kernel, bool round_up,
		      struct triga_shape *shape)
{
	struct triga_window explicit = *window;
	bool known = shape->rank >= 0;
	int err = check_pads(window);

	for (int axis = 0; axis < shape->rank - 2 && !err; axis++) {
		int64_t *size = &shape->dims[1 + axis];
		int64_t stride = window->strides[axis];
		int64_t input = *size, span;

		err = window_span(window, axis, kernel[axis], &span);
		known &= input >= 0 && span >= 0;
		if (err || input < 0)
			continue;
		if (window->padding != TRIGA_PADDING_EXPLICIT) {
			*size = divide_up(input, stride);
			window_split_padding(&explicit, axis,
					     max64((*size - 1) * stride + span - input, 0));
		} else if (span < 0) {
			*size = TRIGA_UNKNOWN;
		} else {
			err = slide(window, axis, span, round_up, size);
		}
	}
	explicit.padding = TRIGA_PADDING_EXPLICIT;
	if (known)
		*window = explicit;
	return err;
}

/* How many taps of a window that starts at @start lie before @position. */
static int64_t taps_before(const struct sweep *sweep, int axis, int64_t start, int64_t position)
{
	int64_t taps = divide_up(position - start, sweep->window->dilations[axis]);

	return min64(max64(taps, 0), sweep->kernel[axis]);
}

double sweep_taps(const struct sweep *sweep, int64_t place, bool padded, struct walk *walk)
{
	const struct triga_window *window = sweep->window;
	struct triga_shape taps = { .rank = sweep->field->rank - 2 };
	struct triga_view views[2] = { 0 };
	int64_t pixel_stride = 1, tap_stride = sweep->numbered;
	double count = 1;

	for (int axis = taps.rank - 1; axis >= 0; axis--) {
		int64_t size = sweep->field->dims[1 + axis];
		int64_t places = sweep->places->dims[1 + axis];
		int64_t start = place % places * window->strides[axis] - window->before[axis];
		int64_t first = taps_before(sweep, axis, start, 0);

		taps.dims[axis] = taps_before(sweep, axis, start, size) - first;
		if (padded)
			count *=
				(double)taps_before(sweep, axis, start, size + window->after[axis]);
		else
			count *= (double)taps.dims[axis];
		/* Only what lies inside the field is sure to multiply without overflow. */
		if (taps.dims[axis]) {
			views[TAP_PIXEL].offset +=
				(start + first * window->dilations[axis]) * pixel_stride;
			views[TAP_PIXEL].strides[axis] =
				min64(window->dilations[axis], size) * pixel_stride;
			views[TAP_NUMBER].offset += first * tap_stride;
			views[TAP_NUMBER].strides[axis] = tap_stride;
		}
		place /= places;
		pixel_stride *= size;
		tap_stride *= sweep->kernel[axis];
	}
	views[TAP_PIXEL].offset += place * pixel_stride;
	walk_start(walk, &taps, views, ARRAY_SIZE(views), 1);
	return count;
}
