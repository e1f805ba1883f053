// SPDX-License-Identifier: MIT
/* Vertices are named by number, so a model's text appears only inside labels. */
#include "plan_dot.h"
#include "dot.h"

/* Steps of this size round the colour wheel keep any number of hues apart. */
#define GOLDEN_TURN_PERMILLE 382
#define FIRST_HUE_PERMILLE 580

/* By the device's place in the runtime, so that plans for the same list can be compared. */
static double hue_of(struct triga_session *session, const char *device)
{
	struct triga_device_info info = { .size = sizeof(info) };
	size_t place = 0;

	while (!triga_runtime_device(triga_session_runtime(session), place, &info) &&
	       strcmp(info.name, device) != 0)
		place++;
	return (double)((FIRST_HUE_PERMILLE + place * GOLDEN_TURN_PERMILLE) % 1000) / 1000;
}

static void print_end(char kind, size_t index, const struct triga_tensor *tensor)
{
	printf("\t%c%zu [shape=ellipse, label=\"", kind, index);
	dot_print_text(triga_tensor_name(tensor));
	puts("\"];");
}

static void print_job(struct triga_session *session, const struct schedule *schedule, size_t index)
{
	const struct triga_schedule_job *job = &schedule->jobs[index];
	double hue = hue_of(session, job->device);

	printf("\tsubgraph cluster%zu {\n\t\tlabel=\"job %zu on ", index, index);
	dot_print_text(job->device);
	if (schedule->has_times)
		printf("\\n%.3f ms, from %.3f", 1e3 * job->seconds, 1e3 * job->start_seconds);
	printf("\";\n\t\tcolor=\"%.3f 0.8 0.7\";\n", hue);
	for (size_t i = job->first_step; i < job->first_step + job->step_count; i++) {
		const struct triga_step *step = triga_session_step(session, i);

		printf("\t\tn%zu [shape=box, style=filled, fillcolor=\"%.3f 0.3 1\", label=\"", i,
		       hue);
		dot_print_text(triga_step_type(step));
		fputs("\\n", stdout);
		dot_print_text(triga_step_name(step));
		puts("\"];");
	}
	puts("\t}");
}

static int print_edge(void *session, const struct triga_schedule_edge *edge)
{
	const struct triga_step *from = edge->from, *to = edge->to;
	const struct triga_tensor *tensor =
		from ? triga_step_output(from, edge->from_index) :
		       triga_session_input_at(session, edge->from_index);
	bool crosses = from && to && strcmp(triga_step_device(from), triga_step_device(to)) != 0;
	char shape[TRIGA_SHAPE_TEXT];

	printf("\t%c%zu -> %c%zu [label=\"%s\"%s];\n", from ? 'n' : 'i',
	       from ? triga_step_index(from) : edge->from_index, to ? 'n' : 'o',
	       to ? triga_step_index(to) : edge->to_index,
	       triga_shape_text(triga_tensor_shape(tensor), shape), crosses ? ", penwidth=3" : "");
	return 0;
}

int plan_dot_print(struct triga_session *session, const struct schedule *schedule)
{
	int err;

	fputs("digraph plan {\n\tlabelloc=t;\n\tlabel=\"", stdout);
	dot_print_text(schedule->whole.choice);
	if (schedule->has_times)
		printf("\\npredicted: %.3f ms", 1e3 * schedule->whole.seconds);
	puts("\";");
	for (size_t i = 0; i < triga_session_input_count(session); i++) {
		if (triga_session_needs_input(session, i))
			print_end('i', i, triga_session_input_at(session, i));
	}
	for (size_t i = 0; i < schedule->whole.job_count; i++)
		print_job(session, schedule, i);
	for (size_t i = 0; i < triga_session_output_count(session); i++)
		print_end('o', i, triga_session_output_at(session, i));
	err = triga_session_edges(session, print_edge, session);
	puts("}");
	return err;
}
