/* SPDX-License-Identifier: MIT */
/* The labels that an operator gives a monitor with --label. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

/* They are text in the last words of perfpin_config.later: KEY=VALUE, each ended by '\n'. */
#define CONFIG_HOST_LABELS 16
#define HOST_LABELS_SIZE   128
#define MAX_HOST_LABELS	   8

_Static_assert(offsetof(struct perfpin_config, later[CONFIG_HOST_LABELS]) + HOST_LABELS_SIZE ==
		       sizeof(struct perfpin_config),
	       "");

struct host_labels {
	struct host_label {
		char key[HOST_LABELS_SIZE];
		char raw[HOST_LABELS_SIZE];
		char value[4 * HOST_LABELS_SIZE]; /* escaped */
	} of[MAX_HOST_LABELS];
	size_t count;
};

void host_labels_of(const struct perfpin_config *config, struct host_labels *ret);

/* Adds KEY=VALUE; an empty text adds nothing. Logs what is wrong. */
int config_add_label(struct perfpin_config *config, const char *text);
