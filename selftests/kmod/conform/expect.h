/* SPDX-License-Identifier: MIT */
/* The kselftest harness, and what the tests add to it. */
#ifndef TRIGA_TEST_EXPECT_H
#define TRIGA_TEST_EXPECT_H

#include <errno.h>
#include <inttypes.h>
#include <kselftest_harness.h>

#define TEST_SECONDS 3000
#define NOWHERE 8 /* an address with no memory */
#define UNKNOWN 9999 /* a handle or number that was never given out */

#define TRIGA_TEST(name) TEST_F_TIMEOUT(triga, name, TEST_SECONDS)

/* Calls an ioctl on a copy of `valid` with one field changed. */
#define EXPECT_WITH(error, client, name, field, value)          \
	do {                                                    \
		typeof(valid) changed = valid;                  \
		changed.field = (value);                        \
		EXPECT_EQ(error, CALL(client, name, &changed)); \
	} while (0)

#endif
