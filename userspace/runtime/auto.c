// SPDX-License-Identifier: MIT
/*
 * Probing a GPU's API or an SDK loads libraries that take longer to start than a small model.
 * So a plug-in of ours is not even loaded unless there is a device node that it could use.
 */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "runtime/auto.h"
#include "runtime/nodes.h"
#include "runtime/plugins.h"

#define GPU_NODES "/dev/{dri/renderD*,nvidiactl,nvmap,mali,mali0,kgsl-3d0,galcore,dxg}"

/* In order of preference. */
static const struct known_driver {
	const char *name;
	const char *nodes; /* a pattern; NULL for a driver without hardware */
	bool gpu;
	const char *packages; /* without which "make" leaves it out */
} known[] = {
	{ "vulkan", GPU_NODES, true, "libvulkan-dev glslang-tools libdrm-dev zlib1g-dev" },
	{ "opencl", GPU_NODES, true, "opencl-c-headers libdrm-dev zlib1g-dev" },
	{ "gles", GPU_NODES, true, "libegl-dev libgles-dev libdrm-dev zlib1g-dev" },
	{ "npu", "/dev/{accel/accel,dri/renderD}*", false, "libdrm-dev" },
	{ "openvino", "/sys/bus/pci/drivers/intel_vpu/*/accel" },
	{ "npu-sim", NULL, false, "libunicorn-dev gcc-riscv64-unknown-elf" },
};

static const struct known_driver *find_known(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strlen(known[i].name) == length && !memcmp(known[i].name, name, length))
			return &known[i];
	}
	return NULL;
}

const char *auto_known_name(size_t index)
{
	return index < ARRAY_SIZE(known) ? known[index].name : NULL;
}

int auto_explain_absence(const char *name, size_t length)
{
	const struct known_driver *driver = find_known(name, length);

	if (!driver)
		return 0;
	if (IS_STATIC)
		return triga_fail(-ENODEV, "it is a plug-in, and libtriga.a loads none");
	return triga_fail(-ENODEV, "its plug-in device-%s.so is not in %s; to build it, %s%s",
			  driver->name, plugins_own_folder(),
			  driver->packages ? "run \"make\" after installing " :
					     "run \"make openvino\" in Triga's source",
			  driver->packages ?: "");
}

static bool is_known_file(const char *file)
{
	return find_known(file + strlen("device-"), strlen(file) - strlen("device-.so"));
}

static bool is_real(const struct device *device)
{
	return device->info.kind != TRIGA_DEVICE_CPU &&
	       !(device->info.flags & TRIGA_DEVICE_SOFTWARE);
}

bool auto_is_gpu(const struct device *device)
{
	const struct known_driver *driver =
		find_known(device->ops->name, strlen(device->ops->name));

	return driver && driver->gpu && is_real(device);
}

static int excuse(int err)
{
	if (err < 0 && err != -ENOMEM)
		triga_log(TRIGA_LOG_WARNING, "auto leaves out %s", triga_error());
	return err == -ENOMEM ? err : 0;
}

static int offer_devices(struct auto_search *search, const struct triga_device_ops *ops)
{
	struct device device;

	for (unsigned int unit = 0;; unit++) {
		int err = device_probe_unit(ops, unit, &device);

		if (err)
			return err == -ENODEV ?
				       0 :
				       excuse(triga_fail_in(err, "device %s", device.name));
		if (!is_real(&device))
			continue;
		err = search->take(search->user, &device);
		search->has_gpu |= !err && auto_is_gpu(&device);
		if (excuse(err))
			return err;
	}
}

/* Returns 1 if one of the driver's nodes may be opened. */
static int find_node(const char *root, const struct known_driver *driver)
{
	enum node_owner wrong = driver->gpu ? NODE_OF_TRIGA : NODE_OF_OTHER;
	char pattern[PATH_MAX];
	bool found = false;
	glob_t paths = { 0 };
	int result;

	snprintf(pattern, sizeof(pattern), "%s%s", root, driver->nodes);
	result = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &paths);
	for (size_t i = 0; !result && i < paths.gl_pathc; i++)
		found |= !access(paths.gl_pathv[i], R_OK) &&
			 node_owner(root, paths.gl_pathv[i]) != wrong;
	globfree(&paths);
	return result == GLOB_NOSPACE ? out_of_memory() : found;
}

static int offer_known(struct auto_search *search, const struct known_driver *driver)
{
	const struct triga_device_ops *ops;
	int err;

	if (!driver->nodes || (driver->gpu && search->has_gpu))
		return 0;
	err = find_node(search->root, driver);
	if (err <= 0)
		return err;
	err = driver_load(driver->name, strlen(driver->name), &ops);
	if (err)
		return excuse(err == -ENOMEM ? err : triga_fail_in(err, "device %s", driver->name));
	return ops ? offer_devices(search, ops) : 0;
}

int auto_search(struct auto_search *search)
{
	const struct triga_device_ops *ops;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known) && !err; i++)
		err = offer_known(search, &known[i]);
	if (!err)
		err = drivers_load(is_known_file, TRIGA_LOG_WARNING);
	for (size_t i = 0; !err && (ops = driver_registered(i)); i++) {
		if (!find_known(ops->name, strlen(ops->name)))
			err = offer_devices(search, ops);
	}
	return err;
}
