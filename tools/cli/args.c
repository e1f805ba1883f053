// SPDX-License-Identifier: MIT
/* Parsing and help, from the table of flags. Names match whole, so new flags break none. */
#include <stdio.h>
#include <stdlib.h>

#include "flags.h"

#define HELP_COLUMN 32

static bool takes(const struct command *command, const struct flag *flag)
{
	return flag->set & (command->flags | FLAGS_GENERAL);
}

/* Whether @word is --name, --name=VALUE, -l or -lVALUE. @value is NULL without one. */
static bool matches(const struct flag *flag, const char *word, const char **value)
{
	size_t length = strlen(flag->name);

	if (word[1] != '-') {
		*value = word[2] ? word + 2 : NULL;
		return word[1] == flag->letter && (flag->value || !*value);
	}
	if (strncmp(word + 2, flag->name, length) != 0)
		return false;
	*value = word[2 + length] == '=' ? word + 3 + length : NULL;
	return *value || !word[2 + length];
}

/* Commands may give one letter different meanings, so those of @command come first. */
static const struct flag *find_flag(const struct command *command, const char *word,
				    const char **value)
{
	const struct flag *found = NULL;

	for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
		if (!matches(flag, word, value))
			continue;
		if (takes(command, flag))
			return flag;
		found = flag;
	}
	return found;
}

/* Steps @cursor on to the value, if that is a word of its own. */
static int parse_flag(const struct command *command, char *const **cursor, struct args *args)
{
	const char *word = **cursor, *value = NULL;
	const struct flag *flag = find_flag(command, word, &value);
	int err;

	if (!flag)
		return triga_fail(-EINVAL, "unknown flag %s", word);
	if (!takes(command, flag))
		return triga_fail(-EINVAL, "%s does not take %s", command->name, word);
	if (!flag->value && value)
		return triga_fail(-EINVAL, "--%s takes no value", flag->name);
	if (flag->value && !value && (*cursor)[1] && strncmp((*cursor)[1], "--", 2) != 0)
		value = *++*cursor;
	if (flag->value && (!value || !*value))
		return triga_fail(-EINVAL, "%s needs a value: %s", word, flag->value);
	args->given |= flag->set;
	err = flag->parse(flag, value, (char *)args + flag->offset);
	if (err == -EINVAL)
		triga_fail(err, "--%s takes %s, not \"%s\"", flag->name, triga_error(), value);
	return err;
}

static int check_combination(const struct command *command, const struct args *args)
{
	if (command->operand && (!args->operand || !*args->operand))
		return triga_fail(-EINVAL, "%s needs a %s", command->name, command->operand);
	if (args->dot && args->json)
		return triga_fail(-EINVAL, "give --json or --dot, not both");
	if (args->dot && args->shapes.count && !(command->flags & FLAGS_PLAN))
		return triga_fail(-EINVAL, "--dot shows the declared shapes and takes no --shape");
	if (args->image.scale.count && args->image.std.count)
		return triga_fail(-EINVAL, "give --scale or --std, not both");
	if ((command->flags & FLAGS_CONVERT) && (args->given & FLAGS_IMAGE) &&
	    !args->image.frame.format)
		return triga_fail(-EINVAL, "convert takes image flags only with --frame");
	if ((command->flags & (FLAGS_TRACE | FLAGS_CONVERT | FLAGS_QUANTIZE)) && !args->file)
		return triga_fail(-EINVAL, "%s needs -o FILE", command->name);
	if ((command->flags & FLAGS_TRACE) && !!args->program + !!args->pid + args->all != 1)
		return triga_fail(-EINVAL, "give one of -- COMMAND, --pid and --all");
	return command->check ? command->check(args) : 0;
}

int args_parse(const struct command *command, char *const *words, struct args *args)
{
	bool only_operands = false;
	int err = 0;

	*args = (struct args){ .words = words,
			       .model.size = sizeof(args->model),
			       .save.size = sizeof(args->save),
			       .quantize.size = sizeof(args->quantize),
			       .runtime.size = sizeof(args->runtime),
			       .session.size = sizeof(args->session) };
	for (; !err && !args->help && !args->program && *words; words++) {
		const char *word = *words;

		if (!only_operands && !strcmp(word, "--"))
			only_operands = true;
		else if (!only_operands && word[0] == '-' && word[1])
			err = parse_flag(command, &words, args);
		else if (only_operands && (command->flags & FLAGS_TRACE))
			args->program = words;
		else if (command->operand && !args->operand)
			args->operand = word;
		else
			err = triga_fail(-EINVAL, "unexpected argument \"%s\"%s", word,
					 command->flags & FLAGS_INPUT ? "; inputs follow -i" : "");
	}
	return err || args->help ? err : check_combination(command, args);
}

void args_spell(const struct args *args, unsigned int set, char *text, size_t room)
{
	*text = '\0';
	for (char *const *word = args->words; *word; word++) {
		for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
			size_t used = strlen(text);
			const char *value;

			if ((flag->set & set) && !strncmp(*word, "--", 2) &&
			    matches(flag, *word, &value) && (value || word[1]))
				snprintf(text + used, room - used, " --%s=%s", flag->name,
					 value ? value : word[1]);
		}
	}
}

void args_release(struct args *args)
{
	free(args->inputs.items);
	free(args->outputs.items);
	free(args->shapes.items);
	free(args->keep_float.items);
	free(args->train.freeze.items);
	free(args->train.thaw.items);
	pins_release(&args->pins);
}

static const char *heading_of(const struct flag *flag)
{
	switch (flag->set) {
	case FLAGS_IMAGE:
	case FLAGS_FRAME:
		return "Images";
	case FLAGS_MODEL:
		return "Model";
	case FLAGS_PLACEMENT:
		return "Shapes and devices";
	case FLAGS_TUNING:
		return "Tuning";
	case FLAGS_GENERAL:
		return "General";
	default:
		return "Flags, with defaults in parentheses";
	}
}

void args_print_help(const struct command *command)
{
	const char *heading = "";

	printf("usage: triga %s %s\n\n%s", command->name, command->synopsis, command->details);
	for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
		int width;

		if (!takes(command, flag))
			continue;
		if (strcmp(heading, heading_of(flag)) != 0) {
			heading = heading_of(flag);
			printf("\n%s:\n", heading);
		}
		width = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
		width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
		printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
	}
	printf("\nExamples:\n%s", command->examples);
}
