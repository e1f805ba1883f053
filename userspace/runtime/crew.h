/* SPDX-License-Identifier: MIT */
/* Running a plan's jobs as their inputs appear, with a thread for each device. */
#ifndef TRIGA_RUNTIME_CREW_H
#define TRIGA_RUNTIME_CREW_H

struct crew;
struct plan;
struct step_callbacks;

/* Start the threads that @plan needs and *@crew, which may be NULL, lacks. */
int crew_reserve(struct crew **crew, const struct plan *plan);
void crew_destroy(struct crew *crew);

/*
 * Run and time each job, and wait until all devices are idle. After the first failure, which it
 * returns, no job starts. A plan without overlap runs in the caller's thread, and needs no @crew.
 */
int crew_run(struct crew *crew, struct plan *plan, const struct step_callbacks *callbacks);

#endif
