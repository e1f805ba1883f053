// SPDX-License-Identifier: MIT
/* The ring is named by a path and not inherited, since many programs close what they inherit. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"

static int spawn(struct child *child, char *const *words, const sigset_t *mask)
{
	posix_spawnattr_t attributes;
	sigset_t ignored_by_us;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), child->reader.fd);
	if (setenv(RING_VARIABLE, path, 1) || posix_spawnattr_init(&attributes))
		return fail_no_memory();
	sigemptyset(&ignored_by_us);
	sigaddset(&ignored_by_us, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	/* If it is ignored, the status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
	errno = posix_spawnp(&child->pid, words[0], NULL, &attributes, words, environ);
	posix_spawnattr_destroy(&attributes);
	return errno ? fail_on_path(words[0], "start") : 0;
}

int child_start(struct child *child, struct recorder *recorder, char *const *words,
		const sigset_t *mask)
{
	struct reader *reader = &child->reader;
	int err;

	*child = (struct child){ .name = words[0] };
	reader->fd = ring_create(&reader->ring);
	err = reader->fd < 0 ? reader->fd : reader_start(reader, recorder);
	if (err)
		triga_fail(err, "cannot make the ring for the events: %s", strerror(-err));
	else
		err = spawn(child, words, mask);
	if (!err)
		kernel_source_watch(recorder->kernel, child->pid);
	else if (reader->ring)
		ring_close(reader->ring, reader->fd);
	return err;
}

bool child_has_ended(struct child *child)
{
	return waitpid(child->pid, &child->status, WNOHANG) != 0;
}

void child_interrupt(struct child *child, const siginfo_t *signal)
{
	child->stop_signal = signal->si_signo;
	if (signal->si_code != SI_KERNEL || signal->si_signo != SIGINT)
		kill(child->pid, signal->si_signo);
}

int child_judge(const struct child *child)
{
	int status = child->status;

	if (WIFSIGNALED(status) && WTERMSIG(status) != child->stop_signal)
		return triga_fail(-ECHILD, "%s was killed: %s", child->name,
				  strsignal(WTERMSIG(status)));
	if (WIFEXITED(status) && WEXITSTATUS(status) &&
	    !(child->stop_signal && WEXITSTATUS(status) == 128 + child->stop_signal))
		return triga_fail(-ECHILD, "%s exited with status %d", child->name,
				  WEXITSTATUS(status));
	return 0;
}
