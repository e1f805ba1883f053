/* SPDX-License-Identifier: MIT */
/* The values of --pin. */
#ifndef CLI_PINS_H
#define CLI_PINS_H

#include "util.h"

/* @items is NULL, or NULL-terminated. */
struct pins {
	const struct triga_pin **items;
	size_t count;
};

/* Add "DEVICE=NODE" or "DEVICE=[FROM]..[TO]". With -EINVAL, the message is what was expected. */
int pins_add(struct pins *pins, const char *text);
void pins_release(struct pins *pins);

#endif
