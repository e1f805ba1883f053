// SPDX-License-Identifier: MIT
/* Tasks in which each output element comes from the input elements in its own place. */
#include "compiler.h"

/* Below this, a second tile for the other core is not worth its commands. */
#define LEAST_SHARED_ELEMENTS 4096

enum {
	OUT,
	A,
	B,
	OPERANDS
};

struct map {
	struct ref refs[OPERANDS]; /* without A it fills; without B it is unary */
	struct triga_unary_attrs unary;
	enum refnpu_elementwise function;
	float value;
};

/* Makes the axes as few and long as all operands allow, but at least four. */
static void join_axes(struct ref *refs)
{
	int order[TRIGA_MAX_RANK];

	for (int axis = refs[OUT].shape.rank - 2; axis >= 0; axis--) {
		struct ref joined[OPERANDS] = { refs[OUT], refs[A], refs[B] };
		bool all = true;

		for (int i = 0; i < OPERANDS; i++)
			all &= !refs[i].storage || ref_join(&joined[i], axis, axis + 2);
		if (all)
			memcpy(refs, joined, sizeof(joined));
	}
	if (refs[OUT].shape.rank >= REFNPU_RANK)
		return;
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		order[axis] = axis - (REFNPU_RANK - refs[OUT].shape.rank);
	for (int i = 0; i < OPERANDS; i++)
		refs[i] = ref_pick(refs[i], REFNPU_RANK, order);
}

static int64_t tile_elements(struct compiler *compiler, const struct map *map)
{
	int64_t total = triga_shape_elements(&map->refs[OUT].shape), each, once, most;

	unary_room(&map->unary, &each, &once);
	for (int i = 0; i < OPERANDS; i++)
		each += type_bytes(ref_type(compiler, map->refs[i]));
	most = smaller((TILE_BUDGET - once) / each, larger(steps(total, 2), LEAST_SHARED_ELEMENTS));
	/* DMA moves at least one element in a cycle. */
	if (compiler->request->job_us)
		most = smaller(most, (int64_t)compiler->request->job_us * CYCLES_PER_US / 4);
	return most;
}

static void lower_tile(struct compiler *compiler, const struct map *map, const struct ref *parts)
{
	enum refnpu_type type = ref_type(compiler, parts[OUT]);
	struct refnpu_tensor out, a, b;
	uint16_t dims[REFNPU_RANK];

	dims_of(parts[OUT], dims);
	tile_begin(compiler);
	a = parts[A].storage ? tile_load(compiler, parts[A], false) :
			       tile_scalar(compiler, map->value, dims);
	b = tile_load(compiler, parts[B], false);
	out = a;
	if (b.type || map->unary.kind || a.type != type) {
		out = tile_room(compiler, dims, type);
		if (b.type)
			tile_binary(compiler, map->function, out, a, b);
		else
			tile_unary(compiler, &map->unary, out, a);
	}
	tile_store(compiler, parts[OUT], out);
}

static void lower_map(struct compiler *compiler, struct map map)
{
	const struct triga_shape *shape = &map.refs[OUT].shape;
	int64_t extents[TRIGA_MAX_RANK], room, tiles = 1;
	int last_four[REFNPU_RANK];

	if (compiler->error)
		return;
	join_axes(map.refs);
	room = tile_elements(compiler, &map);
	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		int64_t most = axis < shape->rank - REFNPU_RANK ? 1 : smaller(room, MAX_DIM);

		extents[axis] = steps(shape->dims[axis], steps(shape->dims[axis], most));
		room /= larger(extents[axis], 1);
		tiles *= steps(shape->dims[axis], extents[axis]);
	}
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		last_four[axis] = shape->rank - REFNPU_RANK + axis;

	task_begin(compiler);
	for (int64_t tile = 0; tile < tiles && !compiler->error; tile++) {
		struct ref parts[OPERANDS] = { map.refs[OUT], map.refs[A], map.refs[B] };
		int64_t rest = tile;

		for (int axis = shape->rank - 1; axis >= 0; axis--) {
			int64_t count = steps(shape->dims[axis], extents[axis]);
			int64_t first = rest % count * extents[axis];

			for (int i = 0; i < OPERANDS; i++)
				parts[i] = ref_slice(parts[i], axis, first,
						     smaller(extents[axis],
							     shape->dims[axis] - first));
			rest /= count;
		}
		for (int i = 0; i < OPERANDS; i++)
			parts[i] = ref_pick(parts[i], REFNPU_RANK, last_four);
		lower_tile(compiler, &map, parts);
	}
}

void map_unary(struct compiler *compiler, const struct triga_unary_attrs *unary, struct ref out,
	       struct ref a)
{
	lower_map(compiler, (struct map){ { out, a }, *unary });
}

void map_binary(struct compiler *compiler, enum refnpu_elementwise function, struct ref out,
		struct ref a, struct ref b)
{
	lower_map(compiler, (struct map){ { out, a, b }, .function = function });
}

void map_copy(struct compiler *compiler, struct ref out, struct ref in)
{
	lower_map(compiler, (struct map){ { out, in } });
}

void map_fill(struct compiler *compiler, struct ref out, float value)
{
	lower_map(compiler, (struct map){ { out }, .value = value });
}
