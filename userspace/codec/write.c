// SPDX-License-Identifier: MIT
/* From an image of any format to a file. */
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "codec.h"

struct saving {
	struct triga_image *image;
	int (*encode)(const struct triga_image *image, FILE *file);
};

static int write_file(void *user, int fd)
{
	const struct saving *saving = user;
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0), err;
	FILE *file = own < 0 ? NULL : fdopen(own, "wb");

	if (!file) {
		err = fail_to("write the file");
		if (own >= 0)
			close(own);
		return err;
	}
	err = saving->encode(saving->image, file);
	if (ferror(file))
		err = fail_to("write the file");
	return fclose(file) && !err ? fail_to("write the file") : err;
}

static int save(const struct triga_image *theirs, const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";
	bool is_png = !strcasecmp(suffix, ".png");
	struct saving saving = { NULL, is_png ? encode_png : encode_jpeg };
	uint32_t format = TRIGA_FORMAT_RGB;
	struct triga_image image;
	int err = triga_options_read(&image, sizeof(image), theirs, "the image");

	if (err)
		return err;
	if (!is_png && strcasecmp(suffix, ".jpg") != 0 && strcasecmp(suffix, ".jpeg") != 0)
		return triga_fail(-EINVAL, "the name must end in .png, .jpg or .jpeg");
	if (image.format == TRIGA_FORMAT_GREY)
		format = TRIGA_FORMAT_GREY;
	if (is_png && (image.format == TRIGA_FORMAT_RGBA || image.format == TRIGA_FORMAT_BGRA))
		format = TRIGA_FORMAT_RGBA;
	err = triga_image_create(format, image.width, image.height, &saving.image);
	if (!err)
		err = triga_image_convert(&image, NULL, saving.image, NULL);
	if (!err)
		err = triga_file_write(path, write_file, &saving);
	triga_image_destroy(saving.image);
	return err;
}

int triga_image_save(const struct triga_image *image, const char *path)
{
	int err;

	if (!image || !path || !path[0])
		return triga_fail(-EINVAL, "saving needs an image and a path");
	err = save(image, path);
	return err ? triga_fail_in(err, "%s", path) : 0;
}
