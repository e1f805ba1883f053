// SPDX-License-Identifier: MIT
/* Structs that start with their size, so that they can grow. */
#include <string.h>

#include "base/util.h"

/* No struct will ever be this large: such a size is a field that was never set. */
#define MAX_STRUCT_BYTES 4096

bool bytes_are_zero(const void *data, size_t bytes)
{
	const unsigned char *at = data;

	for (size_t i = 0; i < bytes; i++) {
		if (at[i])
			return false;
	}
	return true;
}

static int check_size(size_t size, const char *what)
{
	if (size < sizeof(size_t) || size > MAX_STRUCT_BYTES)
		return triga_fail(-EINVAL, "%s: the size field is %zu; set it to the struct's size",
				  what, size);
	return 0;
}

int triga_options_read(void *ours, size_t bytes, const void *theirs, const char *what)
{
	memset(ours, 0, bytes);
	if (theirs) {
		size_t size = *(const size_t *)theirs;
		int err = check_size(size, what);

		if (err)
			return err;
		if (size > bytes && !bytes_are_zero((const char *)theirs + bytes, size - bytes))
			return triga_fail(-E2BIG, "%s: a field is set that Triga %s does not have",
					  what, triga_version());
		memcpy(ours, theirs, size < bytes ? size : bytes);
	}
	*(size_t *)ours = bytes;
	return 0;
}

int triga_options_write(void *theirs, const void *ours, size_t bytes, const char *what)
{
	size_t size = theirs ? *(size_t *)theirs : 0;
	int err;

	if (!theirs)
		return triga_fail(-EINVAL, "%s is NULL", what);
	err = check_size(size, what);
	if (err)
		return err;
	memset(theirs, 0, size);
	memcpy(theirs, ours, size < bytes ? size : bytes);
	*(size_t *)theirs = size;
	return 0;
}
