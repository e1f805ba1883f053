// SPDX-License-Identifier: MIT
/* The image's header, and the first instructions, which follow it. */
#include "firmware.h"

#define RELEASE 1

__attribute__((section(".header"), used)) static const struct refnpu_firmware_header header = {
	.magic = REFNPU_FIRMWARE_MAGIC,
	.bytes = (uintptr_t)image_bytes,
	.interface = REFNPU_INTERFACE,
	.release = RELEASE,
};

/* Booting has zeroed the rest of RAM. */
__asm__(".section .start, \"ax\"\n"
	".global start\n"
	"start: la sp, stack_top\n"
	"tail firmware_main\n");
