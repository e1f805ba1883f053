// SPDX-License-Identifier: MIT
/* Each flag, and how its value is read. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "flags.h"

int64_t take_count(const char **text)
{
	int64_t count;
	char *end;

	if (!isdigit((unsigned char)**text))
		return -1;
	errno = 0;
	count = strtoll(*text, &end, 10);
	*text = end;
	return errno ? -1 : count;
}

bool read_dims(const char *text, struct triga_shape *shape)
{
	*shape = (struct triga_shape){ 0 };
	while (shape->rank < TRIGA_MAX_RANK) {
		int64_t dim = take_count(&text);

		if (dim < 0)
			return false;
		shape->dims[shape->rank++] = dim;
		if (*text != 'x')
			return !*text;
		text++;
	}
	return false;
}

bool args_split_shape(const char *text, size_t *name_bytes, struct triga_shape *shape)
{
	const char *equals = strrchr(text, '=');

	*name_bytes = equals ? equals - text : 0;
	return equals != text && read_dims(equals ? equals + 1 : text, shape);
}

static int parse_switch(const struct flag *flag, const char *text, void *field)
{
	*(uint32_t *)field = 1;
	return 0;
}

static int parse_text(const struct flag *flag, const char *text, void *field)
{
	*(const char **)field = text;
	return 0;
}

static int parse_word(const struct flag *flag, const char *text, void *field)
{
	struct words *words = field;
	const char **items = reallocarray(words->items, words->count + 2, sizeof(*items));

	if (!items)
		return fail_no_memory();
	items[words->count++] = text;
	items[words->count] = NULL;
	words->items = items;
	return 0;
}

static int parse_count(const struct flag *flag, const char *text, void *field)
{
	int64_t count = take_count(&text);

	if (*text || count < 1 || count > flag->most)
		return triga_fail(-EINVAL, "a whole number from 1 to %u", flag->most);
	*(uint32_t *)field = count;
	return 0;
}

int parse_choice(const struct flag *flag, const char *text, void *field)
{
	const char *choice = flag->value;

	for (uint32_t place = 0; *choice; place++) {
		size_t length = strcspn(choice, "|");

		if (strlen(text) == length && !strncmp(text, choice, length)) {
			*(uint32_t *)field = place;
			return 0;
		}
		choice += length + (choice[length] == '|');
	}
	return triga_fail(-EINVAL, "one of %s", flag->value);
}

static int parse_priority(const struct flag *flag, const char *text, void *field)
{
	uint32_t place = 0;
	int err = parse_choice(flag, text, &place);

	*(int32_t *)field = TRIGA_PRIORITY_LOW + (int32_t)place;
	return err;
}

static int parse_shape(const struct flag *flag, const char *text, void *field)
{
	struct triga_shape shape;
	size_t name_bytes;

	if (!args_split_shape(text, &name_bytes, &shape))
		return triga_fail(-EINVAL, "up to %d dimensions, as in NAME=1x3x224x224",
				  TRIGA_MAX_RANK);
	return parse_word(flag, text, field);
}

int parse_numbers(const struct flag *flag, const char *text, void *field)
{
	struct channel_numbers *list = field;

	for (list->count = 0; list->count < IMAGE_COLOURS;) {
		size_t length = strspn(text, "0123456789+-.eE");
		char *end;
		double number = strtod(text, &end);

		if (!length || end != text + length || !isfinite(number))
			break;
		list->numbers[list->count++] = number;
		if (!*end && list->count != 2)
			return 0;
		if (*end != ',')
			break;
		text = end + 1 + (end[1] == ' ');
	}
	return triga_fail(-EINVAL, "1 or 3 numbers divided by commas");
}

static int parse_tolerance(const struct flag *flag, const char *text, void *field)
{
	struct channel_numbers list;

	if (parse_numbers(flag, text, &list) || list.count != 1 || list.numbers[0] <= 0)
		return triga_fail(-EINVAL, "a number above 0");
	*(double *)field = list.numbers[0];
	return 0;
}

static int parse_budget(const struct flag *flag, const char *text, void *field)
{
	*(double *)field = INFINITY;
	if (strcmp(text, "none") != 0 && parse_tolerance(flag, text, field))
		return fail_more(", or none");
	return 0;
}

static int parse_percentile(const struct flag *flag, const char *text, void *field)
{
	const double *percentile = field;

	if (parse_tolerance(flag, text, field) || *percentile <= 50 || *percentile > 100)
		return triga_fail(-EINVAL, "a number above 50, up to 100");
	return 0;
}

/* In the options, 0 is the default. */
static int parse_amount(const struct flag *flag, const char *text, void *field)
{
	struct channel_numbers list;

	if (parse_numbers(flag, text, &list) || list.count != 1 || list.numbers[0] < 0)
		return triga_fail(-EINVAL, "a number from 0 on");
	*(double *)field = list.numbers[0] > 0 ? list.numbers[0] : -1;
	return 0;
}

