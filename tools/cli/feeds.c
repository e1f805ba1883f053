// SPDX-License-Identifier: MIT
/* Data and shapes for a workload's inputs: from files, or made up. */
#include <inttypes.h>
#include <stdlib.h>

#include "npy.h"
#include "workload.h"

static int read_photo(const struct file *file, const struct image_options *options,
		      struct feed *feed)
{
	return images_write_photo(options, file, feed->tensor, &feed->shape) ?:
		       array_from_tensor(&feed->array, feed->tensor);
}

/* Fills the feeds of all planes. That of the last plane is followed by one that is empty. */
static int read_frame(const struct workload *workload, const struct file *file, const char *input,
		      struct feed *feed)
{
	int err = images_write_frame(file, workload->session, input);

	do {
		err = err ?: array_from_tensor(&feed->array, feed->tensor);
	} while ((++feed)->follows);
	return err;
}

static int read_npy(const struct file *file, struct feed *feed)
{
	enum triga_type type = triga_tensor_type(feed->tensor);
	int err = npy_read(file, &feed->array);

	if (!err && feed->array.type == npy_stored_type(type))
		err = array_cast(&feed->array, type);
	return err;
}

/* An importer gives a tensor file as a graph with no inputs and one constant output. */
static int read_tensor_file(const struct file *file, struct array *array)
{
	const struct triga_graph *graph;
	struct triga_model *model;
	int err = triga_model_load(file->data, file->bytes,
				   TRIGA_OPTIONS(triga_model_options,
						 .name = "read as an ONNX tensor", .borrow = 1),
				   &model);

	if (err == -ENOMEM)
		return fail_no_memory();
	if (err == -ENOEXEC)
		return triga_fail(err, "this is not a .npy, PNG, JPEG or ONNX tensor file");
	if (err)
		return err;
	graph = triga_model_graph(model);
	if (triga_graph_input_count(graph) || triga_graph_output_count(graph) != 1 ||
	    !triga_value_is_constant(triga_graph_output(graph, 0)))
		err = triga_fail(-EINVAL, "this is a model, not a tensor");
	else
		err = array_from_constant(array, triga_graph_output(graph, 0));
	triga_model_destroy(model);
	return err;
}

static int check_array(const struct feed *feed)
{
	enum triga_type type = triga_tensor_type(feed->tensor);
	const char *name = triga_tensor_name(feed->tensor);
	char found[TRIGA_SHAPE_TEXT];
	char given[TRIGA_SHAPE_TEXT];

	if (feed->array.type != type)
		return triga_fail(-EINVAL, "the array is %s, but input \"%s\" is %s",
				  triga_type_name(feed->array.type), name, triga_type_name(type));
	if (feed->shape_given && !triga_shape_equal(&feed->array.shape, &feed->shape))
		return triga_fail(-EINVAL, "the array is %s, but --shape gives input \"%s\" %s",
				  triga_shape_text(&feed->array.shape, found), name,
				  triga_shape_text(&feed->shape, given));
	return triga_tensor_resize(feed->tensor, &feed->array.shape);
}

/* An image is a batch of one, and --size overrules the usual size of a dynamic input. */
static void leave_usual_shape(const struct workload *workload, struct feed *feed)
{
	const struct triga_graph *graph = triga_model_graph(workload->model);
	const struct triga_value *input = triga_graph_find(graph, triga_tensor_name(feed->tensor));

	if (feed->shape_given || !triga_value_usual_shape(input))
		return;
	for (int axis = 0; axis < feed->shape.rank; axis++) {
		if (!axis || workload->args->image.size.rank)
			feed->shape.dims[axis] = triga_value_shape(input)->dims[axis];
	}
}

static int load_feed(const struct workload *workload, struct feed *feed, size_t *image_count)
{
	struct file file;
	char *framed;
	int err = file_load(feed->path, &file);

	if (err)
		return err;
	framed = images_input_of_plane(workload->model, triga_tensor_name(feed->tensor));
	if (file_starts_with(&file, NPY_MAGIC)) {
		err = read_npy(&file, feed);
	} else if (framed && !feed->follows) {
		err = read_frame(workload, &file, framed, feed);
	} else if (file_is_photo(&file)) {
		leave_usual_shape(workload, feed);
		err = read_photo(&file, &workload->args->image, feed);
		++*image_count;
	} else {
		err = read_tensor_file(&file, &feed->array);
	}
	free(framed);
	file_release(&file);
	if (!err)
		err = check_array(feed);
	feed->shape = feed->array.shape;
	return err ? triga_fail_in(err, "%s", feed->path) : 0;
}

static bool is_missing(const struct workload *workload, size_t index)
{
	const struct feed *feed = &workload->feeds[index];

	return !feed->path && !(feed->follows && feed->array.data) &&
	       triga_session_needs_input(workload->session, index);
}

static int refuse_missing(const struct workload *workload)
{
	char text[TRIGA_SHAPE_TEXT];
	int err = 0;

	for (size_t i = 0; i < workload->feed_count; i++) {
		const struct feed *feed = &workload->feeds[i];

		if (!is_missing(workload, i))
			continue;
		if (!err)
			triga_fail(-EINVAL, "%s: missing input", workload->args->operand);
		err = fail_more("%s \"%s\" (%s %s)", err ? "," : "",
				triga_tensor_name(feed->tensor),
				triga_type_name(triga_tensor_type(feed->tensor)),
				triga_shape_text(&feed->shape, text));
	}
	return err ? fail_more("; give each as -i NAME=FILE") : 0;
}

