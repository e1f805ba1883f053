/* SPDX-License-Identifier: MIT */
/* The table of all commands' flags. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "args.h"

/*
 * @parse stores the text of the value in the field at @offset of struct args.
 * @value is its name in the help, or its choices; NULL for a switch.
 */
struct flag {
	const char *name;
	const char *value;
	unsigned int set;
	int (*parse)(const struct flag *flag, const char *text, void *field);
	size_t offset;
	const char *help;
	uint32_t most;
	char letter;
};

extern const struct flag flags[];
extern const size_t flag_count;

#endif
