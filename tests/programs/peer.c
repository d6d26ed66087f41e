// SPDX-License-Identifier: MIT
/*
 * A client of the agent's socket.
 *
 *   peer jailed COMMAND...  runs it so that bpf() kills it
 *   peer write SOCKET       takes the maps, tries to write each; prints how many tries were refused
 *   peer later SOCKET       asks as later versions might; prints the errors
 *   peer rude SOCKET        holds connections, sends garbage and never reads, until it is killed
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "program.h"
#include "reader/handoff.h"

#define IDLE_CONNECTIONS 700

static const struct handoff ask_maps = { .version = HANDOFF_VERSION,
					 .operation = HANDOFF_MAPS,
					 .name = "default" };

static int jail(char **command)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		   &(struct sock_fprog){ ARRAY_SIZE(rules), rules }))
		execvp(command[0], command);
	err(1, "%s", command[0]);
}

static int dial(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", path);
	return fd;
}

static int try_writes(const char *path)
{
	union handoff_rights rights;
	struct handoff reply;
	struct msghdr header = { .msg_iov = &(struct iovec){ &reply, sizeof(reply) },
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights) };
	int socket = dial(path), memory = open("/proc/self/mem", O_RDWR), fds[SHARED_MAPS],
	    refused = 0;

	if (send(socket, &ask_maps, sizeof(ask_maps), 0) < 0 || recvmsg(socket, &header, 0) < 0)
		err(1, "%s", path);
	if (reply.error)
		errx(1, "%s, and %zu bytes of descriptors", strerror(-reply.error),
		     header.msg_controllen);
	memcpy(fds, CMSG_DATA(&rights.header), sizeof(fds));
	for_each_row(fd, fds) {
		void *view = mmap(NULL, 8, PROT_READ, MAP_SHARED, *fd, 0);

		if (view == MAP_FAILED)
			err(1, "mmap");
		refused += write(*fd, "x", 1) < 0;
		refused += mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0) == MAP_FAILED;
		refused += mprotect(view, 8, PROT_READ | PROT_WRITE) != 0;
		refused += pwrite(memory, "x", 1, (off_t)(uintptr_t)view) < 0;
	}
	printf("%d of %d\n", refused, 4 * SHARED_MAPS);
	return 0;
}

static const char *error_for(int fd, const void *request, size_t size)
{
	struct handoff reply;

	if (send(fd, request, size, 0) < 0 || recv(fd, &reply, sizeof(reply), 0) != sizeof(reply))
		errx(1, "no reply");
	return strerror(-reply.error);
}

static int ask_as_later_client(const char *path)
{
	const struct handoff longer[2] = { { .version = HANDOFF_VERSION + 1,
					     .operation = HANDOFF_MAPS } };
	struct handoff flagged = ask_maps;
	int fd = dial(path);

	flagged.reserved = 1;
	printf("%s; ", error_for(fd, longer, sizeof(longer)));
	puts(error_for(fd, &flagged, sizeof(flagged)));
	return 0;
}

static _Noreturn void be_rude(const char *path)
{
	static const char garbage[4096] = "garbage";

	for (int i = 0; i < IDLE_CONNECTIONS; i++)
		dial(path);
	puts("connected");
	fflush(stdout);
	for (size_t round = 0;; round++) {
		AUTO(close_fd) int fd = dial(path);

		if (round % 2)
			send(fd, garbage,
			     round % 4 == 1 ? sizeof(ask_maps) : round % sizeof(garbage),
			     MSG_NOSIGNAL);
		while (send(fd, &ask_maps, sizeof(ask_maps), MSG_NOSIGNAL) > 0)
			;
	}
}

int main(int argc, char **argv)
{
	if (argc >= 3 && streq(argv[1], "jailed"))
		return jail(argv + 2);
	if (argc == 3 && streq(argv[1], "write"))
		return try_writes(argv[2]);
	if (argc == 3 && streq(argv[1], "later"))
		return ask_as_later_client(argv[2]);
	if (argc == 3 && streq(argv[1], "rude"))
		be_rude(argv[2]);
	errx(2, "see the top of peer.c");
}
