/* SPDX-License-Identifier: MIT */
/*
 * An importer turns one file format into a graph. It is a shared object called
 * import-NAME.so in the folder "triga" beside the library, or in a folder of
 * TRIGA_PLUGIN_PATH, and exports triga_importer_entry() alone.
 */
#ifndef TRIGA_IMPORTER_H
#define TRIGA_IMPORTER_H

#include <triga/builder.h>

#define TRIGA_IMPORTER_ABI 1

/* A file of the format may hold several graphs, of which a signature chooses one. */
#define TRIGA_IMPORTER_SIGNATURES (1u << 0)

/*
 * A batch norm is spelt x * factor + shift. To let it be trained, name the constants that those two
 * are made of, by this format, with the triga_value_index() of the product and the part's number.
 */
#define TRIGA_BATCH_NORM_NAME "#batch_norm:%zu:%d"

enum triga_batch_norm_part {
	TRIGA_BATCH_NORM_SCALE,
	TRIGA_BATCH_NORM_BIAS,
	TRIGA_BATCH_NORM_MEAN,
	TRIGA_BATCH_NORM_VARIANCE,
	TRIGA_BATCH_NORM_EPSILON,
	TRIGA_BATCH_NORM_PARTS
};

/**
 * struct triga_source - A model's file.
 * @data: outlives the graph, so constants may borrow from it.
 * @path: NULL for a model in memory.
 * @weights: the path of a second file that the user named; else NULL.
 * @signature: the signature that the user chose; else NULL.
 */
struct triga_source {
	size_t size;
	const void *data;
	size_t bytes;
	const char *path;
	const char *weights;
	const char *signature;
};

/**
 * struct triga_importer - One format. Its functions run on any thread.
 * @abi: TRIGA_IMPORTER_ABI.
 * @flags: TRIGA_IMPORTER_*.
 * @recognise: whether the first bytes are this format's, even if the rest is damaged.
 * @import: fill the empty @graph. The library puts the file's name before the message.
 * @op_name: optional. The format's word for each op that it reads, from 0; then NULL.
 * @weights_suffix: such as ".bin", if the format can have a second file; else NULL.
 */
struct triga_importer {
	size_t size;
	uint32_t abi;
	uint32_t flags;
	const char *name;
	bool (*recognise)(const struct triga_source *source);
	int (*import)(const struct triga_source *source, struct triga_graph *graph);
	const char *(*op_name)(size_t index);
	const char *weights_suffix;
};

/** triga_importer_entry() - What the plug-in import-NAME.so exports: the table of its format. */
TRIGA_API const struct triga_importer *triga_importer_entry(void);

#endif
