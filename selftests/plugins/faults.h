/* SPDX-License-Identifier: MIT */
/* The device "faulty" is right, but for the faults that the variable FAULTS names. */
#ifndef PLUGINS_FAULTS_H
#define PLUGINS_FAULTS_H

#include <triga/device.h>

/* FAULTS is a list divided by commas. */
bool has_fault(const char *name);

/* Damage a float32 result that the reference kernel has just computed. */
void spoil_result(const struct triga_node *node, float *result);

/* Misbehave at the end of a job. */
void spoil_job(const struct triga_graph *graph, const struct triga_job *job);

/* Leak at each compile. */
void spoil_compile(void);

#endif
