// SPDX-License-Identifier: MIT
/* The time from SUBMIT to the wake-up after an empty job, beside a bare doorbell round trip. */
#include <stdio.h>
#include <stdlib.h>

#include "npu.h"

#define RUNS 5000

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static double report(const char *name, int64_t *times_ns)
{
	const size_t median = RUNS / 2, p99 = RUNS * 99 / 100;

	qsort(times_ns, RUNS, sizeof(*times_ns), compare);
	printf("%-22s %8.0f %8.0f %8.0f\n", name, (double)times_ns[0] / 1e3,
	       (double)times_ns[median] / 1e3, (double)times_ns[p99] / 1e3);
	return (double)times_ns[median];
}

int main(void)
{
	static int64_t echoes[RUNS], jobs[RUNS];
	struct client npu = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	struct drm_triga_sync signal = { npu.syncobj };
	struct drm_triga_submit job = { npu.queue, make_delay(&npu, 0),
					.signals = ARRAY(&signal, 1) };
	double echo_ns, job_ns;

	for (int i = -RUNS / 10; i < RUNS; i++) {
		int run = i < 0 ? 0 : i;
		char text[32];

		REQUIRE(read_file(NPU_DEBUG_FILE("echo_ns"), text, sizeof(text)) > 0);
		echoes[run] = strtoll(text, NULL, 10);
		jobs[run] = now_ns();
		REQUIRE(!CALL(&npu, SUBMIT, &job));
		REQUIRE(!drmSyncobjWait(npu.fd, &npu.syncobj, 1, INT64_MAX, 0, NULL));
		jobs[run] = now_ns() - jobs[run];
	}
	REQUIRE(!status_of(&npu).failed);
	printf("A simulated NPU in an emulated guest; %d runs of each, in turns.\n", RUNS);
	printf("%-22s %8s %8s %8s\n", "microseconds", "least", "median", "p99");
	echo_ns = report("doorbell round trip", echoes);
	job_ns = report("submit to completion", jobs);
	printf("ratio of the medians: %.2f\n", job_ns / echo_ns);
	return 0;
}
