// SPDX-License-Identifier: MIT
/* Reading class names, and printing a classifier's best guesses. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "array.h"
#include "file.h"
#include "outputs.h"
#include "text.h"

#define MAX_LABELS_MIB 64
#define UTF8_BOM "\xef\xbb\xbf"

/* Ends the line at @cursor in place, without the blanks round it, and steps over it. */
static char *take_line(char **cursor)
{
	char *line = *cursor + strspn(*cursor, " \t");
	char *end = line + strcspn(line, "\r\n");

	*cursor = end + strspn(end, "\r");
	if (**cursor == '\n')
		++*cursor;
	else if (*end)
		*cursor = end + 1;
	while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	return line;
}

/* A blank line among the names is a class without one; those at the end are not. */
static int split_lines(struct labels *labels, char *cursor)
{
	size_t lines = 1;

	for (const char *at = cursor; *at; at++)
		lines += *at == '\r' || *at == '\n';
	labels->names = calloc(lines, sizeof(*labels->names));
	if (!labels->names)
		return fail_no_memory();
	for (size_t line = 0; *cursor; line++) {
		labels->names[line] = take_line(&cursor);
		if (*labels->names[line])
			labels->count = line + 1;
	}
	return labels->count ? 0 : triga_fail(-EINVAL, "%s: the file has no labels", labels->path);
}

static int read_labels(struct labels *labels, const struct file *file)
{
	if (file->bytes > (size_t)MAX_LABELS_MIB << 20)
		return triga_fail(-E2BIG, "%s: the labels are past the limit of %d MiB", file->path,
				  MAX_LABELS_MIB);
	if (memchr(file->data, '\0', file->bytes))
		return triga_fail(-EINVAL, "%s: this is UTF-16 or not text; save labels as UTF-8",
				  file->path);
	labels->text = strndup((const char *)file->data, file->bytes);
	if (!labels->text)
		return fail_no_memory();
	return split_lines(
		labels, labels->text + (file_starts_with(file, UTF8_BOM) ? strlen(UTF8_BOM) : 0));
}

int labels_load(struct labels *labels, const char *path)
{
	struct file file;
	int err = file_load(path, &file);

	if (err)
		return err;
	labels->path = path;
	err = read_labels(labels, &file);
	file_release(&file);
	return err;
}

int labels_of_model(struct labels *labels, const struct triga_model *model)
{
	labels->path = triga_model_name(model);
	labels->count = triga_model_label_count(model);
	if (!labels->count)
		return triga_fail(-ENOENT,
				  "%s: the model names no classes, so --top needs --labels",
				  labels->path);
	labels->names = calloc(labels->count, sizeof(*labels->names));
	if (!labels->names)
		return fail_no_memory();
	for (size_t i = 0; i < labels->count; i++)
		labels->names[i] = triga_model_label(model, i);
	return 0;
}

void labels_release(struct labels *labels)
{
	free(labels->names);
	free(labels->text);
}

/* The classes lie along the last axis that is not 1; one more may list items. 0 if none do. */
static size_t count_classes(const struct triga_tensor *tensor)
{
	const struct triga_shape *shape = triga_tensor_shape(tensor);
	size_t classes = 0;
	int long_axes = 0;

	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1) {
			classes = shape->dims[axis];
			long_axes++;
		}
	}
	return long_axes <= 2 && triga_type_is_float(triga_tensor_type(tensor)) ? classes : 0;
}

/* TensorFlow's lists start with a class that models from elsewhere do not have. */
static bool starts_with_background(const struct labels *labels)
{
	static const char *const names[] = { "background", "_background_", "__background__",
					     "dummy" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(labels->names[0], names[i]))
			return true;
	}
	return false;
}

/* If the labels fit, the last @classes of them are the names. */
static bool fits(const struct labels *labels, size_t classes)
{
	if (classes + 1 != labels->count || !starts_with_background(labels))
		return classes == labels->count;
	triga_log(TRIGA_LOG_WARNING,
		  "%s: skipping \"%s\", the first of %zu labels, for %zu classes", labels->path,
		  labels->names[0], labels->count, classes);
	return true;
}

