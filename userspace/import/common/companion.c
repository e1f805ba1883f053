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

static bool starts_with(const struct companion *companion, const char *text)
{
	return companion->bytes >= strlen(text) &&
	       !strncasecmp(companion->data, text, strlen(text));
}

/* What a download leaves in place of large weights would else be called a truncated file. */
static int check_download(const struct companion *companion, struct triga_graph *graph)
{
	const char *found = NULL;

	if (starts_with(companion, "version https://git-lfs"))
		found = "a Git LFS pointer; get the weights with \"git lfs pull\"";
	else if (starts_with(companion, "<!doctype html") || starts_with(companion, "<html"))
		found = "a web page; download the raw file";
	if (!found)
		return 0;
	return triga_graph_fail(graph, -ENOEXEC, "weights file %s: this is %s", companion->path,
				found);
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
		return check_download(companion, graph);
	snprintf(cause, sizeof(cause), "%s", triga_error());
	if (err == -ENOENT && !source->weights)
		return triga_graph_fail(
			graph, err,
			"the weights file %s is missing; put it there, or name it with --weights",
			companion->path);
	return triga_graph_fail(graph, err, "weights file %s: %s", companion->path, cause);
}
