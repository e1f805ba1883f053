// SPDX-License-Identifier: MIT
/*
 * triga-refnpu: runs QEMU with the simulated NPU on its PCI bus.
 *
 * To QEMU the NPU is an ivshmem-doorbell device, and this program is both its server and its one
 * peer. The guest's RAM is a memfd that we map too, which is how the NPU does DMA.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../refnpu_sim.h"

#define RAM_FD 100
#define SOCKET_FD 101
#define VECTORS 2
#define GUEST_ID 0
#define NPU_ID 1
#define GIB (1ULL << 30)

static const char usage[] =
	"Usage: triga-refnpu [OPTION]... -- QEMU ARGUMENT...\n"
	"Runs QEMU with a simulated reference NPU. QEMU's arguments must have these:\n"
	"  -machine q35,memory-backend=ram -m SIZE\n"
	"  -object memory-backend-file,id=ram,mem-path=/proc/self/fd/100,size=SIZE,share=on\n"
	"  -chardev socket,id=npu,fd=101 -device ivshmem-doorbell,chardev=npu,vectors=2\n"
	"\n"
	"  --memory-mib N    SIZE, in MiB (default 1024)\n"
	"  --threads N       host threads for the engines, from 1 to 4 (default 2)\n"
	"  --inject-by-tag   let a job's tag inject a fault\n";

struct machine {
	uint8_t *ram;
	uint64_t ram_bytes;
	int doorbells[VECTORS], interrupts[VECTORS];
};

/* A q35 machine with 2.75 GiB or more has 2 GiB at address 0, and the rest from 4 GiB. */
static void *guest_memory(void *context, uint64_t address, size_t bytes)
{
	const struct machine *machine = context;
	uint64_t low = machine->ram_bytes >= 11 * GIB / 4 ? 2 * GIB : machine->ram_bytes;
	uint64_t offset = address, limit = low;

	if (address >= 4 * GIB) {
		offset = address - 4 * GIB + low;
		limit = machine->ram_bytes;
	}
	return offset < limit && bytes <= limit - offset ? machine->ram + offset : NULL;
}

static void interrupt_guest(void *context)
{
	const struct machine *machine = context;

	eventfd_write(machine->interrupts[0], 1);
}

static void *create_memory(const char *name, uint64_t bytes, int *fd)
{
	void *memory;

	*fd = memfd_create(name, MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, bytes))
		err(1, "cannot create %s", name);
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (memory == MAP_FAILED)
		err(1, "cannot map %s", name);
	return memory;
}

/* A message of the ivshmem protocol: a number, and a file descriptor unless @fd is negative. */
static void send_message(int socket, int64_t number, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { &number, sizeof(number) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	if (sendmsg(socket, &message, 0) < 0)
		err(1, "cannot write to QEMU's socket");
}

static void send_vectors(int socket, int peer, int *fds)
{
	for (int i = 0; i < VECTORS; i++) {
		fds[i] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (fds[i] < 0)
			err(1, "cannot create an eventfd");
		send_message(socket, peer, fds[i]);
	}
}

static void greet(int socket, struct machine *machine, int window_fd)
{
	send_message(socket, 0, -1); /* the protocol's version */
	send_message(socket, GUEST_ID, -1);
	send_message(socket, -1, window_fd);
	send_vectors(socket, NPU_ID, machine->doorbells);
	send_vectors(socket, GUEST_ID, machine->interrupts);
}

static pid_t start_qemu(char **command, int ram_fd, int socket)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "cannot start %s", command[0]);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (dup2(ram_fd, RAM_FD) >= 0 && dup2(socket, SOCKET_FD) >= 0)
		execvp(command[0], command);
	warn("cannot run %s", command[0]);
	_exit(1);
}

/* Until QEMU closes its socket. */
static void serve(struct refnpu_sim *sim, const struct machine *machine, int socket)
{
	struct pollfd watched[VECTORS + 1] = {
		[REFNPU_DOORBELL_FIRMWARE] = { machine->doorbells[REFNPU_DOORBELL_FIRMWARE],
					       POLLIN },
		[REFNPU_DOORBELL_CONTROL] = { machine->doorbells[REFNPU_DOORBELL_CONTROL], POLLIN },
		[VECTORS] = { socket, POLLIN },
	};
	eventfd_t rings;

	while (!watched[VECTORS].revents) {
		if (poll(watched, VECTORS + 1, -1) < 0 && errno != EINTR)
			err(1, "cannot wait for QEMU");
		for (int i = 0; i < VECTORS; i++)
			if (watched[i].revents && !eventfd_read(watched[i].fd, &rings))
				refnpu_sim_ring(sim, i);
	}
}

static unsigned long parse_number(const char *option, unsigned long most)
{
	char *end;
	unsigned long number = strtoul(optarg, &end, 10);

	if (*end || !number || number > most)
		errx(2, "--%s takes a number from 1 to %lu, not \"%s\"", option, most, optarg);
	return number;
}

static void parse_options(int argc, char **argv, struct refnpu_sim_board *board,
			  struct machine *machine)
{
	static const struct option options[] = {
		{ "memory-mib", required_argument, NULL, 'm' },
		{ "threads", required_argument, NULL, 't' },
		{ "inject-by-tag", no_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	int option;

	while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1) {
		if (option == 'm')
			machine->ram_bytes = (uint64_t)parse_number("memory-mib", 1 << 20) << 20;
		else if (option == 't')
			board->threads = parse_number("threads", REFNPU_STREAMS);
		else if (option == 'i')
			board->inject_by_tag = true;
		else
			break;
	}
	if (option != -1 || optind == argc) {
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? 0 : 2);
	}
}

int main(int argc, char **argv)
{
	struct machine machine = { .ram_bytes = GIB };
	struct refnpu_sim_board board = {
		.doorbell = NPU_ID << 16,
		.threads = 2,
		.bus = guest_memory,
		.interrupt = interrupt_guest,
		.context = &machine,
	};
	int ram_fd, window_fd, sockets[2], status;
	struct refnpu_sim *sim;
	const char *error;
	pid_t qemu;

	parse_options(argc, argv, &board, &machine);
	machine.ram = create_memory("the guest's RAM", machine.ram_bytes, &ram_fd);
	board.window = create_memory("the NPU's window", REFNPU_WINDOW_BYTES, &window_fd);
	sim = refnpu_sim_create(&board, &error);
	if (!sim)
		errx(1, "%s", error);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		err(1, "cannot create a socket");
	greet(sockets[0], &machine, window_fd);

	qemu = start_qemu(argv + optind, ram_fd, sockets[1]);
	close(sockets[1]);
	serve(sim, &machine, sockets[0]);
	refnpu_sim_destroy(sim);
	if (waitpid(qemu, &status, 0) < 0)
		err(1, "cannot wait for QEMU");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
