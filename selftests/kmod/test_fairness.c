// SPDX-License-Identifier: MIT
/* Shares of a GPU's time, which is handed out in turns. */
#include "conform/shares.h"
#include "harness.h"

static void *take_turns(void *context)
{
	struct load *load = context;
	uint32_t flags = 0;
	uint64_t turn = 0;

	while (!load->stopping) {
		int64_t start_ns;

		REQUIRE(!begin_turn(&load->client, flags, 0, &turn));
		start_ns = now_ns();
		sleep_ms(load->length_ms);
		load->worked_us += (int)((now_ns() - start_ns) / 1000);
		flags = DRM_TRIGA_TURN_RENEW;
	}
	REQUIRE(!flags || !end_turn(&load->client, turn));
	return NULL;
}

static struct load turns(int length_ms, int requests)
{
	return (struct load){ open_client("gpuq", 0), length_ms * slowdown(), requests };
}

TRIGA_TEST(turns_ten_times_as_long_get_no_more)
{
	EXPECT_TRUE(share_fairly(take_turns, turns(200, 1), turns(20, 1)));
}

TRIGA_TEST(ten_times_the_requests_get_no_more_turns)
{
	EXPECT_TRUE(share_fairly(take_turns, turns(40, 10), turns(40, 1)));
}

TEST_HARNESS_MAIN
