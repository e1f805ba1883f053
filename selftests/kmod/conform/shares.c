// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdio.h>

#include "shares.h"

#define MAX_THREADS 10

/*
 * Runs two loads against each other. Their own counts, which leave out what each job costs beyond
 * its length, show that the time in fdinfo was spent on their work.
 */
bool share_fairly(void *(*work)(void *load), struct load first, struct load second)
{
	bool fair = true;
	struct load *loads[] = { &first, &second };
	pthread_t threads[2 * MAX_THREADS];
	double busy[2], worked[2];
	int count = 0;

	for (int i = 0; i < 2; i++) {
		for (int j = 0; j < loads[i]->threads; j++)
			REQUIRE(!pthread_create(&threads[count++], NULL, work, loads[i]));
	}
	EVENTUALLY(first.worked_us && second.worked_us);
	sleep_ms(500 * slowdown());
	for (int i = 0; i < 2; i++) {
		busy[i] = -(double)busy_ns_of(&loads[i]->client);
		worked[i] = -1000.0 * loads[i]->worked_us;
	}
	sleep_ms(8000 * slowdown());
	for (int i = 0; i < 2; i++) {
		busy[i] += (double)busy_ns_of(&loads[i]->client);
		worked[i] += 1000.0 * loads[i]->worked_us;
	}
	first.stopping = true;
	second.stopping = true;
	while (count)
		pthread_join(threads[--count], NULL);
	for (int i = 0; i < 2; i++) {
		printf("# client %d: busy for %.0f ms, and %.0f ms by its own count\n", i,
		       busy[i] / MS, worked[i] / MS);
		fair &= busy[i] < 1.15 * busy[!i] && worked[i] > busy[i] / 2 &&
			worked[i] < 1.15 * busy[i];
	}
	return fair;
}
