/* SPDX-License-Identifier: MIT */
/* The protocol between readers and the agent: fixed-size messages over SOCK_SEQPACKET. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "reader/pins.h"

#define HANDOFF_VERSION 1

enum handoff_operation {
	HANDOFF_MAPS = 1,     /* the reply carries the maps, by enum perfpin_map */
	HANDOFF_NEXT_NAME,    /* the next monitor that the peer may read */
	HANDOFF_KERNEL_NAMES, /* the reply carries a file of symbols */
	HANDOFF_FILE_NAMES,
	HANDOFF_WAKE,	    /* the reply comes when a ring is half full, or a window has closed */
	HANDOFF_OWN_CGROUP, /* the reply carries a file with the peer's cgroup path on the host */
	HANDOFF_STORE,	    /* the reply carries meta and a store's maps, by enum perfpin_map */
	HANDOFF_THREADS,    /* the reply carries an open task iterator */

	HANDOFF_HISTORY = 11,	 /* the reply carries the maps by enum history_map, and then meta */
	HANDOFF_CONTAINERS = 12, /* the reply carries the names of containers and pods */

	/* Only the socket for tenants has these. The reply carries a snapshot. */
	HANDOFF_VIEW = 13,
	HANDOFF_BURST = 14,
};

#define HANDOFF_MAX_BURST_NS (300 * NSEC_PER_SEC)

/* A request, or its reply. */
struct handoff {
	__u32 version;
	__u32 operation;
	__s32 error;	/* a negative errno */
	__u32 reserved; /* 0, or the token that came with an -ENOKEY */
	char name[PERFPIN_NAME_SIZE];
	union {
		struct perfpin_file_id file;
		__u32 store; /* enum perfpin_store */
		struct {
			__u64 from_ns;
			__u64 to_ns; /* 0 for now */
		} view;
		struct {
			__u64 duration_ns;
			__u64 frequency; /* 0 for the highest that is allowed */
		} burst;
	};
};

PERFPIN_ASSERT_SIZE(handoff, 120);

union handoff_rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(SHARED_MAPS * sizeof(int))];
};

int handoff_address(const char *path, struct sockaddr_un *ret);

/* A reader's connection to the agent. */
struct agent {
	int socket;
	bool will_wake;
};

#define NO_AGENT ((struct agent){ .socket = -1 })

int agent_connect(const char *path, struct agent *ret);
void agent_close(struct agent *agent);

/*
 * Replaces message with the reply. Returns its error, or stores exactly count descriptors in fds.
 */
int agent_ask(struct agent *agent, struct handoff *message, int *fds, size_t count);

/* Sleeps for ms, or until the agent sends a wake-up. Works with no agent. Returns 0 or -EINTR. */
int agent_nap(struct agent *agent, int ms);
