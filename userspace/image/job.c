// SPDX-License-Identifier: MIT
/* The start and the end of a conversion. */
#include "job.h"

static const struct image_kernels *best_kernels(void)
{
	const char *wanted = secure_getenv("TRIGA_CPU_KERNELS") ?: "";

	if (!strcmp(wanted, "portable") || !strcmp(wanted, "sse41"))
		return &image_kernels_portable;
#if defined(__x86_64__)
	if (strcmp(wanted, "avx2") != 0 && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
		return &image_kernels_avx512;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		return &image_kernels_avx2;
#elif defined(__aarch64__)
	return &image_kernels_neon;
#endif
	return &image_kernels_portable;
}

int job_begin(struct job *job, const struct triga_image *source, const struct triga_preprocess *how)
{
	int err = picture_open(&job->source, source, false);

	job->kernels = best_kernels();
	return err ? triga_fail_in(err, "the image") : route_begin(&job->route, how, &job->source);
}

int job_end(struct job *job, struct triga_mapping *mapping, int err)
{
	return picture_close(&job->source, err) ?: mapping_give(mapping, &job->route.mapping);
}

int job_run(const struct job *job)
{
	return job->route.how.warp ? warp_all(job) : resample_all(job);
}
