/* SPDX-License-Identifier: MIT */
/* The trace's file. */
#ifndef PROFILER_OUTPUT_H
#define PROFILER_OUTPUT_H

#include <stdio.h>

#include "events.h"

/* output.c: fail now if output_save() is sure to. */
int output_check(const char *path);

/* A file is replaced whole or not at all. A pipe or device is written in place. */
int output_save(const char *path, const struct trace *trace);

/* json.c: write a finished trace as Trace Event JSON. The caller checks @stream. */
int json_write_trace(FILE *stream, const struct trace *trace);

#endif
