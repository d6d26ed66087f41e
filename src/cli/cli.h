/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/log.h"
#include "cli/options.h"
#include "model/exits.h"
#include "reader/reader.h"

int cmd_agent(const struct options *options);
int cmd_doctor(const struct options *options);
int cmd_events(const struct options *options);
int cmd_exits(const struct options *options);
int cmd_list(const struct options *options);
int cmd_push(const struct options *options);
int cmd_record(const struct options *options);
int cmd_report(const struct options *options);
int cmd_serve(const struct options *options);
int cmd_snapshot(const struct options *options);
int cmd_start(const struct options *options);
int cmd_stat(const struct options *options);
int cmd_status(const struct options *options);
int cmd_stop(const struct options *options);
int cmd_sync(const struct options *options);
int cmd_tail(const struct options *options);
int cmd_threads(const struct options *options);
int cmd_top(const struct options *options);
int cmd_upgrade(const struct options *options);
int cmd_why(const struct options *options);

/* exits.c. Opens the source and gathers the selected exits. Logs its failures. */
int read_exits(const struct options *options, struct source *source, struct selector *selector,
	       struct exits *exits);

/* output.c. Open the output first, so that a bad path wastes no work. These log their failures. */
int output_open(const struct options *options, struct replacement *output);
int output_profiles(const struct options *options, struct replacement *output,
		    const struct profiles *const *all, size_t count);
