// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "result.h"

#define NONE SIZE_MAX

struct scores {
	const void *data;
	enum triga_type type;
	size_t count;
};

static float score(const struct scores *scores, size_t index)
{
	if (scores->type == TRIGA_UINT8)
		return ((const uint8_t *)scores->data)[index];
	if (scores->type == TRIGA_INT8)
		return ((const int8_t *)scores->data)[index];
	return ((const float *)scores->data)[index];
}

static bool ranks_before(const struct scores *scores, size_t a, size_t b)
{
	return score(scores, a) > score(scores, b) ||
	       (score(scores, a) == score(scores, b) && a < b);
}

/* The best of those that rank after @last. */
static size_t next_best(const struct scores *scores, size_t last)
{
	size_t best = NONE;

	for (size_t i = 0; i < scores->count; i++) {
		if (!isnan(score(scores, i)) && (last == NONE || ranks_before(scores, last, i)) &&
		    (best == NONE || ranks_before(scores, i, best)))
			best = i;
	}
	return best;
}

int result_print(struct triga_session *session, uint32_t sequence, uint32_t top)
{
	const struct triga_model *model = triga_session_model(session);
	struct triga_tensor *output = triga_session_output_at(session, 0);
	struct scores scores = { .type = triga_tensor_type(output),
				 .count = triga_shape_elements(triga_tensor_shape(output)) };
	size_t index = NONE;
	void *data;
	int err;

	if (scores.type != TRIGA_FLOAT32 && scores.type != TRIGA_UINT8 && scores.type != TRIGA_INT8)
		return triga_fail(-EOPNOTSUPP, "the first output is %s, not float32 or bytes",
				  triga_type_name(scores.type));
	err = triga_tensor_map(output, TRIGA_MAP_READ, &data);
	if (err)
		return err;
	scores.data = data;
	printf("frame %u:", sequence);
	while (top-- && (index = next_best(&scores, index)) != NONE) {
		if (triga_model_label_count(model) == scores.count)
			printf(" %s=%g", triga_model_label(model, index), score(&scores, index));
		else
			printf(" %zu=%g", index, score(&scores, index));
	}
	putchar('\n');
	triga_tensor_unmap(output);
	return 0;
}
