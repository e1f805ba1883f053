// SPDX-License-Identifier: MIT
/* Bringing a step's tensors to the host, in the graph's types, for callbacks. */
#include "driver.h"
#include "half.h"

/* The arena holds a storage only from its first task to its last, and apps' buffers are theirs. */
static bool can_show(const struct gpu_execution *execution, const struct gpu_step *step,
		     uint32_t storage)
{
	const struct gpu_plan *plan = execution->plan;

	if (!storage)
		return false;
	for (size_t i = 0; i < execution->port_count; i++) {
		if (execution->ports[i].storage == &plan->storages[storage])
			return !execution->ports[i].loan;
	}
	for (size_t i = 0; i < step->task_count * GPU_SLOTS; i++) {
		if (plan->tasks[step->first_task + i / GPU_SLOTS].slots[i % GPU_SLOTS] == storage)
			return true;
	}
	return false;
}

/* gpu_to_half() stops at the largest finite number. */
static uint16_t narrow(float number)
{
	if (fabsf(number) >= 65520.f)
		return number < 0 ? 0xfc00 : 0x7c00;
	return gpu_to_half(number);
}

static void convert(const struct gpu_tensor *tensor, const void *from, size_t count,
		    enum triga_type type, void *to)
{
	for (size_t i = 0; i < count; i++) {
		float number = tensor->type == TRIGA_FLOAT16 ?
				       gpu_from_half(((const uint16_t *)from)[i]) :
				       ((const float *)from)[i];

		if (type == TRIGA_FLOAT32)
			((float *)to)[i] = number;
		else if (type == TRIGA_FLOAT16)
			((uint16_t *)to)[i] = narrow(number);
		else if (type == TRIGA_BOOL)
			((uint8_t *)to)[i] = number != 0;
		else /* Outside the view, the storage may hold anything. */
			((uint8_t *)to)[i] = fabsf(number) < 256 ? (int)number : 0;
	}
}

/* @data receives the whole storage in the value's type, so that the tensor's view holds for it. */
static int fetch(struct gpu_device *device, const struct gpu_binding *place,
		 const struct gpu_tensor *tensor, enum triga_type type, void **data)
{
	size_t count = place->bytes / (triga_type_bits(tensor->type) / 8);
	void *raw = malloc(place->bytes);
	int err = raw ? gpu_api.read(device, place->buffer, place->offset, raw, place->bytes) :
			gpu_out_of_memory();

	if (!err && type == tensor->type) {
		*data = raw;
		return 0;
	}
	if (!err) {
		*data = malloc(count * (triga_type_bits(type) / 8));
		if (*data)
			convert(tensor, raw, count, type, *data);
		else
			err = gpu_out_of_memory();
	}
	free(raw);
	return err;
}

int gpu_report_step(const struct gpu_execution *execution, const struct gpu_script *script,
		    struct triga_observer *observer, size_t index, bool after)
{
	const struct gpu_step *step = &execution->plan->steps[index];
	size_t count = after ? triga_node_output_count(step->node) :
			       triga_node_input_count(step->node);
	void **shown;
	int err = 0;

	if (!(observer->flags & TRIGA_OBSERVE_TENSORS))
		return observer->report(observer, index, after);
	shown = calloc(count + 1, sizeof(*shown));
	if (!shown)
		return gpu_out_of_memory();
	for (size_t i = 0; i < count && !err; i++) {
		const struct triga_value *value = after ? triga_node_output(step->node, i) :
							  triga_node_input(step->node, i);
		const struct gpu_tensor *tensor;

		if (!value || triga_value_is_constant(value))
			continue;
		tensor = &execution->plan->values[triga_value_index(value)];
		if (can_show(execution, step, tensor->storage))
			err = fetch(execution->backend->device, &script->places[tensor->storage],
				    tensor, triga_value_type(value), &shown[i]);
		observer->show(observer, index, after, i, shown[i], &tensor->view);
	}
	/* Even after a failure, since only a report ends the showing. */
	err = observer->report(observer, index, after) ?: err;
	for (size_t i = 0; i < count; i++)
		free(shown[i]);
	free(shown);
	return err;
}
