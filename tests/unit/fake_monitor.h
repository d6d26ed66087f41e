/* SPDX-License-Identifier: MIT */
/*
 * A monitor of one bank in plain memory, written by hand: for what a real kernel would not write.
 */
#pragma once

#include "reader/private.h"

#define FAKE_BLOCKS    8
#define FAKE_SLOTS     256
#define FAKE_CGROUPS   100
#define FAKE_WINDOW_NS 1000

#define FAKE_HISTORY_ROWS 16

struct fake_monitor {
	struct mapped_array maps[SHARED_MAPS];
	struct perfpin_meta *meta;
	struct perfpin_health *health;
	struct perfpin_reader *reader;
};

void fake_create(struct fake_monitor *fake);
int fake_open(struct fake_monitor *fake);
void fake_release(struct fake_monitor *fake);

/* Gives the open reader an empty history of cgroups. */
void fake_add_history(struct fake_monitor *fake);

/*
 * Stores one sample of pid, in one frame of the file /nowhere/NAME at offset, called from offset
 * + 1.
 */
void fake_sample(struct fake_monitor *fake, __u64 time_ns, __u32 pid, const char *comm,
		 const char *name, __u64 offset);
