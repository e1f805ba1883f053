// SPDX-License-Identifier: MIT
/*
 * A model's notes: its signatures, its scales, and what its flatbuffer of metadata says.
 * No result depends on that one, so damage in it only loses notes.
 */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tflite/import.h"

#define MAX_NUMBERS 64
#define MAX_LABEL_FILES 16

enum {
	ABOUT_NAME,
	ABOUT_DESCRIPTION,
	ABOUT_VERSION,
	ABOUT_SUBGRAPHS,
	ABOUT_AUTHOR,
	ABOUT_LICENCE,
};

enum {
	ABOUT_INPUTS = 2,
	ABOUT_OUTPUTS,
};

enum {
	PORT_STEPS = 4,
	PORT_FILES = 6,
};

enum {
	STEP_TYPE,
	STEP_OPTIONS,
	STEP_IS_NORMALISATION = 1,
};

enum {
	NORMALISATION_MEAN,
	NORMALISATION_STD,
};

enum {
	FILE_NAME,
	FILE_TYPE = 2,
	FILE_LABELS_AXIS = 2,
	FILE_LABELS_VALUES,
};

/* A note that is being written. */
struct note {
	FILE *stream;
	char *text;
	size_t bytes;
};

static bool note_start(struct note *note, struct triga_graph *graph)
{
	*note = (struct note){ 0 };
	if (!triga_graph_status(graph))
		note->stream = open_memstream(&note->text, &note->bytes);
	if (!note->stream)
		triga_graph_fail(graph, -ENOMEM, "out of memory");
	return note->stream;
}

/* Its key is @what, after the name of its @owner if there is one. */
static void note_finish(struct note *note, struct triga_graph *graph, const char *owner,
			const char *what)
{
	bool failed = ferror(note->stream);
	char key[1024];

	snprintf(key, sizeof(key), "%.900s%s%s", owner ?: "", owner ? "." : "", what);
	if (fclose(note->stream) || failed || !note->text)
		triga_graph_fail(graph, -ENOMEM, "out of memory");
	else if (note->bytes)
		triga_graph_add_metadata(graph, key, note->text);
	free(note->text);
}

static void add_numbers(struct triga_graph *graph, const char *owner, const char *what,
			struct flat_vector numbers)
{
	locale_t plain, theirs;
	struct note note;

	if (numbers.count > MAX_NUMBERS || !note_start(&note, graph))
		return;
	plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	theirs = uselocale(plain);
	for (size_t i = 0; i < numbers.count; i++) {
		if (numbers.type == FLAT_F32)
			fprintf(note.stream, "%s%.9g", i ? "," : "", flat_float_at(numbers, i));
		else
			fprintf(note.stream, "%s%" PRId64, i ? "," : "", flat_int_at(numbers, i));
	}
	uselocale(theirs);
	if (plain)
		freelocale(plain);
	note_finish(&note, graph, owner, what);
}

void tflite_add_scales(struct tflite_scope *scope, struct flat_table declaration, const char *name)
{
	struct flat_table parameters = flat_table(declaration, TENSOR_QUANTISATION);

	if (!tensor_is_quantised(scope, declaration))
		return;
	add_numbers(scope->graph, name, "scale",
		    flat_vector(parameters, QUANTISATION_SCALES, FLAT_F32));
	add_numbers(scope->graph, name, "zero_point",
		    flat_vector(parameters, QUANTISATION_ZEROS, FLAT_I64));
}

/* Up to its first NUL, without carriage returns, and without the ends of lines at its end. */
static void add_text(struct triga_graph *graph, const char *owner, const char *what,
		     struct wire_span text)
{
	struct note note;

	if (!text.bytes || !note_start(&note, graph))
		return;
	text.bytes = strnlen((const char *)text.data, text.bytes);
	while (text.bytes && strchr("\r\n", text.data[text.bytes - 1]))
		text.bytes--;
	for (size_t i = 0; i < text.bytes; i++) {
		if (text.data[i] != '\r')
			fputc(text.data[i], note.stream);
	}
	note_finish(&note, graph, owner, what);
}

static void add_string(struct triga_graph *graph, const char *key, const char *text)
{
	if (text[0])
		triga_graph_add_metadata(graph, key, text);
}

static void print_aliases(FILE *stream, struct flat_vector aliases)
{
	fputc('(', stream);
	for (size_t i = 0; i < aliases.count && !aliases.file->damaged; i++)
		fprintf(stream, "%s%s", i ? ", " : "",
			flat_string(flat_table_at(aliases, i), ALIAS_NAME));
	fputc(')', stream);
}

static void add_signatures(struct tflite_import *import)
{
	struct flat_vector list = flat_vector(import->model, MODEL_SIGNATURES, FLAT_OFFSET);
	struct note note;

	if (!note_start(&note, import->graph))
		return;
	for (size_t i = 0; i < list.count && !import->file.damaged; i++) {
		struct flat_table signature = flat_table_at(list, i);

		fprintf(note.stream, "%s%s", i ? "; " : "", flat_string(signature, SIGNATURE_KEY));
		print_aliases(note.stream, flat_vector(signature, SIGNATURE_INPUTS, FLAT_OFFSET));
		fputs(" -> ", note.stream);
		print_aliases(note.stream, flat_vector(signature, SIGNATURE_OUTPUTS, FLAT_OFFSET));
	}
	note_finish(&note, import->graph, NULL, "signatures");
}