static int parse_held_share(const struct flag *flag, const char *text, void *field)
{
	if (parse_amount(flag, text, field) || *(double *)field >= 1)
		return triga_fail(-EINVAL, "a number from 0 to below 1");
	return 0;
}

static int parse_share(const struct flag *flag, const char *text, void *field)
{
	if (parse_tolerance(flag, text, field) || *(double *)field > 1)
		return triga_fail(-EINVAL, "a number above 0, up to 1");
	return 0;
}

static int parse_seed(const struct flag *flag, const char *text, void *field)
{
	int64_t seed = take_count(&text);

	if (*text || seed < 0 || seed > UINT32_MAX)
		return triga_fail(-EINVAL, "a whole number from 0 to %u", UINT32_MAX);
	*(uint32_t *)field = seed;
	return 0;
}

static int parse_schedule(const struct flag *flag, const char *text, void *field)
{
	static const struct flag schedules = { .value = "cosine|step|constant" };

	return parse_choice(&schedules, text, field);
}

static int parse_block_size(const struct flag *flag, const char *text, void *field)
{
	const uint32_t *size = field;

	if (parse_count(flag, text, field) || *size < 16 || *size & (*size - 1))
		return triga_fail(-EINVAL, "a power of two from 16 to %u", flag->most);
	return 0;
}

static int parse_mode(const struct flag *flag, const char *text, void *field)
{
	static const struct flag modes = { .value = "int8|weights-int8|weights-int4|weights-fp16" };

	return parse_choice(&modes, text, field);
}

static int parse_method(const struct flag *flag, const char *text, void *field)
{
	static const struct flag methods = { .value = "auto|minmax|percentile|kl|mse" };

	return parse_choice(&methods, text, field);
}

/* The library checks a list against the machine. */
static int parse_cores(const struct flag *flag, const char *text, void *field)
{
	static const struct flag kinds = { .value = "all|big|little" };
	struct triga_runtime_options *runtime = field;
	bool is_list = isdigit((unsigned char)*text) && !text[strspn(text, "0123456789,-")];

	runtime->cpus = is_list ? text : NULL;
	runtime->cores = TRIGA_CORES_ALL;
	if (is_list)
		return 0;
	if (parse_choice(&kinds, text, &runtime->cores))
		return fail_more(", or a list such as 0-3,6");
	return 0;
}

/* These three get all of struct args. */
static int parse_goal(const struct flag *flag, const char *text, void *field)
{
	struct args *args = field;

	args->goal_given = true;
	return parse_choice(flag, text, &args->session.goal);
}

static int parse_mix(const struct flag *flag, const char *text, void *field)
{
	static const struct flag mixes = { .value = "auto|order|force" };
	static const char seeded[] = "force:";
	struct args *args = field;
	int64_t seed;

	args->mix_given = true;
	args->session.mix_seed = 0;
	if (strncmp(text, seeded, strlen(seeded)) != 0)
		return parse_choice(&mixes, text, &args->session.mix);
	text += strlen(seeded);
	seed = take_count(&text);
	if (*text || seed < 0 || seed > UINT32_MAX)
		return triga_fail(-EINVAL, "a seed from 0 to %u after \"force:\"", UINT32_MAX);
	args->session.mix = TRIGA_MIX_FORCE;
	args->session.mix_seed = seed;
	return 0;
}

static int parse_pin(const struct flag *flag, const char *text, void *field)
{
	struct args *args = field;
	int err = pins_add(&args->pins, text);

	args->session.pins = args->pins.items;
	return err;
}

