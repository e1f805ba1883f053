/* SPDX-License-Identifier: MIT */
#ifndef REFNPU_FIRMWARE_H
#define REFNPU_FIRMWARE_H

#include <stdbool.h>
#include <stdint.h>

#include "chip.h"

/* The linker script places these. */
extern volatile struct refnpu_mailbox mailbox;
extern volatile struct chip_shared shared;
extern volatile uint32_t registers[];
extern const char image_bytes[]; /* whose address is the size */

/* Orders memory as the host sees it. */
static inline void fence(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void firmware_main(void);

/* Each # in @format stands for the next number. */
void log_line(const char *format, uint32_t first, uint32_t second, uint32_t third);

void answer_heartbeat(void);
void sleep_until_event(void);

void run_job(volatile struct refnpu_job *job);

#endif
