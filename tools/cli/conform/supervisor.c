// SPDX-License-Identifier: MIT
/* The parent never loads a device. It and its child share one mapping, which holds all results. */
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor.h"

#define POLL_NS 100000000
#define MAX_CRASHES 5
#define OPEN_FOLDERS 8

enum stage {
	STAGE_OPEN,
	STAGE_CASE,
	STAGE_CLOSE,
	STAGE_LEFT,
};

/* While a child lives, the parent reads only @beats. */
struct board {
	atomic_uint beats;
	enum stage stage;
	size_t check;
	bool touched_protected_page;
	char fault[SAMPLE_TEXT_BYTES];
	struct suite_memory memory;
	struct tally tallies[];
};

static struct board *board;

static void keep_message(char text[SAMPLE_TEXT_BYTES])
{
	snprintf(text, SAMPLE_TEXT_BYTES, "%s", triga_error());
}

static void record(struct tally *tally, int verdict)
{
	if (verdict == CASE_PASSED) {
		tally->passed++;
		tally->types |= 1u << board->memory.type;
	} else if (verdict == CASE_IDLE) {
		tally->idle++;
	} else if (verdict == CASE_DECLINED) {
		if (!tally->declined++)
			keep_message(tally->refusal);
	} else if (!tally->failed++) {
		tally->failed_case = tally->next;
		keep_message(tally->failure);
		memcpy(tally->graph, board->memory.graph, sizeof(tally->graph));
	}
	tally->next++;
	board->memory.restarted = false;
	board->memory.graph[0] = '\0';
}

static void enter(enum stage stage)
{
	board->stage = stage;
	atomic_fetch_add(&board->beats, 1);
}

/* Steps on to the next check that has a case left, if there is one. */
static bool has_work(void)
{
	while (board->check < check_count &&
	       board->tallies[board->check].next >= board->tallies[board->check].end)
		board->check++;
	return board->check < check_count;
}

static void run_cases(struct suite *suite)
{
	while (has_work()) {
		struct tally *tally = &board->tallies[board->check];
		int verdict;

		enter(STAGE_CASE);
		verdict = suite_run_case(suite, &checks[board->check], tally->next);
		if (verdict == CASE_RESTART) {
			board->memory.restarted = true;
			return;
		}
		record(tally, verdict);
	}
}

/* The handler is gone after one call, so the same signal then ends the process. */
static void note_bad_access(int number, siginfo_t *info, void *context)
{
	board->touched_protected_page = info->si_code == SEGV_ACCERR;
	raise(number);
}

static void be_child(struct suite *suite, const sigset_t *mask)
{
	struct sigaction action = { .sa_sigaction = note_bad_access,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	sigprocmask(SIG_SETMASK, mask, NULL);
	sigaction(SIGSEGV, &action, NULL);
	/* What a device prints must not spoil the report. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (suite_open(suite))
		keep_message(board->fault);
	else
		run_cases(suite);
	enter(STAGE_CLOSE);
	suite_close(suite);
	enter(STAGE_LEFT);
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

static int explain_end(int status)
{
	if (WIFEXITED(status) && board->stage == STAGE_LEFT)
		return 0;
	if (WIFEXITED(status))
		return triga_fail(-EFAULT, "the device ended the process, with status %d",
				  WEXITSTATUS(status));
	return triga_fail(-EFAULT, "the device crashed (%s)%s", strsignal(WTERMSIG(status)),
			  board->touched_protected_page ?
				  " on a protected page, such as the one just past each tensor" :
				  "");
}

/* A child that is stuck in a kernel driver may never end, so the wait is bounded. */
static void end_child(pid_t child)
{
	kill(child, SIGKILL);
	for (int tries = 0; tries < 200 && !waitpid(child, NULL, WNOHANG); tries++)
		usleep(10000);
}

/* Returns 0, -EFAULT for a crash, -ETIME for a hang, or -EINTR if the user has given up. */
static int watch(pid_t child, const sigset_t *signals, unsigned int timeout_s)
{
	unsigned int beats = atomic_load(&board->beats);
	double last_beat_ms = now_ms();
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		int number = sigtimedwait(signals, NULL, &(struct timespec){ 0, POLL_NS });

		if (number > 0 && number != SIGCHLD) {
			end_child(child);
			return triga_fail(-EINTR, "stopped by a signal (%s)", strsignal(number));
		}
		if (atomic_load(&board->beats) != beats) {
			beats = atomic_load(&board->beats);
			last_beat_ms = now_ms();
		} else if (now_ms() - last_beat_ms > 1e3 * timeout_s) {
			end_child(child);
			return triga_fail(-ETIME, "the device hung: no answer in %u s (--timeout)",
					  timeout_s);
		}
	}
	return explain_end(status);
}

/* A crash ends its check. A hang ends the suite, since each costs the whole timeout. */
static int run_children(struct suite *suite, const sigset_t *signals, const sigset_t *mask)
{
	for (int crashes = 0; crashes < MAX_CRASHES && !board->fault[0] && has_work();) {
		pid_t child;
		int err;

		board->touched_protected_page = false;
		enter(STAGE_OPEN);
		child = fork();
		if (child < 0)
			return fail_on_path("conform", "start a process");
		if (!child)
			be_child(suite, mask);
		err = watch(child, signals, suite->args->timeout_s);
		if (err == -EINTR)
			return err;
		if (err && board->stage == STAGE_CASE && board->check < check_count) {
			record(&board->tallies[board->check++], err);
			crashes += err == -ETIME ? MAX_CRASHES : 1;
		} else if (err && !board->fault[0]) {
			triga_fail_in(err, "while %s %s",
				      board->stage == STAGE_OPEN ? "opening" : "closing",
				      suite->args->operand);
			keep_message(board->fault);
		}
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

/* Signals are taken by watch(), so that the folder is removed after an interrupt too. */
static int run_in_new_folder(const struct args *args)
{
	const char *top = getenv("TMPDIR");
	char folder[PATH_MAX / 2];
	struct suite suite = { args, folder, &board->memory };
	sigset_t signals, mask;
	int err;

	top = top && *top ? top : "/tmp";
	snprintf(folder, sizeof(folder), "%s/triga-conform-XXXXXX", top);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	signal(SIGCHLD, SIG_DFL);
	if (!mkdtemp(folder))
		return fail_on_path(top, "make a temporary folder");
	sigprocmask(SIG_BLOCK, &signals, &mask);
	err = run_children(&suite, &signals, &mask);
	nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return err;
}

int supervise(const struct args *args, struct tally *tallies, struct findings *findings)
{
	size_t tally_bytes = check_count * sizeof(*tallies);
	int err;

	board = mmap(NULL, sizeof(*board) + tally_bytes, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (board == MAP_FAILED)
		return fail_no_memory();
	memcpy(board->tallies, tallies, tally_bytes);
	err = run_in_new_folder(args);
	memcpy(tallies, board->tallies, tally_bytes);
	findings->device = board->memory.device;
	memcpy(findings->fault, board->fault, sizeof(findings->fault));
	munmap(board, sizeof(*board) + tally_bytes);
	return err;
}
