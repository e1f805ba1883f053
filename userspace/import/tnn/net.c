// SPDX-License-Identifier: MIT
/*
 * The tnnproto. Its records end in a comma and stand in quotes, as a rule one to a line. The first
 * five are the header, the inputs, all tensors, the outputs and the number of layers; TNN reads
 * neither the third nor the fifth. Each further record is a layer.
 */
#include <string.h>

#include "common/unsupported.h"
#include "tnn/net.h"

#define MAGIC_WORD 3
#define HEADER_BYTES 65536

enum {
	HEADER,
	INPUTS,
	TENSORS,
	OUTPUTS,
	LAYER_COUNT,
	PRELUDE
};

/* line: what is left of the current one. cut: the last record had no comma and no end quote. */
struct records {
	struct text_scanner scanner;
	struct wire_span line;
	bool cut;
};

static struct wire_span unquoted(struct wire_span text)
{
	while (text.bytes && (text.data[0] == '"' || text.data[0] <= ' ')) {
		text.data++;
		text.bytes--;
	}
	while (text.bytes && (text.data[text.bytes - 1] == '"' || text.data[text.bytes - 1] <= ' '))
		text.bytes--;
	return text;
}

static bool next_record(struct records *records, struct wire_span *record)
{
	while (records->line.bytes || text_next_line(&records->scanner, &records->line)) {
		size_t bytes = records->line.bytes;
		struct wire_span piece;

		text_next_piece(&records->line, ',', &piece);
		*record = unquoted(piece);
		if (piece.bytes < bytes)
			return true;
		if (record->bytes) {
			records->cut = piece.data[bytes - 1] != '"';
			return true;
		}
	}
	return false;
}

uint32_t tnn_version(struct wire_span file)
{
	struct records records = { 0 };
	struct wire_span header, word;
	int64_t number = 0;

	file.bytes = file.bytes < HEADER_BYTES ? file.bytes : HEADER_BYTES;
	records.scanner = text_open(file);
	if (!next_record(&records, &header))
		return 0;
	for (int i = 0; i <= MAGIC_WORD; i++) {
		if (!text_next_word(&header, &word) || !text_int(word, &number))
			return 0;
	}
	return number == TNN_MAGIC_V1 || number == TNN_MAGIC_V2 ? number : 0;
}

const char *tnn_name(struct triga_graph *graph, struct wire_span name, char text[TNN_NAME_BYTES])
{
	if (name.bytes >= TNN_NAME_BYTES) {
		triga_graph_fail(graph, -E2BIG,
				 "the name \"%.*s...\" is past the limit of %d bytes",
				 TEXT_ARGS(name, 60), TNN_NAME_BYTES - 1);
		name.bytes = 0;
	}
	if (name.bytes)
		memcpy(text, name.data, name.bytes);
	text[name.bytes] = 0;
	return text;
}

const struct triga_value *tnn_tensor(struct tnn_net *net, struct wire_span name)
{
	char text[TNN_NAME_BYTES];
	const struct triga_value *value =
		triga_graph_find(net->graph, tnn_name(net->graph, name, text));

	if (value)
		return value;
	value = tnn_constant(net, name);
	if (!value)
		triga_graph_fail(
			net->graph, -EINVAL,
			"\"%s\" is no input, no constant and no output of an earlier layer", text);
	return triga_graph_name(net->graph, value, text);
}

/* A name and its dimensions. The second version has the rank before them and the type after. */
static void add_input(struct tnn_net *net, struct wire_span words, bool typed)
{
	int64_t numbers[TRIGA_MAX_RANK + 2] = { 0 };
	struct triga_shape shape = { 0 };
	struct wire_span name, word;
	char text[TNN_NAME_BYTES];
	enum triga_type type;
	bool valid = true;
	int count = 0;

	if (!text_next_word(&words, &name))
		return;
	tnn_name(net->graph, name, text);
	while (valid && text_next_word(&words, &word))
		valid = count < TRIGA_MAX_RANK + 2 * typed && text_int(word, &numbers[count++]);
	shape.rank = count - 2 * typed;
	if (!valid || (typed ? numbers[0] != shape.rank || count < 2 : !count)) {
		triga_graph_fail(net->graph, -EINVAL, "input \"%s\" needs %sup to %d dimensions%s",
				 text, typed ? "a rank, " : "", TRIGA_MAX_RANK,
				 typed ? " and a type" : "");
		return;
	}
	memcpy(shape.dims, numbers + typed, shape.rank * sizeof(*numbers));
	type = typed ? tnn_type(net->graph, numbers[count - 1]) : TRIGA_FLOAT32;
	nchw_input(net->graph, text, triga_type_is_float(type) ? TRIGA_FLOAT32 : type, &shape);
}

static void list_layers(struct tnn_net *net, struct records records)
{
	struct unsupported list = { 0 };
	struct wire_span record, type, name;

	for (size_t index = 0; next_record(&records, &record); index++) {
		const struct tnn_op *op;
		struct catalogue_entry *entry;

		if (records.cut)
			triga_graph_fail(net->graph, -EINVAL,
					 "line %zu is truncated: it has no comma at its end",
					 records.scanner.line);
		if (!text_next_word(&record, &type))
			continue;
		text_next_word(&record, &name);
		op = tnn_find_op(type);
		if (!op)
			unsupported_add(&list, name, index, "%.*s", TEXT_ARGS(type, 100));
		entry = catalogue_add(&net->layers, net->graph, name);
		if (!entry)
			return;
		if (op && op->resource)
			entry->item = op;
	}
	unsupported_report(&list, net->graph);
}

void tnn_add_net(struct tnn_net *net, struct wire_span file)
{
	struct records records = { .scanner = text_open(file) };
	struct wire_span prelude[PRELUDE], record;
	struct triga_graph *graph = net->graph;
	bool typed = tnn_version(file) == TNN_MAGIC_V2;
	int64_t stated;

	if (memchr(file.data, 0, file.bytes))
		triga_graph_fail(graph, -EINVAL, "the file is damaged: it holds a NUL character");
	for (int i = 0; i < PRELUDE; i++) {
		if (next_record(&records, &prelude[i]))
			continue;
		triga_graph_fail(graph, -EINVAL,
				 "the file is truncated: it ends before its layers");
		return;
	}
	if (text_next_word(&prelude[PRELUDE - 1], &record) && text_int(record, &stated) &&
	    stated > 0 && unsupported_size(graph, stated))
		return;
	list_layers(net, records);
	while (text_next_piece(&prelude[INPUTS], ':', &record))
		add_input(net, record, typed);
	while (!triga_graph_status(graph) && next_record(&records, &record)) {
		if (record.bytes)
			tnn_add_layer(net, record);
	}
	triga_graph_set_origin(graph, NULL, NULL);
	while (text_next_word(&prelude[OUTPUTS], &record))
		triga_graph_add_output(graph, tnn_tensor(net, record));
	if (!triga_graph_output_count(graph))
		triga_graph_fail(graph, -EINVAL, "the net has no outputs");
}
