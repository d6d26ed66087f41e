/* SPDX-License-Identifier: MIT */
/* What a host must offer. `doctor` prints these checks, and failures are explained by them. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_LIMITED, /* one feature is lost, and monitors work without it */
	OUTCOME_FAILED,	 /* no monitor can start */
	OUTCOME_UNKNOWN, /* an earlier failure prevents the check */
};

struct finding {
	enum outcome outcome;
	char detail[256];
	const char *fix; /* NULL if there is nothing to do */
};

struct check {
	const char *name;
	void (*run)(struct finding *finding, const char *root);
	bool first; /* cheap, and run before any attempt to load */
};

#define CHECKS 17
extern const struct check check_table[CHECKS];

/* Logs the first of the cheap checks that fails. */
int check_host(void);

/* Logs why cgroups or their packets cannot be counted as asked, if so. */
int check_accounting(const struct perfpin_config *config);

/* Logs why readers cannot be let in, if so. */
int check_readers(gid_t group);

/* Logs which limit new maps of this size would break, if any. */
int check_memory(__u64 bytes);

/* Logs what failed, with its cause and fix if a check finds one. Returns err. */
PRINTF(2) int explain_failure(int err, const char *format, ...);

/* Warns of each enum perfpin_degraded bit that is set, with its cause and fix. */
void warn_of_degraded(__u32 degraded);
