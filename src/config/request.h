/* SPDX-License-Identifier: MIT */
/* What the operator asked of a command that changes a monitor. */
#pragma once

#include "config/settings.h"

struct request {
	const char *root; /* root and cache are NULL unless their flags are given */
	const char *cache;
	const char *name;
	const struct settings *file; /* NULL without --config */
	const struct settings *flags;
	struct words symbols; /* directories with copies of binaries, and with debug files */
};

/* Returns a monitor's settings. The flags override the file, which overrides base. */
struct perfpin_config request_config(const struct request *request, struct perfpin_config base);