static const char *port_name(struct tflite_scope *scope, struct flat_vector tensors, size_t index)
{
	return flat_string(flat_table_at(scope->declared, flat_int_at(tensors, index)),
			   TENSOR_NAME);
}

static void add_normalisation(struct triga_graph *graph, const char *name, struct flat_table port)
{
	struct flat_vector steps = flat_vector(port, PORT_STEPS, FLAT_OFFSET);

	for (size_t i = 0; i < steps.count && !steps.file->damaged; i++) {
		struct flat_table step = flat_table_at(steps, i);
		struct flat_table options = flat_table(step, STEP_OPTIONS);

		if (flat_byte(step, STEP_TYPE, 0) != STEP_IS_NORMALISATION)
			continue;
		add_numbers(graph, name, "mean",
			    flat_vector(options, NORMALISATION_MEAN, FLAT_F32));
		add_numbers(graph, name, "std", flat_vector(options, NORMALISATION_STD, FLAT_F32));
		return;
	}
}

/* The first file of labels; those after it are in other languages. */
static const char *label_file(struct flat_table port)
{
	struct flat_vector files = flat_vector(port, PORT_FILES, FLAT_OFFSET);

	for (size_t i = 0; i < files.count && !files.file->damaged; i++) {
		struct flat_table file = flat_table_at(files, i);
		int type = flat_byte(file, FILE_TYPE, 0);

		if (type == FILE_LABELS_AXIS || type == FILE_LABELS_VALUES)
			return flat_string(file, FILE_NAME);
	}
	return NULL;
}

/* The first output with labels gives the model's; further ones go by their outputs' names. */
static void add_labels(struct tflite_scope *scope, struct flat_vector ports)
{
	size_t found = 0;

	for (size_t i = 0; i < ports.count && found < MAX_LABEL_FILES; i++) {
		const char *file = label_file(flat_table_at(ports, i));
		struct wire_span labels;

		if (!file)
			continue;
		labels = tflite_packed_file(scope->import->file.span, file);
		if (!labels.data)
			triga_log(TRIGA_LOG_WARNING,
				  "the model's labels, \"%.100s\", are missing or compressed",
				  file);
		add_text(scope->graph, found ? port_name(scope, scope->outputs, i) : NULL, "labels",
			 labels);
		found++;
	}
}

static void add_about(struct tflite_scope *scope, struct wire_span buffer)
{
	static const struct {
		const char *key;
		unsigned int field;
	} strings[] = {
		{ "name", ABOUT_NAME },	      { "description", ABOUT_DESCRIPTION },
		{ "version", ABOUT_VERSION }, { "author", ABOUT_AUTHOR },
		{ "license", ABOUT_LICENCE },
	};
	struct flat_file file;
	struct flat_table about = flat_open(&file, buffer, NULL);
	struct flat_table subgraph =
		flat_table_at(flat_vector(about, ABOUT_SUBGRAPHS, FLAT_OFFSET), scope->index);
	struct flat_vector inputs = flat_vector(subgraph, ABOUT_INPUTS, FLAT_OFFSET);

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		add_string(scope->graph, strings[i].key, flat_string(about, strings[i].field));
	for (size_t i = 0; i < inputs.count && i < scope->inputs.count; i++)
		add_normalisation(scope->graph, port_name(scope, scope->inputs, i),
				  flat_table_at(inputs, i));
	add_labels(scope, flat_vector(subgraph, ABOUT_OUTPUTS, FLAT_OFFSET));
	if (file.damaged)
		triga_log(TRIGA_LOG_WARNING, "the model's metadata is damaged");
}

static struct wire_span find_buffer(struct tflite_import *import, const char *name)
{
	struct flat_vector list = flat_vector(import->model, MODEL_METADATA, FLAT_OFFSET);

	for (size_t i = 0; i < list.count; i++) {
		struct flat_table entry = flat_table_at(list, i);

		if (!strcmp(flat_string(entry, METADATA_NAME), name))
			return tflite_buffer(import,
					     flat_number(entry, METADATA_BUFFER, FLAT_U32, 0));
	}
	return (struct wire_span){ 0 };
}

void tflite_add_metadata(struct tflite_scope *scope)
{
	struct tflite_import *import = scope->import;
	struct wire_span about = find_buffer(import, "TFLITE_METADATA");

	add_string(scope->graph, "producer", flat_string(import->model, MODEL_DESCRIPTION));
	add_text(scope->graph, NULL, "min_runtime_version",
		 find_buffer(import, "min_runtime_version"));
	add_signatures(import);
	if (about.bytes)
		add_about(scope, about);
}
