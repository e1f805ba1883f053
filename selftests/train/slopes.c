// SPDX-License-Identifier: MIT
/* Finite differences, and the three ways to a gradient that are held to them. */
#include <math.h>
#include <stdio.h>

#include <triga/train.h>

#include "sessions.h"
#include "slopes.h"

/* Seeded numbers lie on a grid, so that they and a step from them are exact in float32. */
#define GRID 0x1p-16
#define STEP 0x1p-20
#define FLOAT64_TOLERANCE 1e-6
#define FLOAT32_TOLERANCE 2e-4
#define ALL_OPERANDS ((1u << FORMULA_OPERANDS) - 1)

/* The weights of the loss come after the operands. */
#define WEIGHTS FORMULA_OPERANDS

struct trial {
	const struct formula *formula;
	unsigned int floats; /* a bit for each operand that has a gradient */
	unsigned int seed;
	struct notated tensors[FORMULA_OPERANDS + 1];
	double slopes[FORMULA_OPERANDS][NOTATION_ELEMENTS];
};

/* A graph of a trial, with the data of its inputs. */
struct built {
	struct triga_graph *graph;
	enum triga_type type;
	const struct triga_value *operands[FORMULA_OPERANDS];
	const struct notated *inputs[FORMULA_OPERANDS + 1];
	size_t input_count;
};

