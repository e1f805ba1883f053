// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/stamp.h"

/* Several ticks of the clock from which files get their times. */
#define SETTLE_NS 50000000
/* Less is hashed sooner than a stamp is looked up. */
#define LEAST_BYTES (1 << 20)

/* On these each write moves the times. On tmpfs one through a mapping does not. */
static bool keeps_times(int fd)
{
	struct statfs system;

	if (fstatfs(fd, &system))
		return false;
	switch ((uint32_t)system.f_type) {
	case EXT4_SUPER_MAGIC:
	case XFS_SUPER_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case F2FS_SUPER_MAGIC:
		return true;
	case OVERLAYFS_SUPER_MAGIC:
		/* Only a layer on a disk has extents. */
		return !ioctl(fd, FS_IOC_FIEMAP, &(struct fiemap){ .fm_length = 1 });
	default:
		return false;
	}
}

/* Whether another write would get a later time. Some disks keep whole seconds only. */
static bool has_settled(struct timespec time)
{
	struct timespec now;
	double age;

	clock_gettime(CLOCK_REALTIME, &now);
	age = (double)now.tv_sec - (double)time.tv_sec +
	      1e-9 * (double)(now.tv_nsec - time.tv_nsec);
	return age >= (time.tv_nsec ? 1e-9 * SETTLE_NS : STAMP_SETTLE_SECONDS);
}

struct digest stamp_of_file(int fd, enum stamp_time time)
{
	struct digester digester = { 0 };
	struct timespec last;
	struct stat status;

	if (fstat(fd, &status) || status.st_size < LEAST_BYTES || !keeps_times(fd))
		return (struct digest){ 0 };
	last = time == STAMP_CHANGED ? status.st_ctim : status.st_mtim;
	if (!has_settled(last))
		return (struct digest){ 0 };
	digest_number(&digester, status.st_dev);
	digest_number(&digester, status.st_ino);
	digest_number(&digester, status.st_size);
	digest_number(&digester, last.tv_sec);
	digest_number(&digester, last.tv_nsec);
	return digest_finish(&digester);
}

struct digest stamp_of_boot(void)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	struct digester digester = { 0 };
	char text[64];
	ssize_t bytes;

	if (fd < 0)
		return (struct digest){ 0 };
	bytes = read(fd, text, sizeof(text));
	close(fd);
	if (bytes <= 0)
		return (struct digest){ 0 };
	digest_add(&digester, text, bytes);
	return digest_finish(&digester);
}
