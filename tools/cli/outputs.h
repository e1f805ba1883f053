/* SPDX-License-Identifier: MIT */
/* What `triga run` does with the outputs of a session that has run. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "util.h"

/* The names of a classifier's classes. Each points into @text, or into a model. */
struct labels {
	const char *path;
	char *text;
	const char **names;
	size_t count;
};

/* @labels starts as zeros. Release it even after a failure. */
int labels_load(struct labels *labels, const char *path);
int labels_of_model(struct labels *labels, const struct triga_model *model);
void labels_release(struct labels *labels);

/* Print the @top classes of each output that has a score for each label. There must be one. */
int labels_print_top(const struct labels *labels, struct triga_session *session, size_t top);

/* Write a .npy file for each output into @folder: all of them, or none. */
int outputs_save(struct triga_session *session, const char *folder);

int outputs_summarise(struct triga_session *session);

#endif
