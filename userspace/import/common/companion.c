// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/companion.h"

static int choose_path(struct companion *companion, const struct triga_source *source,
		       const char *suffix)
{
	const char *name, *dot;

	if (source->weights)
		return snprintf(companion->path, sizeof(companion->path), "%s", source->weights);
	name = strrchr(source->path, '/') ?: source->path;
	dot = strrchr(name, '.') ?: name + strlen(name);
	return snprintf(companion->path, sizeof(companion->path), "%.*s%s",
			(int)(dot - source->path), source->path, suffix);
}

static bool starts_with(const void *data, size_t bytes, const char *text)
{
	return bytes >= strlen(text) && !strncasecmp(data, text, strlen(text));
}

int companion_check(const void *data, size_t bytes)
{
	if (starts_with(data, bytes, "version https://git-lfs"))
		return triga_fail(
			-ENOEXEC,
			"this is a Git LFS pointer; get the weights with \"git lfs pull\"");
	if (starts_with(data, bytes, "<!doctype html") || starts_with(data, bytes, "<html"))
		return triga_fail(-ENOEXEC, "this is a web page; download the raw file");
	return 0;
}

int companion_map(struct companion *companion, const struct triga_source *source,
		  struct triga_graph *graph, const char *suffix)
{
	char cause[256];
	int err = triga_graph_status(graph);

	if (err)
		return err;
	if (!source->weights && !source->path)
		return triga_graph_fail(
			graph, -ENOENT,
			"the weights are in a %s file; name it in the option \"weights\"", suffix);
	if (choose_path(companion, source, suffix) >= (int)sizeof(companion->path))
		return triga_graph_fail(graph, -ENAMETOOLONG, "the weights' path is too long");
	err = triga_graph_map_file(graph, companion->path, &companion->data, &companion->bytes);
	if (!err)
		err = companion_check(companion->data, companion->bytes);
	if (!err)
		return 0;
	snprintf(cause, sizeof(cause), "%s", triga_error());
	if (err == -ENOENT && !source->weights)
		return triga_graph_fail(
			graph, err,
			"the weights file %s is missing; put it there, or name it with --weights",
			companion->path);
	return triga_graph_fail(graph, err, "weights file %s: %s", companion->path, cause);
}
