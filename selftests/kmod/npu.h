/* SPDX-License-Identifier: MIT */
/* The guest's own devices: programs of the reference NPU, and turns of the GPU queues. */
#ifndef TRIGA_TEST_NPU_H
#define TRIGA_TEST_NPU_H

#include "../refnpu/commands.h"
#include "conform/client.h"

#define PAGE 4096 /* these tests run only on x86-64 */

#define NPU_ADDRESS "0000:01:00.0"
#define NPU_FILE(name) "/sys/bus/pci/devices/" NPU_ADDRESS "/" name
#define NPU_DEBUG_FILE(name) "/sys/kernel/debug/triga_refnpu/" NPU_ADDRESS "/" name

uint32_t make_program(const struct client *client, const struct refnpu_command *commands,
		      size_t count);
uint32_t make_delay(const struct client *client, uint32_t microseconds);
/* A program that waits so long, and then writes a value to the first word of binding 0. */
uint32_t make_writer(const struct client *client, uint32_t microseconds, uint32_t value);

/* As start_job(), with all of @buffer, if any, as binding 0. */
int start(const struct client *client, uint32_t program, const struct buffer *buffer, uint64_t tag);
int start_after(const struct client *client, uint32_t program, const struct buffer *buffer,
		int sync_file);
/* Whether a new job on the client's queue does what it should. */
bool works(const struct client *client);

/* These return 0 or an errno. */
int begin_turn(const struct client *client, uint32_t flags, int64_t deadline_ns, uint64_t *turn);
int end_turn(const struct client *client, uint64_t turn);
bool waits_for_turn(pid_t task);

#endif
