/* SPDX-License-Identifier: MIT */
/* What the operator asked of a command that changes a monitor. */
#pragma once

#include "config/settings.h"

struct request {
	const char *root; /* NULL unless given, like the next */
	const char *cache;
	const char *name;
	const struct settings *file; /* NULL without --config */
	const struct settings *flags;
};

/* The settings of a new monitor: the flags over the file over base. */
struct perfpin_config request_config(const struct request *request, struct perfpin_config base);
