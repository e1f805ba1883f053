// SPDX-License-Identifier: MIT
/* No device's name has a '=', but a model's may hold anything, so a backslash quotes in those. */
#include <stdlib.h>

#include "pins.h"

/* Unquote the name at @text in place, and end it. @next is what follows its "..", or NULL. */
static bool take_name(char *text, char **next)
{
	char *end = text;

	while (*text && strncmp(text, "..", 2) != 0) {
		if (*text == '\\' && !*++text)
			return false;
		*end++ = *text++;
	}
	*next = *text ? text + 2 : NULL;
	*end = '\0';
	return true;
}

static bool split_pin(char *text, struct triga_pin *pin)
{
	char *second, *third;

	*pin = (struct triga_pin){ sizeof(*pin), strsep(&text, "=") };
	if (!*pin->device || !text || !take_name(text, &second))
		return false;
	if (!second) {
		pin->node = text;
		return *text;
	}
	if (!take_name(second, &third) || third)
		return false;
	pin->from = *text ? text : NULL;
	pin->to = *second ? second : NULL;
	return pin->from || pin->to;
}

int pins_add(struct pins *pins, const char *text)
{
	const struct triga_pin **items = reallocarray(pins->items, pins->count + 2, sizeof(void *));
	size_t bytes = strlen(text) + 1;
	struct triga_pin *pin;

	if (!items)
		return fail_no_memory();
	pins->items = items;
	pin = malloc(sizeof(*pin) + bytes);
	if (!pin)
		return fail_no_memory();
	items[pins->count++] = pin;
	items[pins->count] = NULL;
	if (!split_pin(memcpy(pin + 1, text, bytes), pin))
		return triga_fail(-EINVAL, "DEVICE=NODE or DEVICE=[FROM]..[TO]");
	return 0;
}

void pins_release(struct pins *pins)
{
	for (size_t i = 0; i < pins->count; i++)
		free((void *)pins->items[i]);
	free(pins->items);
}
