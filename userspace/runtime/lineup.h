/* SPDX-License-Identifier: MIT */
/* A session's devices, and its wishes for their use. */
#ifndef TRIGA_RUNTIME_LINEUP_H
#define TRIGA_RUNTIME_LINEUP_H

#include "runtime/plan.h"

/* Set the workspace's backends, candidates, pins and wishes. All lives in @arena. */
int lineup_make(struct workspace *workspace, const struct triga_session_options *options,
		struct arena *arena);

#endif
