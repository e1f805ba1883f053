/* SPDX-License-Identifier: MIT */
/*
 * Triga: everything that an application needs to run a model.
 *
 * Rules that hold in all public headers:
 *
 * - A function that returns int gives 0 or a negative errno. One that returns
 *   a pointer gives NULL on failure. Both leave a message for triga_error().
 * - Destructors accept NULL. A pointer to options may be NULL for the defaults.
 * - A struct that starts with @size only ever grows at its end. Fields beyond
 *   the caller's @size count as zero, and zero is always the default. Non-zero
 *   bytes that this library does not know are refused with -E2BIG.
 * - Enumerations only ever grow at their end.
 */
#ifndef TRIGA_TRIGA_H
#define TRIGA_TRIGA_H

#include <triga/ahead.h>
#include <triga/base.h>
#include <triga/model.h>
#include <triga/runtime.h>
#include <triga/schedule.h>
#include <triga/session.h>
#include <triga/stream.h>
#include <triga/tensor.h>
#include <triga/types.h>

#endif
