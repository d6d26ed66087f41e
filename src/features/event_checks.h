/* SPDX-License-Identifier: MIT */
/* Checks that a monitor's events and counters can do what is asked of them, and logs why not. */
#pragma once

#include <perfpin/abi.h>

/* Finds the mistakes that do not depend on the host. */
int events_check(const struct perfpin_config *config);

/* Opens each event and counter on this host, and records in meta what its PMU can do. */
int events_probe(struct perfpin_meta *meta);

/* Warns of what sampling these events may do to the host. */
void events_warn(const struct perfpin_config *config);
