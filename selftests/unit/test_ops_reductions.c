// SPDX-License-Identifier: MIT
/* Reductions, searches and the host functions. ROI align's values are from ONNX Runtime. */
#include <string.h>

#include "op_case.h"

#define REDUCE(...) OP(REDUCE, reduce, TRIGA_REDUCE_##__VA_ARGS__)
#define POOL(...) OP(POOL, pool, TRIGA_POOL_##__VA_ARGS__)
#define NMS(centred) OP(HOST, host, "nms", { centred })
#define ROI_ALIGN(scale, ...) OP(HOST, host, "roi_align", { 1, 2, __VA_ARGS__ }, { scale })

#define CUBE "int32[2,2,2] = 1 .."
#define LINE "float32[1,5,1] = 1 .."
#define SQUARE "float32[1,4,4,1] = 0 .."
#define FIRST "int64[1] = 0"
#define LAST "int64[1] = -1"

static void reduce(void **state)
{
	assert_gives(REDUCE(SUM), "int32[] = 36", CUBE);
	assert_gives(REDUCE(SUM), CUBE, CUBE, "int64[0] =");
	assert_gives(REDUCE(SUM, 1), "int32[1,2,1] = 14 22", CUBE, "int64[2] = -1 0");
	assert_gives(REDUCE(PRODUCT), "int32[2,2] = 3 8 35 48", CUBE, "int64[1] = 1");
	assert_gives(REDUCE(MEAN), "float32[2] = 149.5 449.5", "float32[2,300] = 0 ..", LAST);
	assert_gives(REDUCE(MEAN), "float16[] = 60000", "float16[4] = 60000 ~");
	assert_gives(REDUCE(SUM), "float32[] = 1", "float32[3] = 1e10 1 -1e10");
	assert_gives(REDUCE(MAX), "float32[2] = nan -3", "float32[2,2] = nan 1 -3 -4", LAST);
	assert_gives(REDUCE(MIN), "bool[2] = 0 1", "bool[2,2] = 1 0 1 1", LAST);
	assert_gives(REDUCE(MAX), "bool[] = 0", "bool[2] = 0 0");
	assert_gives(REDUCE(SUM, 1), "int8[1,?]", "int8[1,5]", "int64[1]");
	assert_fails(REDUCE(SUM), "rank 3 has no axis 3", CUBE, "int64[1] = 3");
	assert_fails(REDUCE(SUM), "named twice", CUBE, "int64[2] = 2 -1");
}

static void reduce_nothing(void **state)
{
	assert_gives(REDUCE(SUM), "float32[2] = 0 0", "float32[0,2] =", FIRST);
	assert_gives(REDUCE(PRODUCT), "int8[] = 1", "int8[0] =");
	assert_gives(REDUCE(MAX), "float32[] = -inf", "float32[0] =");
	assert_gives(REDUCE(MIN), "int16[] = 32767", "int16[0] =");
	assert_gives(REDUCE(MEAN), "float32[] = nan", "float32[0] =");
	assert_fails(REDUCE(MEAN), "divided by zero", "int8[0] =");
	assert_fails(REDUCE(ARGMAX), "an empty axis has no argmax", "float32[0,2]", FIRST);
}

static void find_extremes(void **state)
{
	assert_gives(REDUCE(ARGMAX), "int64[] = 1", "int8[4] = 1 5 5 2");
	assert_gives(REDUCE(ARGMAX, 1, 1), "int64[1] = 2", "int8[4] = 1 5 5 2");
	assert_gives(REDUCE(ARGMAX), "int64[] = 299", "float32[300] = 0 ..");
	assert_gives(REDUCE(ARGMAX), "int64[] = 0", "float32[2] = -inf -inf");
	assert_gives(REDUCE(ARGMIN), "int64[2] = 1 1", "float32[3,2] = 1 5 nan 4 0 6", FIRST);
	assert_fails(REDUCE(ARGMIN), "one axis, not on 3", CUBE);
}

