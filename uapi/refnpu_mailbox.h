/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * How a host drives the reference NPU. Documentation/refnpu.md specifies it.
 *
 * The host sees one window of memory, two doorbells and one interrupt. Writing to
 * the window starts nothing until a doorbell rings. All is little-endian.
 */
#ifndef REFNPU_MAILBOX_H
#define REFNPU_MAILBOX_H

#include "refnpu_commands.h"

#define REFNPU_PCI_VENDOR 0x1af4
#define REFNPU_PCI_DEVICE 0x1110
#define REFNPU_BAR_DOORBELL 0
#define REFNPU_BAR_WINDOW 2

/* To ring, write &refnpu_control.doorbell plus an &enum refnpu_doorbell here in BAR 0. */
#define REFNPU_DOORBELL_OFFSET 12

enum refnpu_doorbell {
	REFNPU_DOORBELL_FIRMWARE, /* look at the mailbox */
	REFNPU_DOORBELL_CONTROL, /* carry out the request; works whatever the firmware does */
};

#define REFNPU_SIGNATURE 0x55504e4147495254ULL /* "TRIGANPU" */

/**
 * enum refnpu_request - What the control block can be asked.
 * @REFNPU_REQUEST_OFF: stop the CPU and all units. No DMA or interrupt follows the answer.
 * @REFNPU_REQUEST_BOOT: that, then clear the mailbox and start &refnpu_window_map.image.
 * @REFNPU_REQUEST_ECHO: only answer, and raise the interrupt.
 */
enum refnpu_request {
	REFNPU_REQUEST_OFF,
	REFNPU_REQUEST_BOOT,
	REFNPU_REQUEST_ECHO,
};

enum refnpu_state {
	REFNPU_STATE_OFF,
	REFNPU_STATE_RUNNING,
	REFNPU_STATE_CRASHED,
};

/**
 * struct refnpu_control - The hardware's registers. The host writes only @request and @asked.
 * @signature: REFNPU_SIGNATURE, which tells this device from others of its PCI ID.
 * @chip: its fixed properties.
 * @doorbell: see REFNPU_DOORBELL_OFFSET.
 * @request: an &enum refnpu_request.
 * @asked: the host changes it after writing @request.
 * @answered: becomes @asked when the request has been carried out.
 * @state: an &enum refnpu_state of the CPU. A crash raises no interrupt.
 * @crash_pc: where it crashed.
 */
struct refnpu_control {
	__u64 signature;
	struct refnpu_chip_info chip;
	__u32 doorbell;
	__u32 request;
	__u32 asked;
	__u32 answered;
	__u32 state;
	__u32 crash_pc;
};

#define REFNPU_FIRMWARE_FILE "triga/refnpu.bin"
#define REFNPU_FIRMWARE_MAGIC 0x57465254 /* "TRFW" */
#define REFNPU_FIRMWARE_BYTES (64 << 10)

/* Changes when this file does in a way that an older driver or firmware cannot follow. */
#define REFNPU_INTERFACE 1

/**
 * struct refnpu_firmware_header - The start of an image. The CPU starts just after it.
 * @magic: REFNPU_FIRMWARE_MAGIC.
 * @bytes: of the whole image.
 * @interface: the REFNPU_INTERFACE that it speaks.
 * @release: its own version, which grows.
 */
struct refnpu_firmware_header {
	__u32 magic;
	__u32 bytes;
	__u32 interface;
	__u32 release;
};

/*
 * A buffer is found through two levels of 64-bit bus addresses: a directory, of
 * any length, of lists, each of REFNPU_LIST_PAGES pages.
 */
#define REFNPU_PAGE_BYTES 4096
#define REFNPU_LIST_PAGES (REFNPU_PAGE_BYTES / 8)

#define REFNPU_READ 0x1U
#define REFNPU_WRITE 0x2U

/**
 * struct refnpu_range - The bytes of a buffer that a job may touch.
 * @directory: the buffer's.
 * @offset: of the first.
 * @bytes: how many.
 * @access: REFNPU_READ and REFNPU_WRITE.
 * @pad: zero.
 */
struct refnpu_range {
	__u64 directory;
	__u64 offset;
	__u64 bytes;
	__u32 access;
	__u32 pad;
};

/* Zero the SRAM of all cores first. */
#define REFNPU_JOB_CLEAR_SRAM 0x1U

/**
 * struct refnpu_job - A slot of the ring. The firmware writes the first three fields.
 * @fault: an &enum refnpu_fault.
 * @fault_command: the index of the command that caused it.
 * @cycles: that the job took.
 * @tag: goes to the trace port.
 * @flags: REFNPU_JOB_*.
 * @binding_count: those from here on are empty.
 * @program: its commands.
 * @bindings: by index.
 */
struct refnpu_job {
	__u32 fault;
	__u32 fault_command;
	__u64 cycles;
	__u64 tag;
	__u32 flags;
	__u32 binding_count;
	struct refnpu_range program;
	struct refnpu_range bindings[REFNPU_MAX_BINDINGS];
};

#define REFNPU_RING_JOBS 4
#define REFNPU_LOG_BYTES 4096

/**
 * struct refnpu_mailbox - Shared by host and firmware. Counters run freely and wrap.
 * @ready: the firmware writes its REFNPU_INTERFACE here once it has started.
 * @submitted: jobs that the host has put in @ring.
 * @finished: jobs whose results are there. The interrupt follows each.
 * @ping: the host changes it...
 * @pong: ...and the firmware copies it here, also during a job, with no interrupt.
 * @logged: bytes of text written to @log, which is a ring.
 * @log: lines that end in a newline.
 * @ring: job n is in slot n % REFNPU_RING_JOBS.
 */
struct refnpu_mailbox {
	__u32 ready;
	__u32 submitted;
	__u32 finished;
	__u32 ping;
	__u32 pong;
	__u32 logged;
	char log[REFNPU_LOG_BYTES];
	struct refnpu_job ring[REFNPU_RING_JOBS];
};

#define REFNPU_WINDOW_BYTES (128 << 10)

/**
 * struct refnpu_window_map - The window, which is BAR 2.
 * @control: at 0.
 * @after_control: reserved.
 * @mailbox: at 4 KiB.
 * @after_mailbox: reserved.
 * @image: at 64 KiB. Booting copies it to the CPU's own memory.
 */
struct refnpu_window_map {
	struct refnpu_control control;
	__u8 after_control[(4 << 10) - sizeof(struct refnpu_control)];
	struct refnpu_mailbox mailbox;
	__u8 after_mailbox[(60 << 10) - sizeof(struct refnpu_mailbox)];
	__u8 image[REFNPU_FIRMWARE_BYTES];
};

#endif
