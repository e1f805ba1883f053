// SPDX-License-Identifier: MIT
#include "bystander.h"

struct bystander start_bystander(struct client client, int after)
{
	struct bystander bystander = { client };

	for (int i = 0; i < BYSTANDER_JOBS; i++) {
		bystander.buffers[i] = make_pair(&client, 100 + i);
		bystander.jobs[i] = start_copy_after(&client, make_copy(&client, 1000),
						     &bystander.buffers[i], after);
	}
	return bystander;
}

bool is_unharmed(const struct bystander *bystander)
{
	for (uint32_t i = 0; i < BYSTANDER_JOBS; i++)
		if (finish(bystander->jobs[i]) ||
		    read_slot(&bystander->client, &bystander->buffers[i], 1) != 100 + i)
			return false;
	return !status_of(&bystander->client).failed && copies(&bystander->client);
}
