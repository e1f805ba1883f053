// SPDX-License-Identifier: MIT
#include <math.h>

#include <triga/device.h>

#include "trial.h"

/* The error that one rounding may bring. That of float32 leaves room for fast algorithms. */
#define EPSILON_FLOAT32 0x1p-16
#define EPSILON_FLOAT16 0x1p-10
#define EPSILON_BFLOAT16 0x1p-7

static int create_sessions(struct trial *trial, const struct suite *suite,
			   struct triga_model *model, struct triga_runtime *runtime, bool strict)
{
	struct triga_session_options options = suite->args->session;
	int err;

	options.runtime = runtime;
	options.strict = strict;
	options.mix = TRIGA_MIX_ORDER;
	options.cache_dir = suite->cache_dir;
	options.no_cache = !suite->cache_dir;
	err = triga_session_create(model, &options, &trial->session);
	if (err)
		return err;
	if (triga_session_output_count(trial->session) > SAMPLE_MAX_TENSORS)
		return triga_fail(-E2BIG, "the case has too many outputs");
	return triga_session_create(model,
				    TRIGA_OPTIONS(triga_session_options,
						  .runtime = suite->reference, .no_cache = 1),
				    &trial->judge);
}

int trial_open(struct trial *trial, const struct suite *suite, struct sample *sample,
	       struct triga_runtime *runtime, bool strict)
{
	int err;

	*trial = (struct trial){ .sample = sample, .dice = sample->dice, .batch = 1 };
	err = suite_finish_sample(suite, sample, &trial->model);
	return err ? err : create_sessions(trial, suite, trial->model, runtime, strict);
}

int trial_open_twin(struct trial *trial, const struct suite *suite, const struct trial *first)
{
	*trial = (struct trial){ first->sample, { ~first->dice.state }, .batch = 1 };
	return create_sessions(trial, suite, first->model, triga_session_runtime(first->session),
			       true);
}

int trial_relax(struct trial *trial, const struct suite *suite)
{
	triga_session_destroy(trial->session);
	triga_session_destroy(trial->judge);
	trial->session = NULL;
	trial->judge = NULL;
	return create_sessions(trial, suite, trial->model, suite->runtime, false);
}

void trial_close(struct trial *trial)
{
	triga_session_destroy(trial->session);
	triga_session_destroy(trial->judge);
	triga_model_destroy(trial->model);
	for (size_t i = 0; i < SAMPLE_MAX_TENSORS; i++) {
		array_release(&trial->fed[i]);
		guarded_release(&trial->inputs[i]);
		guarded_release(&trial->outputs[i]);
	}
}

static int bind_anew(const struct trial *trial, struct triga_tensor *tensor, struct guarded *memory)
{
	int err = guarded_allocate(memory, triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED),
				   triga_type_bits(triga_tensor_type(tensor)) / 8, trial->runs % 2);

	return err ? err : triga_tensor_bind(tensor, memory->data, memory->bytes);
}

static int load_input(struct trial *trial, size_t index)
{
	struct triga_tensor *theirs = triga_session_input_at(trial->session, index);
	struct triga_tensor *ours = triga_session_input_at(trial->judge, index);
	struct triga_shape shape = *triga_tensor_shape(theirs);
	struct array *fed = &trial->fed[index];
	int err;

	if (trial->sample->dynamic && !index)
		shape.dims[0] = trial->batch;
	err = dice_fill(&trial->dice, trial->sample->ranges[index], trial->sample->halves,
			triga_tensor_type(theirs), &shape, fed);
	if (!err)
		err = triga_tensor_resize(ours, &shape);
	if (!err)
		err = triga_tensor_write(ours, fed->data, fed->bytes, TRIGA_LAYOUT_DECLARED);
	if (!err)
		err = triga_tensor_resize(theirs, &shape);
	if (!err)
		err = bind_anew(trial, theirs, &trial->inputs[index]);
	if (!err)
		memcpy(trial->inputs[index].data, fed->data, fed->bytes);
	return err;
}

int trial_load(struct trial *trial)
{
	struct triga_session *session = trial->session;
	int err = 0;

	for (size_t i = 0; !err && i < triga_session_input_count(session); i++)
		err = load_input(trial, i);
	if (err)
		return err;
	err = triga_session_prepare(session);
	if (err)
		return err == -EOPNOTSUPP ? CASE_DECLINED : triga_fail_in(err, "planning failed");
	for (size_t i = 0; !err && i < triga_session_output_count(session); i++)
		err = bind_anew(trial, triga_session_output_at(session, i), &trial->outputs[i]);
	trial->runs++;
	if (err || trial->sample->must_fail)
		return err;
	err = triga_session_run(trial->judge);
	return err ? triga_fail_in(err, "the reference failed") : 0;
}

