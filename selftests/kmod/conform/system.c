// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <xf86drm.h>

#include "system.h"

#define TRACING "/sys/kernel/tracing/"

void give_up(const char *file, int line, const char *condition)
{
	printf("# %s:%d: not true: %s (last error: %s)\n", file, line, condition, strerror(errno));
	fflush(stdout);
	_exit(1);
}

int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1000 * MS * time.tv_sec + time.tv_nsec;
}

void sleep_ms(int milliseconds)
{
	usleep(milliseconds * 1000);
}

int slowdown(void)
{
	const char *text = getenv("TRIGA_TEST_SLOWDOWN");
	int factor = text ? (int)strtol(text, NULL, 10) : 1;

	return factor > 1 ? factor : 1;
}

size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

/* SplitMix64, by Steele, Lea and Flood. */
uint32_t draw(uint64_t *seed, uint32_t bound)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (mixed ^ mixed >> 31) % bound;
}

bool is_readable(int fd, int timeout_ms)
{
	struct pollfd watched = { fd, POLLIN };

	return poll(&watched, 1, timeout_ms) == 1 && watched.revents & POLLIN;
}

ssize_t read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY);
	ssize_t length = 0, part = -1;

	while (fd >= 0 && (part = read(fd, text + length, size - 1 - length)) > 0)
		length += part;
	text[length] = '\0';
	length = part < 0 ? -errno : length;
	close(fd);
	return length;
}

ssize_t write_file(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	ssize_t length = fd < 0 ? -1 : write(fd, data, size);

	length = length < 0 ? -errno : length;
	close(fd);
	return length;
}

void write_text(const char *path, const char *text)
{
	if (write_file(path, text, strlen(text)) < 0)
		give_up(__FILE__, __LINE__, path);
}

void write_number(const char *path, long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", number);
	write_text(path, text);
}

bool file_has(const char *path, const char *text)
{
	char content[8192];

	return read_file(path, content, sizeof(content)) > 0 && strstr(content, text);
}

void reset_parameters(void)
{
	write_number(PARAMETER("timeout_ms"), PATIENCE_MS / 2);
	write_number(PARAMETER("client_memory_mib"), 0);
	write_number(PARAMETER("client_jobs"), 1024);
}

int unload_module(const char *module)
{
	return syscall(SYS_delete_module, module, O_NONBLOCK) ? errno : 0;
}

int load_module(const char *path, const char *parameters)
{
	int fd = open(path, O_RDONLY);
	int err = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;

	close(fd);
	return err;
}

void drop_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[2] = { 0 };

	REQUIRE(!syscall(SYS_capget, &header, capabilities));
	capabilities[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	REQUIRE(!syscall(SYS_capset, &header, capabilities));
}

pid_t start_child(void)
{
	pid_t child;

	fflush(stdout);
	child = fork();
	REQUIRE(child >= 0);
	return child;
}

bool child_succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

void kill_child(pid_t child)
{
	REQUIRE(!kill(child, SIGKILL) && !child_succeeds(child));
}

bool sleeps_in(pid_t task, const char *function)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/wchan", task);
	return file_has(path, function);
}

static void ignore(int signal)
{
}

void interrupt_every(int milliseconds)
{
	struct timeval period = { milliseconds / 1000, milliseconds % 1000 * 1000L };

	REQUIRE(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL));
}

void start_trace(void)
{
	write_text(TRACING "trace", "\n");
	write_text(TRACING "trace_clock", "mono");
	write_text(TRACING "events/triga/enable", "1");
}

const char *stop_trace(void)
{
	static char text[1 << 16];

	write_text(TRACING "events/triga/enable", "0");
	REQUIRE(read_file(TRACING "trace", text, sizeof(text)) > 0);
	return text;
}

static void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

void *map_dmabuf(int dmabuf, size_t size)
{
	return map_shared(dmabuf, size);
}

void sync_dmabuf(int dmabuf, uint64_t flags)
{
	REQUIRE(!drmIoctl(dmabuf, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ flags }));
}

struct foreign_buffer make_udmabuf(size_t size)
{
	int memfd = memfd_create("tensor", MFD_ALLOW_SEALING), maker = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create create = { .memfd = memfd, .size = size };
	struct foreign_buffer buffer;

	REQUIRE(!ftruncate(memfd, size) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	buffer.dmabuf = ioctl(maker, UDMABUF_CREATE, &create);
	REQUIRE(buffer.dmabuf >= 0);
	buffer.bytes = map_shared(memfd, size);
	close(maker);
	close(memfd);
	return buffer;
}

struct foreign_buffer make_heap_buffer(size_t size)
{
	struct dma_heap_allocation_data allocation = { .len = size, .fd_flags = O_RDWR };
	int heap = open("/dev/dma_heap/system", O_RDWR);

	REQUIRE(!ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &allocation));
	close(heap);
	return (struct foreign_buffer){ allocation.fd, map_shared(allocation.fd, size) };
}

/* Debian 12 ships no header for vgem's two ioctls. */
struct vgem_attach {
	uint32_t buffer, flags, fence, pad;
};

struct vgem_signal {
	uint32_t fence, flags;
};

#define VGEM_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_attach)
#define VGEM_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_signal)
#define VGEM_WRITE 1

static int open_vgem(void)
{
	char path[64];
	glob_t cards;

	REQUIRE(!glob("/sys/devices/{platform,faux}/vgem/drm/card*", GLOB_BRACE, NULL, &cards));
	snprintf(path, sizeof(path), "/dev/dri%s", strrchr(cards.gl_pathv[0], '/'));
	globfree(&cards);
	return open(path, O_RDWR);
}

struct gate make_gate(void)
{
	struct drm_mode_create_dumb dumb = { .height = 1, .width = 1, .bpp = 32 };
	struct dma_buf_export_sync_file fences = { .flags = DMA_BUF_SYNC_RW };
	struct vgem_attach attach = { .flags = VGEM_WRITE };
	int vgem = open_vgem(), dmabuf;

	REQUIRE(!drmIoctl(vgem, DRM_IOCTL_MODE_CREATE_DUMB, &dumb));
	attach.buffer = dumb.handle;
	REQUIRE(!drmIoctl(vgem, VGEM_ATTACH, &attach));
	REQUIRE(!drmPrimeHandleToFD(vgem, dumb.handle, DRM_CLOEXEC, &dmabuf));
	REQUIRE(!drmIoctl(dmabuf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &fences));
	close(dmabuf);
	return (struct gate){ vgem, fences.fd, attach.fence };
}

/* Fails if the gate has opened by itself. */
void open_gate(const struct gate *gate)
{
	REQUIRE(!drmIoctl(gate->vgem, VGEM_SIGNAL, &(struct vgem_signal){ gate->fence }));
}
