// SPDX-License-Identifier: MIT
/* From gradients to new parameters: schedules, clipping and the update rules. */
#include <stddef.h>

#include "trainer.h"

#define SUMS 8
#define BIT(number) (1u << (number))

#define SGD BIT(TRIGA_OPTIMISER_SGD)
#define ADAMS (BIT(TRIGA_OPTIMISER_ADAM) | BIT(TRIGA_OPTIMISER_ADAMW))
#define PERIODIC (BIT(TRIGA_RATE_STEP) | BIT(TRIGA_RATE_COSINE))
#define ANY (~0u)

/* As in PyTorch, the clipped norm ends a little below the limit. */
#define NORM_EPSILON 1e-6

#define SETTING(field, ...)                                                        \
	{                                                                          \
#field, offsetof(struct triga_trainer_options, field), __VA_ARGS__ \
	}

static const struct setting {
	const char *name;
	size_t offset;
	unsigned int optimisers; /* on which it has an effect */
	unsigned int schedules;
	double below;
	double usual;
} settings[] = {
	SETTING(factor, ANY, PERIODIC, INFINITY),
	SETTING(rate, ANY, ~BIT(TRIGA_RATE_CUSTOM), INFINITY, 1e-3),
	SETTING(momentum, SGD, ANY, 1),
	SETTING(beta1, ADAMS, ANY, 1, 0.9),
	SETTING(beta2, ADAMS, ANY, 1, 0.999),
	SETTING(epsilon, ADAMS, ANY, INFINITY, 1e-8),
	SETTING(weight_decay, SGD | ADAMS, ANY, INFINITY),
	SETTING(clip_norm, ANY, ANY, INFINITY),
	SETTING(clip_value, ANY, ANY, INFINITY),
};

static int settle_number(struct triga_trainer_options *options, const struct setting *setting)
{
	double *number = (double *)((char *)options + setting->offset);

	if (!(*number >= 0 && *number < setting->below))
		return triga_fail(-EINVAL, "%s is %g, and not from 0 to below %g", setting->name,
				  *number, setting->below);
	if (*number == 0)
		*number = setting->usual;
	else if (!(setting->optimisers & BIT(options->optimiser)))
		return triga_fail(-EINVAL, "%s has no effect with this optimiser", setting->name);
	else if (!(setting->schedules & BIT(options->schedule)))
		return triga_fail(-EINVAL, "%s has no effect with this schedule", setting->name);
	return 0;
}

static int check_choices(const struct triga_trainer_options *options)
{
	bool has_own_rule = options->optimiser == TRIGA_OPTIMISER_CUSTOM;
	bool has_own_rate = options->schedule == TRIGA_RATE_CUSTOM;

	if (options->optimiser > TRIGA_OPTIMISER_CUSTOM)
		return triga_fail(-EINVAL, "%u is not an optimiser", options->optimiser);
	if (options->schedule > TRIGA_RATE_CUSTOM)
		return triga_fail(-EINVAL, "%u is not a schedule", options->schedule);
	if (has_own_rule != !!options->update || (options->state_count && !has_own_rule))
		return triga_fail(-EINVAL, "update and state_count go with the custom optimiser");
	if (options->state_count > TRIGA_MAX_OPTIMISER_STATES)
		return triga_fail(-E2BIG, "state_count is %u, but the limit is %d",
				  options->state_count, TRIGA_MAX_OPTIMISER_STATES);
	if (has_own_rate != !!options->rate_at || (options->warmup_steps && has_own_rate))
		return triga_fail(-EINVAL,
				  "rate_at goes with the custom schedule, which takes no warm-up");
	if (!(PERIODIC & BIT(options->schedule)) != !options->period)
		return triga_fail(-EINVAL, "a period goes with the step and cosine schedules");
	return 0;
}

int optimiser_settle(struct triga_trainer_options *options)
{
	int err = check_choices(options);

	for (size_t i = 0; i < ARRAY_SIZE(settings) && !err; i++)
		err = settle_number(options, &settings[i]);
	if (err)
		return triga_fail_in(err, "trainer options");
	if (options->schedule == TRIGA_RATE_STEP && options->factor == 0)
		options->factor = 0.1;
	if (options->optimiser == TRIGA_OPTIMISER_SGD)
		options->state_count = options->momentum != 0;
	else if (ADAMS & BIT(options->optimiser))
		options->state_count = 2;
	return 0;
}

static double rate_at(const struct triga_trainer_options *options, uint64_t step)
{
	uint64_t since = step - options->warmup_steps;
	uint64_t periods = options->period ? since / options->period : 0;
	double left;

	if (options->rate_at)
		return options->rate_at(options->user, step);
	if (step < options->warmup_steps)
		return options->rate * (double)(step + 1) / (double)options->warmup_steps;
	if (options->schedule != TRIGA_RATE_COSINE)
		return options->rate * pow(options->factor, (double)periods);
	left = periods ? 0 : (1 + cos(M_PI * (double)since / (double)options->period)) / 2;
	return options->rate * (options->factor + (1 - options->factor) * left);
}

