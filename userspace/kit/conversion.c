// SPDX-License-Identifier: MIT
/* The tensors, nodes and places of a conversion. */
#include <stdarg.h>
#include <stdio.h>

#include "conversion.h"

int conversion_start(struct conversion *conversion, const struct backend *backend, size_t values)
{
	*conversion = (struct conversion){
		.backend = backend,
		.rank = (int)backend->driver->form.rank,
		.buckets = calloc(values + 1, sizeof(void *)),
		.bucket_count = values + 1,
	};
	return conversion->buckets ? 0 : fail_no_memory();
}

static struct place **bucket_of(const struct conversion *conversion,
				const struct triga_value *value)
{
	return &conversion->buckets[triga_value_index(value) % conversion->bucket_count];
}

static void *list_add(struct conversion *conversion, struct list *list, size_t bytes)
{
	void *item;

	if (conversion->status)
		return NULL;
	if (list->count == list->room) {
		size_t room = 2 * list->room + 8;
		void **items = reallocarray(list->items, room, sizeof(void *));

		if (items)
			*list = (struct list){ items, list->count, room };
	}
	item = list->count < list->room ? calloc(1, bytes) : NULL;
	if (item)
		list->items[list->count++] = item;
	else
		conversion->status = fail_no_memory();
	return item;
}

static void list_cut(struct list *list, size_t count)
{
	while (list->count > count)
		free(list->items[--list->count]);
}

struct mark conversion_mark(const struct conversion *conversion)
{
	return (struct mark){ conversion->tensors.count, conversion->nodes.count,
			      conversion->places.count };
}

void conversion_rewind(struct conversion *conversion, struct mark mark)
{
	for (size_t i = conversion->places.count; i-- > mark.places;) {
		const struct place *place = conversion->places.items[i];

		*bucket_of(conversion, place->value) = place->next;
	}
	list_cut(&conversion->places, mark.places);
	list_cut(&conversion->nodes, mark.nodes);
	list_cut(&conversion->tensors, mark.tensors);
	conversion->status = 0;
}

void conversion_release(struct conversion *conversion)
{
	conversion_rewind(conversion, (struct mark){ 0 });
	free(conversion->places.items);
	free(conversion->nodes.items);
	free(conversion->tensors.items);
	free(conversion->buckets);
}

void *conversion_decline(struct conversion *conversion, const char *format, ...)
{
	char reason[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	if (!conversion->status)
		conversion->status = triga_fail(-EOPNOTSUPP, "%s", reason);
	return NULL;
}

struct tensor *tensor_add(struct conversion *conversion, enum triga_type type,
			  const struct triga_shape *shape)
{
	uint64_t row_alignment = conversion->backend->driver->form.row_alignment;
	struct tensor *tensor = list_add(conversion, &conversion->tensors, sizeof(*tensor));
	uint64_t element = triga_type_bits(type) / 8, bytes = element;

	if (!tensor)
		return NULL;
	tensor->public = (struct triga_kit_tensor){ .size = sizeof(tensor->public),
						    .index = conversion->tensors.count - 1,
						    .type = type,
						    .shape = *shape };
	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		tensor->public.strides[axis] = (int64_t)(bytes / element);
		bytes = align_up(bytes * shape->dims[axis], row_alignment);
	}
	tensor->public.bytes = bytes;
	if (bytes > TRIGA_MAX_TENSOR_BYTES || bytes > SIZE_MAX / 4)
		return conversion_decline(conversion, "with aligned rows a tensor is too large");
	return tensor;
}

struct node *node_add(struct conversion *conversion, enum triga_op op, size_t input_count)
{
	const struct triga_node *source = conversion->source;
	struct node *node = list_add(conversion, &conversion->nodes,
				     sizeof(*node) + input_count * sizeof(void *));

	if (!node)
		return NULL;
	node->public = (struct triga_kit_node){
		.size = sizeof(node->public),
		.op = op,
		.type = op == triga_node_op(source) ? triga_node_type(source) : triga_op_name(op),
		.source = source,
		.attrs = &node->attrs,
		.input_count = input_count,
		.inputs = node->inputs,
	};
	node->cost.size = sizeof(node->cost);
	return node;
}

const struct tensor *node_offer(struct conversion *conversion, struct node *node,
				const struct tensor *output)
{
	const struct backend *backend = conversion->backend;

	if (conversion->status)
		return NULL;
	node->public.output = &output->public;
	conversion->status =
		backend->target ?
			backend->driver->form.target_supports(backend->target, &node->public) :
			backend->driver->form.supports(backend->handle, &node->public, &node->cost);
	if (conversion->status && node->public.op != triga_node_op(conversion->source))
		triga_fail_in(0, "the device's layout needs a %s here", node->public.type);
	return conversion->status ? NULL : output;
}

void place_add(struct conversion *conversion, const struct place *like)
{
	struct place *place = list_add(conversion, &conversion->places, sizeof(*place));

	if (!place)
		return;
	*place = *like;
	place->next = *bucket_of(conversion, place->value);
	*bucket_of(conversion, place->value) = place;
}

const struct place *place_next(const struct conversion *conversion, const struct triga_value *value,
			       const struct place *after)
{
	const struct place *place = after ? after->next : *bucket_of(conversion, value);

	while (place && place->value != value)
		place = place->next;
	return place;
}

struct place place_first(const struct conversion *conversion, const struct triga_value *value)
{
	struct place first = { .value = value, .origin = value };
	const struct place *place = NULL;

	triga_view_dense(triga_value_shape(value), &first.view);
	while ((place = place_next(conversion, value, place)))
		first = *place;
	return first;
}

const struct triga_kit_tensor *triga_kit_input(const struct triga_kit_node *node, size_t index)
{
	return index < node->input_count ? node->inputs[index] : NULL;
}

bool triga_kit_attrs_fit(const struct triga_kit_node *public, size_t bytes)
{
	const struct node *node = (const struct node *)public;

	for (size_t i = bytes; i < sizeof(node->attrs); i++) {
		if (((const char *)&node->attrs)[i])
			return false;
	}
	return true;
}