static void cumulate(void **state)
{
	assert_gives(OP(CUMULATE, cumulate, 0), "int32[2,2,2] = 1 2 4 6 5 6 12 14", CUBE,
		     "int64[] = 1");
	assert_gives(OP(CUMULATE, cumulate, 1, 1), "float32[3] = 5 3 0", "float32[3] = 1 ..", LAST);
	assert_fails(OP(CUMULATE, cumulate, 0), "exactly one element", CUBE, "int64[2]");
}

static void topk(void **state)
{
	assert_gives(OP(TOPK, topk, -1), "float32[4] = nan 7 7 2; int64[4] = 4 1 3 0",
		     "float32[6] = 2 7 1 7 nan 2", "int64[1] = 4");
	assert_gives(OP(TOPK, topk, 0, 1), "int8[2,2] = 1 4 3 5; int64[2,2] = 1 2 0 0",
		     "int8[3,2] = 3 5 1 6 3 4", "int64[] = 2");
	assert_gives(OP(TOPK, topk, 0), "int32[0,2,2] =; int64[0,2,2] =", CUBE, FIRST);
	assert_fails(OP(TOPK, topk, 0), "k is 3, but must be from 0 to 2", CUBE, "int64[] = 3");
}

static void pool(void **state)
{
	assert_gives(POOL(MAX, 0, { 2, 2 }, { .strides = { 2, 2 } }),
		     "float32[1,2,2,1] = 5 7 13 15", SQUARE);
	assert_gives(POOL(MEAN, 0, { 2, 2 }, { .dilations = { 3, 2 } }), "float32[1,1,2,1] = 7 8",
		     SQUARE);
	assert_gives(POOL(MAX, 0, { 2 }), "int16[1,1,200] = 200 ..", "int16[1,2,200] = 0 ..");
	assert_gives(POOL(MEAN, 0, { 2 }, { TRIGA_PADDING_SAME_UPPER, { 2 } }),
		     "float32[1,3,1] = 1.5 3.5 5", LINE);
	assert_gives(POOL(MEAN_PADDED, 0, { 2 }, { TRIGA_PADDING_SAME_LOWER, { 2 } }),
		     "float32[1,3,1] = 0.5 2.5 4.5", LINE);
	assert_gives(POOL(MAX, 0, { 1 }, { .strides = { 3 }, .before = { 1 } }),
		     "float32[1,2,1] = -inf 3", LINE);
	assert_gives(POOL(MEAN, 0, { 1 }, { .strides = { 3 }, .before = { 1 } }),
		     "float32[1,2,1] = 0 3", LINE);
	assert_fails(POOL(MAX, 0, { 6 }), "spans 6 along spatial axis 0", LINE);
	assert_fails(POOL(MAX, 0, { 2 }), "the kernel's size is 0", SQUARE);
	assert_fails(POOL(MAX, 0, { 2 }), "a rank from 3 to 5", "float32[2,2]");
}

static void pool_rounds_up(void **state)
{
	/* The last window reaches beyond the padding, and that part does not count. */
	assert_gives(POOL(MEAN_PADDED, 1, { 3 }, { .strides = { 2 }, .before = { 1 } }),
		     "float32[1,3,1] = 1 3 4.5", LINE);
	assert_gives(POOL(MAX, 1, { 2 }, { .strides = { 2 }, .before = { 1 }, .after = { 1 } }),
		     "float32[1,3,1] = 1 3 5", LINE);
	assert_gives(POOL(MAX, 1, { 1 }, { TRIGA_PADDING_SAME_UPPER, { 3 } }),
		     "float32[1,2,1] = 1 4", LINE);
	assert_gives(POOL(MAX, 1, { 6 }, { .strides = { 2 } }), "float32[1,1,1] = 5", LINE);
}

static void pool_skips_huge_padding(void **state)
{
	assert_gives(POOL(MEAN, 0, { INT32_MAX, INT32_MAX, INT32_MAX },
			  { TRIGA_PADDING_SAME_UPPER }),
		     "float32[1,1,1,2,1] = 2 2", "float32[1,1,1,2,1] = 1 3");
}

