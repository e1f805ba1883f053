// SPDX-License-Identifier: MIT
#include <string.h>

#include <triga/custom.h>

#include "runtime/compiled.h"
#include "runtime/lineup.h"
#include "runtime/model.h"

#define DEFAULT_TRIAL_MS 3000

static bool is_pinned_to(const struct triga_pin *const *pins, const struct device *device)
{
	for (; pins && *pins; pins++) {
		if ((*pins)->size >= offsetof(struct triga_pin, node) && (*pins)->device &&
		    !strcmp((*pins)->device, device->name))
			return true;
	}
	return false;
}

/* A device without fp32 takes float work only at low precision, or if the user names it. */
static bool is_wanted(const struct triga_runtime *runtime, const struct device *device,
		      const struct triga_session_options *options)
{
	return !runtime->automatic || !(device->info.flags & TRIGA_DEVICE_LOW_PRECISION) ||
	       options->precision == TRIGA_PRECISION_LOW;
}

/* Work that is the same to the bit on every device. */
static bool is_on_bytes(const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_input(node, 0));

	return (type == TRIGA_INT8 || type == TRIGA_UINT8) &&
	       !triga_type_is_float(node->outputs[0]->type);
}

static bool may_take_bytes(const struct device *device, const struct triga_graph *graph)
{
	const struct triga_node *node;

	if (!(device->info.flags & TRIGA_DEVICE_INTEGERS))
		return false;
	for_each_node(node, graph) {
		if (node->op == TRIGA_OP_QUANTISE || node->op == TRIGA_OP_INTEGER_CONV ||
		    node->op == TRIGA_OP_INTEGER_MATMUL)
			return true;
	}
	return false;
}

/* For a device that is not wanted for float work. */
static int supports_guardedly(void *user, const struct triga_node *node, struct triga_cost *cost)
{
	struct backend *backend = user;
	const struct workspace *workspace =
		container_of(backend->scratch.owner, struct workspace, owner);

	if (node->op != TRIGA_OP_PROGRAM && !is_on_bytes(node) &&
	    pins_device(&workspace->pins, node) != (size_t)(backend - workspace->backends))
		return triga_fail(-EOPNOTSUPP,
				  "it computes in 16 bits, so it has only pins and bytes");
	return backend_supports(backend, node, cost);
}

static int add_backends(struct workspace *workspace, const struct triga_session_options *options,
			struct arena *arena)
{
	struct triga_backend_options wishes = { sizeof(wishes), options->precision, options->memory,
						options->priority, options->job_us };
	struct triga_runtime *runtime = workspace->owner.runtime;
	struct candidates *candidates = &workspace->candidates;
	int err = 0;

	*candidates = (struct candidates){ .strict = options->strict, .pins = &workspace->pins };
	candidates->devices = arena_alloc(arena, runtime->device_count, sizeof(struct candidate));
	workspace->backends = arena_alloc(arena, runtime->device_count, sizeof(struct backend));
	if (!candidates->devices || !workspace->backends)
		return -ENOMEM;
	for (size_t i = 0; i < runtime->device_count && !err; i++) {
		struct backend *backend = &workspace->backends[candidates->count];
		const struct device *device = &runtime->devices[i].device;
		bool wanted = is_wanted(runtime, device, options);
		bool needed = wanted || is_pinned_to(options->pins, device) ||
			      compiled_is_for(workspace->model, device->ops);

		if (!(needed || may_take_bytes(device, workspace->model->graph)) ||
		    (runtime->automatic && candidates->count == MAX_MIXED))
			continue;
		backend_init(backend, runtime, i, &wishes, &workspace->owner);
		if (!needed && backend_start(backend)) {
			triga_log(TRIGA_LOG_WARNING, "%s; it is left out", triga_error());
			backend_destroy(backend);
			continue;
		}
		candidates->devices[candidates->count] =
			(struct candidate){ device->name,
					    wanted ? backend_supports : supports_guardedly, backend,
					    candidates->count };
		candidates->count++;
		candidates->listed += i < runtime->listed;
		err = i < runtime->listed ? backend_start(backend) : 0;
	}
	candidates->leaders = candidates->listed;
	return err;
}

static int add_pin(struct workspace *workspace, const struct triga_pin *theirs, struct arena *arena)
{
	const struct candidates *candidates = &workspace->candidates;
	struct text names = { 0 };
	struct triga_pin pin;
	int err = triga_options_read(&pin, sizeof(pin), theirs, "the struct");

	if (err)
		return err;
	if (!pin.device)
		return triga_fail(-EINVAL, "it names no device");
	for (uint32_t i = 0; i < candidates->count; i++) {
		if (!strcmp(candidates->devices[i].name, pin.device))
			return pins_add(&workspace->pins, workspace->model->graph, &pin, i, arena);
		text_add(&names, ", ", "%s", candidates->devices[i].name);
	}
	return triga_fail(-ENODEV, "\"%.100s\" is not among the session's devices: %s", pin.device,
			  names.chars);
}

/* Only its own device can reach an app's buffers, so nothing may move elsewhere for speed. */
static bool has_context(const struct triga_runtime *runtime)
{
	for (size_t i = 0; i < runtime->listed; i++) {
		if (runtime->devices[i].adopted)
			return true;
	}
	return false;
}

static bool has_custom_op(const struct triga_graph *graph)
{
	const struct triga_node *node;

	for_each_node(node, graph) {
		if (node->op == TRIGA_OP_HOST && triga_custom_op_find(node->attrs.host.function))
			return true;
	}
	return false;
}

static int read_wishes(struct workspace *workspace, const struct triga_session_options *options)
{
	struct wishes *wishes = &workspace->wishes;

	if (options->goal > TRIGA_GOAL_THROUGHPUT)
		return triga_fail(-EINVAL, "%u is not a goal", options->goal);
	if (options->mix > TRIGA_MIX_FORCE)
		return triga_fail(-EINVAL, "%u is not a mix", options->mix);
	*wishes = (struct wishes){ options->goal, options->mix, options->mix_seed,
				   options->trial_ms ?: DEFAULT_TRIAL_MS };
	/* An app's op may have effects, and is not run on zeros. */
	workspace->calls_app = has_custom_op(workspace->model->graph);
	if (workspace->calls_app)
		wishes->trial_ms = -1;
	if (workspace->candidates.listed < 2 ||
	    (wishes->mix == TRIGA_MIX_AUTO && has_context(workspace->owner.runtime)))
		wishes->mix = TRIGA_MIX_ORDER;
	if (wishes->mix != TRIGA_MIX_ORDER && workspace->candidates.count > MAX_MIXED)
		return triga_fail(-E2BIG,
				  "at most %d devices can be mixed, the CPU included, not %zu",
				  MAX_MIXED, workspace->candidates.count);
	return 0;
}

int lineup_make(struct workspace *workspace, const struct triga_session_options *options,
		struct arena *arena)
{
	int err = add_backends(workspace, options, arena) ?: read_wishes(workspace, options);

	for (size_t i = 0; !err && options->pins && options->pins[i]; i++) {
		err = add_pin(workspace, options->pins[i], arena);
		if (err)
			triga_fail_in(err, "pin %zu", i);
	}
	return err;
}
