// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conform/system.h"
#include "programs.h"

#define OUTPUT "/tmp/program-output"

/* Not by /proc/self/exe, which is wrong in a new mount namespace. */
const char *built(const char *name)
{
	static char folder[PATH_MAX];
	char *path;

	if (!folder[0]) {
		REQUIRE(realpath(program_invocation_name, folder));
		for (int level = 0; level < 3; level++)
			*strrchr(folder, '/') = '\0';
	}
	REQUIRE(asprintf(&path, "%s/%s", folder, name) > 0);
	return path;
}

pid_t start_program(void (*prepare)(void), const char *const *words)
{
	int output = open(OUTPUT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	pid_t child = start_child();

	if (child) {
		close(output);
		return child;
	}
	REQUIRE(dup2(output, STDOUT_FILENO) > 0 && dup2(output, STDERR_FILENO) > 0);
	if (prepare)
		prepare();
	execvp(words[0], (char *const *)words);
	give_up(__FILE__, __LINE__, words[0]);
}

struct outcome end_program(pid_t child)
{
	static char output[1 << 20];
	int status;

	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(read_file(OUTPUT, output, sizeof(output)) >= 0);
	return (struct outcome){ WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
				 output };
}

pid_t start_triga(const char *output, const char *const *arguments)
{
	char command[4096] = { 0 };
	pid_t child = start_child();

	if (child)
		return child;
	REQUIRE(readlink("/proc/self/exe", command, sizeof(command) - 32) > 0);
	memcpy(strrchr(command, '/'), "/../../bin/triga", sizeof("/../../bin/triga"));
	REQUIRE(!output ||
		(freopen(output, "w", stdout) && dup2(STDOUT_FILENO, STDERR_FILENO) > 0));
	execv(command, (char *const *)arguments);
	give_up(__FILE__, __LINE__, "the command starts");
}

static void show(const char *output)
{
	for (int line = 0; *output && line < 100; line++) {
		int length = (int)strcspn(output, "\n");

		printf("#   %.*s\n", length < 250 ? length : 250, output);
		output += length + !!output[length];
	}
}

bool has_text(const char *output, const char *text)
{
	if (strstr(output, text))
		return true;
	printf("# \"%s\" is not in:\n", text);
	show(output);
	return false;
}

bool ended_with(struct outcome outcome, int status, const char *text)
{
	if (outcome.status == status)
		return has_text(outcome.output, text);
	printf("# the status is %d, not %d, after:\n", outcome.status, status);
	show(outcome.output);
	return false;
}

void become_nobody(gid_t group)
{
	REQUIRE(!setgroups(!!group, &group) && !setgid(NOBODY) && !setuid(NOBODY));
}
