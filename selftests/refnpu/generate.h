/* SPDX-License-Identifier: MIT */
/* Random commands that are valid, with every type, layout and edge that an op allows. */
#ifndef TRIGA_TEST_GENERATE_H
#define TRIGA_TEST_GENERATE_H

#include "commands.h"

/* Their operands lie apart in SRAM. Opcode 0 stands for any but DELAY. */
struct refnpu_command generate_command(uint64_t *seed, enum refnpu_opcode opcode);
/* The same, with a DMA command's operands moved to bindings at random. */
struct refnpu_command generate_with_bindings(uint64_t *seed);
/* Fills a command's inputs. */
void generate_inputs(uint64_t *seed, const struct refnpu_command *command, uint8_t *sram);

#endif
