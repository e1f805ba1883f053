// SPDX-License-Identifier: MIT
/* The table that the library gets. Runtimes are the driver's own; backends are wrapped. */
#include <pthread.h>
#include <stdio.h>

#include "program.h"

#define MAX_DRIVERS 32
#define MAX_ALIGNMENT (1u << 20)

typedef int create_fn(void *runtime, const struct triga_backend_options *options, void **backend);

/* Writers hold @lock. An entry below the count never changes, so readers need none. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct driver drivers[MAX_DRIVERS];
static size_t driver_count;

/* Of several with one name, the library has taken the first. */
const struct driver *driver_find(const char *name)
{
	const struct driver *driver = drivers;

	while (strcmp(driver->name, name) != 0)
		driver++;
	return driver;
}

static int backend_create(const struct driver *driver, void *runtime,
			  const struct triga_backend_options *options, void **result)
{
	struct backend *backend = malloc(sizeof(*backend));
	int err = 0;

	if (!backend)
		return fail_no_memory();
	*backend = (struct backend){ driver, runtime };
	if (driver->own.backend_create)
		err = driver->own.backend_create(runtime, options, &backend->handle);
	if (err)
		free(backend);
	else
		*result = backend;
	return err;
}

/* No argument tells this entry whose it is, so each driver gets a function of its own. */
#define CREATOR(row, column)                                                                      \
	static int create_##row##column(                                                          \
		void *runtime, const struct triga_backend_options *options, void **backend)       \
	{                                                                                         \
		return backend_create(&drivers[4 * (row) + (column)], runtime, options, backend); \
	}
#define CREATORS(row) CREATOR(row, 0) CREATOR(row, 1) CREATOR(row, 2) CREATOR(row, 3)
#define NAMES(row)                                                                 \
	{                                                                          \
		create_##row##0, create_##row##1, create_##row##2, create_##row##3 \
	}

CREATORS(0)
CREATORS(1)
CREATORS(2)
CREATORS(3)
CREATORS(4)
CREATORS(5)
CREATORS(6)
CREATORS(7)

static create_fn *const creators[MAX_DRIVERS / 4][4] = { NAMES(0), NAMES(1), NAMES(2), NAMES(3),
							 NAMES(4), NAMES(5), NAMES(6), NAMES(7) };

static void backend_destroy(void *handle)
{
	struct backend *backend = handle;

	if (backend->driver->own.backend_destroy)
		backend->driver->own.backend_destroy(backend->handle);
	free(backend);
}

static uint64_t backend_memory(void *handle)
{
	const struct backend *backend = handle;

	return backend->driver->own.memory(backend->handle);
}

int backend_supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	struct conversion conversion;
	int err = conversion_start(&conversion, backend, triga_node_input_count(node));

	conversion.alone = true;
	if (!err)
		err = convert_node(&conversion, node);
	for (size_t i = 0; !err && i < conversion.nodes.count; i++) {
		const struct node *part = conversion.nodes.items[i];

		cost->seconds = part->cost.seconds + (i ? cost->seconds : 0);
		cost->job_seconds = part->cost.job_seconds;
		cost->byte_seconds = part->cost.byte_seconds;
	}
	conversion_release(&conversion);
	return err;
}

static bool is_alignment(uint32_t bytes)
{
	return bytes <= MAX_ALIGNMENT && !(bytes & (bytes - 1));
}

static const char *fault_of(const struct triga_kit_driver *form, const struct triga_device_ops *own)
{
	if (form->layout != TRIGA_NCHW && form->layout != TRIGA_NHWC)
		return "its layout must be TRIGA_NCHW or TRIGA_NHWC";
	if (form->rank != 4 && form->rank != 5)
		return "its rank must be 4 or 5";
	if (!is_alignment(form->alignment) || !is_alignment(form->row_alignment))
		return "an alignment must be a power of two, up to 1048576";
	if (!form->run || (form->compile ? !form->supports : !own->program_load))
		return "it needs \"run\", and \"supports\" and \"compile\" or else programs";
	if (!own->name || !own->execution_destroy)
		return "its ops need \"name\" and \"execution_destroy\"";
	if (own->supports || own->compile || own->load || own->describe || own->submit ||
	    own->target_supports || own->target_compile)
		return "its ops have an entry that is the kit's";
	if (own->flags)
		return "its ops have flags, but the kit's jobs are in host memory";
	if (own->backend_destroy && !own->backend_create)
		return "its ops end a backend that they do not make";
	return NULL;
}

static int read_driver(struct driver *driver, const struct triga_kit_driver *theirs)
{
	struct triga_kit_driver *form = &driver->form;
	const char *fault;
	int err = triga_options_read(form, sizeof(*form), theirs, "the kit's driver");

	if (!err)
		err = triga_options_read(&driver->own, sizeof(driver->own), form->ops, "its ops");
	if (!err && driver->own.scheme)
		err = triga_options_read(&driver->scheme, sizeof(driver->scheme),
					 driver->own.scheme, "its scheme");
	if (err)
		return err;
	fault = fault_of(form, &driver->own);
	if (fault)
		return triga_fail(-EINVAL, "the kit's driver: %s", fault);
	snprintf(driver->name, sizeof(driver->name), "%s", driver->own.name);
	form->alignment = form->alignment ?: 1;
	form->row_alignment = form->row_alignment ?: 1;
	return 0;
}

static void fill_table(struct driver *driver, create_fn *create)
{
	struct triga_device_ops *table = &driver->table;

	*table = driver->own;
	table->size = sizeof(*table);
	table->backend_create = create;
	table->backend_destroy = backend_destroy;
	table->supports = backend_supports;
	table->compile = driver->form.compile ? execution_compile : NULL;
	table->execution_destroy = execution_destroy;
	table->describe = execution_describe;
	table->submit = job_submit;
	table->save = driver->own.save ? execution_save : NULL;
	table->load = driver->form.load ? execution_load : NULL;
	table->memory = driver->own.memory ? backend_memory : NULL;
	table->program_ports = driver->own.program_load ? program_ports : NULL;
	table->program_check = driver->own.program_check ? program_check : NULL;
	table->program_load = driver->own.program_load ? program_load : NULL;
	table->target_supports = driver->form.target_supports ? target_supports : NULL;
	table->target_compile = driver->form.target_compile ? target_compile : NULL;
}

/* The library asks a plug-in for its table each time that it lists devices. */
static const struct triga_device_ops *find_or_add(const struct driver *driver)
{
	for (size_t i = 0; i < driver_count; i++) {
		if (!memcmp(&drivers[i], driver, offsetof(struct driver, table)))
			return &drivers[i].table;
	}
	if (driver_count == MAX_DRIVERS) {
		triga_fail(-E2BIG, "the kit's limit is %d drivers", MAX_DRIVERS);
		return NULL;
	}
	memcpy(&drivers[driver_count], driver, sizeof(*driver));
	fill_table(&drivers[driver_count], creators[driver_count / 4][driver_count % 4]);
	return &drivers[driver_count++].table;
}

const struct triga_device_ops *triga_kit_wrap(const struct triga_kit_driver *theirs)
{
	const struct triga_device_ops *table;
	struct driver driver;

	memset(&driver, 0, sizeof(driver));
	if (read_driver(&driver, theirs))
		return NULL;
	pthread_mutex_lock(&lock);
	table = find_or_add(&driver);
	pthread_mutex_unlock(&lock);
	return table;
}
