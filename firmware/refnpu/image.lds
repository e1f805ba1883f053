/* SPDX-License-Identifier: MIT */
/* The addresses are those of chip.h. */
ENTRY(start)

mailbox = 0x20000000;
shared = 0x30000000;
registers = 0x40000000;

SECTIONS
{
	. = 0x10000000;
	.image : {
		KEEP(*(.header))
		KEEP(*(.start))
		*(.text* .rodata* .srodata* .data* .sdata*)
	}
	image_bytes = ABSOLUTE(SIZEOF(.image));
	ASSERT(image_bytes <= 64K, "the image is larger than REFNPU_FIRMWARE_BYTES")

	/* Apart from the code, since a write to its pages is slow under emulation. */
	. = 0x10010000;
	.bss : { *(.bss* .sbss*) }
	stack_top = 0x10020000;

	/DISCARD/ : { *(.eh_frame* .comment) }
}
