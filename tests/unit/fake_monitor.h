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

/* Makes a second fake monitor a store of the first, which must be open and then releases it. */
int fake_open_store(struct fake_monitor *fake, enum perfpin_store type, struct fake_monitor *store);

/* Gives the open reader an empty history of cgroups. */
void fake_add_history(struct fake_monitor *fake);

/*
 * Stores one sample of pid, in one frame of the file /nowhere/NAME at offset, called from offset
 * + 1.
 */
void fake_sample(struct fake_monitor *fake, __u64 time_ns, __u32 pid, const char *comm,
		 const char *name, __u64 offset);

/* Stores one wait of a thread that ran again at ran_ns. Returns its record in the ring. */
struct perfpin_wait_record *fake_wait(struct fake_monitor *fake, __u32 tid, __u64 begin_ns,
				      __u64 end_ns, __u64 ran_ns);

/* The steps of fake_sample(), for other kinds of records. */

#define FAKE_HEADER(size, type, value) \
	((struct perfpin_record){ size, PERFPIN_RECORD_##type, value })

/* Stores a process and its frames. Returns a count record for them, which lacks its header. */
struct perfpin_count_record fake_stack(struct fake_monitor *fake, __u64 time_ns, __u32 pid,
				       const char *comm, const char *name, __u64 offset);

/* Gives the record its header, and returns its position in the ring. */
__u64 fake_append(struct fake_monitor *fake, __u64 time_ns, union record *record,
		  struct perfpin_record header);

/* Fills the next slot of the flight recorder. */
void fake_publish(struct fake_monitor *fake, const void *sample);
