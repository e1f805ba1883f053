/* SPDX-License-Identifier: MIT */
/* The one fixture: a client of the device under test, and default limits. */
#ifndef TRIGA_TEST_CONFORM_HARNESS_H
#define TRIGA_TEST_CONFORM_HARNESS_H

#include "copies.h"
#include "expect.h"

/* Each test has a process of its own, and so its own copy of this. */
static struct client npu;

FIXTURE(triga){};

FIXTURE_SETUP(triga)
{
	reset_parameters();
	npu = open_subject(DRM_TRIGA_PRIORITY_NORMAL);
}

FIXTURE_TEARDOWN(triga)
{
}

#endif
