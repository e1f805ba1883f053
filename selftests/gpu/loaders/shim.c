// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include <linux/sync_file.h>

#include "shim.h"

struct shim shim;

/* In place of a loader, a plug-in gets the whole program, in which this library comes first. */
void *dlopen(const char *file, int mode)
{
	bool loader = file && (!strcmp(file, "libOpenCL.so.1") || !strcmp(file, "libEGL.so.1"));

	return REAL(dlopen)(loader ? NULL : file, mode);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request != SYNC_IOC_FILE_INFO)
		return REAL(ioctl)(fd, request, argument);
	((struct sync_file_info *)argument)->status = poll(&(struct pollfd){ fd, POLLIN }, 1, 0);
	return 0;
}

bool shim_is(const char *gpu)
{
	return !strcmp(getenv("TRIGA_TEST_GPU") ?: "", gpu);
}

enum fault shim_fault(void)
{
	if (shim.struck)
		return shim.fault == FAULT_NO_MEMORY ? FAULT_NONE : shim.fault;
	if (!shim.fault || shim.calls_left--)
		return FAULT_NONE;
	shim.struck = true;
	return shim.fault;
}

void *shim_made(void *object)
{
	shim.made += !!object;
	shim.alive += !!object;
	return object;
}

void shim_require(bool kept, const char *rule)
{
	if (kept)
		return;
	fprintf(stderr, "broken rule: %s\n", rule);
	abort();
}

void shim_wait(int fd)
{
	shim.sync_file_waits++;
	shim_require(poll(&(struct pollfd){ fd, POLLIN }, 1, -1) == 1, "a sync_file is an open fd");
}
