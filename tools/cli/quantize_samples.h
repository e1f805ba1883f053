/* SPDX-License-Identifier: MIT */
/* The folder of --calibrate: its samples, and the input that each of their files is for. */
#ifndef CLI_QUANTIZE_SAMPLES_H
#define CLI_QUANTIZE_SAMPLES_H

#include "workload.h"

struct sample_set {
	struct workload *workload;
	size_t *open; /* the feeds that are needed and have no -i */
	struct triga_shape *shapes; /* of those, before any file */
	size_t open_count;
	char **paths; /* a row of @open_count for each sample */
	size_t count;
	size_t skipped; /* files of other kinds */
	bool has_images;
};

/* Close @set even after a failure. */
int sample_set_open(struct sample_set *set, struct workload *workload, const char *folder);
void sample_set_close(struct sample_set *set);

/* Read a sample's files, and write the inputs of @session. */
int sample_set_write(const struct sample_set *set, size_t index, struct triga_session *session);

#endif
