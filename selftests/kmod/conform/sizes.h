/* SPDX-License-Identifier: MIT */
/* Calls whose struct is shorter or longer than the kernel's. */
#ifndef TRIGA_TEST_SIZES_H
#define TRIGA_TEST_SIZES_H

#include "client.h"
#include "expect.h"

struct valid_call {
	struct client *client;
	unsigned long request;
	const void *valid;
};

/* The request of a program whose struct has @size bytes. */
static inline unsigned long resized(unsigned long request, size_t size)
{
	return _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size);
}

static inline int call_with_size(const struct client *client, unsigned long request, void *argument,
				 size_t size)
{
	return call(client, resized(request, size), argument);
}

static inline void check_longer_structs(struct __test_metadata *_metadata,
					const struct valid_call *calls, size_t count,
					int (*enter)(const struct client *, unsigned long, void *))
{
	for (size_t i = 0; i < count; i++) {
		static char longer[200];
		unsigned long request = resized(calls[i].request, sizeof(longer));
		size_t known = _IOC_SIZE(calls[i].request);

		memset(longer, 0, sizeof(longer));
		memcpy(longer, calls[i].valid, known);
		EXPECT_EQ(EFAULT, enter(calls[i].client, calls[i].request, (void *)NOWHERE));
		EXPECT_EQ(EFAULT, enter(calls[i].client, request, (void *)NOWHERE));
		for (size_t at = known; at < sizeof(longer); at += sizeof(longer) - 1 - known) {
			longer[at] = 1;
			EXPECT_EQ(E2BIG, enter(calls[i].client, request, longer));
			longer[at] = 0;
		}
		EXPECT_EQ(0, enter(calls[i].client, request, longer));
	}
	EXPECT_EQ(EINVAL,
		  enter(calls->client, DRM_IO(DRM_COMMAND_BASE + DRM_TRIGA_TURN_END + 1), NULL));
	EXPECT_EQ(ENOTTY, enter(calls->client, _IOWR('x', DRM_COMMAND_BASE, char[200]), NULL));
}

#endif
