/* SPDX-License-Identifier: MIT */
/* Small models, and short ways to run them, for the tests of the public interface. */
#ifndef SELFTESTS_SESSIONS_H
#define SELFTESTS_SESSIONS_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <triga/builder.h>
#include <triga/triga.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* A pointer and a count. */
#define FLOATS(...) (const float[]){ __VA_ARGS__ }, LENGTH(((const float[]){ __VA_ARGS__ }))
#define INTS(...) (const int64_t[]){ __VA_ARGS__ }, LENGTH(((const int64_t[]){ __VA_ARGS__ }))

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SESSION_OPTIONS(...) TRIGA_OPTIONS(triga_session_options, __VA_ARGS__)
#define RUNTIME_OPTIONS(...) TRIGA_OPTIONS(triga_runtime_options, __VA_ARGS__)
#define ON(list, ...) \
	SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = (list)), __VA_ARGS__)

#define expect_success(call) expect_status_at(call, 0, "", __FILE__, __LINE__)

/* @call returns @code, and @text is part of the message. */
#define expect_failure(call, code, text) expect_status_at(call, code, text, __FILE__, __LINE__)
#define expect_null(call, text) expect_failure((call) ? 0 : -1, -1, text)

void expect_status_at(int status, int code, const char *text, const char *file, int line);
void expect_shape(const struct triga_tensor *tensor, const char *text);

/* The same numbers from -1 to 1 for the same @seed. */
float *seeded_floats(size_t count, unsigned int seed);
bool floats_are_close(const float *actual, const float *expected, size_t count);

struct triga_graph *new_graph(void);
void add_named_output(struct triga_graph *graph, const struct triga_value *value, const char *name);
const struct triga_value *add_relu(struct triga_graph *graph, const struct triga_value *x);

/* The model is called "net". */
struct triga_model *model_of(struct triga_graph *graph);

/* The session holds the only reference to @model. */
struct triga_session *session_of(struct triga_model *model,
				 const struct triga_session_options *options);

/* A @shape of NULL keeps the input's. */
void feed_floats(struct triga_session *session, const char *name, const struct triga_shape *shape,
		 const float *data, size_t count);
void feed_ints(struct triga_session *session, const char *name, const struct triga_shape *shape,
	       const int64_t *data, size_t count);
void expect_floats(const struct triga_tensor *tensor, const float *expected, size_t count);
void expect_output(struct triga_session *session, const char *name, const float *expected,
		   size_t count);
struct triga_memory_use memory_of(const struct triga_session *session);

/* From float32 "x" [?]: "negated" = -x; "sum" = negated + 1; the output "y" = sum * x. */
struct triga_model *chain_model(void);

/* From float32 "x" [?]: the outputs "picked", which are its non-zero elements, and "negated". */
struct triga_model *nonzero_model(void);

#define CONVNET_IN 16
#define CONVNET_OUT 32

/* From "x" [1, 16, ?, ?], in NCHW: "conv", padded 3x3; "relu"; its mean, the output "y" [1, 32]. */
struct triga_model *convnet_model(void);

/* The same by plain loops. @conv may be NULL. */
void convnet_compute(const float *x, int height, int width, float *conv, float *y);

/* Run a session of convnet_model() on seeded data. It asserts nothing, so any thread may call. */
bool convnet_agrees(struct triga_session *session, int height, int width);

#endif
