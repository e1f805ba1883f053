// SPDX-License-Identifier: MIT
/* What it costs to give the NPU another of a camera's buffers for each run of a tiny model. */
#include <stdio.h>
#include <stdlib.h>

#include "camera/model.h"

#define RING 5
#define ROUNDS 100

enum {
	BOUND,
	SET_FRAME,
	RUN_AFTER_IT,
	KINDS
};

static int by_size(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void)
{
	static const char *const names[] = { "run on the same frame", "set the next frame",
					     "run on that frame" };
	struct vivid vivid =
		vivid_open((struct setting){ V4L2_PIX_FMT_NV12, .width = 1920, .height = 1080 });
	struct triga_image frame = { sizeof(frame), TRIGA_FORMAT_NV12, 1920, 1080,
				     .flags = TRIGA_IMAGE_DMABUF };
	static int64_t times[KINDS][ROUNDS];
	struct triga_session *session;
	int ring[RING];

	vivid_film(&vivid, ring, RING);
	CHECK(triga_session_create(nv12_model(&vivid.setting, ROWS, COLUMNS),
				   TRIGA_OPTIONS(triga_session_options, .strict = 1,
						 .runtime_options = TRIGA_OPTIONS(
							 triga_runtime_options, .devices = "npu")),
				   &session));
	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = now_ns(), set, ran;

		frame.planes[0].fd = ring[round % RING];
		CHECK(triga_session_set_frame(session, NULL, &frame));
		set = now_ns();
		CHECK(triga_session_run(session));
		ran = now_ns();
		CHECK(triga_session_run(session));
		times[BOUND][round] = now_ns() - ran;
		times[SET_FRAME][round] = set - start;
		times[RUN_AFTER_IT][round] = ran - set;
	}
	printf("1080p NV12, microseconds                least  median\n");
	for (int kind = 0; kind < KINDS; kind++) {
		qsort(times[kind], ROUNDS, sizeof(**times), by_size);
		printf("%-37s %7ld %7ld\n", names[kind], times[kind][0] / 1000,
		       times[kind][ROUNDS / 2] / 1000);
	}
	triga_session_destroy(session);
	return 0;
}