static const char *dim_name(const struct workload *workload, const struct feed *feed, int axis)
{
	const struct triga_graph *graph = triga_model_graph(workload->model);

	return triga_value_dim_name(triga_graph_find(graph, triga_tensor_name(feed->tensor)), axis);
}

/* The length that a file or --shape has given to a dimension called @name. */
static int64_t find_named_dim(const struct workload *workload, const char *name)
{
	for (size_t i = 0; name && i < workload->feed_count; i++) {
		const struct feed *feed = &workload->feeds[i];

		for (int axis = 0; (feed->path || feed->shape_given) && axis < feed->shape.rank;
		     axis++) {
			const char *own = dim_name(workload, feed, axis);

			if (own && !strcmp(own, name))
				return feed->shape.dims[axis];
		}
	}
	return TRIGA_UNKNOWN;
}

static void settle_dims(const struct workload *workload, struct feed *feed)
{
	for (int axis = 0; axis < feed->shape.rank; axis++) {
		int64_t *dim = &feed->shape.dims[axis];

		if (*dim == TRIGA_UNKNOWN)
			*dim = find_named_dim(workload, dim_name(workload, feed, axis));
		if (*dim == TRIGA_UNKNOWN && axis == 0)
			*dim = 1;
	}
}

static int suggest_shape(const struct workload *workload, const struct feed *feed)
{
	fail_more(" --shape %s=%s", triga_tensor_name(feed->tensor),
		  feed->shape.rank == TRIGA_UNKNOWN ? "<dimensions>" : "");
	for (int axis = 0; axis < feed->shape.rank; axis++) {
		const char *name = dim_name(workload, feed, axis);

		if (feed->shape.dims[axis] == TRIGA_UNKNOWN)
			fail_more("%s<%s>", axis ? "x" : "", name ? name : "N");
		else
			fail_more("%s%" PRId64, axis ? "x" : "", feed->shape.dims[axis]);
	}
	return -EINVAL;
}

static int settle_shapes(struct workload *workload)
{
	int err = 0;

	for (size_t i = 0; i < workload->feed_count; i++) {
		struct feed *feed = &workload->feeds[i];

		if (!is_missing(workload, i))
			continue;
		settle_dims(workload, feed);
		if (triga_shape_elements(&feed->shape) != TRIGA_UNKNOWN)
			continue;
		if (!err)
			triga_fail(-EINVAL, "%s: an input has dynamic dimensions; give",
				   workload->args->operand);
		err = suggest_shape(workload, feed);
	}
	return err;
}

/* Floats from [0, 1) suit any function, and 0 and 1 are valid as indices and as masks. */
static int make_up_data(struct feed *feed, uint64_t seed)
{
	enum triga_type type = triga_tensor_type(feed->tensor);
	int err = array_allocate(&feed->array, TRIGA_FLOAT32, &feed->shape);
	bool is_float = triga_type_is_float(type);
	float *data = feed->array.data;
	uint64_t state = seed;

	if (err)
		return err;
	for (size_t i = 0; i < feed->array.bytes / sizeof(*data); i++) {
		/* Knuth's MMIX generator, whose high bits are the random ones. */
		state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
		data[i] = is_float ? (float)(state >> 40) * 0x1p-24f : (float)(state >> 63);
	}
	return array_cast(&feed->array, type);
}

static int fill_missing(struct workload *workload, enum missing_input missing)
{
	int err = settle_shapes(workload);

	for (size_t i = 0; !err && i < workload->feed_count; i++) {
		struct feed *feed = &workload->feeds[i];

		if (!is_missing(workload, i))
			continue;
		err = triga_tensor_resize(feed->tensor, &feed->shape);
		if (!err && missing == MISSING_GETS_DATA)
			err = make_up_data(feed, i + 1);
	}
	return err;
}

int feeds_load(struct workload *workload, enum missing_input missing)
{
	const struct args *args = workload->args;
	size_t image_count = 0;
	int err = 0;

	for (size_t i = 0; !err && i < workload->feed_count; i++) {
		struct feed *feed = &workload->feeds[i];

		if (feed->shape_given)
			err = triga_tensor_resize(feed->tensor, &feed->shape);
		if (err)
			return triga_fail_in(err, "--shape");
		if (feed->path)
			err = load_feed(workload, feed, &image_count);
	}
	if (!err && missing == MISSING_FAILS)
		err = refuse_missing(workload);
	if (!err && !image_count && (args->given & FLAGS_IMAGE) && !args->image.frame.format)
		return triga_fail(-EINVAL, "image flags are given, but %s",
				  triga_model_frame(workload->model, NULL, NULL, NULL) == -ENOENT ?
					  "no input is a PNG or JPEG" :
					  "the model has its own preprocessing");
	return err ? err : fill_missing(workload, missing);
}

int feeds_write(const struct workload *workload, struct triga_session *session)
{
	int err = 0;

	for (size_t i = 0; !err && i < workload->feed_count; i++) {
		struct triga_tensor *tensor = triga_session_input_at(session, i);
		const struct array *array = &workload->feeds[i].array;

		if (!array->data)
			continue;
		if (!triga_shape_equal(triga_tensor_shape(tensor), &array->shape))
			err = triga_tensor_resize(tensor, &array->shape);
		if (!err)
			err = triga_tensor_write(tensor, array->data, array->bytes,
						 TRIGA_LAYOUT_DECLARED);
	}
	return err;
}

int feeds_prepare(struct workload *workload)
{
	int err = feeds_load(workload, MISSING_GETS_SHAPE);

	if (!err)
		err = feeds_write(workload, workload->session);
	return err ? err : triga_session_prepare(workload->session);
}
