/* SPDX-License-Identifier: MIT */
/* What a model has compiled ahead of time. */
#ifndef CLI_COMPILED_H
#define CLI_COMPILED_H

#include <triga/ahead.h>
#include <triga/graph.h>

#include "report.h"

/* A list with a row for each compiled form. */
json_t *compiled_describe(const struct triga_model *model);

/* Print that list, which is at "compiled" in @report. */
void compiled_print(const json_t *report);

/* The bytes of the one program that is all of @graph; else NULL, with a message. */
const struct triga_value *compiled_sole_program(const struct triga_graph *graph);

#endif
