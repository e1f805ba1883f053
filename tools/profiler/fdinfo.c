// SPDX-License-Identifier: MIT
/* Reading DRM's usage statistics from /proc/PID/fdinfo. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <triga/device.h>

#include "../cli/util.h"
#include "fdinfo.h"

#define MAX_NODES 256

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void read_key(const char *line, struct client *client)
{
	const char *colon = strchr(line, ':');
	uint64_t value;
	char *unit;

	if (!colon)
		return;
	value = strtoull(colon + 1, &unit, 10);
	if (after(line, "drm-client-id:")) {
		client->id = value;
	} else if (after(line, "drm-engine-")) {
		client->busy_ns += value;
		client->engines++;
	} else if (after(line, "triga-jobs-")) {
		client->jobs += value;
	} else if (after(line, "triga-unfinished:")) {
		client->unfinished = value;
	} else if (after(line, "drm-total-memory:")) {
		client->bytes = value << (after(unit, " KiB") ? 10 : after(unit, " MiB") ? 20 : 0);
	}
}

/* False for another driver's file, or one that has been closed meanwhile. */
static bool read_client(const char *fd, struct client *client)
{
	char text[PATH_MAX];
	bool ours = false;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/fdinfo/%s", client->pid, fd);
	file = fopen(text, "re");
	if (!file)
		return false;
	while (fgets(text, sizeof(text), file)) {
		ours |= !strcmp(text, "drm-driver:\ttriga\n");
		read_key(text, client);
	}
	fclose(file);
	return ours && client->engines;
}

static int add_file(struct clients *clients, pid_t pid, DIR *fds, const char *fd)
{
	struct client client = { .pid = pid }, *items;
	char target[64] = { 0 };
	const char *number;

	if (readlinkat(dirfd(fds), fd, target, sizeof(target) - 1) < 0)
		return 0;
	number = after(target, "/dev/accel/accel") ?: after(target, "/dev/dri/renderD");
	if (!number || !read_client(fd, &client))
		return 0;
	client.device = strtoul(number, NULL, 10);
	items = reallocarray(clients->items, clients->count + 1, sizeof(*items));
	if (!items)
		return fail_no_memory();
	items[clients->count++] = client;
	clients->items = items;
	return 0;
}

static int add_process(struct clients *clients, pid_t pid)
{
	const struct dirent *entry;
	char path[32];
	int err = 0;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = pid > 0 ? opendir(path) : NULL;
	if (!fds)
		return 0;
	while (!err && (entry = readdir(fds)))
		err = add_file(clients, pid, fds, entry->d_name);
	closedir(fds);
	return err;
}

static int add_processes(struct clients *clients)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	int err = 0;

	if (!proc)
		return fail_on_path("/proc", "read");
	while (!err && (entry = readdir(proc)))
		err = add_process(clients, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(proc);
	return err;
}

static int by_id(const void *left, const void *right)
{
	const struct client *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static void drop_copies(struct clients *clients)
{
	size_t kept = 1;

	qsort(clients->items, clients->count, sizeof(*clients->items), by_id);
	for (size_t i = 1; i < clients->count; i++) {
		struct client *last = &clients->items[kept - 1];

		if (last->id != clients->items[i].id)
			clients->items[kept++] = clients->items[i];
		else if (last->pid > clients->items[i].pid)
			last->pid = clients->items[i].pid;
	}
	clients->count = kept;
}

/* Our own files tell of the devices that have no other client. Returns whether one was denied. */
static bool open_nodes(int nodes[MAX_NODES])
{
	char path[TRIGA_NODE_PATH_BYTES];
	bool denied = false;

	for (int i = 0; i < MAX_NODES; i++)
		nodes[i] = -1;
	for (int i = -1; (i = triga_device_next_node(i, path)) >= 0 && i < MAX_NODES;) {
		nodes[i] = open(path, O_RDONLY | O_CLOEXEC);
		denied |= nodes[i] < 0 && errno == EACCES;
	}
	return denied;
}

int clients_sample(struct clients *clients)
{
	int nodes[MAX_NODES], err;
	bool denied = open_nodes(nodes);

	*clients = (struct clients){ .at_ms = now_ms() };
	err = add_processes(clients);
	for (int i = 0; i < MAX_NODES; i++) {
		if (nodes[i] >= 0)
			close(nodes[i]);
	}
	if (err)
		return err;
	if (!clients->count && denied)
		return triga_fail(-EACCES,
				  "no permission to open the nodes in /dev/accel or /dev/dri");
	if (!clients->count)
		return triga_fail(
			-ENODEV,
			"neither /dev/accel nor /dev/dri has a device of the module triga.ko");
	drop_copies(clients);
	return 0;
}

const struct client *clients_find(const struct clients *clients, uint64_t id)
{
	const struct client key = { .id = id };

	return bsearch(&key, clients->items, clients->count, sizeof(key), by_id);
}
