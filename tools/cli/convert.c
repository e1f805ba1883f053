// SPDX-License-Identifier: MIT
/* triga convert: any model as a .triga file. */
#include "args.h"

static int convert(const struct args *args)
{
	struct triga_model *model;
	int err = triga_model_open(args->operand, &args->model, &model);

	if (err)
		return err;
	err = images_attach(&args->image, &model);
	if (!err)
		err = triga_model_save(model, args->file, &args->save);
	triga_model_destroy(model);
	return err;
}

const struct command convert_command = {
	.name = "convert",
	.synopsis = "MODEL -o OUT.triga [FLAG]...",
	.summary = "write a model as a .triga file",
	.details =
		"Writes MODEL, optimised, in Triga's own format. That is one file, which needs no\n"
		"importer and runs on any CPU or device, with the same results. With --frame it\n"
		"takes a camera's frames, and holds the steps that the image flags describe.\n",
	.examples =
		"  triga convert net.onnx -o net.triga\n"
		"  triga convert deploy.prototxt --weights iter_9000.caffemodel -o net.triga\n"
		"  triga convert net.onnx --frame nv12:1920x1080:bt709 --std 255 -o cam.triga\n",
	.flags = FLAGS_CONVERT | FLAGS_IMAGE | FLAGS_FRAME | FLAGS_MODEL,
	.operand = "MODEL",
	.run = convert,
};
