// SPDX-License-Identifier: MIT
#include <dlfcn.h>

#include "open_files.h"
#include "sessions.h"
#include "faults.h"

struct vulkan_faults *faults;

int find_faults(void **state)
{
	const char *path = getenv("TRIGA_TEST_FAULTS_LAYER");
	void *layer = path ? dlopen(path, RTLD_NOW) : NULL;

	faults = layer ? dlsym(layer, "vulkan_faults") : NULL;
	return !faults;
}

/* Memory that cannot be imported is copied, so that failure has the code for a refusal. */
static bool fits_the_fault(int err)
{
	if (faults->lost)
		return err == -ENODEV && strstr(triga_error(), "the device is lost");
	return !err ||
	       ((err == -ENOMEM || err == -EOPNOTSUPP) && strstr(triga_error(), "out of memory"));
}

long sweep_faults(int (*work)(void), VkResult error)
{
	bool shares_device = faults->alive;
	long calls;
	int files;

	faults->error = error;
	faults->fail_at = 0;
	faults->calls = 0;
	expect_success(work());
	calls = faults->calls;
	files = count_open_files();
	for (faults->fail_at = 1; faults->fail_at <= calls; faults->fail_at++) {
		int err;

		faults->calls = 0;
		faults->failed = NULL;
		err = work();
		assert_non_null(faults->failed);
		if (!fits_the_fault(err) || (faults->alive && !shares_device) ||
		    count_open_files() != files)
			fail_msg("call %ld, %s: %d, \"%s\"; %ld objects and %d files are left",
				 faults->fail_at, faults->failed, err, triga_error(),
				 (long)faults->alive, count_open_files() - files);
		faults->lost = false;
	}
	faults->error = VK_SUCCESS;
	faults->fail_at = 0;
	return calls;
}
