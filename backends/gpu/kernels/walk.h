/* SPDX-License-Identifier: MIT */
/*
 * Walking up to four strided tensors at once. It follows DECLARE_KERNEL. The arguments have the
 * arrays `lengths` and `strides`, by axis from the innermost: the length in x, and a stride for
 * each tensor.
 */

/* The offsets of element @index along the axes from @first to before @end, at least one. */
FUNCTION(int4, offsets_of, int index, int first, int end)
{
	int4 at = make_int4(0);

	for (int axis = first; axis < end - 1; axis++) {
		int outer = index / args.lengths[axis].x;

		at += (index - outer * args.lengths[axis].x) * args.strides[axis];
		index = outer;
	}
	return at + index * args.strides[end - 1];
}
