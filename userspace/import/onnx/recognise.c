// SPDX-License-Identifier: MIT
/*
 * Telling ONNX models and tensors from each other and from other files.
 * Protobuf has no magic number, but its writers put fields in order. Both
 * messages begin with integers in field 1; field 2 is then text in a model and
 * an integer in a tensor.
 */
#include "onnx/import.h"

/* Above all IR versions and element types so far, with room for new ones. */
#define MAX_SMALL_NUMBER 40

/* Past these, damage is for the import to report. */
#define MODEL_FIELDS_TO_CHECK 3

static bool is_small_number(const struct wire_field *field, uint32_t number)
{
	return field->number == number && field->type == WIRE_VARINT && field->value >= 1 &&
	       field->value <= MAX_SMALL_NUMBER;
}

static bool is_one_line(struct wire_span text)
{
	for (size_t i = 0; i < text.bytes; i++) {
		if (text.data[i] < ' ')
			return false;
	}
	return true;
}

/* Whether the next field, or as much of it as the file has, fits @schema. */
static bool take_field(struct wire_span *rest, const struct wire_rule *schema,
		       struct wire_field *field)
{
	if (wire_read(rest, field) == WIRE_DAMAGED)
		return false;
	return !field->number || wire_match(schema, field);
}

static bool starts_as_model(struct wire_span rest)
{
	struct wire_field field;

	if (wire_read(&rest, &field) || !is_small_number(&field, MODEL_IR_VERSION))
		return false;
	for (int i = 0; i < MODEL_FIELDS_TO_CHECK && rest.bytes; i++) {
		if (!take_field(&rest, onnx_model_schema, &field))
			return false;
		if (field.number == MODEL_IR_VERSION)
			return false;
		if (field.number <= MODEL_DOMAIN && !is_one_line(field.span))
			return false;
		if (field.number == MODEL_GRAPH)
			break;
	}
	return true;
}

/* For a writer that keeps no order. */
static bool is_whole_model(struct wire_span file)
{
	struct wire_span rest = file;
	struct wire_field field;

	while (rest.bytes) {
		if (wire_read(&rest, &field) || !wire_match(onnx_model_schema, &field))
			return false;
	}
	return wire_count(file, MODEL_IR_VERSION) == 1 && wire_count(file, MODEL_GRAPH) == 1 &&
	       wire_count(file, MODEL_OPSET);
}

bool onnx_is_model(struct wire_span file)
{
	return starts_as_model(file) || is_whole_model(file);
}

bool onnx_is_tensor(struct wire_span file)
{
	struct wire_field field;

	do {
		if (wire_read(&file, &field) || !wire_match(onnx_tensor_schema, &field))
			return false;
	} while (field.number == TENSOR_DIMS);
	return is_small_number(&field, TENSOR_DATA_TYPE) &&
	       take_field(&file, onnx_tensor_schema, &field);
}
