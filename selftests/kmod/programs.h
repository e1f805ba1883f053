/* SPDX-License-Identifier: MIT */
/* Other programs, and what they print. */
#ifndef TRIGA_TEST_PROGRAMS_H
#define TRIGA_TEST_PROGRAMS_H

#include <stdbool.h>
#include <sys/types.h>

#define NOBODY 65534
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* @output has both streams, and is valid until the next program ends. */
struct outcome {
	int status; /* as a shell gives it */
	char *output;
};

/* The path of a file in the build folder, which is never freed. */
const char *built(const char *name);

/* One at a time. @prepare, if any, runs in the child. */
pid_t start_program(void (*prepare)(void), const char *const *words);
struct outcome end_program(pid_t child);
#define RUN_AFTER(prepare, ...) end_program(start_program(prepare, WORDS(__VA_ARGS__)))
#define RUN(...) RUN_AFTER(NULL, __VA_ARGS__)

/* Runs the triga command. With @output, all that it prints goes to that file. */
pid_t start_triga(const char *output, const char *const *arguments);
#define START_TRIGA(output, ...) \
	start_triga(output, (const char *const[]){ "triga", __VA_ARGS__, NULL })

/* These show the output if they are false. */
bool ended_with(struct outcome outcome, int status, const char *text);
bool has_text(const char *output, const char *text);

/* Give up root, for the user nobody with one further @group, or none if it is 0. */
void become_nobody(gid_t group);

#endif
