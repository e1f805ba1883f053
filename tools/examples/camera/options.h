/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef CAMERA_OPTIONS_H
#define CAMERA_OPTIONS_H

#include "capture.h"

#define MAX_IN_FLIGHT 16

struct options {
	const char *model;
	const char *camera;
	const char *devices;
	struct wish wish;
	struct triga_preprocess how;
	bool has_how; /* a flag has set some of @how */
	bool strict;
	bool low_precision;
	uint32_t in_flight;
	uint32_t frames; /* 0 for no end */
	uint32_t top;
};

/* It exits after --help, and after saying what is wrong with a flag. */
void options_parse(struct options *options, int argc, char **argv);

#endif
