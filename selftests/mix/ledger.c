// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "ledger.h"
#include "puppet.h"
#include "sessions.h"

/* The app is a job too: it writes the inputs before all, and reads every tensor after all. */
#define START LEDGER_JOBS
#define END (LEDGER_JOBS + 1)

struct value {
	const struct ledger_use *first_use;
	size_t writer;
	bool users[END + 1];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool before[END + 1][END + 1];
static struct value values[LEDGER_USES];
static size_t value_count;

static void add_use(struct ledger *ledger, const struct triga_tensor *tensor, enum ledger_role role)
{
	if (ledger->use_count == LEDGER_USES || ledger->job_count == LEDGER_JOBS)
		abort();
	ledger->uses[ledger->use_count++] = (struct ledger_use){
		tensor, role, ledger->job_count, (uintptr_t)triga_tensor_data(tensor),
		role == LEDGER_SCRATCH ? PUPPET_SCRATCH_BYTES : triga_tensor_bytes(tensor, 0)
	};
}

void ledger_add(struct ledger *ledger, unsigned int device, const struct triga_graph *graph,
		const struct triga_job *job)
{
	pthread_mutex_lock(&lock);
	add_use(ledger, job->scratch, LEDGER_SCRATCH);
	for (size_t i = 0; i < triga_graph_input_count(graph); i++)
		add_use(ledger, job->inputs[i], LEDGER_READ);
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		add_use(ledger, job->outputs[i], LEDGER_WRITTEN);
	ledger->devices[ledger->job_count++] = device;
	pthread_mutex_unlock(&lock);
}

static bool is_among(const struct triga_tensor *tensor, struct triga_session *session, bool inputs)
{
	size_t count = inputs ? triga_session_input_count(session) :
				triga_session_output_count(session);

	for (size_t i = 0; i < count; i++) {
		if (tensor ==
		    (inputs ? triga_session_input_at : triga_session_output_at)(session, i))
			return true;
	}
	return false;
}

static struct value *find_value(const struct triga_tensor *tensor)
{
	for (size_t i = 0; i < value_count; i++) {
		if (values[i].first_use->tensor == tensor)
			return &values[i];
	}
	return NULL;
}

static void add_value(const struct ledger_use *use, struct triga_session *session)
{
	bool is_input = is_among(use->tensor, session, true);
	struct value *value = &values[value_count];

	assert_int_equal(use->role == LEDGER_READ, is_input);
	assert_true(use->role == LEDGER_SCRATCH || !find_value(use->tensor));
	*value = (struct value){ use, is_input ? START : use->job };
	value->users[use->job] = true;
	value->users[END] = is_input || is_among(use->tensor, session, false);
	value_count++;
}

static void add_reader(const struct ledger_use *use, struct triga_session *session)
{
	struct value *value = find_value(use->tensor);

	if (!value) {
		add_value(use, session);
		return;
	}
	assert_int_equal(use->address, value->first_use->address);
	value->users[use->job] = true;
	before[value->writer][use->job] = true;
}

static void order_jobs(const struct ledger *ledger)
{
	size_t count = ledger->job_count;

	for (size_t late = 0; late < count; late++) {
		for (size_t early = 0; early < late; early++)
			before[early][late] |= ledger->devices[early] == ledger->devices[late];
	}
	for (size_t between = 0; between < count; between++) {
		for (size_t early = 0; early < count; early++) {
			for (size_t late = 0; before[early][between] && late < count; late++)
				before[early][late] |= before[between][late];
		}
	}
}

static bool is_dead_for(const struct value *value, const struct value *next)
{
	for (size_t job = 0; job <= END; job++) {
		if (value->users[job] && !before[job][next->writer])
			return false;
	}
	return true;
}

static bool share_bytes(const struct ledger_use *a, const struct ledger_use *b)
{
	return a->address < b->address + b->bytes && b->address < a->address + a->bytes;
}

struct ledger_audit ledger_audit(const struct ledger *ledger, struct triga_session *session)
{
	const struct ledger_use *end = ledger->uses + ledger->use_count;
	struct ledger_audit audit = { 0 };

	memset(before, 0, sizeof(before));
	value_count = 0;
	/* A reader may have been submitted before its writer. */
	for (const struct ledger_use *use = ledger->uses; use < end; use++) {
		if (use->role != LEDGER_READ)
			add_value(use, session);
	}
	for (const struct ledger_use *use = ledger->uses; use < end; use++) {
		if (use->role == LEDGER_READ)
			add_reader(use, session);
	}
	order_jobs(ledger);
	for (const struct value *a = values; a < values + value_count; a++) {
		for (const struct value *b = values; b < a; b++) {
			if (!share_bytes(a->first_use, b->first_use))
				continue;
			if (is_dead_for(a, b) || is_dead_for(b, a))
				audit.reuses++;
			else
				audit.clashes++;
		}
	}
	return audit;
}
