/* SPDX-License-Identifier: MIT */
/* The time of each op, for `triga bench --ops`. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "report.h"

/* Run @session, which has run before, @runs more times; add "ops" and their totals to @report. */
int profile_measure(struct triga_session *session, size_t runs, json_t **report);

/* Prints nothing for a report without them. */
void profile_print(const json_t *report);

#endif