double squares_of(const float *numbers, size_t count)
{
	double sums[SUMS] = { 0 }, total = 0;
	size_t at = 0;

	for (; at + SUMS <= count; at += SUMS) {
		for (int i = 0; i < SUMS; i++)
			sums[i] += (double)numbers[at + i] * numbers[at + i];
	}
	for (; at < count; at++)
		total += (double)numbers[at] * numbers[at];
	for (int i = 0; i < SUMS; i++)
		total += sums[i];
	return total;
}

static void clip(float *gradient, size_t count, float factor, float limit)
{
	for (size_t i = 0; i < count; i++) {
		float number = gradient[i] * factor;

		number = number < limit ? number : limit;
		gradient[i] = number > -limit ? number : -limit;
	}
}

int optimiser_prepare(struct triga_trainer *trainer, struct triga_metrics *metrics)
{
	const struct triga_trainer_options *options = &trainer->options;
	const struct triga_net *net = trainer->net;
	double squares = 0, factor = 1;

	for (size_t i = 0; i < net->parameter_count; i++) {
		if (trainer->slots[i].has_gradient)
			squares += squares_of(trainer->slots[i].gradient, net->parameters[i].count);
		if (!isfinite(squares))
			return triga_fail(-EDOM, "the gradient of \"%s\" is not finite",
					  net->parameters[i].name);
	}
	metrics->gradient_norm = sqrt(squares);
	metrics->rate = rate_at(options, trainer->steps);
	if (!(metrics->rate >= 0 && isfinite(metrics->rate)))
		return triga_fail(-EINVAL, "the schedule gives a rate of %g", metrics->rate);
	if (options->clip_norm != 0)
		factor = fmin(1, options->clip_norm / (metrics->gradient_norm + NORM_EPSILON));
	for (size_t i = 0; i < net->parameter_count; i++) {
		if (trainer->slots[i].has_gradient && (factor < 1 || options->clip_value != 0))
			clip(trainer->slots[i].gradient, net->parameters[i].count, (float)factor,
			     options->clip_value != 0 ? (float)options->clip_value : INFINITY);
	}
	return 0;
}

static int sgd(void *user, const struct triga_update *update)
{
	float *restrict weights = update->weights;
	float *restrict velocity = update->state;
	const float *restrict gradient = update->gradient;
	const struct triga_trainer_options *options = user;
	float decay = (float)options->weight_decay, momentum = (float)options->momentum;
	float rate = (float)update->rate;
	size_t count = update->count;

	for (size_t i = 0; !options->state_count && i < count; i++)
		weights[i] -= rate * (gradient[i] + decay * weights[i]);
	for (size_t i = 0; options->state_count && i < count; i++) {
		velocity[i] = momentum * velocity[i] + (gradient[i] + decay * weights[i]);
		weights[i] -= rate * velocity[i];
	}
	return 0;
}

/* Kingma and Ba, 2015; with the decay apart, Loshchilov and Hutter, 2019. */
static int adam(void *user, const struct triga_update *update)
{
	float *restrict means = update->state;
	float *restrict squares = update->state + update->count;
	float *restrict weights = update->weights;
	const struct triga_trainer_options *options = user;
	bool decays_apart = options->optimiser == TRIGA_OPTIMISER_ADAMW;
	float decay = decays_apart ? 0 : (float)options->weight_decay;
	float kept = decays_apart ? (float)(1 - update->rate * options->weight_decay) : 1;
	double updates = (double)update->step + 1;
	float stride = (float)(update->rate / (1 - pow(options->beta1, updates)));
	float unbias = (float)(1 / sqrt(1 - pow(options->beta2, updates)));
	float mean_share = (float)(1 - options->beta1), square_share = (float)(1 - options->beta2);
	float epsilon = (float)options->epsilon;
	size_t count = update->count;

	for (size_t i = 0; i < count; i++) {
		float gradient = update->gradient[i] + decay * weights[i];

		means[i] += mean_share * (gradient - means[i]);
		squares[i] += square_share * (gradient * gradient - squares[i]);
		weights[i] = kept * weights[i] -
			     stride * means[i] / (sqrtf(squares[i]) * unbias + epsilon);
	}
	return 0;
}

int optimiser_update(struct triga_trainer *trainer, double rate)
{
	struct triga_trainer_options *options = &trainer->options;
	triga_update_fn rule = options->update					 ?:
				       options->optimiser == TRIGA_OPTIMISER_SGD ? sgd :
										   adam;

	for (size_t i = 0; i < trainer->net->parameter_count; i++) {
		const struct parameter *parameter = &trainer->net->parameters[i];
		struct slot *slot = &trainer->slots[i];
		struct triga_update update = {
			.size = sizeof(update),
			.name = parameter->name,
			.count = parameter->count,
			.weights = parameter->data,
			.gradient = slot->gradient,
			.state = slot->state,
			.step = slot->updates,
			.rate = rate,
		};
		int err;

		if (!slot->has_gradient)
			continue;
		err = rule(options->update ? options->user : options, &update);
		if (err > 0)
			err = triga_fail(-EINVAL, "the rule returned %d", err);
		if (err)
			return triga_fail_in(err, "updating \"%s\"", parameter->name);
		slot->updates++;
	}
	return 0;
}
