/* SPDX-License-Identifier: MIT */
/* Seeded graphs for plays. */
#ifndef SELFTESTS_GRAPHS_H
#define SELFTESTS_GRAPHS_H

#include <triga/model.h>

/* Up to 24 layers of a small image net, with branches, and with outputs that are read again. */
struct triga_model *random_net(unsigned int seed);

enum large_form {
	LARGE_CHAIN,
	LARGE_WIDE, /* half of the nodes read the input, and a tree joins them */
	LARGE_RANDOM,
	LARGE_FORMS,
};

#define LARGE_NODES 10000

/* LARGE_NODES elementwise nodes, all needed for its one output. */
struct triga_model *large_model(enum large_form form);

#endif
