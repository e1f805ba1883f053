// SPDX-License-Identifier: MIT
#define ZLIB_CONST
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "api.h"

#define GZIP_WINDOW (16 + MAX_WBITS)

int gpu_unpack(const struct gpu_recipe *recipe, struct gpu_code *code)
{
	const struct gpu_code *packed = &recipe->kernel->code[recipe->variant];
	z_stream stream = { .next_in = packed->data, .avail_in = packed->bytes };
	uint32_t bytes;
	void *data;
	bool whole;

	/* A gzip file ends in the size of its content. */
	memcpy(&bytes, stream.next_in + packed->bytes - sizeof(bytes), sizeof(bytes));
	bytes = le32toh(bytes);
	data = calloc(1, (size_t)bytes + 1);
	stream.next_out = data;
	stream.avail_out = bytes;
	whole = data && inflateInit2(&stream, GZIP_WINDOW) == Z_OK &&
		inflate(&stream, Z_FINISH) == Z_STREAM_END;
	inflateEnd(&stream);
	if (!whole) {
		free(data);
		return gpu_out_of_memory();
	}
	*code = (struct gpu_code){ data, bytes };
	return 0;
}
