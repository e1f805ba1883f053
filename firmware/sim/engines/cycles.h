/* SPDX-License-Identifier: MIT */
/* The cycle model, by which the engines count and the compiler chooses tiles. */
#ifndef REFNPU_CYCLES_H
#define REFNPU_CYCLES_H

#define CYCLES_PER_US 1000
#define SETUP_CYCLES 64
#define DMA_BYTES_PER_CYCLE 32
#define MAC_ROWS 32 /* inputs that meet each column in a cycle; twice as many of 8 bits */
#define MAC_COLUMNS 16
#define VECTOR_LANES 32

#endif
