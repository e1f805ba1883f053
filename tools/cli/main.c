// SPDX-License-Identifier: MIT
/* The triga command: finds the subcommand, runs it, and reports its failure. */
#include <signal.h>
#include <stdlib.h>

#include "args.h"
#include "text.h"

#define EXIT_USAGE 2

static const struct command *const commands[] = {
	&run_command,	   &bench_command,   &inspect_command, &convert_command,
	&quantize_command, &train_command,   &plan_command,    &compare_command,
	&devices_command,  &conform_command, &trace_command,   &top_command,
};

static void print_overview(FILE *stream)
{
	fputs("usage: triga COMMAND [MODEL | DEVICE] [FLAG]...\n\n"
	      "Runs neural networks on this machine's devices.\n\nCommands:\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  triga inspect net.onnx\n"
	      "  triga run net.onnx -i photo.jpg --std 255 --labels classes.txt\n"
	      "  triga help run\n"
	      "  triga --version\n\n"
	      "Exit status: 0 for success, 1 for failure, 2 for wrong usage.\n",
	      stream);
}

static int report_usage(const struct command *command)
{
	text_complain("", triga_error());
	fprintf(stderr, "Try 'triga help%s%s'.\n", command ? " " : "",
		command ? command->name : "");
	return EXIT_USAGE;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	}
	triga_fail(-EINVAL, "unknown command \"%s\"", name);
	return NULL;
}

static void print_log(void *user, enum triga_log_level level, const char *message)
{
	const struct args *args = user;

	if (level == TRIGA_LOG_WARNING)
		text_complain("warning: ", message);
	else if (args->verbose)
		text_complain(level == TRIGA_LOG_INFO ? "info: " : "debug: ", message);
}

static int execute(const struct command *command, char *const *words)
{
	struct args args;
	int err = args_parse(command, words, &args);
	bool wrong_usage = err == -EINVAL;

	if (!err && args.help) {
		args_print_help(command);
	} else if (!err) {
		triga_set_log(print_log, &args);
		err = command->run(&args);
		triga_set_log(NULL, NULL);
	}
	args_release(&args);
	if (wrong_usage)
		return report_usage(command);
	if (err)
		text_complain("", triga_error());
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int help(const char *topic)
{
	const struct command *command;

	if (!topic || asks_for_help(topic)) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	command = find_command(topic);
	if (!command)
		return report_usage(NULL);
	args_print_help(command);
	return EXIT_SUCCESS;
}

static int dispatch(char *const *words)
{
	const struct command *command;

	if (asks_for_help(words[0]))
		return help(words[1]);
	if (!strcmp(words[0], "--version")) {
		printf("triga %s\n", triga_version());
		return EXIT_SUCCESS;
	}
	command = find_command(words[0]);
	return command ? execute(command, words + 1) : report_usage(NULL);
}

int main(int argc, char **argv)
{
	int status;

	/* A file size limit then fails the write, which is reported and cleaned up. */
	signal(SIGXFSZ, SIG_IGN);
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_SUCCESS) {
		fail_on_path("standard output", "write");
		text_complain("", triga_error());
		return EXIT_FAILURE;
	}
	return status;
}
