/* SPDX-License-Identifier: MIT */
/* The memory of one batch, and of the work on it. One thread at a time has a tray. */
#ifndef LOADER_TRAY_H
#define LOADER_TRAY_H

#include "recipe.h"

#define MESSAGE_BYTES 4096

struct tray {
	const struct recipe *recipe;
	struct triga_batch batch;
	struct triga_field fields[TRIGA_MAX_FIELDS];
	uint8_t *data[TRIGA_MAX_FIELDS];
	void *stored[TRIGA_MAX_FIELDS]; /* one sample, as it is read */
	void *spare;
	uint64_t *indices;
	char name[SAMPLE_NAME_BYTES];

	/* A failure, for the thread that will ask for the batch. */
	int err;
	size_t failed_item;
	char message[MESSAGE_BYTES];
};

/* @tray starts as zeros. Release it even after a failure. */
int tray_init(struct tray *tray, const struct recipe *recipe);
void tray_release(struct tray *tray);

/* Make batch @serial, counted through all epochs. Once @abandon is set, it may stop half done. */
void tray_fill(struct tray *tray, uint64_t serial, const atomic_bool *abandon);

/* 0, or the failure of the last filling, which becomes this thread's message. */
int tray_status(struct tray *tray);

#endif
