/* SPDX-License-Identifier: MIT */
/* Short ways to build, train and run nets. Whatever fails here fails the test. */
#ifndef SELFTESTS_TRAIN_NETS_H
#define SELFTESTS_TRAIN_NETS_H

#include <math.h>

#include <triga/train.h>

#include "notation.h"
#include "sessions.h"

#define ANY TRIGA_UNKNOWN

#define TRAINING(...) \
	TRIGA_OPTIONS(triga_trainer_options, .runtime = RUNTIME_OPTIONS(.threads = 1), __VA_ARGS__)
#define IMPORTING(...) TRIGA_OPTIONS(triga_net_options, __VA_ARGS__)

#define FIELD(type, data, ...) ((struct triga_field){ type, 0, *TRIGA_SHAPE(__VA_ARGS__), data })
#define REALS(data, ...) FIELD(TRIGA_FLOAT32, data, __VA_ARGS__)
#define LABELS(...)                                            \
	FIELD(TRIGA_INT32, ((const int32_t[]){ __VA_ARGS__ }), \
	      LENGTH(((const int32_t[]){ __VA_ARGS__ })))
#define BATCH(...)                                                              \
	TRIGA_OPTIONS(triga_batch, (const struct triga_field[]){ __VA_ARGS__ }, \
		      LENGTH(((const struct triga_field[]){ __VA_ARGS__ })))

#define NOISE_COUNT 8192

/* NOISE_COUNT seeded numbers from -1 to 1. */
const float *noise(void);

struct triga_net *new_net(uint64_t seed);

/* @text is in the words of notation.h. */
const struct triga_value *net_input(struct triga_net *net, const char *name, const char *text);

/* Make @y the output, and its mean square the loss. */
void end_with_squares(struct triga_net *net, const struct triga_value *y);

/* Make @logits [?, classes] the output, and their cross-entropy with a new input the loss. */
void end_with_labels(struct triga_net *net, const struct triga_value *logits);

/*
 * From "x" [?, 6, 6, 2] and "labels" to 3 logits: "conv", "norm", a ReLU, a pool, @dropout,
 * and the linear layer "last".
 */
struct triga_net *small_classifier(uint64_t seed, float dropout);

/* The trainer holds the only reference to @net, which lives as long. */
struct triga_trainer *trainer_of(struct triga_net *net,
				 const struct triga_trainer_options *options);

struct triga_metrics make_step(struct triga_trainer *trainer, const struct triga_batch *batch);
struct triga_metrics evaluation(struct triga_trainer *trainer, const struct triga_batch *batch);
const float *first_output(struct triga_trainer *trainer);

struct triga_parameter parameter_called(const struct triga_net *net, const char *name);
void write_parameter(struct triga_net *net, const char *name, const float *data, size_t count);

/* Of all parameters' bits. */
uint64_t net_digest(const struct triga_net *net);

struct triga_model *export_of(struct triga_net *net);

/* Run @model's one input to its first output, which has @count numbers. */
void run_model(struct triga_model *model, struct triga_field x, float *y, size_t count);

/* Within float32's rounding in a few operations. */
#define expect_near(...) expect_near_at(__VA_ARGS__, __FILE__, __LINE__)
#define expect_number(actual, expected) \
	expect_near((const float[]){ actual }, (const float[]){ expected }, 1)
void expect_near_at(const float *actual, const float *expected, size_t count, const char *file,
		    int line);

#endif
