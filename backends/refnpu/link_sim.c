// SPDX-License-Identifier: MIT
/* The chip as a simulator in this process, with the kernel driver's part played here. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "link.h"
#include "refnpu_sim.h"

#define PRIORITIES (TRIGA_PRIORITY_HIGH - TRIGA_PRIORITY_LOW + 1)
#define BOOT_TRIES 50000

const char *const link_name = "npu-sim";
int (*const link_allocate)(struct link *link, uint64_t bytes) = NULL;

struct link {
	struct refnpu_sim *sim;
	struct refnpu_window_map *window;
	uint64_t mac_cycles; /* of the job on the chip */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	bool interrupted, busy;
	unsigned int waiting[PRIORITIES];
};

struct link_queue {
	struct link *link;
	int level;
};

static const uint8_t firmware[] = {
#include "refnpu_firmware.inc"
};

int link_probe(unsigned int index, struct triga_device_info *info)
{
	struct refnpu_firmware_header header;
	void *emulator;

	if (index)
		return -ENODEV;
	emulator = dlopen(REFNPU_SIM_EMULATOR, RTLD_LAZY | RTLD_NODELETE);
	if (!emulator)
		return triga_fail(-ENODEV, "Unicorn cannot be loaded (%s); install libunicorn2",
				  dlerror());
	dlclose(emulator);
	memcpy(&header, firmware, sizeof(header));
	snprintf(info->description, sizeof(info->description), "the reference NPU, simulated");
	snprintf(info->version, sizeof(info->version), "commands %u, firmware %u.%u",
		 REFNPU_COMMAND_VERSION, header.interface, header.release);
	info->flags = TRIGA_DEVICE_SOFTWARE;
	return 0;
}

/* Bus addresses are the process's own. */
static void *bus(void *context, uint64_t address, size_t bytes)
{
	return (void *)(uintptr_t)address;
}

static void interrupt(void *context)
{
	struct link *link = context;

	pthread_mutex_lock(&link->lock);
	link->interrupted = true;
	pthread_cond_broadcast(&link->changed);
	pthread_mutex_unlock(&link->lock);
}

static void trace(void *context, const struct refnpu_sim_span *span)
{
	((struct link *)context)->mac_cycles += span->mac_cycles;
}

static bool is_running(const struct link *link)
{
	return __atomic_load_n(&link->window->control.state, __ATOMIC_ACQUIRE) ==
	       REFNPU_STATE_RUNNING;
}

static int boot(struct link *link)
{
	struct refnpu_window_map *window = link->window;

	memcpy(window->image, firmware, sizeof(firmware));
	window->control.request = REFNPU_REQUEST_BOOT;
	window->control.asked++;
	refnpu_sim_ring(link->sim, REFNPU_DOORBELL_CONTROL);
	for (int tries = 0; tries < BOOT_TRIES && is_running(link); tries++) {
		if (__atomic_load_n(&window->mailbox.ready, __ATOMIC_ACQUIRE))
			return 0;
		usleep(200);
	}
	return triga_fail(-EIO, "the firmware did not start");
}