/* Apply softmax, unless the scores add up to 1 within @tolerance. False if they give none. */
static bool make_probabilities(double *scores, size_t count, double tolerance)
{
	double least = INFINITY;
	double most = -INFINITY;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		least = fmin(least, scores[i]);
		most = fmax(most, scores[i]);
		sum += scores[i];
	}
	if (least >= 0 && fabs(sum - 1) <= tolerance)
		return true;
	sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += exp(scores[i] - most);
	for (size_t i = 0; i < count; i++)
		scores[i] = exp(scores[i] - most) / sum;
	return !isnan(sum);
}

struct guess {
	double score;
	size_t class;
};

static int compare_guesses(const void *left, const void *right)
{
	const struct guess *a = left;
	const struct guess *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return a->class < b->class ? -1 : 1;
}

static int print_item(double *scores, size_t classes, const char *const *names, size_t top,
		      double tolerance)
{
	struct guess *guesses = calloc(classes, sizeof(*guesses));

	if (!guesses)
		return fail_no_memory();

	/* Rank by the scores themselves, since small probabilities all round to 0. */
	for (size_t i = 0; i < classes; i++)
		guesses[i] = (struct guess){ scores[i], i };
	if (!make_probabilities(scores, classes, tolerance)) {
		free(guesses);
		return triga_fail(-EDOM, "the scores are NaN or infinite, so no class is the best");
	}
	qsort(guesses, classes, sizeof(*guesses), compare_guesses);
	for (size_t i = 0; i < classes && i < top; i++) {
		printf("%6.2f%%  %5zu  ", scores[guesses[i].class] * 100, guesses[i].class);
		text_print(stdout, names[guesses[i].class]);
		putchar('\n');
	}
	free(guesses);
	return 0;
}

static int print_output(const struct triga_tensor *tensor, size_t classes, const char *const *names,
			size_t top, bool titled)
{
	double tolerance = triga_type_bits(triga_tensor_type(tensor)) < 32 ? 1e-2 : 1e-3;
	struct array array = { 0 };
	int err = array_from_tensor(&array, tensor);
	size_t items = array_count(&array) / classes;

	if (!err)
		err = array_cast(&array, TRIGA_FLOAT64);
	for (size_t item = 0; !err && item < items; item++) {
		if (titled || items > 1) {
			text_print(stdout, triga_tensor_name(tensor));
			printf("[%zu]:\n", item);
		}
		err = print_item((double *)array.data + item * classes, classes, names, top,
				 tolerance);
	}
	array_release(&array);
	return err ? triga_fail_in(err, "output \"%s\"", triga_tensor_name(tensor)) : 0;
}

static int fail_mismatch(const struct labels *labels, struct triga_session *session)
{
	char text[TRIGA_SHAPE_TEXT];

	triga_fail(-EINVAL,
		   "%s: no output has one float score for each of its %zu labels:", labels->path,
		   labels->count);
	for (size_t i = 0; i < triga_session_output_count(session); i++) {
		const struct triga_tensor *output = triga_session_output_at(session, i);

		fail_more("%s \"%s\" is %s %s", i ? "," : "", triga_tensor_name(output),
			  triga_type_name(triga_tensor_type(output)),
			  triga_shape_text(triga_tensor_shape(output), text));
		if (count_classes(output) == labels->count + 1)
			fail_more(" (if its class 0 is the background, add a first line for that)");
	}
	return -EINVAL;
}

int labels_print_top(const struct labels *labels, struct triga_session *session, size_t top)
{
	size_t count = triga_session_output_count(session);
	bool printed = false;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		const struct triga_tensor *output = triga_session_output_at(session, i);
		size_t classes = count_classes(output);

		if (!classes || !fits(labels, classes))
			continue;
		err = print_output(output, classes, labels->names + labels->count - classes, top,
				   count > 1);
		printed = true;
	}
	return printed ? err : fail_mismatch(labels, session);
}
