// SPDX-License-Identifier: MIT
/* From a file to an upright image. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec.h"

#define PNG_MAGIC "\x89PNG"
#define JPEG_MAGIC "\xff\xd8\xff"
#define MAGIC_BYTES 4

#define FIRST_ROOM (1 << 16)
#define MOST_BYTES (1 << 30)

/* What undoes each of EXIF's orientations. */
static const struct {
	uint32_t rotate, flip;
} uprighting[] = {
	[2] = { 0, TRIGA_FLIP_HORIZONTAL },
	[3] = { 180 },
	[4] = { 0, TRIGA_FLIP_VERTICAL },
	[5] = { 90, TRIGA_FLIP_HORIZONTAL },
	[6] = { 90 },
	[7] = { 270, TRIGA_FLIP_HORIZONTAL },
	[8] = { 270 },
};

static int turn_upright(struct decoding *decoding)
{
	struct triga_image *stored = decoding->image;
	struct triga_preprocess how = { sizeof(how) };
	bool transposes;
	int err;

	if (decoding->orientation < 2 ||
	    decoding->orientation >= sizeof(uprighting) / sizeof(*uprighting))
		return 0;
	how.rotate = uprighting[decoding->orientation].rotate;
	how.flip = uprighting[decoding->orientation].flip;
	transposes = how.rotate % 180;
	err = triga_image_create(stored->format, transposes ? stored->height : stored->width,
				 transposes ? stored->width : stored->height, &decoding->image);
	if (!err)
		err = triga_image_convert(stored, &how, decoding->image, NULL);
	triga_image_destroy(stored);
	return err;
}

static bool starts_with(const void *data, size_t bytes, const char *magic)
{
	return data && bytes >= strlen(magic) && !memcmp(data, magic, strlen(magic));
}

static bool is_image(const void *data, size_t bytes)
{
	return starts_with(data, bytes, PNG_MAGIC) || starts_with(data, bytes, JPEG_MAGIC);
}

int triga_image_decode(const void *data, size_t bytes, struct triga_image **image)
{
	struct decoding decoding = { data, bytes };
	int err;

	*image = NULL;
	if (!is_image(data, bytes))
		return triga_fail(-ENOEXEC, bytes ? "this is neither PNG nor JPEG" : "it is empty");
	err = starts_with(data, bytes, PNG_MAGIC) ? decode_png(&decoding) : decode_jpeg(&decoding);
	if (!err)
		err = turn_upright(&decoding);
	if (err)
		triga_image_destroy(decoding.image);
	else
		*image = decoding.image;
	return err;
}

/* It stops early on what is no image, such as an endless device. The caller frees the data. */
static int read_all(int fd, uint8_t **data, size_t *bytes)
{
	size_t room = 0;
	ssize_t got;

	do {
		if (*bytes == MOST_BYTES)
			return triga_fail(-E2BIG, "an image's file must hold less than 1 GiB");
		if (*bytes == room) {
			uint8_t *grown;

			room = room ? 2 * room : FIRST_ROOM;
			grown = realloc(*data, room);
			if (!grown)
				return fail_no_memory();
			*data = grown;
		}
		got = TEMP_FAILURE_RETRY(read(fd, *data + *bytes, room - *bytes));
		if (got < 0)
			return fail_to("read the file");
		*bytes += got;
	} while (got && (*bytes < MAGIC_BYTES || is_image(*data, *bytes)));
	return 0;
}

int triga_image_open(const char *path, struct triga_image **image)
{
	uint8_t *data = NULL;
	size_t bytes = 0;
	int fd, err;

	*image = NULL;
	if (!path || !path[0])
		return triga_fail(-EINVAL, "the image's path is empty");
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return triga_fail_in(fail_to("open the file"), "%s", path);
	err = read_all(fd, &data, &bytes) ?: triga_image_decode(data, bytes, image);
	close(fd);
	free(data);
	return err ? triga_fail_in(err, "%s", path) : 0;
}
