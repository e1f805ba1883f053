/* SPDX-License-Identifier: MIT */
/* The chip as its own CPU sees it. Documentation/refnpu.md specifies it. */
#ifndef REFNPU_CHIP_H
#define REFNPU_CHIP_H

#include "refnpu_mailbox.h"

#define CHIP_RAM 0x10000000
#define CHIP_RAM_BYTES (128 << 10)
#define CHIP_MAILBOX 0x20000000
#define CHIP_SHARED 0x30000000
#define CHIP_REGISTERS 0x40000000

#define CHIP_QUEUE_COMMANDS 64

/**
 * struct chip_shared - Memory that both the CPU and the hardware use.
 * @program: what CHIP_FETCH reads; taken over by CHIP_BEGIN.
 * @bindings: all that the DMA units can reach; taken over by CHIP_BEGIN.
 * @tag: for the trace port; taken over by CHIP_BEGIN.
 * @cycles: set by CHIP_END.
 * @command: filled by CHIP_FETCH, and queued by CHIP_ISSUE.
 */
struct chip_shared {
	struct refnpu_range program;
	struct refnpu_range bindings[REFNPU_MAX_BINDINGS];
	__u64 tag;
	__u64 cycles;
	struct refnpu_command command;
};

/* Of 32 bits each, in this order from CHIP_REGISTERS. */
enum chip_register {
	CHIP_BEGIN, /* write REFNPU_JOB_* while idle: clear the fault and the counters */
	CHIP_FETCH, /* write a command's index */
	CHIP_ISSUE, /* write a stream that has room */
	CHIP_ABORT, /* write an &enum refnpu_fault: blame the fetched command, and stop */
	CHIP_END, /* write anything */
	CHIP_INTERRUPT, /* write anything: interrupt the host */
	CHIP_STATUS, /* read CHIP_STATUS_* */
	CHIP_FAULT, /* read the job's first &enum refnpu_fault... */
	CHIP_FAULT_COMMAND, /* ...and its command's index */
};

/* A fault empties the queues. A doorbell, idleness, or a queue that falls to half end a `wfi`. */
#define CHIP_STATUS_FULL(stream) (1U << (stream))
#define CHIP_STATUS_BUSY (1U << 8)
#define CHIP_STATUS_FAULT (1U << 9)

#endif
