// SPDX-License-Identifier: MIT
/* The registry of drivers. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "runtime/auto.h"
#include "runtime/cluster.h"
#include "runtime/plugins.h"

#define MAX_REGISTERED 32
#define MAX_DEVICES_EACH 1000
#define MAX_DRIVER_NAME (DEVICE_NAME_BYTES - sizeof(":999"))
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

/* The first is the default device. */
static const struct triga_device_ops *const built_in[] = {
	&cpu_device_ops,
	&reference_device_ops,
};

/* Writers hold @lock. An entry below the count never changes, so readers need none. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct registered_driver {
	struct triga_device_ops ops;
	char name[DEVICE_NAME_BYTES];
} registered[MAX_REGISTERED];
static atomic_size_t registered_count;

const struct triga_device_ops *driver_registered(size_t index)
{
	return index < atomic_load(&registered_count) ? &registered[index].ops : NULL;
}

static const struct triga_device_ops *driver_at(size_t index)
{
	return index < ARRAY_SIZE(built_in) ? built_in[index] :
					      driver_registered(index - ARRAY_SIZE(built_in));
}

static const struct triga_device_ops *find_driver(const char *name, size_t length)
{
	const struct triga_device_ops *ops;

	for (size_t i = 0; (ops = driver_at(i)); i++) {
		if (strlen(ops->name) == length && !memcmp(ops->name, name, length))
			break;
	}
	return ops;
}

static int add_plugin(const void *table)
{
	int err = table ? triga_device_register(table) : -ELIBBAD;

	return err == -EEXIST ? 1 : err;
}

static int load_plugins(const char *pattern, bool (*skips)(const char *file), struct text *faults)
{
	return plugins_load(
		&(struct plugin_kind){ pattern, "triga_device_entry", add_plugin, skips }, faults);
}

/* Other plug-ins may bring large libraries with them. */
int driver_load(const char *name, size_t length, const struct triga_device_ops **ops)
{
	char file[sizeof("device-.so") + MAX_DRIVER_NAME];
	struct text faults = { 0 };
	int err;

	*ops = find_driver(name, length);
	if (*ops || length > MAX_DRIVER_NAME || strspn(name, NAME_CHARACTERS) < length)
		return 0;
	snprintf(file, sizeof(file), "device-%.*s.so", (int)length, name);
	err = load_plugins(file, NULL, &faults);
	*ops = find_driver(name, length);
	return !err && !*ops && faults.length ? triga_fail(-ELIBBAD, "%s", faults.chars) : err;
}

int driver_require(const char *name, size_t length, const struct triga_device_ops **ops)
{
	int err = driver_load(name, length, ops);

	return err || *ops ? err : auto_explain_absence(name, length);
}

int drivers_load(bool (*skips)(const char *file), enum triga_log_level level)
{
	struct text faults = { 0 };
	int err = load_plugins("device-*.so", skips, &faults);

	if (faults.length)
		triga_log(level, "%s", faults.chars);
	return err;
}

static void identify(const struct triga_device_ops *ops, unsigned int index, struct device *device)
{
	*device = (struct device){ ops, index };
	if (index)
		snprintf(device->name, sizeof(device->name), "%s:%u", ops->name, index);
	else
		snprintf(device->name, sizeof(device->name), "%s", ops->name);
}

static void complete_info(struct device *device)
{
	struct triga_device_info *info = &device->info;

	memcpy(info->name, device->name, sizeof(info->name));
	info->description[sizeof(info->description) - 1] = '\0';
	info->features[sizeof(info->features) - 1] = '\0';
	info->version[sizeof(info->version) - 1] = '\0';
}

static int count_cores(struct device *cluster)
{
	struct triga_runtime_options options = { .size = sizeof(options) };
	int err = cluster_narrow(cluster, &options);

	cluster->info.units = options.threads;
	return err;
}

