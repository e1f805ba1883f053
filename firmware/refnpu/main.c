// SPDX-License-Identifier: MIT
/* Serves the ring, one job after another. */
#include "firmware.h"

void answer_heartbeat(void)
{
	mailbox.pong = mailbox.ping;
}

/* An event since the last sleep ends this one at once, so none is missed. */
void sleep_until_event(void)
{
	answer_heartbeat();
	__asm__ volatile("wfi" ::: "memory");
}

void firmware_main(void)
{
	uint32_t finished = 0;

	log_line("firmware started, with interface #", REFNPU_INTERFACE, 0, 0);
	fence();
	mailbox.ready = REFNPU_INTERFACE;
	for (;;) {
		volatile struct refnpu_job *job = &mailbox.ring[finished % REFNPU_RING_JOBS];

		while (mailbox.submitted == finished)
			sleep_until_event();
		fence();
		run_job(job);
		finished++;
		if (job->fault)
			log_line("job #: fault # at command #", finished, job->fault,
				 job->fault_command);
		fence();
		mailbox.finished = finished;
		registers[CHIP_INTERRUPT] = 1;
	}
}
