/* SPDX-License-Identifier: MIT */
/* The ring to which this process writes while it is traced. */
#ifndef TRIGA_RUNTIME_OUTLET_H
#define TRIGA_RUNTIME_OUTLET_H

#include <stdbool.h>

#include "trace/ring.h"

/* Whether a tracer is reading now, and if so its TRIGA_TRACE_*. The first call makes the ring. */
bool outlet_is_read(uint32_t *flags);

/* Sets the record's pid. */
void outlet_put(struct record *record, const char *const texts[RECORD_TEXTS]);

#endif