static void nonzero(void **state)
{
	assert_gives(PLAIN_OP(NONZERO), "int64[2,4] = 0 1 0 0 1 0 0 0; int64[1] = 2",
		     "float32[2,2] = 0 nan 0.5 -0");
	assert_gives(PLAIN_OP(NONZERO), "int64[0,1] =; int64[1] = 1", "bool[] = 1");
	assert_gives(PLAIN_OP(NONZERO), "int64[1,0] =; int64[1] = 0", "bool[0] =");
}

static void nms(void **state)
{
	/* The first two have an IoU of 1/3. The second has its corners the other way round. */
	static const char corners[] = "float32[1,3,4] = 0 0 2 2 2 3 0 1 5 5 6 6";
	static const char centres[] = "float32[1,3,4] = 1 1 2 2 1 2 2 2 5 5 1 1";
	static const char scores[] = "float32[1,1,3] = 0.5 0.75 0.25";

	assert_gives(NMS(0), "int64[3,3] = 0 0 1 0 0 2 0 0 0; int64[1] = 2", corners, scores,
		     "int64[1] = 99", "float32[1] = 0.3");
	assert_gives(NMS(1), "int64[3,3] = 0 0 1 0 ~; int64[1] = 2", centres, scores, "int64[] = 3",
		     "float32[] = 0.33333334", "float32[] = 0.25");
	assert_gives(NMS(0), "int64[2,3] = 0 0 0 0 1 2; int64[1] = 2", corners,
		     "float32[1,2,3] = 1 1 1 1 2 3", "int64[1] = 1");
	assert_gives(NMS(0), "int64[0,3] =; int64[1] = 0", corners, scores);
	assert_fails(NMS(0), "needs [1, ?, 3]", corners, "float32[1,1,4]");
	assert_fails(NMS(0), "IoU threshold is 2", corners, scores, FIRST, "float32[] = 2");
}

static void roi_align(void **state)
{
	static const char regions[] = "float32[2,4] = 0 0 3 3 1 2 9 4";
	static const char images[] = "int64[2] = 0 0";

	assert_gives(ROI_ALIGN(1, 0), "float32[2,1,2,1] = 6.75 8.25 10 0", SQUARE, regions, images);
	assert_gives(ROI_ALIGN(1, 2, 1), "float32[2,1,2,1] = 5.90625 6.5625 15 0", SQUARE, regions,
		     images);
	assert_gives(ROI_ALIGN(0.5f, 0, 0, 1), "float32[2,1,2,1] = 1.25 1.875 5 6.75", SQUARE,
		     regions, images);
	assert_gives(ROI_ALIGN(1, 0), "float32[1,1,2,1] = 0 0", SQUARE,
		     "float32[1,4] = -1e9 -1e9 1e9 1e9", FIRST);
	assert_fails(ROI_ALIGN(1, 0), "a batch index is 1", SQUARE, regions, "int64[2] = 0 1");
	assert_fails(ROI_ALIGN(1, 0), "a corner at inf", SQUARE, "float32[1,4] = 0 0 inf 1", FIRST);
}

static void unknown_host_function(void **state)
{
	struct triga_host_attrs unterminated;

	assert_fails(OP(HOST, host, "nms2"), "no host function \"nms2\"", CUBE);
	memset(&unterminated, 'x', sizeof(unterminated));
	assert_fails(((struct case_op){ TRIGA_OP_HOST, &unterminated, sizeof(unterminated) }),
		     "\"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\"", CUBE);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(reduce),	  cmocka_unit_test(reduce_nothing),
		cmocka_unit_test(find_extremes),  cmocka_unit_test(cumulate),
		cmocka_unit_test(topk),		  cmocka_unit_test(pool),
		cmocka_unit_test(pool_rounds_up), cmocka_unit_test(pool_skips_huge_padding),
		cmocka_unit_test(nonzero),	  cmocka_unit_test(nms),
		cmocka_unit_test(roi_align),	  cmocka_unit_test(unknown_host_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
