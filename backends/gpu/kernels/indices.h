/* SPDX-License-Identifier: MIT */
/* Reading a gather's indices. It follows DECLARE_KERNEL. */

/* The low and the high word of index @place of the tuple at @tuple_at. */
FUNCTION(int2, load_index, int tuple_at, int place)
{
	int at = (tuple_at + place * args.depth_stride) * args.index_words;
	int low = indices[at];

	return make_int2(low, args.index_words == 2 ? indices[at + 1] : low >> 31);
}

/* The position that it picks; negative if it is out of range. */
FUNCTION(int, picked_position, int tuple_at, int place)
{
	int2 index = CALL(load_index, tuple_at, place);
	int count = args.indexed[place].x;

	if (index.y != index.x >> 31 || index.x >= count)
		return -1;
	return index.x < 0 && args.wraps != 0 ? index.x + count : index.x;
}
