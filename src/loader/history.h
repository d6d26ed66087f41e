/* SPDX-License-Identifier: MIT */
/* The loader's side of the cgroups' history. None of these functions logs. */
#pragma once

#include "reader/history.h"

/* The maps that readers see, by enum history_map, and then the private one. */
#define HISTORY_PINS (HISTORY_MAPS + 1)

struct monitor;
struct monitor_bpf;

/* Opens the maps of a pinned monitor. If one is missing, it is left with none. */
int history_open(struct monitor *monitor);

/* Gives the open programs the monitor's maps, or sizes new ones, and notes that in its meta. */
int history_prepare(struct monitor *monitor, struct monitor_bpf *skel);

/* Takes the maps that are new from the loaded programs, and pins them if the monitor is pinned. */
int history_keep(struct monitor *monitor, const struct monitor_bpf *skel);

int history_pin(const struct monitor *monitor);
