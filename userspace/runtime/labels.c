// SPDX-License-Identifier: MIT
/* A model's metadata by key, and the names of its classes among that. */
#include <stdlib.h>
#include <string.h>

#include "ir/graph.h"
#include "runtime/model.h"

const char *triga_model_metadata(const struct triga_model *model, const char *key)
{
	const char *own, *text;

	for (size_t i = 0; key && triga_graph_metadata(model->graph, i, &own, &text); i++) {
		if (!strcmp(own, key))
			return text;
	}
	return NULL;
}

static int add_label(struct triga_model *model, const char *name)
{
	const char **labels =
		arena_grow(&model->graph->arena, model->labels, model->label_count, sizeof(name));

	if (!labels)
		return -ENOMEM;
	labels[model->label_count++] = name;
	model->labels = labels;
	return 0;
}

static int split_lines(struct triga_model *model, char *text)
{
	int err = 0;

	while (!err && text && *text) {
		char *line = strsep(&text, "\n");

		line[strcspn(line, "\r")] = '\0';
		err = add_label(model, line);
	}
	return err;
}

/* Undo the quotes at @cursor in place, and step over them; NULL if that takes more than \'. */
static char *take_quoted(char **cursor)
{
	char *start = *cursor + strspn(*cursor, " "), *from = start + 1, *to = start;
	char quote = *start;

	if (quote != '\'' && quote != '"')
		return NULL;
	for (; *from != quote; from++) {
		bool escaped = *from == '\\';

		from += escaped;
		if (!*from || (escaped && !strchr("\\'\"", *from)))
			return NULL;
		*to++ = *from;
	}
	*to = '\0';
	*cursor = from + 1;
	return start;
}

/* As Python prints {0: 'cat', 1: 'dog'} or ['cat', 'dog']. Any other text gives no names. */
static int split_python(struct triga_model *model, char *text)
{
	bool numbered = *text == '{';
	int err = 0;

	if (!numbered && *text != '[')
		return 0;
	do {
		const char *name;

		text++;
		if (numbered && (strtoull(text, &text, 10) != model->label_count || *text++ != ':'))
			text = NULL;
		name = text ? take_quoted(&text) : NULL;
		err = name ? add_label(model, name) : -EINVAL;
	} while (!err && *text == ',');
	if (err || strcmp(text, numbered ? "}" : "]") != 0)
		model->label_count = 0;
	return err == -EINVAL ? 0 : err;
}

int model_find_labels(struct triga_model *model)
{
	const char *text = triga_model_metadata(model, "labels");
	bool by_lines = text;
	char *copy;

	text = text ?: triga_model_metadata(model, "names");
	if (!text)
		return 0;
	copy = arena_strdup(&model->graph->arena, text);
	if (!copy)
		return -ENOMEM;
	return by_lines ? split_lines(model, copy) : split_python(model, copy);
}

size_t triga_model_label_count(const struct triga_model *model)
{
	return model->label_count;
}

const char *triga_model_label(const struct triga_model *model, size_t index)
{
	return index < model->label_count ? model->labels[index] : NULL;
}
