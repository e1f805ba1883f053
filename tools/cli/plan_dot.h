/* SPDX-License-Identifier: MIT */
/* A prepared session in Graphviz's DOT language. */
#ifndef CLI_PLAN_DOT_H
#define CLI_PLAN_DOT_H

#include "schedule.h"

/* Prints a box for each step, in its device's colour, and a frame round those of each job. */
int plan_dot_print(struct triga_session *session, const struct schedule *schedule);

#endif
