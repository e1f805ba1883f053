// SPDX-License-Identifier: MIT
/* triga trace. Signals are taken only between polls, so none can leave half a file. */
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <triga/device.h>

#include "../cli/args.h"
#include "../cli/text.h"
#include "attach.h"
#include "child.h"
#include "output.h"
#include "trigger.h"

#define POLL_NS (10 * MS_NS)
#define SEARCH_MS 250

struct tracing {
	const struct args *args;
	struct recorder recorder;
	struct trigger trigger;
	struct attachments attachments;
	struct child child;
	sigset_t endings;
	sigset_t old_mask;
};

static void hold_signals(struct tracing *tracing)
{
	struct sigaction hangup;

	sigemptyset(&tracing->endings);
	sigaddset(&tracing->endings, SIGINT);
	sigaddset(&tracing->endings, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&tracing->endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &tracing->endings, &tracing->old_mask);
}

/* Ends a round of polls, and sleeps until the next. True if the user asks us to end. */
static bool rest(struct tracing *tracing, siginfo_t *signal)
{
	kernel_source_poll(tracing->recorder.kernel);
	if (tracing->args->trigger_ms)
		trigger_update(&tracing->trigger, &tracing->recorder.trace, false);
	return sigtimedwait(&tracing->endings, signal, &(struct timespec){ 0, POLL_NS }) > 0;
}

/* A second signal ends the trace even if the command goes on. */
static int follow_command(struct tracing *tracing)
{
	struct child *child = &tracing->child;
	int err =
		child_start(child, &tracing->recorder, tracing->args->program, &tracing->old_mask);
	siginfo_t signal;

	if (err)
		return err;
	while (!child_has_ended(child)) {
		reader_poll(&child->reader, &tracing->recorder);
		if (!rest(tracing, &signal))
			continue;
		if (child->stop_signal)
			break;
		child_interrupt(child, &signal);
	}
	reader_stop(&child->reader, &tracing->recorder);
	return 0;
}

static void announce(const struct tracing *tracing)
{
	size_t count = tracing->attachments.count;
	char message[128];

	snprintf(message, sizeof(message), "tracing %zu process%s%s; end with Ctrl-C", count,
		 count == 1 ? "" : "es", count ? "" : " until a model is run");
	text_complain("", message);
}

/* @pidfd is -1 with --all. A failure after the start ends the trace, which is saved. */
static int follow_attached(struct tracing *tracing, int pidfd)
{
	struct attachments *set = &tracing->attachments;
	struct recorder *recorder = &tracing->recorder;
	int32_t pid = (int32_t)tracing->args->pid;
	int err = attachments_search(set, recorder, pid);
	double searched_ms = now_ms();
	siginfo_t signal;

	if (!err)
		announce(tracing);
	while (!err && !rest(tracing, &signal) && !poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0)) {
		attachments_poll(set, recorder);
		if (now_ms() - searched_ms < SEARCH_MS)
			continue;
		if (attachments_search(set, recorder, pid)) {
			text_complain("warning: ", triga_error());
			break;
		}
		searched_ms = now_ms();
	}
	attachments_sweep(set, recorder);
	return err;
}

static int follow(struct tracing *tracing)
{
	uint32_t pid = tracing->args->pid;
	int pidfd, err;

	if (tracing->args->program)
		return follow_command(tracing);
	pidfd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	if (pid && pidfd < 0)
		return triga_fail(-ESRCH, "cannot trace process %u: %s", pid, strerror(errno));
	err = follow_attached(tracing, pidfd);
	if (pid)
		close(pidfd);
	return err;
}

static int conclude(struct tracing *tracing)
{
	struct trace *trace = &tracing->recorder.trace;
	const struct args *args = tracing->args;
	int err;

	if (args->trigger_ms)
		trigger_update(&tracing->trigger, trace, true);
	if (args->trigger_ms && !tracing->trigger.window_count)
		text_complain("", "no run was slow, so the trace is empty");
	trace_finish(trace);
	err = output_save(args->file, trace);
	if (!err)
		err = summary_print(trace);
	return err || !args->program ? err : child_judge(&tracing->child);
}

static int run(const struct args *args)
{
	struct tracing *tracing = calloc(1, sizeof(*tracing));
	int err = tracing ? output_check(args->file) : fail_no_memory();
	struct recorder *recorder;

	if (err || !tracing) {
		free(tracing);
		return err;
	}
	tracing->args = args;
	recorder = &tracing->recorder;
	recorder->flags = args->each_op ? TRIGA_TRACE_EACH_STEP : 0;
	recorder->trace.slow_ns = args->trigger_ms * MS_NS;
	hold_signals(tracing);
	recorder->kernel = kernel_source_open(&recorder->trace);
	err = follow(tracing);
	kernel_source_close(recorder->kernel);
	if (!err)
		err = conclude(tracing);
	trace_release(&recorder->trace);
	free(tracing);
	return err;
}

const struct command trace_command = {
	.name = "trace",
	.synopsis = "-o FILE [FLAG]... (-- COMMAND... | --pid PID | --all)",
	.summary = "record a timeline of any program's runs, ops and kernel jobs",
	.details = "Writes Trace Event JSON, which ui.perfetto.dev opens, and prints a summary.\n"
		   "It ends with the command or process, or on Ctrl-C. The kernel's events need\n"
		   "the module and root.\n",
	.examples = "  triga trace -o trace.json -- triga bench net.onnx\n"
		    "  triga trace -o spikes.json --pid 1234 --trigger-ms 50\n",
	.flags = FLAGS_TRACE,
	.run = run,
};
