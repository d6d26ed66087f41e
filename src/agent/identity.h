/* SPDX-License-Identifier: MIT */
/* Who a tenant's connection is from, as the kernel tells it, and what the configuration grants it. */
#pragma once

#include "agent/socket.h"
#include "config/tenants.h"
#include "snapshot/view.h"

struct identity {
	int process;	       /* a pidfd, or -1 */
	__u32 token;	       /* that the peer must send back */
	bool is_challenged;    /* it has been sent the token */
	bool is_contained;     /* it runs in a match of some grant's each */
	char cgroup[PATH_MAX]; /* trust it only after identity_confirm() */
};

int identity_read(const struct tenants *tenants, const struct peer *peer, struct identity *ret);
void identity_release(struct identity *identity);

/*
 * Checks that the cgroup is that of the request's sender. Returns -ENOKEY if the request must be
 * sent again with the token that is now in it, and -EACCES if the connection is another process's.
 */
int identity_confirm(struct identity *identity, const struct peer *peer, pid_t sender,
		     struct handoff *request);

bool grant_applies(const struct grant *grant, const struct peer *peer,
		   const struct identity *identity);

/* Adds the cgroups that the grant gives. -E2BIG if they do not fit. */
int grant_add_to_view(const struct grant *grant, const struct identity *identity,
		      struct view *view);