static double epsilon_of(const struct sample *sample, enum triga_type type)
{
	if (!triga_type_is_float(type))
		return 0;
	if (type == TRIGA_BFLOAT16)
		return EPSILON_BFLOAT16;
	return sample->halves || type == TRIGA_FLOAT16 ? EPSILON_FLOAT16 : EPSILON_FLOAT32;
}

static const char *position_text(const struct triga_shape *shape, size_t index,
				 char text[TRIGA_SHAPE_TEXT])
{
	struct triga_shape position = *shape;

	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		position.dims[axis] = (int64_t)index % shape->dims[axis];
		index /= shape->dims[axis];
	}
	return triga_shape_text(&position, text);
}

static double root_mean_square(const struct array *array)
{
	size_t count = array_count(array), finite = 0;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		double number = array_number(array, i);

		finite += isfinite(number);
		sum += isfinite(number) ? number * number : 0;
	}
	return finite ? sqrt(sum / (double)finite) : 0;
}

static int compare(const struct array *got, const struct array *expected, double relative,
		   double magnitude)
{
	double absolute = relative * fmax(magnitude, root_mean_square(expected));
	size_t count = array_count(expected), wrong = 0, first = 0;
	char position[TRIGA_SHAPE_TEXT], shape[TRIGA_SHAPE_TEXT];

	for (size_t i = count; i-- > 0;) {
		double wanted = array_number(expected, i);

		if (array_distance(got, expected, i) >
		    (isfinite(wanted) ? absolute + relative * fabs(wanted) : 0)) {
			wrong++;
			first = i;
		}
	}
	if (!wrong)
		return 0;
	return triga_fail(-EDOM,
			  "%zu of %zu elements are wrong; %s of %s is %.9g, not %.9g within %.2g",
			  wrong, count, position_text(&expected->shape, first, position),
			  triga_shape_text(&expected->shape, shape), array_number(got, first),
			  array_number(expected, first),
			  absolute + relative * fabs(array_number(expected, first)));
}

static int check_output(const struct trial *trial, size_t index)
{
	const struct triga_tensor *tensor = triga_session_output_at(trial->session, index);
	double epsilon = epsilon_of(trial->sample, triga_tensor_type(tensor));
	struct array got = { 0 }, expected = { 0 };
	int err = guarded_check(&trial->outputs[index]);

	if (!err)
		err = array_numbers_from_tensor(&got, tensor);
	if (!err)
		err = array_numbers_from_tensor(&expected,
						triga_session_output_at(trial->judge, index));
	if (!err)
		err = compare(&got, &expected, epsilon * trial->sample->roundings,
			      trial->sample->magnitude);
	array_release(&got);
	array_release(&expected);
	return err ? triga_fail_in(err, "output %zu", index) : 0;
}

static int check_input(const struct trial *trial, size_t index)
{
	const struct guarded *memory = &trial->inputs[index];
	int err = guarded_check(memory);

	if (!err && memcmp(memory->data, trial->fed[index].data, memory->bytes) != 0)
		err = triga_fail(-EFAULT, "the device changed it");
	return err ? triga_fail_in(err, "input x%zu", index) : 0;
}

int trial_judge(const struct trial *trial)
{
	int err = 0;

	for (size_t i = 0; !err && i < triga_session_output_count(trial->session); i++)
		err = check_output(trial, i);
	for (size_t i = 0; !err && i < triga_session_input_count(trial->session); i++)
		err = check_input(trial, i);
	return err ? triga_fail_in(err, "run %u", trial->runs) : 0;
}

int trial_run(struct trial *trial)
{
	int err = trial_load(trial);

	if (err)
		return err;
	err = triga_session_run(trial->session);
	if (trial->sample->must_fail)
		return err ? 0 : triga_fail(-EPROTO, "the run succeeded, though it must fail");
	return err ? triga_fail_in(err, "run %u failed", trial->runs) : trial_judge(trial);
}

size_t trial_steps_on(const struct trial *trial, const char *device)
{
	size_t count = 0;

	for (size_t i = 0; i < triga_session_step_count(trial->session); i++)
		count += !strcmp(triga_step_device(triga_session_step(trial->session, i)), device);
	return count;
}

uint64_t trial_digest(const struct trial *trial)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < triga_session_output_count(trial->session); i++)
		digest = triga_hash(digest, trial->outputs[i].data, trial->outputs[i].bytes);
	return digest;
}
