// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: camera MODEL [OPTION]...\n"
	"Runs a model on the newest frames of a V4L2 camera, until Ctrl-C.\n"
	"\n"
	"  --camera NODE     default: /dev/video0\n"
	"  --format NAME     of those below; default: the camera's present one, if it is one\n"
	"  --size WxH        of the frames; default: the camera's present one\n"
	"  --devices LIST    names from `triga devices`; default: auto\n"
	"  --strict          fail rather than fall back to a device that is not listed\n"
	"  --low-precision   allow 16-bit floats\n"
	"  --in-flight N     frames that run at once, up to 16; default: 2\n"
	"  --frames N        end after so many results\n"
	"  --top N           print the N largest values of the first output; default: 1\n"
	"\n"
	"Unless the model has its preprocessing attached already:\n"
	"  --mean A[,B,C]    the model gets (pixel - mean) * scale, with pixels from 0 to 255\n"
	"  --scale A[,B,C]\n"
	"  --bgr             blue is the model's first channel\n"
	"  --fit stretch|crop|letterbox\n"
	"  --input-size WxH  for a model that leaves it open; default: that of the frames\n"
	"\n"
	"Formats:";

static const struct option flags[] = {
	{ "camera", required_argument, NULL, 'c' },
	{ "format", required_argument, NULL, 'f' },
	{ "size", required_argument, NULL, 's' },
	{ "devices", required_argument, NULL, 'd' },
	{ "strict", no_argument, NULL, 'x' },
	{ "low-precision", no_argument, NULL, 'l' },
	{ "in-flight", required_argument, NULL, 'j' },
	{ "frames", required_argument, NULL, 'n' },
	{ "top", required_argument, NULL, 't' },
	{ "mean", required_argument, NULL, 'M' },
	{ "scale", required_argument, NULL, 'S' },
	{ "bgr", no_argument, NULL, 'B' },
	{ "fit", required_argument, NULL, 'F' },
	{ "input-size", required_argument, NULL, 'I' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void print_help(void)
{
	fputs(usage, stdout);
	for (size_t i = 0; format_at(i); i++)
		printf(" %s", format_at(i)->name);
	putchar('\n');
}

/* A number from 1 to @most, which the character @last must follow. */
static bool parse_count(const char *text, char last, uint32_t most, uint32_t *count)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	*count = (uint32_t)number;
	return *end == last && number >= 1 && number <= most;
}

static bool parse_size(const char *text, uint32_t *width, uint32_t *height)
{
	return parse_count(text, 'x', TRIGA_MAX_IMAGE_SIDE, width) &&
	       parse_count(strchr(text, 'x') + 1, '\0', TRIGA_MAX_IMAGE_SIDE, height);
}

/* One number for all channels, or one for each of three. */
static bool parse_channels(const char *text, float values[TRIGA_MAX_CHANNELS])
{
	int count = 0;
	char *end;

	do {
		values[count] = strtof(text, &end);
		if (end == text || !isfinite(values[count++]))
			return false;
		text = end + 1;
	} while (*end == ',' && count < 3);
	for (int i = 1; count == 1 && i < TRIGA_MAX_CHANNELS; i++)
		values[i] = values[0];
	return !*end && count != 2;
}

static bool parse_fit(const char *text, uint32_t *fit)
{
	static const char *const names[] = {
		[TRIGA_FIT_STRETCH] = "stretch",
		[TRIGA_FIT_CROP] = "crop",
		[TRIGA_FIT_LETTERBOX] = "letterbox",
	};

	for (*fit = 0; *fit < sizeof(names) / sizeof(*names); ++*fit) {
		if (!strcmp(text, names[*fit]))
			return true;
	}
	return false;
}

static bool parse_preprocessing(struct triga_preprocess *how, int flag, const char *text)
{
	switch (flag) {
	case 'M':
		return parse_channels(text, how->mean);
	case 'S':
		return parse_channels(text, how->scale);
	case 'B':
		how->channels = TRIGA_FORMAT_BGR;
		return true;
	case 'F':
		return parse_fit(text, &how->fit);
	default:
		return parse_size(text, &how->width, &how->height);
	}
}

static bool parse_flag(struct options *options, int flag, const char *text)
{
	switch (flag) {
	case 'c':
		options->camera = text;
		return true;
	case 'f':
		options->wish.format = format_by_name(text);
		return options->wish.format;
	case 's':
		return parse_size(text, &options->wish.width, &options->wish.height);
	case 'd':
		options->devices = text;
		return true;
	case 'x':
		options->strict = true;
		return true;
	case 'l':
		options->low_precision = true;
		return true;
	case 'j':
		return parse_count(text, '\0', MAX_IN_FLIGHT, &options->in_flight);
	case 'n':
		return parse_count(text, '\0', UINT32_MAX, &options->frames);
	case 't':
		return parse_count(text, '\0', UINT32_MAX, &options->top);
	case 'h':
		print_help();
		exit(EXIT_SUCCESS);
	default:
		options->has_how = true;
		return parse_preprocessing(&options->how, flag, text);
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	int flag, index;

	*options = (struct options){
		.camera = "/dev/video0", .how.size = sizeof(options->how), .in_flight = 2, .top = 1
	};
	while ((flag = getopt_long(argc, argv, "", flags, &index)) != -1) {
		if (flag == '?')
			exit(EXIT_USAGE);
		if (!parse_flag(options, flag, optarg)) {
			fprintf(stderr, "camera: --%s cannot be \"%s\"; see --help\n",
				flags[index].name, optarg);
			exit(EXIT_USAGE);
		}
	}
	if (optind != argc - 1) {
		fputs("camera: name one model; see --help\n", stderr);
		exit(EXIT_USAGE);
	}
	options->model = argv[optind];
}
