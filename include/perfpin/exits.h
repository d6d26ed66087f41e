/* SPDX-License-Identifier: MIT */
/*
 * The layout of the store of exits, and of what the library gives for one. docs/layout.md explains
 * how to read it. The BPF programs include this too.
 */
#ifndef PERFPIN_EXITS_H
#define PERFPIN_EXITS_H

#include <perfpin/abi.h>

/* The index in perfpin_config.later of a word that is 1 if exits are not recorded. */
#define PERFPIN_CONFIG_NO_EXITS 6

/* The index in perfpin_drops.reserved of the exits that found every bank in use. */
#define PERFPIN_DROP_BANKS_BUSY 3

#define PERFPIN_RECORD_EXIT 14

/* This is also the index of the kind's total in the store's perfpin_health.stored_by_event. */
enum perfpin_exit_kind {
	PERFPIN_EXIT_STATUS, /* it exited with a status other than 0 */
	PERFPIN_EXIT_SIGNAL, /* a signal that dumps no core ended it */
	PERFPIN_EXIT_CRASH,  /* one that does, or it ended in the handler of a fault */
	PERFPIN_EXIT_OOM,
};

enum perfpin_sender {
	PERFPIN_SENDER_UNKNOWN, /* or there was no signal */
	PERFPIN_SENDER_KERNEL,
	PERFPIN_SENDER_SELF,
	PERFPIN_SENDER_OTHER,
};

/* What the address of a fault tells. The address itself may be the process's data. */
enum perfpin_fault {
	PERFPIN_FAULT_OTHER, /* or there was no fault */
	PERFPIN_FAULT_NULL,
	PERFPIN_FAULT_STACK, /* the stack pointer has left the stack */
	PERFPIN_FAULT_JUMP,  /* the program counter is not in code */
};

/* Whose memory ran out. */
enum perfpin_oom {
	PERFPIN_OOM_UNKNOWN, /* or it was no OOM kill */
	PERFPIN_OOM_HOST,
	PERFPIN_OOM_CGROUP,
};

/* What the repeats of an exit have in common, besides their name, cgroup and stack. */
struct perfpin_exit_cause {
	__u8 kind;   /* enum perfpin_exit_kind */
	__u8 signal; /* or 0 */
	__u8 status; /* if signal is 0 */
	/* If not 0, the process ended in its handler of this signal, and the stack is that
	 * signal's. */
	__u8 handled_signal;
	__u8 sender; /* enum perfpin_sender */
	__u8 fault;  /* enum perfpin_fault */
	__u8 oom;    /* enum perfpin_oom */
	__u8 dumped_core;
	__s32 signal_code; /* si_code, of handled_signal if there is one */
	__u8 is_child;	   /* its parent was in the same cgroup */
	__u8 reserved[3];
	char thread[PERFPIN_COMM_SIZE];	     /* the one whose stack is given */
	char sender_comm[PERFPIN_COMM_SIZE]; /* of a PERFPIN_SENDER_OTHER */
};

/*
 * One process's exit. Its first half is in a slot of the samples ring. The samples map has a second
 * ring for each bank, after the first ones of all banks, with the other half in the same slot.
 */
struct perfpin_exit_process {
	__u64 time_ns;
	__u64 number; /* among the repeats of its record, from 1 */
	__u64 record; /* position of the exit record */
	__u32 pid;
	__u32 tid;
	__u64 start_ns;
	__u64 peak_rss_bytes;
	__u32 sender_pid; /* these two are of a PERFPIN_SENDER_OTHER */
	__u32 sender_uid;
	__u64 reserved;
};

/* An exit and its repeats. The fields from finished on change in place. */
struct perfpin_exit_record {
	struct perfpin_record header; /* value: ref of a count record, for the stack and names */
	struct perfpin_exit_cause cause;
	__u64 oom_cgroup;    /* ref of the cgroup whose limit was reached, or 0 */
	__u64 callers_hash;  /* tells apart the stacks that are cut off at the same frame */
	__u64 finished;	     /* position of a later count record with more of the stack, or 0 */
	__u64 mappings;	     /* until then, of one with a frame in each file that it may need */
	__u64 runtime_place; /* 1 + the index in the finished stack of a runtime's frame, or 0 */
	__u64 first_ns;
	struct perfpin_exit_process latest;
};

/* An entry's details. The path of the cgroup whose limit was reached follows them, or just a NUL. */
struct perfpin_exit_details {
	struct perfpin_exit_cause cause;
	__u64 time_ns;
	__u64 number;	/* among its repeats, from 1 */
	__u64 first_ns; /* of the first of those */
	__u64 peak_rss_bytes;
	__u32 tid;
	__u32 sender_pid; /* these two are of a PERFPIN_SENDER_OTHER */
	__u32 sender_uid;
	__u32 reserved;
};

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_exit_cause, 48);
PERFPIN_ASSERT_SIZE(perfpin_exit_process, 2 * sizeof(struct perfpin_sample));
PERFPIN_ASSERT_SIZE(perfpin_exit_record, 168);
PERFPIN_ASSERT_SIZE(perfpin_exit_details, 96);
#endif

#endif /* PERFPIN_EXITS_H */
