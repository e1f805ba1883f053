/* SPDX-License-Identifier: MIT */
/* Graphs of many nodes, made of the kinds of layer that the device takes. */
#ifndef CLI_CONFORM_GRAPHS_H
#define CLI_CONFORM_GRAPHS_H

#include "suite.h"

enum graph_kind {
	GRAPH_OWN,
	GRAPH_MIXED, /* of all layers, with the CPU for those that the device declines */
};

/* Fill @sample with branches, shared values and several outputs. It may give CASE_DECLINED. */
int graph_draw(struct suite *suite, struct sample *sample, enum graph_kind kind);

/* The input of a chain: [N, H, W, C], with N dynamic. */
const struct triga_value *chain_start(struct sample *sample);

/* Add a few layers to *@x, with weights if the device takes any. It may give CASE_DECLINED. */
int chain_extend(struct suite *suite, struct sample *sample, const struct triga_value **x);

int check_graph(struct suite *suite, const struct check *check, struct sample *sample);

#endif