/* To the library 0 is the default. */
static int parse_trial(const struct flag *flag, const char *text, void *field)
{
	int64_t ms = take_count(&text);

	if (*text || ms < 0 || ms > flag->most)
		return triga_fail(-EINVAL, "a whole number from 0 to %u", flag->most);
	*(int32_t *)field = ms ? (int32_t)ms : -1;
	return 0;
}

#define FIELD(name) offsetof(struct args, name)

/* Choices are in the order of the field's enumeration. */
const struct flag flags[] = {
	{ "input", "[NAME=]FILE", FLAGS_INPUT, parse_word, FIELD(inputs),
	  "a .npy, ONNX .pb, PNG or JPEG file; may repeat", .letter = 'i' },
	{ "output", "NAME", FLAGS_INPUT, parse_word, FIELD(outputs),
	  "any tensor to compute; may repeat" },
	{ "output-dir", "DIR", FLAGS_RUN, parse_text, FIELD(folder),
	  "write DIR/<index>_<name>.npy for each output", .letter = 'o' },
	{ "labels", "FILE", FLAGS_RUN, parse_text, FIELD(labels),
	  "print the top classes; FILE has a name per line" },
	{ "top", "N", FLAGS_RUN, parse_count, FIELD(top),
	  "print so many (5); alone, by the model's names", .most = 1000000 },
	{ "runs", "N", FLAGS_BENCH, parse_count, FIELD(runs), "how many frames to time (50)",
	  .most = 10000000 },
	{ "in-flight", "N", FLAGS_BENCH, parse_count, FIELD(in_flight),
	  "frames at once, each on its own session (1)", .most = TRIGA_MAX_STREAM_FRAMES },
	{ "ops", NULL, FLAGS_BENCH, parse_switch, FIELD(ops), "also time each op" },
	{ "tolerance", "E", FLAGS_COMPARE, parse_tolerance, FIELD(tolerance),
	  "the error allowed (1e-3; in 16 bits, 2e-2)" },
	{ "trials", "N", FLAGS_CONFORM, parse_count, FIELD(trials), "run N times as many cases (1)",
	  .most = 100000 },
	{ "seed", "N", FLAGS_CONFORM, parse_count, FIELD(seed), "of the shapes and data (1)",
	  .most = INT32_MAX },
	{ "case", "NAME[/N]", FLAGS_CONFORM, parse_text, FIELD(only),
	  "only the checks NAME and NAME-*, or one case" },
	{ "timeout", "SECONDS", FLAGS_CONFORM, parse_count, FIELD(timeout_s),
	  "after which a case counts as hung (60)", .most = 1000000 },
	{ "interval-ms", "N", FLAGS_TOP, parse_count, FIELD(interval_ms),
	  "the time between samples (1000)", .most = 3600000 },
	{ "samples", "N", FLAGS_TOP, parse_count, FIELD(samples), "end after N samples (never)",
	  .most = INT32_MAX },
	{ "file", "FILE", FLAGS_TRACE, parse_text, FIELD(file), "where to write the trace",
	  .letter = 'o' },
	{ "pid", "PID", FLAGS_TRACE, parse_count, FIELD(pid), "attach to a running process",
	  .most = INT32_MAX },
	{ "all", NULL, FLAGS_TRACE, parse_switch, FIELD(all),
	  "attach to all that use Triga, now and later" },
	{ "trigger-ms", "N", FLAGS_TRACE, parse_count, FIELD(trigger_ms),
	  "keep only the seconds round runs longer than N ms", .most = 1000000000 },
	{ "each-op", NULL, FLAGS_TRACE, parse_switch, FIELD(each_op),
	  "time each op, even where that slows a device" },
	{ "file", "FILE", FLAGS_CONVERT, parse_text, FIELD(file), "where to write the model",
	  .letter = 'o' },
	{ "keep-tensors", NULL, FLAGS_CONVERT, parse_switch, FIELD(save.keep_tensors),
	  "keep every inner tensor that has a name" },
	{ "devices", "LIST", FLAGS_CONVERT, parse_text, FIELD(runtime.devices),
	  "compile for these, which need not be present" },
	{ "target", "NAME", FLAGS_CONVERT, parse_text, FIELD(target),
	  "the chip or firmware (the plug-in's choice)" },
	{ "shape", "[NAME=]1x3x224x224", FLAGS_CONVERT, parse_shape, FIELD(shapes),
	  "fix a dynamic input, to compile; may repeat" },
	{ "precision", "normal|high|low", FLAGS_CONVERT, parse_choice, FIELD(session.precision),
	  "to compile with; runs must allow it (normal)" },
	{ "job-us", "N", FLAGS_CONVERT, parse_count, FIELD(session.job_us),
	  "compile jobs of about N microseconds", .most = 1000000000 },
	{ "strict", NULL, FLAGS_CONVERT, parse_switch, FIELD(session.strict),
	  "fail unless a device takes every node" },
	{ "raw", NULL, FLAGS_CONVERT, parse_switch, FIELD(raw),
	  "write only the device's own blob" },
	{ "file", "FILE", FLAGS_QUANTIZE, parse_text, FIELD(file), "where to write the model",
	  .letter = 'o' },
	{ "mode", "MODE", FLAGS_QUANTIZE, parse_mode, FIELD(quantize.mode),
	  "what becomes narrow (int8)" },
	{ "calibrate", "DIR", FLAGS_QUANTIZE, parse_text, FIELD(folder), "a folder of samples" },
	{ "samples", "N", FLAGS_QUANTIZE, parse_count, FIELD(samples),
	  "use at most N of them, spread evenly (all)", .most = INT32_MAX },
	{ "input", "[NAME=]FILE", FLAGS_QUANTIZE, parse_word, FIELD(inputs),
	  "an input that all samples share; may repeat", .letter = 'i' },
	{ "method", "METHOD", FLAGS_QUANTIZE, parse_method, FIELD(quantize.method),
	  "how a tensor's range is chosen (auto)" },
	{ "percentile", "P", FLAGS_QUANTIZE, parse_percentile, FIELD(quantize.percentile),
	  "where that method cuts each end (99.99)" },
	{ "max-error", "E|none", FLAGS_QUANTIZE, parse_budget, FIELD(quantize.max_error),
	  "the outputs' error budget (0.2)" },
	{ "devices", "LIST", FLAGS_QUANTIZE, parse_text, FIELD(quantize.devices),
	  "obey these devices' scheme; none need be present" },
	{ "keep-float", "LAYER", FLAGS_QUANTIZE, parse_word, FIELD(keep_float),
	  "leave a layer in float; may repeat" },
	{ "no-bias-correction", NULL, FLAGS_QUANTIZE, parse_switch,
	  FIELD(quantize.no_bias_correction), "leave the shift of each layer's mean" },
	{ "block-size", "N", FLAGS_QUANTIZE, parse_block_size, FIELD(quantize.block_size),
	  "int4 weights that share a scale (32)", .most = 65536 },
	{ "threads", "N", FLAGS_QUANTIZE, parse_count, FIELD(quantize.threads),
	  "CPU threads (one for each usable core)", .most = TRIGA_MAX_THREADS },
	{ "data", "DIR", FLAGS_TRAIN, parse_text, FIELD(folder),
	  "pictures, in a subfolder for each class" },
	{ "file", "FILE", FLAGS_TRAIN, parse_text, FIELD(file), "where to write the model",
	  .letter = 'o' },
	{ "validation-share", "P", FLAGS_TRAIN, parse_held_share, FIELD(train.validation_share),
	  "of each class, kept out to validate with (0.2)" },
	{ "validation", "DIR", FLAGS_TRAIN, parse_text, FIELD(train.validation_folder),
	  "or validate with these pictures" },
	{ "epochs", "N", FLAGS_TRAIN, parse_count, FIELD(train.epochs),
	  "how often to go through the pictures (5)", .most = 1000000 },
	{ "batch", "N", FLAGS_TRAIN, parse_count, FIELD(train.batch), "pictures in a step (16)",
	  .most = 1000000 },
	{ "optimiser", "adamw|adam|sgd", FLAGS_TRAIN, parse_choice, FIELD(train.optimiser),
	  "sgd has a momentum of 0.9 (adamw)" },
	{ "rate", "R", FLAGS_TRAIN, parse_tolerance, FIELD(train.rate),
	  "the learning rate (0.001; see above)" },
	{ "schedule", "KIND", FLAGS_TRAIN, parse_schedule, FIELD(train.schedule),
	  "cosine, step or constant (cosine)" },
	{ "weight-decay", "D", FLAGS_TRAIN, parse_amount, FIELD(train.weight_decay),
	  "(0.01 for adamw; else 0)" },
	{ "clip", "NORM", FLAGS_TRAIN, parse_tolerance, FIELD(train.clip),
	  "limit the norm of the gradients (no limit)" },
	{ "random-flip", "none|h|v|both", FLAGS_TRAIN, parse_choice, FIELD(train.random_flip),
	  "flip half of the training pictures (none)" },
	{ "random-shift", "N", FLAGS_TRAIN, parse_count, FIELD(train.random_shift),
	  "move each by up to N pixels", .most = TRIGA_MAX_IMAGE_SIDE },
	{ "seed", "N", FLAGS_TRAIN, parse_seed, FIELD(seed), "of all that is random (0)" },
	{ "freeze", "PATTERN", FLAGS_TRAIN, parse_word, FIELD(train.freeze),
	  "leave such parameters as they are; may repeat" },
	{ "thaw", "PATTERN", FLAGS_TRAIN, parse_word, FIELD(train.thaw),
	  "but train these; may repeat" },
	{ "list", NULL, FLAGS_TRAIN, parse_switch, FIELD(train.list), "only list the parameters" },
	{ "features", "NAME", FLAGS_TRAIN, parse_text, FIELD(train.features),
	  "end MODEL at this tensor (its output)" },
	{ "keep-head", NULL, FLAGS_TRAIN, parse_switch, FIELD(train.keep_head),
	  "MODEL has these classes already" },
	{ "teacher", "FILE", FLAGS_TRAIN, parse_text, FIELD(train.teacher),
	  "also learn from this model's answers" },
	{ "teacher-share", "P", FLAGS_TRAIN, parse_share, FIELD(train.teacher_share),
	  "of the loss (0.5)" },
	{ "temperature", "T", FLAGS_TRAIN, parse_tolerance, FIELD(train.temperature),
	  "which softens those answers (4)" },
	{ "int8", NULL, FLAGS_TRAIN, parse_switch, FIELD(train.int8),
	  "train with int8's rounding, and write int8" },
	{ "checkpoint", "FILE", FLAGS_TRAIN, parse_text, FIELD(train.checkpoint),
	  "(OUT.triga.checkpoint, removed at the end)" },
	{ "checkpoint-steps", "N", FLAGS_TRAIN, parse_count, FIELD(train.checkpoint_steps),
	  "save it this often, and after each epoch (200)", .most = INT32_MAX },
	{ "devices", "LIST", FLAGS_TRAIN, parse_text, FIELD(runtime.devices),
	  "names, by commas (cpu)" },
	{ "strict", NULL, FLAGS_TRAIN, parse_switch, FIELD(session.strict),
	  "fail rather than use a device not listed" },
	{ "threads", "N", FLAGS_TRAIN, parse_count, FIELD(runtime.threads),
	  "CPU threads (one for each usable core)", .most = TRIGA_MAX_THREADS },
	{ "no-predict", NULL, FLAGS_PLAN, parse_switch, FIELD(no_predict),
	  "leave out the times, which calibrate devices" },
	{ "json", NULL, FLAGS_JSON, parse_switch, FIELD(json), "print JSON" },
	{ "dot", NULL, FLAGS_DOT, parse_switch, FIELD(dot), "print the graph for Graphviz" },

	{ "frame", "[NAME=]nv12:WxH", FLAGS_FRAME, parse_frame, FIELD(image),
	  "attach the steps below, for such frames" },
	{ "crop", "WxH+X+Y", FLAGS_IMAGE, parse_crop, FIELD(image.how.crop), "use only this part" },
	{ "rotate", "0|90|180|270", FLAGS_IMAGE, parse_rotation, FIELD(image.how.rotate),
	  "turn it clockwise (0)" },
	{ "flip", "none|h|v|both", FLAGS_IMAGE, parse_choice, FIELD(image.how.flip),
	  "h swaps left and right, v top and bottom (none)" },
	{ "size", "WxH", FLAGS_IMAGE, parse_size, FIELD(image.size),
	  "resize to this (the model's, else the image's)" },
	{ "fit", "FIT", FLAGS_IMAGE, parse_fit, FIELD(image.how.fit),
	  "stretch, crop, letterbox or corner (stretch)" },
	{ "sampling", "KIND", FLAGS_IMAGE, parse_sampling, FIELD(image),
	  "(smooth-linear; with --frame, linear)" },
	{ "fill", "L[,L,L]", FLAGS_IMAGE, parse_numbers, FIELD(image.fill),
	  "the level of a letterbox's margins (0)" },
	{ "channel-order", "rgb|bgr|grey", FLAGS_IMAGE, parse_choice, FIELD(image.order),
	  "the model's channels (rgb; grey for one)" },
	{ "mean", "M[,M,M]", FLAGS_IMAGE, parse_numbers, FIELD(image.mean),
	  "subtract this from pixels of 0 to 255 (0)" },
	{ "scale", "S[,S,S]", FLAGS_IMAGE, parse_numbers, FIELD(image.scale),
	  "then multiply by this (1)" },
	{ "std", "D[,D,D]", FLAGS_IMAGE, parse_divisors, FIELD(image.std), "or divide by this" },

	{ "weights", "FILE", FLAGS_MODEL, parse_text, FIELD(model.weights),
	  "of a format with two files (beside MODEL)" },
	{ "signature", "KEY", FLAGS_MODEL, parse_text, FIELD(model.signature),
	  "of a TFLite model (its first subgraph)" },
	{ "blob", "DEVICE", FLAGS_MODEL, parse_text, FIELD(model.blob),
	  "MODEL is a ready-made program for DEVICE" },
	{ "shape", "[NAME=]1x3x224x224", FLAGS_PLACEMENT, parse_shape, FIELD(shapes),
	  "the shape of a dynamic input; may repeat" },
	{ "devices", "LIST", FLAGS_PLACEMENT, parse_text, FIELD(runtime.devices),
	  "names, by commas; used as they help (auto)" },
	{ "strict", NULL, FLAGS_PLACEMENT, parse_switch, FIELD(session.strict),
	  "fail rather than use a device not listed" },
	{ "goal", "latency|throughput", FLAGS_PLACEMENT, parse_goal, 0,
	  "(latency; with --in-flight, throughput)" },
	{ "mix", "auto|order|force[:N]", FLAGS_PLACEMENT, parse_mix, 0,
	  "use devices as they help, in order, or all" },
	{ "trial-ms", "N", FLAGS_PLACEMENT, parse_trial, FIELD(session.trial_ms),
	  "time a new plan's alternatives so long (3000)", .most = 3600000 },
	{ "pin", "DEVICE=NODE|FROM..TO", FLAGS_PLACEMENT, parse_pin, 0,
	  "run a node or a path on DEVICE; may repeat" },
	{ "threads", "N", FLAGS_TUNING, parse_count, FIELD(runtime.threads),
	  "CPU threads (one for each usable core)", .most = TRIGA_MAX_THREADS },
	{ "cores", "all|big|little|LIST", FLAGS_TUNING, parse_cores, FIELD(runtime),
	  "which cores to use; a LIST is like 0-3,6 (all)" },
	{ "wait", "adaptive|sleep|spin", FLAGS_TUNING, parse_choice, FIELD(runtime.wait),
	  "how idle threads wait (adaptive)" },
	{ "precision", "normal|high|low", FLAGS_TUNING, parse_choice, FIELD(session.precision),
	  "high is plain fp32; low allows 16 bits (normal)" },
	{ "memory", "normal|low", FLAGS_TUNING, parse_choice, FIELD(session.memory),
	  "low gives up speed to save memory (normal)" },
	{ "priority", "low|normal|high", FLAGS_TUNING, parse_priority, FIELD(session.priority),
	  "whose work a shared device does first (normal)" },
	{ "job-us", "N", FLAGS_TUNING, parse_count, FIELD(session.job_us),
	  "cut a device's jobs to about N microseconds", .most = 1000000000 },

	{ "verbose", NULL, FLAGS_GENERAL, parse_switch, FIELD(verbose),
	  "print the library's log to standard error", .letter = 'v' },
	{ "help", NULL, FLAGS_GENERAL, parse_switch, FIELD(help), "print this help",
	  .letter = 'h' },
};

const size_t flag_count = ARRAY_SIZE(flags);
