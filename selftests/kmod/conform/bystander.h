/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_TEST_BYSTANDER_H
#define TRIGA_TEST_BYSTANDER_H

#include "copies.h"

#define BYSTANDER_JOBS 4

/* Jobs that wait behind another client's, each with a result of its own. */
struct bystander {
	struct client client;
	struct buffer buffers[BYSTANDER_JOBS];
	int jobs[BYSTANDER_JOBS];
};

struct bystander start_bystander(struct client client, int after);
bool is_unharmed(const struct bystander *bystander);

#endif