static void *map_memory(uint64_t bytes, int protection, int fd)
{
	void *memory = mmap(NULL, bytes, protection,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (memory != MAP_FAILED && fd < 0)
		madvise(memory, bytes, MADV_HUGEPAGE);
	return memory == MAP_FAILED ? NULL : memory;
}

int link_open(unsigned int index, unsigned int threads, struct link **result)
{
	struct link *link = calloc(1, sizeof(*link));
	struct refnpu_sim_board board = { .threads = threads, .bus = bus, interrupt, trace, link };
	const char *error = "out of memory";
	int err;

	if (!link)
		return triga_fail(-ENOMEM, "%s", error);
	pthread_mutex_init(&link->lock, NULL);
	pthread_cond_init(&link->changed, NULL);
	link->window = map_memory(REFNPU_WINDOW_BYTES, PROT_READ | PROT_WRITE, -1);
	board.window = link->window;
	link->sim = link->window ? refnpu_sim_create(&board, &error) : NULL;
	err = link->sim ? boot(link) : triga_fail(-EIO, "%s", error);
	if (err)
		link_close(link);
	else
		*result = link;
	return err;
}

void link_close(struct link *link)
{
	refnpu_sim_destroy(link->sim);
	if (link->window)
		munmap(link->window, REFNPU_WINDOW_BYTES);
	pthread_cond_destroy(&link->changed);
	pthread_mutex_destroy(&link->lock);
	free(link);
}

/* Takes the mapping over. */
static int adopt(struct link *link, void *host, uint64_t bytes, struct link_buffer *buffer)
{
	*buffer =
		(struct link_buffer){ host, bytes,
				      .tables = host ? refnpu_sim_page_lists(host, bytes) : NULL };
	if (buffer->tables)
		return 0;
	link_buffer_destroy(link, buffer);
	return triga_fail(-ENOMEM, "out of memory");
}

bool link_buffer_borrow(struct link *link, const void *data, uint64_t bytes,
			struct link_buffer *buffer)
{
	uint64_t *tables = refnpu_sim_page_lists(data, bytes);

	if (tables)
		*buffer = (struct link_buffer){ (void *)data, bytes, .tables = tables,
						.borrowed = true };
	return tables;
}

int link_buffer_create(struct link *link, uint64_t bytes, struct link_buffer *buffer)
{
	return adopt(link, map_memory(bytes, PROT_READ | PROT_WRITE, -1), bytes, buffer);
}

int link_buffer_import(struct link *link, int dmabuf, struct link_buffer *buffer)
{
	off_t bytes = lseek(dmabuf, 0, SEEK_END);
	bool writable = (fcntl(dmabuf, F_GETFL) & O_ACCMODE) == O_RDWR;
	void *host = bytes > 0 ?
			     map_memory(bytes, PROT_READ | (writable ? PROT_WRITE : 0), dmabuf) :
			     NULL;
	int err;

	if (!host)
		return triga_fail(-EINVAL, "cannot map a dma-buf: %s", strerror(errno));
	err = adopt(link, host, bytes, buffer);
	if (!err)
		buffer->dmabuf = fcntl(dmabuf, F_DUPFD_CLOEXEC, 0) + 1;
	return err;
}

int link_program_create(struct link *link, const struct refnpu_command *commands, size_t count,
			struct link_buffer *program)
{
	int err = link_buffer_create(link, count * sizeof(*commands), program);

	if (!err)
		memcpy(program->host, commands, program->bytes);
	return err;
}

void link_buffer_destroy(struct link *link, struct link_buffer *buffer)
{
	if (buffer->host && !buffer->borrowed)
		munmap(buffer->host, buffer->bytes);
	if (buffer->dmabuf)
		close(buffer->dmabuf - 1);
	free(buffer->tables);
	*buffer = (struct link_buffer){ 0 };
}

int link_buffer_sync(struct link *link, const struct link_buffer *buffer, bool to_device)
{
	return 0;
}

int link_queue_create(struct link *link, int priority, struct link_queue **queue)
{
	*queue = malloc(sizeof(**queue));
	if (!*queue)
		return triga_fail(-ENOMEM, "out of memory");
	**queue = (struct link_queue){ link, priority - TRIGA_PRIORITY_LOW };
	return 0;
}

void link_queue_destroy(struct link_queue *queue)
{
	free(queue);
}

static bool is_next(const struct link_queue *queue)
{
	for (int level = queue->level + 1; level < PRIORITIES; level++)
		if (queue->link->waiting[level])
			return false;
	return !queue->link->busy;
}

static void take_chip(struct link_queue *queue)
{
	struct link *link = queue->link;

	pthread_mutex_lock(&link->lock);
	link->waiting[queue->level]++;
	while (!is_next(queue))
		pthread_cond_wait(&link->changed, &link->lock);
	link->waiting[queue->level]--;
	link->busy = true;
	link->interrupted = false;
	pthread_mutex_unlock(&link->lock);
}

static void leave_chip(struct link *link)
{
	pthread_mutex_lock(&link->lock);
	link->busy = false;
	pthread_cond_broadcast(&link->changed);
	pthread_mutex_unlock(&link->lock);
}

/* A crash raises no interrupt, so this looks for one each second. */
static bool wait_for_interrupt(struct link *link)
{
	bool interrupted;

	pthread_mutex_lock(&link->lock);
	while (!link->interrupted && is_running(link))
		pthread_cond_timedwait(&link->changed, &link->lock,
				       &(struct timespec){ time(NULL) + 2 });
	interrupted = link->interrupted;
	pthread_mutex_unlock(&link->lock);
	return interrupted;
}

static struct refnpu_range range_of(const struct link_binding *binding)
{
	if (!binding->buffer)
		return (struct refnpu_range){ 0 };
	return (struct refnpu_range){ (uintptr_t)binding->buffer->tables, binding->offset,
				      binding->buffer->bytes - binding->offset,
				      REFNPU_READ | (binding->written ? REFNPU_WRITE : 0) };
}

static int run_program(struct link *link, struct link_run *run, const struct link_buffer *program)
{
	struct refnpu_mailbox *mailbox = &link->window->mailbox;
	int err = is_running(link) ? 0 : boot(link);
	struct refnpu_job *job = &mailbox->ring[mailbox->submitted % REFNPU_RING_JOBS];

	if (err)
		return err;
	job->program = range_of(&(struct link_binding){ program });
	job->binding_count = run->binding_count;
	for (size_t i = 0; i < run->binding_count; i++)
		job->bindings[i] = range_of(&run->bindings[i]);
	link->mac_cycles = 0;
	__atomic_fetch_add(&mailbox->submitted, 1, __ATOMIC_RELEASE);
	refnpu_sim_ring(link->sim, REFNPU_DOORBELL_FIRMWARE);
	if (!wait_for_interrupt(link)) {
		/* Booting stops the units, which may still be writing. */
		boot(link);
		return triga_fail(-EIO, "the firmware crashed");
	}
	if (job->fault) {
		run->failed_command = job->fault_command;
		return job->fault == REFNPU_FAULT_COMMAND ?
			       triga_fail(-EINVAL, "the device refused a command") :
			       triga_fail(-EFAULT, "the device could not reach memory");
	}
	triga_log(TRIGA_LOG_DEBUG, "npu-sim: a job of %llu cycles, %llu of them on each MAC array",
		  job->cycles, (unsigned long long)link->mac_cycles / REFNPU_CORES);
	return 0;
}

/* To a dma-buf's exporter the simulator is the CPU. A memfd, which needs nothing, refuses. */
static void sync_imports(const struct link_run *run, uint64_t when)
{
	for (size_t i = 0; i < run->binding_count; i++) {
		const struct link_binding *binding = &run->bindings[i];
		struct dma_buf_sync sync = { when | (binding->written ? DMA_BUF_SYNC_RW :
									DMA_BUF_SYNC_READ) };

		while (binding->buffer && binding->buffer->dmabuf &&
		       ioctl(binding->buffer->dmabuf - 1, DMA_BUF_IOCTL_SYNC, &sync) &&
		       errno == EINTR)
			continue;
	}
}

int link_run(struct link_queue *queue, struct link_run *run)
{
	int err = 0;

	sync_imports(run, DMA_BUF_SYNC_START);
	for (size_t i = 0; i < run->program_count && !err; i++) {
		int64_t start_ns;

		run->failed = i;
		take_chip(queue);
		start_ns = triga_span_begin(run->tracer);
		err = run_program(queue->link, run, &run->programs[i]);
		if (run->tracer)
			run->note(run, i, start_ns);
		leave_chip(queue->link);
	}
	sync_imports(run, DMA_BUF_SYNC_END);
	return err;
}
