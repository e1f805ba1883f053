/* SPDX-License-Identifier: MIT */
/* The parts of `triga train`. */
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "args.h"
#include "report.h"

/* It starts as zeros but for @args. Each function below needs what those before it have made. */
struct training {
	const struct args *args;
	struct triga_model *model;
	struct triga_preprocess how;
	enum triga_layout layout;
	struct triga_dataset *pictures, *held_out; /* the latter may be NULL */
	size_t class_count;
	struct triga_net *net;
	uint32_t batch_size;
	struct triga_loader *loader, *validation; /* likewise */
	struct triga_trainer *trainer;
	char *checkpoint;
};

static inline const struct triga_value *first_input(const struct triga_model *model)
{
	return triga_graph_input(triga_model_graph(model), 0);
}

/* train_data.c */
int training_open_pictures(struct training *work);
int training_open_loader(const struct training *work, struct triga_dataset *pictures,
			 uint32_t batch_size, struct triga_loader **loader);

/* train_net.c: the net with its head and what is frozen; then its loss, and its classes' names. */
int training_import(struct training *work);
int training_complete_net(struct training *work);

/* train_fit.c: make the trainer, and go through the epochs that the checkpoint has not had. */
int training_fit(struct training *work);

#endif
