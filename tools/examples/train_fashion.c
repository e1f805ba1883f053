// SPDX-License-Identifier: MIT
/*
 * Trains a small convolutional net on Fashion-MNIST, and measures it on the test set.
 * Usage: train_fashion FOLDER [OUT.triga]
 */
#include <limits.h>
#include <stdio.h>

#include <triga/train.h>

#define SIDE 28
#define CLASSES 10
#define BATCH 64
#define EPOCHS 2
#define STEPS_PER_LINE 200

static int open_loader(const char *folder, const char *part, bool shuffle,
		       struct triga_loader **loader)
{
	const struct triga_loader_options options = {
		.size = sizeof(options),
		.batch_size = BATCH,
		.shuffle = shuffle,
		.drop_last = shuffle,
		.layout = TRIGA_NHWC,
		.types = { TRIGA_FLOAT32, TRIGA_INT32 },
		.scale = { 1.0f / 255 },
	};
	char images[PATH_MAX], labels[PATH_MAX];
	struct triga_dataset *dataset;
	int err;

	snprintf(images, sizeof(images), "%s/%s-images-idx3-ubyte.gz", folder, part);
	snprintf(labels, sizeof(labels), "%s/%s-labels-idx1-ubyte.gz", folder, part);
	err = triga_dataset_open_idx((const char *[]){ images, labels }, 2, &dataset);
	if (!err)
		err = triga_loader_create(dataset, &options, loader);
	triga_dataset_destroy(dataset);
	return err;
}

static const struct triga_value *add_block(struct triga_net *net, const char *conv,
					   const char *norm, const struct triga_value *x,
					   int channels)
{
	x = triga_net_add_conv(net, conv, x,
			       TRIGA_LAYER(.channels = channels, .kernel = { 3 }, .same = true,
					   .no_bias = true));
	x = triga_net_add_batch_norm(net, norm, x, NULL);
	x = triga_net_add_activation(net, "relu", x);
	return triga_net_add_pool(net, TRIGA_POOL_MAX, x, TRIGA_LAYER(.kernel = { 2 }));
}

/* A failure stays with the graph, so only the last call is checked. */
static int build(struct triga_net *net)
{
	struct triga_graph *graph = triga_net_graph(net);
	const struct triga_value *x, *labels;

	x = triga_graph_add_input(graph, "image", TRIGA_FLOAT32,
				  TRIGA_SHAPE(TRIGA_UNKNOWN, SIDE, SIDE, 1));
	labels = triga_graph_add_input(graph, "label", TRIGA_INT32, TRIGA_SHAPE(TRIGA_UNKNOWN));
	x = add_block(net, "conv1", "norm1", x, 16);
	x = add_block(net, "conv2", "norm2", x, 32);
	x = triga_net_add_flatten(net, x);
	x = triga_net_add_linear(net, "hidden", x, TRIGA_LAYER(.channels = 128));
	x = triga_net_add_activation(net, "relu", x);
	x = triga_net_add_linear(net, "head", x, TRIGA_LAYER(.channels = CLASSES));
	triga_graph_add_output(graph, triga_graph_name(graph, x, "logits"));
	return triga_net_set_loss(net, triga_net_add_cross_entropy(net, x, labels, 0));
}

static int show(void *user, const struct triga_metrics *metrics,
		const struct triga_loader_position *next)
{
	double *loss_sum = user;

	*loss_sum += metrics->loss;
	if (metrics->steps % STEPS_PER_LINE == 0) {
		printf("step %4d of %d: loss %.3f\n", (int)metrics->steps,
		       (int)(EPOCHS * next->batches), *loss_sum / STEPS_PER_LINE);
		fflush(stdout);
		*loss_sum = 0;
	}
	return 0;
}

static int train(struct triga_net *net, struct triga_loader *training, struct triga_loader *test,
		 struct triga_metrics *result)
{
	struct triga_loader_position start = { .size = sizeof(start) };
	struct triga_trainer_options options = { .size = sizeof(options),
						 .optimiser = TRIGA_OPTIMISER_ADAM,
						 .rate = 0.003,
						 .schedule = TRIGA_RATE_COSINE,
						 .warmup_steps = 100 };
	struct triga_trainer *trainer = NULL;
	double loss_sum = 0;
	int err = triga_loader_tell(training, &start);

	options.period = EPOCHS * start.batches - options.warmup_steps;
	if (!err)
		err = triga_trainer_create(net, &options, &trainer);
	if (!err)
		err = triga_trainer_fit(trainer, training,
					TRIGA_OPTIONS(triga_fit_options, .epochs = EPOCHS,
						      .progress = show, .user = &loss_sum));
	if (!err)
		err = triga_trainer_measure(trainer, test, result);
	triga_trainer_destroy(trainer);
	return err;
}

static int save(struct triga_net *net, const char *path)
{
	struct triga_model *model = NULL;
	int err = triga_net_export(net, &model);

	if (!err)
		err = triga_model_save(model, path, NULL);
	triga_model_destroy(model);
	return err;
}

int main(int argc, char **argv)
{
	struct triga_metrics result = { .size = sizeof(result) };
	struct triga_loader *training = NULL, *test = NULL;
	struct triga_net *net = NULL;
	bool failed;

	if (argc != 2 && argc != 3) {
		fputs("usage: train_fashion FOLDER [OUT.triga]\n", stderr);
		return 2;
	}
	failed = open_loader(argv[1], "train", true, &training) ||
		 open_loader(argv[1], "t10k", false, &test) || triga_net_create(NULL, &net) ||
		 build(net) || train(net, training, test, &result) ||
		 (argv[2] && save(net, argv[2]));
	if (failed)
		fprintf(stderr, "%s\n", triga_error());
	else
		printf("test accuracy: %.1f%%\n", 100 * result.accuracy);
	triga_net_destroy(net);
	triga_loader_destroy(test);
	triga_loader_destroy(training);
	return failed;
}
