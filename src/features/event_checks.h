/* SPDX-License-Identifier: MIT */
/* Whether a monitor's events and counters can do what is asked of them. Logs why not. */
#pragma once

#include <perfpin/abi.h>

/* What is wrong on any host. */
int events_check(const struct perfpin_config *config);

/* Tries each on this host, and notes in meta what it found. */
int events_probe(struct perfpin_meta *meta);

/* Warns of what sampling these events may do to the host. */
void events_warn(const struct perfpin_config *config);
