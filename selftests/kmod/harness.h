/* SPDX-License-Identifier: MIT */
/* The kselftest harness, with one fixture: a client of each node, and default limits. */
#ifndef TRIGA_TEST_HARNESS_H
#define TRIGA_TEST_HARNESS_H

#include "conform/expect.h"
#include "npu.h"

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

#endif
