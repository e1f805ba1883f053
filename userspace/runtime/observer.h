/* SPDX-License-Identifier: MIT */
/* The library's side of &struct triga_observer. */
#ifndef TRIGA_RUNTIME_OBSERVER_H
#define TRIGA_RUNTIME_OBSERVER_H

#include "runtime/execution.h"

/* The observer for the execution's next job; NULL if nobody watches. */
struct triga_observer *observer_begin(struct execution *execution,
				      const struct step_callbacks *callbacks);

#endif
