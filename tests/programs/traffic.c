// SPDX-License-Identifier: MIT
/*
 * traffic udp|tcp 4|6 COUNT SIZE [SERVER_CGROUP CLIENT_CGROUP]: sends COUNT datagrams over
 * loopback, or makes COUNT connections that each carry SIZE bytes. Each socket is made in its
 * side's cgroup. With COUNT 0 it goes on until SIGTERM. Run it under `unshare -n`: it brings
 * loopback up. Prints the count, and the nanoseconds for each.
 */
#include <net/if.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "program.h"

static union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
} address;

static char payload[60000];

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = 1;
}

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static int open_server(int type)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	int fd = must(socket(address.any.sa_family, type, 0), "socket");

	must(ioctl(fd, SIOCSIFFLAGS, &loopback), "lo");
	must(bind(fd, &address.any, sizeof(address)), "bind");
	must(getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }), "getsockname");
	if (type == SOCK_STREAM)
		must(listen(fd, 8), "listen");
	return fd;
}

static int open_client(int type)
{
	int fd = must(socket(address.any.sa_family, type, 0), "socket");

	must(connect(fd, &address.any, sizeof(address)), "connect");
	return fd;
}

static void carry(int from, int to, size_t size)
{
	must(send(from, payload, size, 0), "send");
	must(recv(to, payload, size, MSG_WAITALL), "recv");
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 3), size = number_argument(argc, argv, 4);
	int type = strcmp(argv[1], "tcp") ? SOCK_DGRAM : SOCK_STREAM, server, client = -1;
	int64_t began;
	long done = 0;

	signal(SIGTERM, stop);
	if (number_argument(argc, argv, 2) == 6)
		address.v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
						    .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	else
		address.v4 = (struct sockaddr_in){ .sin_family = AF_INET,
						   .sin_addr = { htonl(INADDR_LOOPBACK) } };
	if (argc > 6)
		enter_cgroup(argv[5]);
	server = open_server(type);
	if (argc > 6)
		enter_cgroup(argv[6]);
	if (type == SOCK_DGRAM)
		client = open_client(type);

	began = clock_ns(CLOCK_MONOTONIC);
	for (; count ? done < count : !stopped; done++) {
		int accepted;

		if (type == SOCK_DGRAM) {
			carry(client, server, size);
			continue;
		}
		client = open_client(type);
		accepted = must(accept(server, NULL, NULL), "accept");
		carry(client, accepted, size);
		close(accepted);
		close(client);
	}
	printf("%ld %.1f\n", done, (double)(clock_ns(CLOCK_MONOTONIC) - began) / (double)done);
	return 0;
}
