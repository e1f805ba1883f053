// SPDX-License-Identifier: MIT
/* The gradients of convolutions and pools with seeded windows, against finite differences. */
#include <stdio.h>

#include "sessions.h"
#include "slopes.h"

#define TRIALS 40
#define MOST_INPUTS 100
#define MOST_OUTPUTS 300
#define TEXT_BYTES 48

struct draw {
	unsigned int seed;
	int axes;
	int32_t groups;
	int32_t sizes[TRIGA_MAX_SPATIAL];
	int32_t kernel[TRIGA_MAX_SPATIAL];
	struct triga_window window;
	union {
		struct triga_conv_attrs conv;
		struct triga_deconv_attrs deconv;
		struct triga_pool_attrs pool;
	} attrs;
	char texts[3][TEXT_BYTES];
};

static int between(struct draw *draw, int low, int high)
{
	return low + rand_r(&draw->seed) % (high - low + 1);
}

static void draw_window(struct draw *draw)
{
	struct triga_window *window = &draw->window;

	draw->axes = between(draw, 1, 3);
	draw->groups = between(draw, 1, 3);
	window->padding = between(draw, 0, 1) ? TRIGA_PADDING_EXPLICIT : between(draw, 1, 2);
	for (int axis = 0; axis < draw->axes; axis++) {
		draw->sizes[axis] = between(draw, 1, 10 / draw->axes);
		draw->kernel[axis] = between(draw, 1, 5 - draw->axes);
		window->strides[axis] = between(draw, 1, 3);
		window->dilations[axis] = between(draw, 0, 2);
		window->before[axis] = window->padding ? 0 : between(draw, 0, 2);
		window->after[axis] = window->padding ? 0 : between(draw, 0, 2);
	}
}

static const char *shape_text(struct draw *draw, int operand, int first, const int32_t *middle,
			      int last)
{
	char *text = draw->texts[operand];
	int length = sprintf(text, "[%d", first);

	for (int axis = 0; axis < draw->axes; axis++)
		length += sprintf(text + length, ",%d", middle[axis]);
	sprintf(text + length, ",%d]", last);
	return text;
}

static void draw_product(struct draw *draw, struct formula *formula)
{
	int in = between(draw, 1, 2), out = between(draw, 1, 2), groups = draw->groups;
	struct triga_deconv_attrs *deconv = &draw->attrs.deconv;

	formula->operands[0] = shape_text(draw, 0, between(draw, 1, 2), draw->sizes, in * groups);
	sprintf(draw->texts[2], "[%d]", out * groups);
	formula->operands[2] = draw->texts[2];
	if (formula->op == TRIGA_OP_CONV) {
		draw->attrs.conv = (struct triga_conv_attrs){ groups, draw->window };
		formula->operands[1] = shape_text(draw, 1, out * groups, draw->kernel, in);
		return;
	}
	*deconv = (struct triga_deconv_attrs){ groups, draw->window };
	for (int axis = 0; axis < draw->axes && !draw->window.padding; axis++)
		deconv->extra[axis] = between(draw, 0, 2);
	formula->operands[1] = shape_text(draw, 1, in * groups, draw->kernel, out);
}

static void draw_pool(struct draw *draw, struct formula *formula)
{
	struct triga_pool_attrs *pool = &draw->attrs.pool;

	pool->kind = between(draw, TRIGA_POOL_MAX, TRIGA_POOL_MEAN_PADDED);
	pool->ceil = between(draw, 0, 1);
	pool->window = draw->window;
	memcpy(pool->kernel, draw->kernel, sizeof(pool->kernel));
	formula->operands[0] = shape_text(draw, 0, between(draw, 1, 2), draw->sizes, draw->groups);
}

/* A window of a pool that holds only padding gives no finite number to differentiate. */
static bool gives_finite_numbers(const struct triga_graph *graph, int64_t count)
{
	static const float zeros[NOTATION_ELEMENTS];
	float y[MOST_OUTPUTS];

	expect_success(triga_graph_evaluate(graph, (const void *[]){ zeros, zeros, zeros },
					    (void *[]){ y }));
	for (int64_t i = 0; i < count; i++) {
		if (y[i] != 0)
			return false;
	}
	return true;
}

static bool is_small_and_sound(const struct formula *formula)
{
	const struct triga_value *operands[FORMULA_OPERANDS];
	struct triga_graph *graph = new_graph();
	const struct triga_value *y = formula_add(graph, formula, operands);
	int64_t count = triga_shape_elements(triga_value_shape(y));
	bool is_sound = y && count <= MOST_OUTPUTS &&
			triga_shape_elements(triga_value_shape(operands[0])) <= MOST_INPUTS;

	triga_graph_add_output(graph, y);
	is_sound = is_sound && gives_finite_numbers(graph, count);
	triga_graph_destroy(graph);
	return is_sound;
}

/* A failure gives the seed in place of a line. */
static void try_windows(enum triga_op op, size_t attrs_bytes,
			void (*draw_rest)(struct draw *draw, struct formula *formula))
{
	int wrong = 0;

	for (int seed = 1, done = 0; done < TRIALS; seed++) {
		struct draw draw = { seed };
		struct formula formula = { seed, op, &draw.attrs, attrs_bytes };

		assert_true(seed < 20 * TRIALS);
		draw_window(&draw);
		draw_rest(&draw, &formula);
		if (!is_small_and_sound(&formula))
			continue;
		wrong += !slopes_agree(&formula);
		done++;
	}
	assert_int_equal(wrong, 0);
}

static void convolutions(void **state)
{
	try_windows(TRIGA_OP_CONV, sizeof(struct triga_conv_attrs), draw_product);
}

static void transposed_convolutions(void **state)
{
	try_windows(TRIGA_OP_DECONV, sizeof(struct triga_deconv_attrs), draw_product);
}

static void pools(void **state)
{
	try_windows(TRIGA_OP_POOL, sizeof(struct triga_pool_attrs), draw_pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(convolutions),
		cmocka_unit_test(transposed_convolutions),
		cmocka_unit_test(pools),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
