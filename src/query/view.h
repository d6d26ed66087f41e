/* SPDX-License-Identifier: MIT */
/* What commands ask of the agent's socket for tenants. Functions here log their failures. */
#pragma once

#include "query/source.h"
#include "reader/view.h"

/* Waits for the burst that the options ask for. */
int source_open_burst(const struct source_options *options, struct source *source);

/* Writes the burst that the options ask for, or else the tenant's view of the interval. */
int view_save(const struct source_options *options, struct interval interval, FILE *out);

/* Fails if the source is a tenant's view. what is the command or flag that would follow it. */
int source_check_is_live(const struct source *source, const char *what);