static int probe(struct device *device)
{
	int err = -ENODEV;

	device->info = (struct triga_device_info){ .size = sizeof(device->info) };
	/* A driver need not leave a message, and an old one must not pass for its reason. */
	if (triga_error()[0])
		triga_fail(0, "%s", "");
	if (device->index < MAX_DEVICES_EACH)
		err = device->ops->probe(device->index, &device->info);
	if (!err && device_is_cluster(device))
		err = count_cores(device);
	if (!err)
		complete_info(device);
	return err;
}

int device_probe_unit(const struct triga_device_ops *ops, unsigned int unit, struct device *device)
{
	identify(ops, unit, device);
	return probe(device);
}

/* In the list of devices, the CPU's clusters follow it. */
static int probe_listed(const struct triga_device_ops *ops, unsigned int unit,
			struct device *device)
{
	if (ops != &cpu_device_ops || !unit)
		return device_probe_unit(ops, unit, device);
	device_default(device);
	return cluster_at(device, unit - 1) ? probe(device) : -ENODEV;
}

int triga_device_query(unsigned int index, struct triga_device_info *theirs)
{
	const struct triga_device_ops *ops;
	unsigned int count = 0;
	struct device device;

	for (size_t i = 0; (ops = driver_at(i)); i++) {
		/* Programs that only look at the CPU load no plug-in. */
		int err = i + 1 == ARRAY_SIZE(built_in) && index > count ?
				  drivers_load(NULL, TRIGA_LOG_INFO) :
				  0;

		/* A driver that fails must not hide those after it. */
		for (unsigned int unit = 0; !err; unit++) {
			err = probe_listed(ops, unit, &device);
			if (!err && count++ == index)
				return triga_options_write(theirs, &device.info,
							   sizeof(device.info), "device info");
		}
		if (err == -ENOMEM)
			return err;
		/* Of the others, triga_device_missing() tells. */
		if (err != -ENODEV && i < ARRAY_SIZE(built_in))
			triga_log(TRIGA_LOG_WARNING, "device %s: %s", ops->name, triga_error());
	}
	return triga_fail(-ENODEV, "there are only %u devices", count);
}

void device_default(struct device *device)
{
	identify(built_in[0], 0, device);
}

static int unknown_device(const char *name, size_t length)
{
	struct triga_device_info info = { .size = sizeof(info) };
	struct text known = { 0 };

	for (unsigned int i = 0; !triga_device_query(i, &info); i++)
		text_add(&known, ", ", "%s", info.name);
	return triga_fail(-ENODEV, "there is no device \"%.*s\"; the choices are auto, %s",
			  (int)min64(length, 100), name, known.chars);
}

/* The N of the ":N" from @at to @end; past every device if it is no number. */
static unsigned int parse_index(const char *at, const char *end)
{
	unsigned int index = 0;

	if (++at == end)
		return MAX_DEVICES_EACH;
	for (; at < end; at++) {
		if (*at < '0' || *at > '9' || index >= MAX_DEVICES_EACH)
			return MAX_DEVICES_EACH;
		index = 10 * index + (*at - '0');
	}
	return index;
}

int device_find(const char *name, size_t length, struct device *device)
{
	const char *colon = memchr(name, ':', length);
	const struct triga_device_ops *ops;
	int err;

	if (memchr(name, '@', length)) {
		device_default(device);
		return cluster_select(device, name, length);
	}
	err = driver_require(name, colon ? (size_t)(colon - name) : length, &ops);
	if (err)
		return triga_fail_in(err, "device %.*s", (int)min64(length, 100), name);
	if (!ops)
		return unknown_device(name, length);
	identify(ops, colon ? parse_index(colon, name + length) : 0, device);
	return device->index < MAX_DEVICES_EACH ? 0 : unknown_device(name, length);
}

int triga_device_scheme(const char *name, const struct triga_scheme **scheme)
{
	struct device device = { 0 };
	int err = device_find(name, strlen(name), &device);

	*scheme = err || !device.ops ? NULL : device.ops->scheme;
	return err;
}

int device_probe(struct device *device)
{
	int err = probe(device);

	if (err == -ENODEV && (device->index || !triga_error()[0]))
		return unknown_device(device->name, strlen(device->name));
	return err ? triga_fail_in(err, "device %s", device->name) : 0;
}

