/* SPDX-License-Identifier: MIT */
/*
 * A voucher spares a cached start its hashing. It is found by the stamps of the model's files,
 * and holds the key that their content gave, and the stamp of the entry when it was last sound.
 * It lasts for one boot: after that a disk may be another image, or torn by a power cut.
 */
#ifndef TRIGA_RUNTIME_VOUCHER_H
#define TRIGA_RUNTIME_VOUCHER_H

#include "base/stamp.h"
#include "runtime/folder.h"

struct voucher {
	struct digest key;
	struct digest entry;
};

/* Neither fails, since hashing does without them. */
bool voucher_find(const struct folder *folder, struct digest name, struct voucher *voucher);
void voucher_keep(const struct folder *folder, struct digest name, const struct voucher *voucher);

#endif
