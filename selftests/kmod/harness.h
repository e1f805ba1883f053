/* SPDX-License-Identifier: MIT */
/* The kselftest harness, with one fixture: a client of each node, and default limits. */
#ifndef TRIGA_TEST_HARNESS_H
#define TRIGA_TEST_HARNESS_H

#include <errno.h>
#include <kselftest_harness.h>

#include "client.h"

#define TEST_SECONDS 3000
#define NOWHERE 8 /* an address with no memory */
#define UNKNOWN 9999 /* a handle or number that was never given out */

/* Each test has a process of its own, and so its own copy of these. */
static struct client npu, gpu;

FIXTURE(triga){};

FIXTURE_SETUP(triga)
{
	reset_parameters();
	npu = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	gpu = open_client("gpuq", DRM_TRIGA_PRIORITY_NORMAL);
}

FIXTURE_TEARDOWN(triga)
{
}

#define TRIGA_TEST(name) TEST_F_TIMEOUT(triga, name, TEST_SECONDS)

#endif
