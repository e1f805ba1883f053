// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "open_files.h"

static bool stays_open(DIR *folder, const char *name)
{
	char target[PATH_MAX] = "";

	return readlinkat(dirfd(folder), name, target, sizeof(target) - 1) > 0 &&
	       !strstr(target, "/mesa_shader_cache") && !strstr(target, "/memfd:triga-trace");
}

int count_open_files(void)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;
	int count = 0;

	if (!folder)
		abort();
	while ((entry = readdir(folder)))
		count += stays_open(folder, entry->d_name);
	closedir(folder);
	return count;
}
