/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The validator uses nothing of the kernel, so that tests and fuzzers can build it too. */
#ifndef REFNPU_VALIDATE_H
#define REFNPU_VALIDATE_H

#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

#include "refnpu_mailbox.h"

/* By binding: how many bytes from its start a program may touch, and REFNPU_READ or _WRITE. */
struct refnpu_needs {
	__u64 bytes[REFNPU_MAX_BINDINGS];
	__u32 access[REFNPU_MAX_BINDINGS];
	__u32 fault_offset;
};

/* Returns 0, or -ENOEXEC and sets fault_offset. */
int refnpu_validate(const struct refnpu_command *commands, size_t bytes,
		    struct refnpu_needs *needs);

#endif
