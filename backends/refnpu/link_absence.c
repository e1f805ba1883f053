// SPDX-License-Identifier: MIT
/* Why there is no NPU, from what any user may read, and as far as a container shows it. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <triga/device.h>

#include "link_absence.h"
#include "refnpu_mailbox.h"

#define MODULE "triga_refnpu"
#define DRIVER "/sys/bus/pci/drivers/" MODULE
#define RELOAD "run \"sudo modprobe -r " MODULE " && sudo modprobe " MODULE "\""

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t room = 0;

	while (file && !found && getline(&line, &room, file) > 0)
		found = strstr(line, text);
	free(line);
	if (file)
		fclose(file);
	return found;
}

static int check_node(const char *found, bool must_exist)
{
	const char *name = strrchr(found, '/');
	char path[TRIGA_NODE_PATH_BYTES];
	int fd;

	snprintf(path, sizeof(path), "/dev/%s%s", strstr(name, "accel") ? "accel" : "dri", name);
	if (!must_exist && !exists(path))
		return 0;
	fd = triga_device_open_node(path);
	if (fd < 0)
		return fd == -ENOENT ? -ENODEV : fd;
	close(fd);
	return 0;
}

/*
 * The error of the first node that should be an NPU's and cannot be opened, or 0. Without sysfs,
 * a render node is more likely a GPU's.
 */
static int check_nodes(bool has_sysfs, bool must_exist)
{
	glob_t nodes = { 0 };
	int err = 0;

	if (!glob(has_sysfs ? DRIVER "/*:*/{accel/accel,drm/renderD}*" : "/dev/accel/accel*",
		  GLOB_BRACE, NULL, &nodes)) {
		for (size_t i = 0; i < nodes.gl_pathc && !err; i++)
			err = check_node(nodes.gl_pathv[i], must_exist);
	}
	globfree(&nodes);
	return err;
}

static bool is_on_the_bus(void)
{
	glob_t devices = { 0 };
	bool found = false;
	char id[32];

	snprintf(id, sizeof(id), "PCI_ID=%04X:%04X\n", REFNPU_PCI_VENDOR, REFNPU_PCI_DEVICE);
	if (!glob("/sys/bus/pci/devices/*/uevent", GLOB_NOSORT, NULL, &devices)) {
		for (size_t i = 0; i < devices.gl_pathc && !found; i++)
			found = file_has(devices.gl_pathv[i], id);
	}
	globfree(&devices);
	return found;
}

static int explain_module(void)
{
	struct utsname system;
	char list[128];

	uname(&system);
	snprintf(list, sizeof(list), "/lib/modules/%s/modules.dep", system.release);
	if (exists(list) && !file_has(list, "/" MODULE ".ko"))
		return triga_fail(
			-ENODEV,
			"the module " MODULE
			" is not installed for Linux %s; install triga-dkms and that kernel's headers, or run \"sudo make modules_install\"",
			system.release);
	return triga_fail(-ENODEV,
			  "the module " MODULE " is not loaded; run \"sudo modprobe " MODULE "\"%s",
			  exists(list) ? "" : " on the host, which needs triga-dkms");
}

static int read_probe_error(void)
{
	FILE *file = fopen(DRIVER "/probe_error", "re");
	char text[16];
	int error = file && fgets(text, sizeof(text), file) ? (int)strtol(text, NULL, 10) : 0;

	if (file)
		fclose(file);
	return error;
}

static int explain_probe(void)
{
	static const struct {
		int error;
		const char *cause;
	} firmware[] = {
		{ ENOENT, "is missing; install" },
		{ ENOEXEC, "is damaged; reinstall" },
		{ EPROTO, "is for another version of the module; install the matching" },
		{ EIO, "did not start; reinstall" },
	};
	int error = read_probe_error();

	if (!error)
		return triga_fail(-ENODEV,
				  "the module " MODULE
				  " is loaded, but is bound to no NPU; if there is one, " RELOAD);
	for (size_t i = 0; i < sizeof(firmware) / sizeof(*firmware); i++) {
		if (firmware[i].error == error)
			return triga_fail(-ENODEV,
					  "the firmware " REFNPU_FIRMWARE_FILE
					  " %s firmware-triga, and " RELOAD,
					  firmware[i].cause);
	}
	return triga_fail(-ENODEV,
			  "the module " MODULE " could not start it (%s); \"sudo dmesg\" says more",
			  strerror(error));
}

int link_explain_absence(unsigned int index)
{
	bool has_sysfs = exists("/sys/class");
	int err = 0;

	/* A container may well be given one NPU of several, and other drivers' nodes. */
	if (has_sysfs || !index)
		err = check_nodes(has_sysfs, has_sysfs && !index);
	if (err)
		return err;
	if (index)
		return triga_fail(-ENODEV, "there are not so many NPUs");
	if (!has_sysfs)
		return triga_fail(
			-ENODEV,
			"/dev has no node of it, and there is no /sys to tell why; give a container --device /dev/accel/accelN or /dev/dri/renderDN");
	if (!is_on_the_bus())
		return triga_fail(-ENODEV,
				  "this machine has no reference NPU; npu-sim simulates one");
	return exists(DRIVER) ? explain_probe() : explain_module();
}
