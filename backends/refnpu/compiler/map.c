// SPDX-License-Identifier: MIT
/* Tasks in which each output element comes from the input elements in its own place. */
#include "compiler.h"

/* Below this, a second tile for the other core is not worth its commands. */
#define LEAST_SHARED_ELEMENTS 4096

/* Makes the axes as few and long as all operands allow, but at least four. */
static void join_axes(struct ref *refs)
{
	int order[TRIGA_MAX_RANK];

	for (int axis = refs[MAP_OUT].shape.rank - 2; axis >= 0; axis--) {
		struct ref joined[MAP_OPERANDS];
		bool all = true;

		memcpy(joined, refs, sizeof(joined));
		for (int i = 0; i < MAP_OPERANDS; i++)
			all &= !refs[i].storage || ref_join(&joined[i], axis, axis + 2);
		if (all)
			memcpy(refs, joined, sizeof(joined));
	}
	if (refs[MAP_OUT].shape.rank >= REFNPU_RANK)
		return;
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		order[axis] = axis - (REFNPU_RANK - refs[MAP_OUT].shape.rank);
	for (int i = 0; i < MAP_OPERANDS; i++)
		refs[i] = ref_pick(refs[i], REFNPU_RANK, order);
}

static int64_t tile_elements(struct compiler *compiler, const struct map *map)
{
	int64_t total = triga_shape_elements(&map->refs[MAP_OUT].shape), each = map->each, most;

	for (int i = 0; i < MAP_OPERANDS; i++)
		each += type_bytes(ref_type(compiler, map->refs[i]));
	most = smaller((TILE_BUDGET - map->once) / each,
		       larger(steps(total, 2), LEAST_SHARED_ELEMENTS));
	/* DMA moves at least one element in a cycle. */
	if (compiler->request->job_us)
		most = smaller(most, (int64_t)compiler->request->job_us * CYCLES_PER_US / 4);
	return most;
}

static void lower_tile(struct compiler *compiler, const struct map *map, const struct ref *parts)
{
	enum refnpu_type type = ref_type(compiler, parts[MAP_OUT]);
	struct refnpu_tensor tile[MAP_OPERANDS];
	uint16_t dims[REFNPU_RANK];

	dims_of(parts[MAP_OUT], dims);
	tile_begin(compiler);
	for (int i = MAP_A; i < MAP_OPERANDS; i++)
		tile[i] = tile_load(compiler, parts[i], false);
	if (!parts[MAP_A].storage)
		tile[MAP_A] = tile_scalar(compiler, map->value, dims);
	tile[MAP_OUT] = tile[MAP_A];
	if (map->compute || tile[MAP_A].type != type) {
		tile[MAP_OUT] = tile_room(compiler, dims, type);
		if (map->compute)
			map->compute(compiler, map->context, tile);
		else
			tile_binary(compiler, REFNPU_CONVERT, tile[MAP_OUT], tile[MAP_A],
				    tile[MAP_B]);
	}
	tile_store(compiler, parts[MAP_OUT], tile[MAP_OUT]);
}

void map_lower(struct compiler *compiler, struct map map)
{
	const struct triga_shape *shape = &map.refs[MAP_OUT].shape;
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
		struct ref parts[MAP_OPERANDS];
		int64_t rest = tile;

		memcpy(parts, map.refs, sizeof(parts));
		for (int axis = shape->rank - 1; axis >= 0; axis--) {
			int64_t count = steps(shape->dims[axis], extents[axis]);
			int64_t first = rest % count * extents[axis];

			for (int i = 0; i < MAP_OPERANDS; i++)
				parts[i] = ref_slice(parts[i], axis, first,
						     smaller(extents[axis],
							     shape->dims[axis] - first));
			rest /= count;
		}
		for (int i = 0; i < MAP_OPERANDS; i++)
			parts[i] = ref_pick(parts[i], REFNPU_RANK, last_four);
		lower_tile(compiler, &map, parts);
	}
}

static void compute_unary(struct compiler *compiler, const void *unary,
			  const struct refnpu_tensor *tile)
{
	tile_unary(compiler, unary, tile[MAP_OUT], tile[MAP_A]);
}

void map_unary(struct compiler *compiler, const struct triga_unary_attrs *unary, struct ref out,
	       struct ref a)
{
	struct map map = { { out, a }, unary->kind ? compute_unary : NULL, unary };

	unary_room(unary, &map.each, &map.once);
	map_lower(compiler, map);
}

static void compute_binary(struct compiler *compiler, const void *context,
			   const struct refnpu_tensor *tile)
{
	const enum refnpu_elementwise *function = context;

	tile_binary(compiler, *function, tile[MAP_OUT], tile[MAP_A], tile[MAP_B]);
}

void map_binary(struct compiler *compiler, enum refnpu_elementwise function, struct ref out,
		struct ref a, struct ref b)
{
	map_lower(compiler, (struct map){ { out, a, b }, compute_binary, &function });
}

void map_copy(struct compiler *compiler, struct ref out, struct ref in)
{
	map_lower(compiler, (struct map){ { out, in } });
}

void map_fill(struct compiler *compiler, struct ref out, float value)
{
	map_lower(compiler, (struct map){ { out }, .value = value });
}
