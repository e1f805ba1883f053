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

/* Step over digits, with no sign or space. Returns -1 if there are none, or too many. */
int64_t take_count(const char **text);
bool read_dims(const char *text, struct triga_shape *shape);

/* The field becomes the place of @text among the flag's choices. */
int parse_choice(const struct flag *flag, const char *text, void *field);
int parse_numbers(const struct flag *flag, const char *text, void *field);

/* flags_image.c */
int parse_crop(const struct flag *flag, const char *text, void *field);
int parse_divisors(const struct flag *flag, const char *text, void *field);
int parse_fit(const struct flag *flag, const char *text, void *field);
int parse_frame(const struct flag *flag, const char *text, void *field);
int parse_rotation(const struct flag *flag, const char *text, void *field);
int parse_sampling(const struct flag *flag, const char *text, void *field);
int parse_size(const struct flag *flag, const char *text, void *field);

#endif
