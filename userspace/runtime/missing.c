// SPDX-License-Identifier: MIT
/* Which devices are missing, and why a device's node cannot be opened. */
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "runtime/auto.h"
#include "runtime/plugins.h"

/* Each name stands between slashes, which no file's name has. */
static void add_name(struct text *names, const char *name, size_t length)
{
	char item[DEVICE_NAME_BYTES + 2];

	snprintf(item, sizeof(item), "/%.*s/", (int)length, name);
	if (length < DEVICE_NAME_BYTES && !strstr(names->chars, item))
		text_add(names, "", "%s", item);
}

/* Ours, whether or not they are installed; any other plug-in's; and the program's own. */
static int list_drivers(struct text *names)
{
	const struct triga_device_ops *ops;
	struct text files = { 0 };
	const char *name;
	char *rest;
	int err = plugins_load(&(struct plugin_kind){ "device-*.so" }, &files);

	for (size_t i = 0; (name = auto_known_name(i)); i++)
		add_name(names, name, strlen(name));
	for (rest = files.chars; (name = strsep(&rest, "/")) && rest;)
		add_name(names, name + strlen("device-"), strlen(name) - strlen("device-.so"));
	for (size_t i = 0; (ops = driver_registered(i)); i++)
		add_name(names, ops->name, strlen(ops->name));
	return err;
}

/* The error of the driver's first device that is missing, or 0. */
static int find_missing(const char *name, struct triga_missing_device *missing)
{
	const struct triga_device_ops *ops;
	struct device device;
	unsigned int unit = 0;
	int err = driver_require(name, strlen(name), &ops);

	snprintf(missing->name, sizeof(missing->name), "%s", name);
	if (!ops)
		return err;
	while (!(err = device_probe_unit(ops, unit, &device)))
		unit++;
	memcpy(missing->name, device.name, sizeof(missing->name));
	return unit && err == -ENODEV ? 0 : err;
}

int triga_device_missing(unsigned int index, struct triga_missing_device *theirs)
{
	struct triga_missing_device missing = { sizeof(missing) };
	struct text names = { 0 };
	char *rest = names.chars;
	unsigned int count = 0;
	const char *name;
	int err = list_drivers(&names);

	while (err != -ENOMEM && (name = strsep(&rest, "/")) && rest) {
		err = name[0] ? find_missing(name, &missing) : 0;
		if (!err || err == -ENOMEM || count++ != index)
			continue;
		snprintf(missing.reason, sizeof(missing.reason), "%s",
			 triga_error()[0] ? triga_error() : "its driver finds none");
		return triga_options_write(theirs, &missing, sizeof(missing), "the missing device");
	}
	return err == -ENOMEM ? err : triga_fail(-ENODEV, "only %u devices are missing", count);
}

static int explain_refusal(const char *path)
{
	struct group entry, *group = NULL;
	char strings[4096], number[16];
	struct stat status;

	if (stat(path, &status) || !status.st_gid || (status.st_mode & 0060) != 0060)
		return triga_fail(
			-EACCES,
			"no permission to open %s, which is open to no group of users; a udev rule can give it to one, such as render",
			path);
	if (status.st_gid == getegid() || group_member(status.st_gid))
		return triga_fail(
			-EACCES,
			"no permission to open %s, even in its group; a security module or a nodev mount forbids it",
			path);
	snprintf(number, sizeof(number), "%u", status.st_gid);
	/* In a static program, this would need the C library's own plug-ins. */
	if (!IS_STATIC)
		getgrgid_r(status.st_gid, &entry, strings, sizeof(strings), &group);
	return triga_fail(
		-EACCES,
		"no permission to open %s; run \"sudo usermod -aG %s $USER\" and log in again, or give a container --group-add %s",
		path, group ? group->gr_name : number, number);
}

int triga_device_open_node(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES)
		return explain_refusal(path);
	/* The latter is how a cgroup refuses a node that was only mounted or made. */
	if (errno == ENOENT || errno == EPERM)
		return triga_fail(-errno, "%s is %s; give a container --device %s", path,
				  errno == ENOENT ? "not there" : "not allowed", path);
	return system_fail(path);
}