int device_adopt(struct device *device, const struct triga_context *context,
		 const struct triga_runtime_options *options, void **runtime)
{
	int err;

	device->info = (struct triga_device_info){ .size = sizeof(device->info) };
	err = device->ops->adopt ? device->ops->adopt(context, options, &device->info, runtime) :
				   triga_fail(-EOPNOTSUPP, "it takes no context");
	if (err)
		return triga_fail_in(err, "device %s", device->name);
	complete_info(device);
	return 0;
}

static int check_table(const struct triga_device_ops *ops)
{
	bool targets = ops->target_find || ops->target_supports || ops->target_compile;
	bool programs = targets || ops->program_format[0] || ops->program_ports ||
			ops->program_check || ops->program_load;
	const struct {
		const char *name;
		bool present;
	} entries[] = {
		{ "name", ops->name },
		{ "probe", ops->probe },
		{ "supports", ops->supports || !ops->compile },
		{ "compile", ops->compile || ops->program_load },
		{ "execution_destroy", ops->execution_destroy },
		{ "describe", ops->describe || !ops->compile },
		{ "submit", ops->submit },
		{ "program_format",
		  !programs || (ops->program_format[0] &&
				memchr(ops->program_format, 0, sizeof(ops->program_format))) },
		{ "program_ports", !programs || ops->program_ports },
		{ "program_check", !programs || ops->program_check },
		{ "program_load", !programs || ops->program_load },
		{ "target_find", !targets || ops->target_find },
		{ "target_supports", !targets || ops->target_supports },
		{ "target_compile", !targets || ops->target_compile },
	};
	size_t length;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (!entries[i].present)
			return triga_fail(-EINVAL, "the driver's table lacks \"%s\"",
					  entries[i].name);
	}
	if (ops->flags &
	    ~(TRIGA_DRIVER_DMABUF | TRIGA_DRIVER_ALLOCATE_ON_REQUEST | TRIGA_DRIVER_GATES))
		return triga_fail(-E2BIG, "the driver's table has flags that this library lacks");
	if (!ops->save != !ops->load)
		return triga_fail(-EINVAL,
				  "the driver's table has only one of \"save\" and \"load\"");
	if ((ops->close && !ops->open) || (ops->backend_destroy && !ops->backend_create))
		return triga_fail(-EINVAL,
				  "the driver's table ends an object that it does not make");
	length = strspn(ops->name, NAME_CHARACTERS);
	if (!length || length > MAX_DRIVER_NAME || ops->name[length])
		return triga_fail(-EINVAL,
				  "the name \"%.100s\" is not 1 to %zu of a-z, 0-9, - and _",
				  ops->name, MAX_DRIVER_NAME);
	return 0;
}

static int add_driver(const struct triga_device_ops *ops)
{
	size_t count = atomic_load(&registered_count);
	struct registered_driver *driver;

	if (find_driver(ops->name, strlen(ops->name)) || !strcmp(ops->name, "auto"))
		return triga_fail(-EEXIST, "the device name \"%s\" is taken", ops->name);
	if (count == MAX_REGISTERED)
		return triga_fail(-E2BIG, "the limit is %d drivers", MAX_REGISTERED);
	driver = &registered[count];
	driver->ops = *ops;
	driver->ops.name = memcpy(driver->name, ops->name, strlen(ops->name) + 1);
	atomic_store(&registered_count, count + 1);
	return 0;
}

int triga_device_register(const struct triga_device_ops *theirs)
{
	struct triga_device_ops ops;
	int err;

	if (theirs && theirs->size >= offsetof(struct triga_device_ops, flags) &&
	    theirs->abi != TRIGA_DEVICE_ABI)
		return triga_fail(-EPROTO, "the driver is made for ABI %u, but this library has %u",
				  theirs->abi, TRIGA_DEVICE_ABI);
	err = triga_options_read(&ops, sizeof(ops), theirs, "the driver's table");
	if (!err)
		err = check_table(&ops);
	if (err)
		return err;
	pthread_mutex_lock(&lock);
	err = add_driver(&ops);
	pthread_mutex_unlock(&lock);
	return err;
}
