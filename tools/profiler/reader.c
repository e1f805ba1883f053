// SPDX-License-Identifier: MIT
/* The writers may change any byte of a ring at any time, so a record is copied, then checked. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "../cli/text.h"
#include "reader.h"

#define LEASE_NS (10 * SECOND_NS)
/* After this, the writer of an unfinished record is taken to be dead. */
#define PATIENCE_NS SECOND_NS

static int64_t now_ns(void)
{
	return (int64_t)(now_ms() * MS_NS);
}

static void renew(struct reader *reader)
{
	reader->until_ns = now_ns() + LEASE_NS;
	atomic_store(&reader->ring->until_ns, reader->until_ns);
}

int reader_start(struct reader *reader, const struct recorder *recorder)
{
	struct ring *ring = reader->ring;

	if (flock(reader->fd, LOCK_EX | LOCK_NB))
		return -EBUSY;
	reader->tail = atomic_load(&ring->head);
	atomic_store(&ring->tail, reader->tail);
	atomic_store(&ring->lost, 0);
	atomic_store(&ring->flags, recorder->flags);
	renew(reader);
	return 0;
}

static void split_texts(struct record *record, const char *texts[RECORD_TEXTS])
{
	const char *place = record->text, *last = record->text + RING_TEXT_BYTES - 1;

	record->text[RING_TEXT_BYTES - 1] = '\0';
	for (int i = 0; i < RECORD_TEXTS; i++) {
		texts[i] = place;
		place += strlen(place);
		place += place < last;
	}
}

static bool is_sound(const struct record *record)
{
	if (record->kind >= RECORD_KINDS || record->pid <= 0 || record->start_ns <= 0 ||
	    record->end_ns < record->start_ns || record->end_ns > now_ns() + SECOND_NS)
		return false;
	return record->kind != RECORD_JOB || (record->numbers[1] <= (uint64_t)record->end_ns &&
					      record->numbers[2] <= (uint64_t)record->start_ns);
}

static const char *name_ops(struct trace *trace, const char *const *texts, uint64_t count)
{
	char name[2 * RING_TEXT_BYTES + 48];

	if (count < 2)
		return count ? texts[0] : "no ops";
	snprintf(name, sizeof(name), "%s .. %s (%llu ops)", texts[0], texts[1],
		 (unsigned long long)count);
	return trace_text(trace, name);
}

static void meet_process(struct recorder *recorder, int32_t pid, const char *program)
{
	if (strcmp(trace_process_name(&recorder->trace, pid), program) != 0) {
		trace_name_process(&recorder->trace, pid, program);
		kernel_source_watch(recorder->kernel, pid);
	}
}

static void add_record(struct recorder *recorder, struct record *record)
{
	static const enum event_kind kinds[RECORD_KINDS] = {
		[RECORD_RUN] = EVENT_RUN,	 [RECORD_PLANNING] = EVENT_PLANNING,
		[RECORD_WAIT] = EVENT_WAIT,	 [RECORD_JOB] = EVENT_JOB,
		[RECORD_PIECE] = EVENT_PIECE,	 [RECORD_STEP] = EVENT_STEP,
		[RECORD_COPY] = EVENT_COPY,	 [RECORD_MEMORY] = EVENT_MEMORY,
		[RECORD_HAND_OVER] = EVENT_WAIT,
	};
	const uint64_t *numbers = record->numbers;
	const char *texts[RECORD_TEXTS];
	struct event event = { kinds[record->kind],
			       record->pid,
			       record->tid,
			       record->error,
			       record->start_ns,
			       record->end_ns,
			       .session = record->session,
			       .run = record->run,
			       .job = record->job };

	split_texts(record, texts);
	event.name = texts[0];
	event.device = texts[2];
	if (event.kind == EVENT_RUN || event.kind == EVENT_PLANNING)
		meet_process(recorder, event.pid, texts[1]);
	if (event.kind == EVENT_JOB || event.kind == EVENT_PIECE)
		event.name = name_ops(&recorder->trace, texts, numbers[0]);
	if (event.kind == EVENT_JOB)
		event.order =
			(struct job_facts){ (int64_t)numbers[1], (int64_t)numbers[2], numbers[3] };
	else if (event.kind == EVENT_WAIT)
		event.gated = record->kind == RECORD_WAIT;
	else if (event.kind == EVENT_PIECE)
		event.tag = numbers[1];
	else if (event.kind == EVENT_STEP)
		event.step = (struct step_facts){ texts[3], texts[1] };
	else if (event.kind == EVENT_MEMORY)
		event.memory = (struct memory_facts){ numbers[0], numbers[1], numbers[2],
						      numbers[3], numbers[4] };
	trace_add(&recorder->trace, &event);
}

/* False if the record at the tail is not there yet. */
static bool take(struct reader *reader, struct recorder *recorder)
{
	const struct ring_slot *slot = &reader->ring->slots[reader->tail % RING_SLOTS];
	struct record record;

	if (atomic_load_explicit(&slot->number, memory_order_acquire) != reader->tail + 1)
		return false;
	record = slot->record;
	/* The compiler is not to read the ring again in place of the copy. */
	atomic_signal_fence(memory_order_seq_cst);
	record.pid = reader->pid ?: record.pid;
	if (is_sound(&record))
		add_record(recorder, &record);
	else
		recorder->trace.lost.library++;
	return true;
}

static void drain(struct reader *reader, struct recorder *recorder, int64_t patience_ns)
{
	struct ring *ring = reader->ring;
	uint64_t count = atomic_load(&ring->head) - reader->tail;

	for (count = count < RING_SLOTS ? count : RING_SLOTS; count; count--, reader->tail++) {
		if (take(reader, recorder)) {
			reader->stuck_ns = 0;
			continue;
		}
		reader->stuck_ns = reader->stuck_ns ?: now_ns();
		if (now_ns() - reader->stuck_ns < patience_ns)
			break;
		reader->stuck_ns = 0;
		recorder->trace.lost.library++;
	}
	atomic_store(&ring->tail, reader->tail);
	recorder->trace.lost.library += (uint32_t)atomic_exchange(&ring->lost, 0);
}

void reader_poll(struct reader *reader, struct recorder *recorder)
{
	if (now_ns() > reader->until_ns)
		text_complain("warning: ",
			      "the tracer was held up so long that runs went untraced");
	renew(reader);
	drain(reader, recorder, PATIENCE_NS);
}

void reader_stop(struct reader *reader, struct recorder *recorder)
{
	atomic_store(&reader->ring->until_ns, 0);
	drain(reader, recorder, 0);
	fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  offsetof(struct ring, slots), sizeof(reader->ring->slots));
	ring_close(reader->ring, reader->fd);
}
