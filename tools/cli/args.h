/* SPDX-License-Identifier: MIT */
/* The command line: commands, their flags, and what the user gave. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include <triga/quantize.h>
#include <triga/train.h>

#include "images.h"
#include "pins.h"

/* Sets of flags that a command may take. */
#define FLAGS_INPUT (1u << 0)
#define FLAGS_RUN (1u << 1)
#define FLAGS_BENCH (1u << 2)
#define FLAGS_JSON (1u << 3)
#define FLAGS_DOT (1u << 4)
#define FLAGS_IMAGE (1u << 5)
#define FLAGS_PLACEMENT (1u << 6)
#define FLAGS_TUNING (1u << 7)
#define FLAGS_GENERAL (1u << 8)
#define FLAGS_CONFORM (1u << 9)
#define FLAGS_COMPARE (1u << 10)
#define FLAGS_PLAN (1u << 11)
#define FLAGS_MODEL (1u << 12)
#define FLAGS_CONVERT (1u << 13)
#define FLAGS_QUANTIZE (1u << 14)
#define FLAGS_TOP (1u << 15)
#define FLAGS_TRACE (1u << 16)
#define FLAGS_FRAME (1u << 17)
#define FLAGS_TRAIN (1u << 18)
#define FLAGS_SESSION (FLAGS_MODEL | FLAGS_PLACEMENT | FLAGS_TUNING)

/* The values of a flag that may repeat. @items is NULL, or NULL-terminated. */
struct words {
	const char **items;
	size_t count;
};

/* What is zero was not given. */
struct train_options {
	const char *validation_folder;
	const char *checkpoint;
	const char *teacher;
	const char *features;
	struct words freeze;
	struct words thaw;
	double validation_share; /* negative for none */
	double temperature;
	double teacher_share;
	double rate;
	double weight_decay; /* negative for none */
	double clip;
	uint32_t epochs;
	uint32_t batch;
	uint32_t optimiser;
	uint32_t schedule;
	uint32_t checkpoint_steps;
	uint32_t random_flip;
	uint32_t random_shift;
	uint32_t keep_head;
	uint32_t int8;
	uint32_t list;
};

/* All text is borrowed from argv. */
struct args {
	char *const *words; /* after the command's name; NULL-terminated */
	const char *operand;
	char *const *program; /* with its arguments, for a command that runs one */
	struct words inputs;
	struct words outputs;
	struct words shapes;
	struct words keep_float;
	struct pins pins;
	const char *folder;
	const char *file;
	const char *labels;
	const char *only;
	const char *target;
	double tolerance;
	uint32_t seed;
	uint32_t trials;
	uint32_t timeout_s;
	uint32_t top;
	uint32_t runs;
	uint32_t in_flight;
	uint32_t ops;
	uint32_t interval_ms;
	uint32_t samples;
	uint32_t pid;
	uint32_t all;
	uint32_t trigger_ms;
	uint32_t each_op;
	uint32_t json;
	uint32_t dot;
	uint32_t no_predict;
	uint32_t raw;
	uint32_t verbose;
	uint32_t help;
	unsigned int given; /* the sets from which a flag was given */
	bool goal_given;
	bool mix_given;
	struct image_options image;
	struct train_options train;
	struct triga_model_options model;
	struct triga_save_options save;
	struct triga_quantize_options quantize;
	struct triga_runtime_options runtime;
	struct triga_session_options session;
};

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	const char *details;
	const char *examples;
	unsigned int flags;
	const char *operand; /* its name in messages; NULL if it takes none */
	int (*check)(const struct args *args); /* optional: for wrong usage */
	int (*run)(const struct args *args);
};

extern const struct command bench_command;
extern const struct command compare_command;
extern const struct command conform_command;
extern const struct command convert_command;
extern const struct command devices_command;
extern const struct command inspect_command;
extern const struct command plan_command;
extern const struct command quantize_command;
extern const struct command run_command;
extern const struct command top_command;
extern const struct command trace_command;
extern const struct command train_command;

/* @words is NULL-terminated. -EINVAL means wrong usage. Release @args even after a failure. */
int args_parse(const struct command *command, char *const *words, struct args *args);
void args_release(struct args *args);

/* Write the given flags of @set, which all take values, each as " --name=VALUE". */
void args_spell(const struct args *args, unsigned int set, char *text, size_t room);

/* Split "[NAME=]1x3x8". @name_bytes is 0 without a name. Returns false if it is malformed. */
bool args_split_shape(const char *text, size_t *name_bytes, struct triga_shape *shape);

void args_print_help(const struct command *command);

#endif
