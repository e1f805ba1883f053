// SPDX-License-Identifier: MIT
/* triga devices: what this machine can run a model on. */
#include <string.h>

#include "args.h"
#include "table.h"

static bool is_listed(const struct triga_runtime *runtime, const char *name)
{
	struct triga_device_info info = { .size = sizeof(info) };

	for (unsigned int i = 0; runtime && !triga_runtime_device(runtime, i, &info); i++) {
		if (!strcmp(info.name, name))
			return true;
	}
	return false;
}

static json_t *describe_device(const struct triga_device_info *info,
			       const struct triga_runtime *automatic)
{
	static const char *const kinds[] = {
		[TRIGA_DEVICE_CPU] = "cpu",
		[TRIGA_DEVICE_GPU] = "gpu",
		[TRIGA_DEVICE_NPU] = "npu",
	};
	json_t *device = json_object();

	report_set(&device, "name", report_text(info->name));
	report_set(&device, "kind",
		   report_text(info->kind < ARRAY_SIZE(kinds) ? kinds[info->kind] : "other"));
	report_set(&device, "description", report_text(info->description));
	report_set(&device, "features", report_text(info->features));
	report_set(&device, "units", report_count(info->units));
	report_set(&device, "auto", json_boolean(is_listed(automatic, info->name)));
	report_set(&device, "low_precision",
		   json_boolean(info->flags & TRIGA_DEVICE_LOW_PRECISION));
	report_set(&device, "version", report_text(info->version));
	return device;
}

static int list_missing(json_t **report)
{
	struct triga_missing_device missing = { .size = sizeof(missing) };
	json_t *rows = json_array();
	unsigned int index = 0;
	int err;

	while (!(err = triga_device_missing(index++, &missing))) {
		json_t *row = json_object();

		report_set(&row, "name", report_text(missing.name));
		report_set(&row, "reason", report_text(missing.reason));
		report_append(&rows, row);
	}
	report_set(report, "missing", rows);
	return err;
}

static void print_devices(const json_t *report)
{
	static const struct column columns[] = {
		{ "NAME", "name", CELL_TEXT },
		{ "KIND", "kind", CELL_TEXT },
		{ "UNITS", "units", CELL_INTEGER },
		{ "AUTO", "auto", CELL_YES_NO },
		{ "16-BIT", "low_precision", CELL_YES_NO },
		{ "FEATURES", "features", CELL_TEXT },
		{ "DESCRIPTION", "description", CELL_TEXT },
		{ "VERSION", "version", CELL_TEXT },
		{ 0 },
	};
	static const struct column missing[] = {
		{ "MISSING", "name", CELL_TEXT },
		{ "REASON", "reason", CELL_TEXT },
		{ 0 },
	};

	table_print(json_object_get(report, "devices"), columns);
	table_print_section(report, "missing", missing);
}

static int list_devices(const struct args *args)
{
	struct triga_device_info info = { .size = sizeof(info) };
	json_t *devices = json_array();
	json_t *report = json_object();
	struct triga_runtime *automatic;
	unsigned int index = 0;
	int err;

	/* If even the CPU fails, the list warns of that, and nothing is marked. */
	triga_runtime_create(TRIGA_OPTIONS(triga_runtime_options, .threads = 1), &automatic);
	while (!(err = triga_device_query(index++, &info)))
		report_append(&devices, describe_device(&info, automatic));
	triga_runtime_destroy(automatic);
	report_set(&report, "devices", devices);
	if (err == -ENODEV)
		err = list_missing(&report);
	if (err == -ENODEV)
		return report_print(report, args->json, print_devices);
	json_decref(report);
	return err;
}

const struct command devices_command = {
	.name = "devices",
	.synopsis = "[--json]",
	.summary = "list the devices of this machine, and say why others are missing",
	.details =
		"Lists the devices that --devices can name. \"auto\" uses those marked AUTO as\n"
		"they help. One marked 16-BIT computes float32 models in 16 bits, and \"auto\"\n"
		"uses it only at --precision low. Some cores, as in cpu@0-3+6, are a device too.\n"
		"For each device that is MISSING, it gives the reason and what to do.\n",
	.examples = "  triga devices\n"
		    "  triga devices --json\n",
	.flags = FLAGS_JSON,
	.run = list_devices,
};
