/* SPDX-License-Identifier: MIT */
/* What the programs of this folder share. Each takes the name of a device. */
#ifndef SELFTESTS_LOADERS_RIG_H
#define SELFTESTS_LOADERS_RIG_H

#include "sessions.h"
#include "shim.h"

#define COUNT 100
#define NET_BYTES (COUNT * sizeof(float))

extern const char *device;

void rig_start(int argc, char **argv);

/* A test starts with a fresh shim, and fails if it leaves an object or an fd behind. */
int rig_begin_test(void **state);
int rig_end_test(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_begin_test, rig_end_test)

/* A session of two kernels, from "x" to "y" = (max(x) - x) * x, of COUNT elements. */
int net_create(const struct triga_session_options *options, struct triga_session **session);

/* New numbers at each call, so that no old result passes for a new one. */
void net_fill(float *x);
bool net_is_right(const float *x, const float *y);

/* Run on new numbers in the session's own tensors. A wrong result is -EDOM. */
int net_run(struct triga_session *session);

/* Start a run behind a sync_file, and return that once the driver waits for it. */
int start_behind_sync_file(struct triga_session *session);
void signal_and_close(int sync_file);

#endif
