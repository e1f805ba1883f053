/* SPDX-License-Identifier: MIT */
/* A product with constant weights, by the kernels of paired_kernels.h. */
#ifndef TRIGA_CPU_OPS_PAIRED_H
#define TRIGA_CPU_OPS_PAIRED_H

#include "paired_kernels.h"
#include "product.h"

/* For so many columns a block balances A itself, rather than get it from other cores. */
#define OWN_BALANCE_COLUMNS 128

/* Once @product has its passes. */
int paired_pack(struct product *product, struct compiler *compiler, struct step *step);

/* Ask for working memory, once it has its blocks. */
void paired_reserve(struct product *product, struct step *step);

void paired_share_rows(const struct multiplying *job);
void paired_multiply(const struct multiplying *job, const struct product_block *block,
		     float *memory);

#endif