#define for_each_operand(i, mask)                                                                  \
	for (unsigned int i##_left = (mask), i; i##_left && ((i) = __builtin_ctz(i##_left), true); \
	     i##_left &= i##_left - 1)

static int64_t count_of(const struct notated *tensor)
{
	return triga_shape_elements(&tensor->shape);
}

static void fill(struct notated *tensor, double low, double high, unsigned int *seed)
{
	assert_in_range(count_of(tensor), 0, NOTATION_ELEMENTS);
	tensor->has_data = true;
	for (int64_t i = 0; i < count_of(tensor); i++) {
		double number = low + (high - low) * rand_r(seed) / RAND_MAX;

		tensor->reals[i] = (floor(number / GRID) + 0.5) * GRID;
	}
}

static void parse_floats(const char *text, struct notated *tensor, unsigned int *seed)
{
	const char *bounds = strstr(text, " in ");
	char typed[256], *end;
	double low = -2, high = 2;

	snprintf(typed, sizeof(typed), "float64%s", text);
	notation_parse(typed, tensor);
	if (bounds) {
		low = strtod(bounds + strlen(" in "), &end);
		high = strtod(end, NULL);
	}
	if (!tensor->has_data)
		fill(tensor, low, high, seed);
}

static struct trial *trial_create(const struct formula *formula)
{
	struct trial *trial = test_calloc(1, sizeof(*trial));

	trial->formula = formula;
	trial->seed = 1;
	for (int i = 0; i < FORMULA_OPERANDS; i++) {
		const char *text = formula->operands[i];

		if (text && *text == '[') {
			parse_floats(text, &trial->tensors[i], &trial->seed);
			trial->floats |= 1u << i;
		} else if (text) {
			notation_parse(text, &trial->tensors[i]);
		}
	}
	return trial;
}

static const struct triga_value *add_input(struct built *built, const struct notated *tensor)
{
	bool is_float = triga_type_is_float(tensor->type);

	built->inputs[built->input_count++] = tensor;
	return triga_graph_add_input(built->graph, NULL, is_float ? built->type : TRIGA_INT64,
				     &tensor->shape);
}

static const struct triga_value *add_result(const struct formula *formula, struct built *built)
{
	const struct triga_value *outputs[3];
	size_t count = FORMULA_OPERANDS;

	if (formula->build)
		return formula->build(built->graph, built->operands);
	while (!formula->operands[count - 1])
		count--;
	return triga_graph_add_node(built->graph, formula->op, formula->attrs, formula->attrs_bytes,
				    built->operands, count, outputs);
}

/* The operands of @inputs are inputs, and others that are still missing are constants. */
static const struct triga_value *add_formula(const struct trial *trial, struct built *built,
					     unsigned int inputs)
{
	for (int i = 0; i < FORMULA_OPERANDS; i++) {
		const struct notated *tensor = &trial->tensors[i];
		const struct triga_value *value;

		if (!tensor->type || built->operands[i])
			continue;
		value = inputs >> i & 1 ? add_input(built, tensor) :
					  notation_add(built->graph, tensor);
		built->operands[i] = triga_graph_add_cast(
			built->graph, value, trial->floats >> i & 1 ? built->type : tensor->type);
	}
	return triga_graph_add_cast(built->graph, add_result(trial->formula, built), built->type);
}

/* Indices and conditions may come at run time too, unlike operands that decide a shape. */
static unsigned int possible_inputs(const struct trial *trial)
{
	enum triga_op op = trial->formula->op;

	if (op == TRIGA_OP_GATHER || op == TRIGA_OP_SCATTER || op == TRIGA_OP_SELECT)
		return ALL_OPERANDS;
	return trial->floats;
}

static int evaluate(const struct built *built, void *const *outputs)
{
	const void *inputs[FORMULA_OPERANDS + 1] = { 0 };

	for (size_t i = 0; i < built->input_count; i++)
		inputs[i] = built->inputs[i]->reals;
	return triga_graph_evaluate(built->graph, inputs, outputs);
}

static double slope_at(const struct built *built, const struct notated *weights, double *number)
{
	static double above[NOTATION_ELEMENTS], below[NOTATION_ELEMENTS];
	double centre = *number, sum = 0;

	*number = centre + STEP;
	expect_success(evaluate(built, (void *[]){ above }));
	*number = centre - STEP;
	expect_success(evaluate(built, (void *[]){ below }));
	*number = centre;
	for (int64_t i = 0; i < count_of(weights); i++)
		sum += weights->reals[i] * (above[i] - below[i]);
	return sum / (2 * STEP);
}

static int measure_slopes(struct trial *trial)
{
	struct built built = { new_graph(), TRIGA_FLOAT64 };
	const struct triga_value *result = add_formula(trial, &built, trial->floats);
	struct notated *weights = &trial->tensors[WEIGHTS];
	int err;

	triga_graph_add_output(built.graph, result);
	err = triga_graph_status(built.graph);
	if (!err) {
		weights->type = TRIGA_FLOAT64;
		weights->shape = *triga_value_shape(result);
		fill(weights, -1, 1, &trial->seed);
	}
	for_each_operand(i, err ? 0 : trial->floats) {
		struct notated *x = &trial->tensors[i];

		for (int64_t at = 0; at < count_of(x); at++)
			trial->slopes[i][at] = slope_at(&built, weights, &x->reals[at]);
	}
	triga_graph_destroy(built.graph);
	return err;
}

static int compare(const struct trial *trial, unsigned int operand, const void *gradient,
		   enum triga_type type)
{
	double tolerance = type == TRIGA_FLOAT64 ? FLOAT64_TOLERANCE : FLOAT32_TOLERANCE;

	for (int at = 0; at < count_of(&trial->tensors[operand]); at++) {
		double slope = trial->slopes[operand][at];
		double actual = type == TRIGA_FLOAT64 ? ((const double *)gradient)[at] :
							((const float *)gradient)[at];

		if (!(fabs(actual - slope) <= tolerance * (1 + fabs(slope))))
			return triga_fail(-EDOM, "operand %u has %.9g at %d, not %.9g", operand,
					  actual, at, slope);
	}
	return 0;
}

/* The outputs are the gradients of the floats among @inputs. */
static int add_gradients(const struct trial *trial, struct built *built, unsigned int inputs)
{
	const struct triga_value *values[FORMULA_OPERANDS] = { 0 }, *gradients[FORMULA_OPERANDS];
	const struct triga_value *loss = add_formula(trial, built, inputs);
	size_t count = 0;
	int err;

	loss = triga_graph_add_binary(built->graph, TRIGA_MUL, loss,
				      add_input(built, &trial->tensors[WEIGHTS]));
	for_each_operand(i, inputs & trial->floats)
		values[count++] = built->operands[i];
	err = triga_graph_add_gradients(built->graph, loss, values, count, NULL, gradients);
	for (size_t i = 0; i < count && !err; i++) {
		if (triga_value_type(gradients[i]) != built->type ||
		    !triga_shape_equal(triga_value_shape(gradients[i]),
				       triga_value_shape(values[i])))
			return triga_fail(-EDOM, "gradient %zu has another type or shape", i);
		triga_graph_add_output(built->graph, gradients[i]);
	}
	return err;
}

static int check_reference(const struct trial *trial, unsigned int inputs)
{
	static double gradients[FORMULA_OPERANDS][NOTATION_ELEMENTS];
	struct built built = { new_graph(), TRIGA_FLOAT64 };
	void *outputs[FORMULA_OPERANDS] = { 0 };
	size_t count = 0;
	int err;

	for_each_operand(i, inputs & trial->floats)
		outputs[count++] = gradients[i];
	err = add_gradients(trial, &built, inputs) ?: evaluate(&built, outputs);
	for_each_operand(i, inputs & trial->floats)
		err = err ?: compare(trial, i, gradients[i], TRIGA_FLOAT64);
	triga_graph_destroy(built.graph);
	return err ? triga_fail_in(err, "in float64, with the inputs %#x", inputs) : 0;
}

/* Valid until the next call. */
static const void *narrowed(const struct notated *tensor)
{
	static float floats[NOTATION_ELEMENTS];

	if (!triga_type_is_float(tensor->type))
		return tensor->ints;
	for (int64_t i = 0; i < count_of(tensor); i++)
		floats[i] = (float)tensor->reals[i];
	return floats;
}

static int run_session(const struct trial *trial, const struct built *built,
		       struct triga_session *session)
{
	static float gradient[NOTATION_ELEMENTS];
	size_t count = 0;
	int err = 0;

	for (size_t i = 0; i < built->input_count && !err; i++) {
		struct triga_tensor *input = triga_session_input_at(session, i);

		err = triga_tensor_write(input, narrowed(built->inputs[i]),
					 triga_tensor_bytes(input, TRIGA_LAYOUT_DECLARED),
					 TRIGA_LAYOUT_DECLARED);
	}
	err = err ?: triga_session_run(session);
	for_each_operand(i, trial->floats) {
		err = err   ?:
			      triga_tensor_read(triga_session_output_at(session, count++), gradient,
						sizeof(gradient), TRIGA_LAYOUT_DECLARED);
		err = err ?: compare(trial, i, gradient, TRIGA_FLOAT32);
	}
	return err;
}

static int check_session(const struct trial *trial)
{
	struct built built = { new_graph(), TRIGA_FLOAT32 };
	struct triga_session *session;
	int err;

	expect_success(add_gradients(trial, &built, possible_inputs(trial)));
	session = session_of(model_of(built.graph),
			     SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "cpu",
										.threads = 1)));
	err = run_session(trial, &built, session);
	triga_session_destroy(session);
	return err ? triga_fail_in(err, "in a session") : 0;
}

