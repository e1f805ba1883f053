// SPDX-License-Identifier: MIT
/*
 * The discrete Fourier transform. A length that is no power of two becomes a convolution
 * with a chirp, by Bluestein's identity jk = (j^2 + k^2 - (k - j)^2) / 2.
 */
#include <math.h>
#include <string.h>

#include "ir/ops/ops.h"

struct complex {
	double real;
	double imaginary;
};

/* @size: the power of two at which it works. @roots: of unity, for half a turn. */
struct transform {
	int64_t length;
	int64_t size;
	struct complex *work;
	struct complex *roots;
	struct complex *chirp;
	struct complex *filter;
};

static struct complex times(struct complex a, struct complex b)
{
	return (struct complex){ a.real * b.real - a.imaginary * b.imaginary,
				 a.real * b.imaginary + a.imaginary * b.real };
}

static struct complex conjugate(struct complex a)
{
	return (struct complex){ a.real, -a.imaginary };
}

/* Clockwise, by @part of @whole half turns. */
static struct complex rotation(int64_t part, int64_t whole)
{
	double angle = M_PI * (double)part / (double)whole;

	return (struct complex){ cos(angle), -sin(angle) };
}

static void fft(const struct transform *transform, struct complex *items)
{
	int64_t size = transform->size;

	for (int64_t i = 1, reversed = 0; i < size; i++) {
		struct complex item = items[i];
		int64_t bit = size / 2;

		for (; reversed & bit; bit /= 2)
			reversed ^= bit;
		reversed |= bit;
		if (i < reversed) {
			items[i] = items[reversed];
			items[reversed] = item;
		}
	}
	for (int64_t half = 1, step = size / 2; half < size; half *= 2, step /= 2) {
		for (int64_t pair = 0; pair < size / 2; pair++) {
			int64_t within = pair & (half - 1), at = 2 * pair - within;
			struct complex even = items[at];
			struct complex odd =
				times(items[at + half], transform->roots[within * step]);

			items[at] = (struct complex){ even.real + odd.real,
						      even.imaginary + odd.imaginary };
			items[at + half] = (struct complex){ even.real - odd.real,
							     even.imaginary - odd.imaginary };
		}
	}
}

static struct transform transform_of(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->inputs[0]->shape;
	struct transform transform = { shape->dims[shape->rank - 2], 1 };

	while (transform.size != transform.length && transform.size < 2 * transform.length)
		transform.size *= 2;
	return transform;
}

static void prepare(struct transform *transform, struct complex *room)
{
	int64_t length = transform->length, size = transform->size;

	transform->work = room;
	transform->filter = room + size;
	transform->roots = room + 2 * size;
	transform->chirp = transform->roots + size / 2;
	for (int64_t i = 0; i < size / 2; i++)
		transform->roots[i] = rotation(2 * i, size);
	if (size == length)
		return;
	memset(transform->filter, 0, size * sizeof(*room));
	for (int64_t i = 0, square = 0; i < length; i++) {
		transform->chirp[i] = rotation(square, length);
		transform->filter[i] = conjugate(transform->chirp[i]);
		transform->filter[(size - i) & (size - 1)] = transform->filter[i];
		square = (square + 2 * i + 1) % (2 * length);
	}
	fft(transform, transform->filter);
}

/* The result is too large by the size. An inverse is the transform of the conjugate, conjugated. */
static void convolve(const struct transform *transform)
{
	struct complex *work = transform->work;

	for (int64_t i = 0; i < transform->size; i++)
		work[i] = i < transform->length ? times(work[i], transform->chirp[i]) :
						  (struct complex){ 0 };
	fft(transform, work);
	for (int64_t i = 0; i < transform->size; i++)
		work[i] = conjugate(times(work[i], transform->filter[i]));
	fft(transform, work);
	for (int64_t i = 0; i < transform->length; i++)
		work[i] = times(conjugate(work[i]), transform->chirp[i]);
}

static int dft_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	struct triga_shape *shape = &output_like_input(node)->shape;
	int err = check_class(x, FLOATS, "the signal") ?:
			  check_rank(x, 2, TRIGA_MAX_RANK, "the signal");

	if (err || shape->rank < 0)
		return err;
	shape->dims[shape->rank - 1] = 2;
	return check_shape(x, shape, "the signal");
}

static uint64_t dft_scratch_bytes(const struct triga_node *node)
{
	return 3 * transform_of(node).size * sizeof(struct complex);
}

static int dft_evaluate(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch)
{
	struct transform transform = transform_of(node);
	int64_t length = transform.length, elements = value_elements(node->inputs[0]);
	enum triga_type type = node->inputs[0]->type;
	bool inverse = node->attrs.host.ints[0];
	double sign = inverse ? -1 : 1, divisor = inverse ? (double)length : 1;
	union wide parts[2];

	prepare(&transform, scratch);
	if (transform.size != length)
		divisor *= (double)transform.size;
	for (int64_t first = 0; first < elements; first += 2 * length) {
		for (int64_t i = 0; i < length; i++) {
			elements_load(type, inputs[0], first + 2 * i, 1, 2, parts);
			transform.work[i] = (struct complex){ parts[0].real, sign * parts[1].real };
		}
		if (transform.size == length)
			fft(&transform, transform.work);
		else
			convolve(&transform);
		for (int64_t i = 0; i < length; i++) {
			parts[0].real = transform.work[i].real / divisor;
			parts[1].real = sign * transform.work[i].imaginary / divisor;
			elements_store(type, outputs[0], first + 2 * i, 1, 2, parts);
		}
	}
	return 0;
}

const struct op_descriptor op_dft = {
	.name = "dft",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = dft_infer,
	.flops = flops_per_output,
	.scratch_bytes = dft_scratch_bytes,
	.evaluate = dft_evaluate,
};
