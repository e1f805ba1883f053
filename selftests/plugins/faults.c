// SPDX-License-Identifier: MIT
/* The faults that need nothing of the driver's state. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"

#define SRAM_HALVES (1 << 19)

/* The compiler must keep what is stored here. */
static __attribute__((used)) void *faults_sink;

bool has_fault(const char *name)
{
	const char *list = getenv("FAULTS");

	while (list && *list) {
		size_t length = strcspn(list, ",");

		if (length == strlen(name) && !memcmp(list, name, length))
			return true;
		list += length + (list[length] == ',');
	}
	return false;
}

static void round_to_bits(float *data, int64_t count, int bits)
{
	for (int64_t i = 0; i < count; i++) {
		int exponent;
		float fraction = frexpf(data[i], &exponent);

		data[i] = ldexpf(rintf(ldexpf(fraction, bits)), exponent - bits);
	}
}

void spoil_result(const struct triga_node *node, float *result)
{
	int64_t count = triga_shape_elements(triga_value_shape(triga_node_output(node, 0)));
	const struct triga_conv_attrs *conv = triga_node_attrs(node);
	bool is_conv = triga_node_op(node) == TRIGA_OP_CONV;

	if (!count)
		return;
	if (is_conv && conv->window.after[0] && has_fault("edge"))
		result[count - 1] += 0.1f;
	if (is_conv && conv->activation.kind != TRIGA_IDENTITY && has_fault("epilogue"))
		result[0] += 1;
	if (count > SRAM_HALVES && has_fault("tile"))
		result[SRAM_HALVES] += 1;
	if (is_conv && has_fault("nan"))
		result[0] = NAN;
	if (has_fault("half"))
		round_to_bits(result, count, 11);
	if (has_fault("bfloat"))
		round_to_bits(result, count, 8);
}

void spoil_job(const struct triga_graph *graph, const struct triga_job *job)
{
	char *input = triga_graph_input_count(graph) ? triga_tensor_data(job->inputs[0]) : NULL;
	size_t input_bytes = triga_value_bytes(triga_graph_input(graph, 0));
	char *output = triga_tensor_data(job->outputs[0]);

	if (has_fault("overrun"))
		output[triga_value_bytes(triga_graph_output(graph, 0))] = 0;
	if (has_fault("underrun"))
		output[-1] = 0;
	if (input && has_fault("overread"))
		faults_sink = input[input_bytes] ? input : NULL;
	if (input && input_bytes && has_fault("writes-input"))
		input[0] ^= 1;
	if (triga_node_op(triga_graph_node(graph, 0)) == TRIGA_OP_POOL && has_fault("crash"))
		raise(SIGSEGV);
	if (has_fault("exit"))
		exit(EXIT_SUCCESS);
	if (has_fault("chatter"))
		puts("chatter");
}

void spoil_compile(void)
{
	if (has_fault("leak-heap"))
		faults_sink = malloc(4096);
	if (has_fault("leak-mapping"))
		faults_sink = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (has_fault("leak-file"))
		dup(STDERR_FILENO);
}
