/* SPDX-License-Identifier: MIT */
/* An app with a context of its own, of either API. Any thread may use its buffers. */
#ifndef SELFTESTS_LOADERS_APP_H
#define SELFTESTS_LOADERS_APP_H

#include <triga/gpu.h>

#include "rig.h"

#define APP_BUFFER_BYTES 2048
#define APP_OUTPUT_AT 1024

/* @write and @read copy a whole buffer, and finish. @run_own_tests returns how many failed. */
struct app {
	const struct triga_context *(*open)(void);
	void (*close)(void);
	uint64_t (*create_buffer)(void);
	void (*destroy_buffer)(uint64_t buffer);
	void (*write)(uint64_t buffer, const float *data);
	void (*read)(uint64_t buffer, float *data);
	int (*run_own_tests)(void);
};

extern const struct app opencl_app, gles_app;

int app_begin_test(void **state);
int app_end_test(void **state);
#define app_test(test) cmocka_unit_test_setup_teardown(test, app_begin_test, app_end_test)

int app_create_session(const struct triga_context *context, struct triga_session **session);

/* "x" goes at the start of @input, and "y" at APP_OUTPUT_AT of @output. */
int app_bind(struct triga_session *session, uint64_t input, uint64_t output);

#endif
