// SPDX-License-Identifier: MIT
/* Saving a model as a .triga file. */
#include <string.h>

#include "ir/native.h"
#include "passes/passes.h"
#include "runtime/model.h"

struct saving {
	const struct triga_model *model;
	bool keep_tensors;
};

static int write_model(void *user, int fd)
{
	const struct triga_model *model = ((const struct saving *)user)->model;
	bool keep_tensors = ((const struct saving *)user)->keep_tensors;
	struct triga_graph *optimised = NULL;
	int err = graph_check_files(model->graph);

	if (!err && !keep_tensors)
		err = passes_for_storage(model->graph, &optimised);
	if (!err)
		err = native_write(optimised ?: model->graph, model->graph, keep_tensors, fd);
	triga_graph_destroy(optimised);
	return err ?: graph_check_files(model->graph);
}

int triga_model_save(const struct triga_model *model, const char *path,
		     const struct triga_save_options *theirs)
{
	struct triga_save_options options;
	int err;

	if (!model || !path || !path[0])
		return triga_fail(-EINVAL, "saving needs a model and a path");
	err = triga_options_read(&options, sizeof(options), theirs, "save options");
	if (!err && options.reserved)
		err = triga_fail(-E2BIG, "save options: a reserved field is set");
	if (!err && strcmp(model->format, "triga") != 0 && graph_maps_path(model->graph, path))
		err = triga_fail(-EINVAL,
				 "this is the model itself, or its weights; choose another name");
	if (!err)
		err = triga_file_write(path, write_model,
				       &(struct saving){ model, options.keep_tensors });
	return err ? triga_fail_in(err, "%s: saving as %s", model->name, path) : 0;
}
