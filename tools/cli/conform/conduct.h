/* SPDX-License-Identifier: MIT */
/* The checks of how a device behaves round its kernels. */
#ifndef CLI_CONFORM_CONDUCT_H
#define CLI_CONFORM_CONDUCT_H

#include "suite.h"

enum session_kind {
	SESSION_REPEAT,
	SESSION_RESIZE,
	SESSION_TRIM,
	SESSION_SHARE,
	SESSION_CALLBACKS,
	SESSION_STOP,
};

enum fence_kind {
	FENCE_CPU,
	FENCE_SLOW,
	FENCE_FAILING,
};

int check_session(struct suite *suite, const struct check *check, struct sample *sample);
int check_fences(struct suite *suite, const struct check *check, struct sample *sample);
int check_leaks(struct suite *suite, const struct check *check, struct sample *sample);
int check_dmabufs(struct suite *suite, const struct check *check, struct sample *sample);
int check_cache(struct suite *suite, const struct check *check, struct sample *sample);

#endif