/* The operands are parameters, and the weights of the loss are the one sample of a batch. */
static struct triga_net *net_of(const struct trial *trial, const struct triga_shape *sample)
{
	struct triga_reduce_attrs sum = { TRIGA_REDUCE_SUM };
	struct built built = { .type = TRIGA_FLOAT32 };
	const struct triga_value *weights, *loss;
	struct triga_net *net;

	expect_success(triga_net_create(NULL, &net));
	built.graph = triga_net_graph(net);
	weights = triga_graph_add_input(built.graph, "weights", TRIGA_FLOAT32, sample);
	for_each_operand(i, trial->floats) {
		const struct notated *x = &trial->tensors[i];

		built.operands[i] = triga_net_add_parameter(net, (char[]){ 'a' + i, 0 }, &x->shape,
							    narrowed(x), 0);
	}
	loss = triga_graph_add_reshape(built.graph, add_formula(trial, &built, 0), sample);
	loss = triga_graph_add_binary(built.graph, TRIGA_MUL, loss, weights);
	triga_graph_add_output(built.graph, loss);
	expect_success(
		triga_net_set_loss(net, TRIGA_ADD_NODE(built.graph, TRIGA_OP_REDUCE, &sum, loss)));
	return net;
}

static int check_trainer(const struct trial *trial)
{
	struct triga_field field = { TRIGA_FLOAT32,
				     .shape = *TRIGA_SHAPE(1, count_of(&trial->tensors[WEIGHTS])) };
	struct triga_net *net = net_of(trial, &field.shape);
	struct triga_trainer *trainer;
	size_t count = 0;
	int err;

	expect_success(triga_trainer_create(
		net, TRIGA_OPTIONS(triga_trainer_options, .runtime = RUNTIME_OPTIONS(.threads = 1)),
		&trainer));
	field.data = narrowed(&trial->tensors[WEIGHTS]);
	err = triga_trainer_step(trainer, TRIGA_OPTIONS(triga_batch, &field, 1), NULL);
	for_each_operand(i, err ? 0 : trial->floats) {
		static const float zeros[NOTATION_ELEMENTS];
		const float *gradient = triga_trainer_gradient(trainer, count++);

		err = err ?: compare(trial, i, gradient ?: zeros, TRIGA_FLOAT32);
	}
	triga_trainer_destroy(trainer);
	triga_net_destroy(net);
	return err ? triga_fail_in(err, "in a trainer") : 0;
}

/* It refuses an empty parameter, and a loss that depends on none. */
static bool suits_a_trainer(const struct trial *trial)
{
	bool has_slope = false;

	for_each_operand(i, trial->floats) {
		if (!count_of(&trial->tensors[i]))
			return false;
		for (int64_t at = 0; at < count_of(&trial->tensors[i]); at++)
			has_slope |= trial->slopes[i][at] != 0;
	}
	return has_slope;
}

bool slopes_agree(const struct formula *formula)
{
	struct trial *trial = trial_create(formula);
	int err = measure_slopes(trial) ?: check_reference(trial, possible_inputs(trial));

	assert_int_not_equal(trial->floats, 0);
	for_each_operand(i, trial->floats)
		err = err ?: check_reference(trial, 1u << i);
	err = err ?: check_session(trial);
	if (!err && suits_a_trainer(trial))
		err = check_trainer(trial);
	if (err)
		print_error("line %d, on %s: %s\n", formula->line, formula->operands[0],
			    triga_error());
	test_free(trial);
	return !err;
}

const struct triga_value *formula_add(struct triga_graph *graph, const struct formula *formula,
				      const struct triga_value *operands[FORMULA_OPERANDS])
{
	struct trial *trial = trial_create(formula);
	struct built built = { graph, TRIGA_FLOAT32 };
	const struct triga_value *result = add_formula(trial, &built, trial->floats);

	memcpy(operands, built.operands, sizeof(built.operands));
	test_free(trial);
	return result;
}
