/* SPDX-License-Identifier: MIT */
/* The system around the device: files, time, processes, traces, and other drivers' buffers. */
#ifndef TRIGA_TEST_SYSTEM_H
#define TRIGA_TEST_SYSTEM_H

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define MS 1000000LL
#define PATIENCE_MS 60000

#define PARAMETER(name) "/sys/module/triga/parameters/" name

/* For helpers, threads and children, which have no ASSERT. */
__attribute__((noreturn)) void give_up(const char *file, int line, const char *condition);
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

#define EVENTUALLY(condition)                                            \
	do {                                                             \
		int64_t give_up_ns = now_ns() + PATIENCE_MS * MS;        \
		while (!(condition)) {                                   \
			if (now_ns() > give_up_ns)                       \
				give_up(__FILE__, __LINE__, #condition); \
			sleep_ms(2);                                     \
		}                                                        \
	} while (0)

int64_t now_ns(void);
void sleep_ms(int milliseconds);
/* TRIGA_TEST_SLOWDOWN: by how much to stretch jobs on a kernel that is slow with checks. */
int slowdown(void);
size_t page_size(void);
/* A random number below @bound. */
uint32_t draw(uint64_t *seed, uint32_t bound);
bool is_readable(int fd, int timeout_ms);

/* These two return the length, or a negative errno. */
ssize_t read_file(const char *path, char *text, size_t size);
ssize_t write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);
void write_number(const char *path, long number);
bool file_has(const char *path, const char *text);
void reset_parameters(void);

/* Of modules. They return 0 or an errno. */
int load_module(const char *path, const char *parameters);
int unload_module(const char *module);

void drop_capability(int capability);
pid_t start_child(void);
bool child_succeeds(pid_t child);
void kill_child(pid_t child);
/* Whether a thread or process sleeps in a kernel function with this in its name. */
bool sleeps_in(pid_t task, const char *function);
/* Makes SIGALRM end system calls with EINTR, and sends it so often; 0 stops that. */
void interrupt_every(int milliseconds);

void start_trace(void);
/* Returns the text, which stays valid until the next call. */
const char *stop_trace(void);

struct foreign_buffer {
	int dmabuf;
	uint8_t *bytes;
};

struct foreign_buffer make_udmabuf(size_t size);
struct foreign_buffer make_heap_buffer(size_t size);
void *map_dmabuf(int dmabuf, size_t size);
void sync_dmabuf(int dmabuf, uint64_t flags);

/* A fence of another driver, vgem, which signals it by itself after ten seconds. */
struct gate {
	int vgem, sync_file;
	uint32_t fence;
};

struct gate make_gate(void);
void open_gate(const struct gate *gate);

#endif
