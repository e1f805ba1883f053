/* SPDX-License-Identifier: MIT */
/* A slow device that can be made to fail, to stand before and after the one under test. */
#ifndef CLI_CONFORM_RELAY_H
#define CLI_CONFORM_RELAY_H

#include <triga/device.h>

#include "sample.h"

#define RELAY_NAME "conform-relay"

extern const struct triga_device_ops relay_ops;

/* Add the one kind of node that the relay takes. It negates. */
const struct triga_value *relay_add_node(struct sample *sample, const struct triga_value *x);

/* Make the next job fail with @error, unless that is 0, and count from 0 again. */
void relay_arm(int error);

/* How many jobs have found that all they waited for had succeeded. */
unsigned int relay_started_jobs(void);

#endif
