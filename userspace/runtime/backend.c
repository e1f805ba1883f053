// SPDX-License-Identifier: MIT
/* The life of a backend, and its scratch. */
#include "runtime/backend.h"
#include "runtime/program.h"

void backend_init(struct backend *backend, struct triga_runtime *runtime, size_t index,
		  const struct triga_backend_options *options, struct tensor_owner *owner)
{
	backend->runtime = runtime;
	backend->index = index;
	backend->device = &runtime->devices[index].device;
	backend->options = *options;
	timeline_init(&backend->timeline);
	tensor_init(&backend->scratch, owner, TENSOR_INNER, NULL);
	backend->scratch.type = TRIGA_UINT8;
	backend->scratch.stored.element_bytes = 1;
}

int backend_fail(const struct backend *backend, int code)
{
	return triga_fail_in(code, "device %s", backend->device->name);
}

int backend_start(struct backend *backend)
{
	const struct triga_device_ops *ops = backend->device->ops;
	void *runtime;
	int err;

	if (backend->started)
		return 0;
	err = runtime_open(backend->runtime, backend->index, &runtime);
	if (err)
		return err;
	if (ops->backend_create)
		err = ops->backend_create(runtime, &backend->options, &backend->handle);
	else
		backend->handle = runtime;
	backend->started = !err;
	return err ? backend_fail(backend, err) : 0;
}

void backend_destroy(struct backend *backend)
{
	if (backend->started && backend->device->ops->backend_destroy)
		backend->device->ops->backend_destroy(backend->handle);
	tensor_release(&backend->scratch);
	timeline_destroy(&backend->timeline);
}

uint64_t backend_device_bytes(const struct backend *backend)
{
	const struct triga_device_ops *ops = backend->device->ops;

	return backend->started && ops->memory ? ops->memory(backend->handle) : 0;
}

/* The bound keeps sums finite. A NaN fails both tests. */
static bool is_time(double seconds)
{
	return seconds >= 0 && seconds <= 1e9;
}

static int ask(struct backend *backend, const struct triga_node *node, struct triga_cost *cost)
{
	if (node->op == TRIGA_OP_PROGRAM)
		return program_check(backend, node);
	if (backend->device->ops->compile)
		return backend->device->ops->supports(backend->handle, node, cost);
	return triga_fail(-EOPNOTSUPP, "it has no compiler, and no program that fits: %s",
			  backend->misfit ?: "the model has none for it; see \"triga convert\"");
}

int backend_supports(void *user, const struct triga_node *node, struct triga_cost *cost)
{
	struct backend *backend = user;
	int err = backend_start(backend);

	if (!err)
		err = ask(backend, node, cost);
	if (err ||
	    (is_time(cost->seconds) && is_time(cost->job_seconds) && is_time(cost->byte_seconds)))
		return err;
	return backend_fail(backend, triga_fail(-EPROTO, "its estimate is not a time"));
}

int backend_accepts(void *user, const struct triga_node *node)
{
	return backend_supports(user, node, &(struct triga_cost){ sizeof(struct triga_cost) });
}

void backend_digest(struct digester *digester, const struct backend *backend)
{
	const struct triga_device_info *info = &backend->device->info;

	digest_text(digester, info->name);
	digest_text(digester, info->description);
	digest_text(digester, info->features);
	digest_add(digester, &backend->options, sizeof(backend->options));
	digest_number(digester, backend->runtime->options.threads);
}

int backend_reserve_scratch(struct backend *backend, uint64_t bytes)
{
	if (bytes <= backend->scratch.pages.bytes)
		return 0;
	tensor_set_shape(&backend->scratch, TRIGA_SHAPE((int64_t)(bytes & INT64_MAX)));
	return tensor_reserve(&backend->scratch);
}
