/* SPDX-License-Identifier: MIT */
/* The optional daemon: it syncs monitors, serves the socket and writes the archive. */
#pragma once

#include "loader/lifecycle.h"

struct agent_settings {
	const char *socket; /* these three are NULL unless given */
	const char *tenants;
	const char *archive;
	__u64 archive_size; /* both 0 for the default */
	__u64 archive_age_ns;
	bool on_oom;
	bool on_exit;
};

/* These log their failures. */
int agent_parse_incidents(struct agent_settings *settings, const char *list);

/* Looks after every monitor in the request's root, until SIGTERM or SIGINT. */
int agent_run(const struct request *request, const struct agent_settings *settings);
