// SPDX-License-Identifier: MIT
/* Loading the BPF programs and reading their ring. libbpf is opened only when it is needed. */
#include "sources.h"

#ifdef BPF_PROGRAMS

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records.h"

#define LIBBPF "libbpf.so.1"
#define MAX_PROGRAMS 32
#define FIRST_PID_NAMESPACE 0xeffffffc

#define FUNCTIONS(X)                       \
	X(bpf_link__destroy)               \
	X(bpf_map_lookup_elem)             \
	X(bpf_map_update_elem)             \
	X(bpf_obj_get_info_by_fd)          \
	X(bpf_object__close)               \
	X(bpf_object__find_map_fd_by_name) \
	X(bpf_object__load)                \
	X(bpf_object__next_program)        \
	X(bpf_object__open_mem)            \
	X(bpf_program__attach)             \
	X(bpf_program__fd)                 \
	X(bpf_program__section_name)       \
	X(libbpf_set_print)                \
	X(ring_buffer__consume)            \
	X(ring_buffer__free)               \
	X(ring_buffer__new)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member. */
#define DECLARE(name) typeof(name) *name;
#define FIND(name) &&(libbpf.name = dlsym(library, #name))

static struct {
	FUNCTIONS(DECLARE)
} libbpf;

static const unsigned char programs[] __attribute__((aligned(8))) = {
#include BPF_PROGRAMS
};

struct kernel_source {
	struct records records;
	struct bpf_object *object;
	struct ring_buffer *ring;
	struct bpf_link *links[MAX_PROGRAMS];
	int fds[MAX_PROGRAMS];
	size_t count;
};

static int check_system(void)
{
	struct stat namespace;

	if (access("/sys/module/triga", F_OK))
		return triga_fail(-ENODEV, "the module triga.ko is not loaded");
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return triga_fail(-ENOTSUP, "the kernel was built without CONFIG_DEBUG_INFO_BTF");
	if (access("/sys/kernel/btf/triga", F_OK))
		return triga_fail(-ENOTSUP,
				  "triga.ko was built without BTF, which takes pahole and vmlinux");
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE)
		return triga_fail(-ENOTSUP,
				  "this PID namespace hides the kernel's process numbers");
	return 0;
}

static int open_libbpf(void)
{
	void *library = dlopen(LIBBPF, RTLD_NOW);

	if (!(library FUNCTIONS(FIND)))
		return triga_fail(-ENOENT, "libbpf 1.0 or later is needed: %s", dlerror());
	libbpf.libbpf_set_print(NULL);
	return 0;
}

static int fail_to(const char *action, const char *what)
{
	int code = errno ?: EIO;

	if (code == EPERM)
		return triga_fail(-code, "no permission to %s %s; that takes root", action, what);
	return triga_fail(-code, "cannot %s %s: %s", action, what, strerror(code));
}

static int find_map(const struct kernel_source *source, const char *name)
{
	return libbpf.bpf_object__find_map_fd_by_name(source->object, name);
}

static int take_record(void *records, void *record, size_t bytes)
{
	records_add(records, record);
	return 0;
}

static int load(struct kernel_source *source)
{
	struct bpf_program *program = NULL;

	source->object = libbpf.bpf_object__open_mem(programs, sizeof(programs), NULL);
	if (!source->object || libbpf.bpf_object__load(source->object))
		return fail_to("load", "BPF programs");
	source->ring = libbpf.ring_buffer__new(find_map(source, "ring"), take_record,
					       &source->records, NULL);
	if (!source->ring)
		return fail_to("map", "a BPF ring buffer");
	while (source->count < MAX_PROGRAMS &&
	       (program = libbpf.bpf_object__next_program(source->object, program))) {
		source->fds[source->count] = libbpf.bpf_program__fd(program);
		source->links[source->count] = libbpf.bpf_program__attach(program);
		if (!source->links[source->count])
			return fail_to("attach to", libbpf.bpf_program__section_name(program));
		source->count++;
	}
	return 0;
}

static void unload(struct kernel_source *source)
{
	for (size_t i = 0; i < source->count; i++)
		libbpf.bpf_link__destroy(source->links[i]);
	libbpf.ring_buffer__free(source->ring);
	libbpf.bpf_object__close(source->object);
	free(source);
}

struct kernel_source *kernel_source_open(struct trace *trace)
{
	struct kernel_source *source = NULL;
	int err = check_system() ?: open_libbpf();

	if (!err) {
		source = calloc(1, sizeof(*source));
		err = source ? load(source) : fail_no_memory();
	}
	if (!err) {
		source->records.trace = trace;
		return source;
	}
	trace->missing = trace_text(trace, triga_error());
	if (source)
		unload(source);
	return NULL;
}

void kernel_source_watch(struct kernel_source *source, int32_t pid)
{
	const uint32_t yes = 1;

	/* The map forgets the process that ran longest ago, and so is never full. */
	if (source)
		libbpf.bpf_map_update_elem(find_map(source, "watched"), &pid, &yes, BPF_ANY);
}

/* The kernel skips a program that would interrupt itself. */
static uint64_t count_lost(const struct kernel_source *source)
{
	const uint32_t key = 0;
	uint64_t lost = 0;

	libbpf.bpf_map_lookup_elem(find_map(source, "lost"), &key, &lost);
	for (size_t i = 0; i < source->count; i++) {
		struct bpf_prog_info info = { 0 };
		uint32_t bytes = sizeof(info);

		libbpf.bpf_obj_get_info_by_fd(source->fds[i], &info, &bytes);
		lost += info.recursion_misses;
	}
	return lost;
}

void kernel_source_poll(struct kernel_source *source)
{
	if (source && libbpf.ring_buffer__consume(source->ring))
		source->records.trace->lost.kernel = count_lost(source);
}

void kernel_source_close(struct kernel_source *source)
{
	if (!source)
		return;
	kernel_source_poll(source);
	records_finish(&source->records, (int64_t)(now_ms() * 1e6));
	unload(source);
}

#else

struct kernel_source *kernel_source_open(struct trace *trace)
{
	trace->missing = "this triga was built without clang or libbpf's headers";
	return NULL;
}

void kernel_source_watch(struct kernel_source *source, int32_t pid)
{
}

void kernel_source_poll(struct kernel_source *source)
{
}

void kernel_source_close(struct kernel_source *source)
{
}

#endif
