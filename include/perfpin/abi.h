/* SPDX-License-Identifier: MIT */
/*
 * The layout of every map that readers can see, shared by the BPF programs and user space.
 * docs/layout.md explains how to read them. Times are CLOCK_BOOTTIME, and pids and cgroup paths
 * are those of the host's initial namespaces.
 */
#ifndef PERFPIN_ABI_H
#define PERFPIN_ABI_H

#ifndef __bpf__
#include <linux/types.h>
#endif

#define PERFPIN_MAGIC	    0x006e697066726570ULL /* "perfpin" */
#define PERFPIN_ABI_VERSION 1

#define PERFPIN_MAX_CPUS	  4096
#define PERFPIN_MAX_EVENTS	  8
#define PERFPIN_MAX_COUNTERS	  16
#define PERFPIN_MAX_KERNEL_SCOPES 16
#define PERFPIN_MAX_DEPTH	  127 /* frames in a stack's leaf and callers record */

/*
 * A deeper user stack goes on in PERFPIN_RECORD_OUTER_CALLERS. One of more than twice this many
 * frames keeps this many at each end, with a PERFPIN_FRAME_OMITTED between them.
 */
#define PERFPIN_DEPTH_AT_EACH_END 256
#define PERFPIN_MAX_USER_DEPTH	  (2 * PERFPIN_DEPTH_AT_EACH_END + 1)

#define PERFPIN_NAME_SIZE	64
#define PERFPIN_EVENT_NAME_SIZE 96
#define PERFPIN_COMM_SIZE	16
#define PERFPIN_SCOPE_SIZE	4096
#define PERFPIN_FILTER_SIZE	1024

/* ---- meta: one struct perfpin_meta ---- */

struct perfpin_rate {
	__u64 frequency; /* samples a second on each CPU, or 0 */
	__u64 period;	 /* events between samples, if frequency is 0 */
};

/* The contexts that a CPU can run in. An event can exclude any of them. */
enum perfpin_context {
	PERFPIN_CONTEXT_USER = 1 << 0,
	PERFPIN_CONTEXT_KERNEL = 1 << 1,
	PERFPIN_CONTEXT_IDLE = 1 << 2,
	PERFPIN_CONTEXT_GUEST = 1 << 3,
	PERFPIN_CONTEXT_HOST = 1 << 4, /* anywhere but in a guest */
};

enum perfpin_event_kind {
	PERFPIN_EVENT_CLOCK, /* counts nanoseconds */
	PERFPIN_EVENT_SOFTWARE,
	PERFPIN_EVENT_TRACEPOINT,
	PERFPIN_EVENT_CORE,    /* of the CPU's own PMU, which has few counters to share */
	PERFPIN_EVENT_PER_CPU, /* of any other PMU that each CPU has, such as msr */
	PERFPIN_EVENT_SHARED,  /* of a PMU that several CPUs share */
	PERFPIN_EVENT_BYTES,   /* counts bytes; only a store has such an event */
};

/* The counters that other figures are derived from. */
enum perfpin_role {
	PERFPIN_ROLE_NONE,
	PERFPIN_ROLE_CYCLES,
	PERFPIN_ROLE_INSTRUCTIONS,
	PERFPIN_ROLE_APERF,
	PERFPIN_ROLE_MPERF,
};

struct perfpin_event {
	char name[PERFPIN_EVENT_NAME_SIZE]; /* unique in its list */
	char pmu[32];
	struct perfpin_rate rate; /* its own, or zeros for the monitor's */
	__u64 config[3];	  /* with type, as in perf_event_attr */
	__u32 type;
	__u8 kind;    /* enum perfpin_event_kind */
	__u8 role;    /* enum perfpin_role */
	__u8 exclude; /* enum perfpin_context, from its modifiers */
	__u8 group;   /* shared by the events of one {group}, or 0 */
};

enum perfpin_unwind {
	PERFPIN_UNWIND_NONE = 1, /* the sampled instruction alone */
	PERFPIN_UNWIND_FP = 2,
	PERFPIN_UNWIND_AUTO = 3, /* by a table where there is one */
};

#define PERFPIN_NO_READERS	0xffffffffU
#define PERFPIN_DEFAULT_CGROUPS 0x7fffffffU

struct perfpin_cpus {
	__u64 bits[PERFPIN_MAX_CPUS / 64];
};

/* What the operator asked for. Unused bytes are zero, so equal settings compare equal. */
struct perfpin_config {
	struct perfpin_event events[PERFPIN_MAX_EVENTS]; /* an empty name ends either list */
	struct perfpin_event counters[PERFPIN_MAX_COUNTERS];
	struct perfpin_rate rate;
	__u64 memory; /* the budget in bytes; 0 selects the default */
	__u64 window_ns;
	__u32 unwind;  /* enum perfpin_unwind */
	__u32 readers; /* a group id, or PERFPIN_NO_READERS */
	__u32 exclude; /* enum perfpin_context, for every event and counter */
	__u8 kernel_scope;
	__u8 net;
	__u8 reserved[2];
	__u32 unwind_kib;		  /* for tables; 0 selects the default */
	__u32 max_cgroups;		  /* or PERFPIN_DEFAULT_CGROUPS */
	struct perfpin_cpus cpus;	  /* empty selects every CPU */
	char cgroups[PERFPIN_SCOPE_SIZE]; /* globs, each ended by '\n'; none selects the host */
	char filter[PERFPIN_FILTER_SIZE]; /* the expression, or empty */
	__u64 later[32];		  /* for settings to come, whose defaults are 0 */
};

/* Fixed for a monitor's life. Each CPU owns one bank: a health entry and a part of each ring. */
struct perfpin_layout {
	__u64 memory_bytes; /* of all maps, private ones included */
	__u32 banks;
	__u32 profile_blocks; /* per bank */
	__u32 sample_slots;   /* per bank */
	__u32 cache_sets;     /* per bank, in a private map */
	__u32 events;
	__u32 counters;
	__u32 cgroups;	  /* slots; 0 in a monitor that does no accounting */
	__u32 pool_words; /* for unwind tables, in a private map */
};

enum perfpin_degraded {
	PERFPIN_DEGRADED_MAPPINGS = 1 << 0, /* some user frames are unresolved */
	PERFPIN_DEGRADED_KERNEL = 1 << 1,   /* all kernel frames are unresolved */
	PERFPIN_DEGRADED_SCALING = 1 << 2,  /* counters cannot take turns on the PMU */
};

/* Indices in perfpin_meta.later. */
enum perfpin_meta_word {
	PERFPIN_META_PROGRAMS_VERSION, /* of the BPF programs; 0 for those of the first release */
	PERFPIN_META_PROGRAMS_GENERATION, /* the generation for which that version was written */
};

struct perfpin_meta {
	__u64 magic; /* magic and abi keep their place in every version */
	__u32 abi;
	__u32 sequence;	  /* odd while the fields below are being replaced */
	__u32 generation; /* grows with each change of programs or events; 0 once stopped */
	__u32 degraded;	  /* enum perfpin_degraded */
	__u64 started_ns;
	__u64 committed_ns;    /* when this generation took over */
	__s64 epoch_offset_ns; /* CLOCK_REALTIME - CLOCK_BOOTTIME at committed_ns */
	__u64 mperf_hz;	       /* the rate of a PERFPIN_ROLE_MPERF counter on a busy CPU, or 0 */
	/* With kernel_scope, the cgroup that each path led to when the events were opened, or 0. */
	__u64 scope_ids[PERFPIN_MAX_KERNEL_SCOPES];
	/* For each event, the contexts that its PMU excludes. The sampler filters out the others. */
	__u8 excluded_by_pmu[PERFPIN_MAX_EVENTS];
	char boot_id[40];
	char name[PERFPIN_NAME_SIZE];
	char cache[512]; /* where the loader keeps symbols */
	struct perfpin_layout layout;
	struct perfpin_config config;
	__u64 net_since_ns; /* from when packets have been counted without a break, or 0 */
	__u64 later[32];
};

/* ---- health: one struct perfpin_health per bank ---- */

/* This is not a multiple of any tick, so that heartbeats do not always fall in the same phase. */
#define PERFPIN_HEARTBEAT_NS 241000003ULL
/* A CPU with no heartbeat and no sample for this long is not measured. Single beats can be missed. */
#define PERFPIN_SILENCE_NS (5 * PERFPIN_HEARTBEAT_NS)

enum perfpin_end {
	PERFPIN_END_ABSENT,   /* there is no such stack: a kernel thread has no user stack */
	PERFPIN_END_COMPLETE, /* reached the outermost frame */
	PERFPIN_END_TOO_DEEP, /* has more frames than are kept */
	PERFPIN_END_BROKEN,   /* the chain led out of the stack or out of code */
	PERFPIN_END_DISABLED, /* PERFPIN_UNWIND_NONE */
	PERFPIN_END_WAITING,  /* broke off in a file that has no unwind table yet */
	PERFPIN_END_GUESSED,  /* went through such a file, and so may have skipped frames */
	PERFPIN_END_SLOTS = 16,
};

/* Indices in perfpin_drops.reserved. */
enum perfpin_drop_word {
	PERFPIN_DROP_NESTED, /* the sample interrupted a tracepoint's program on the same CPU */
};

struct perfpin_drops {
	__u64 cgroup_unreadable;
	__u64 ring_fault;
	__u64 reserved[6]; /* later causes; count them in the total */
};

/* Between samples, seen = stored + filtered + the sum of dropped. */
struct perfpin_health {
	__u64 seen;
	__u64 stored; /* also the head of the samples ring */
	__u64 filtered;
	__u64 profile_head; /* in bytes */
	__u64 sampled_ns;   /* the latest stored sample */
	__u64 heartbeat_ns; /* stale once the CPU's events have died */
	__u64 missed;	    /* estimate of the samples that the kernel never delivered */
	__u32 cpu;
	__u32 reserved0;
	struct perfpin_drops dropped;
	__u64 user_stack_ends[PERFPIN_END_SLOTS]; /* by enum perfpin_end */
	__u64 heartbeats;
	__u64 throttled_heartbeats; /* those that found an event throttled */
	__u64 throttled_ns;	    /* when one last did */
	__u64 gap_ns;		    /* total of the past periods without live events */
	__u64 gap_end_ns;	    /* when the latest of them ended */
	__u64 stored_by_event[PERFPIN_MAX_EVENTS];
	__u64 idle_ns; /* this and the next are set only in a monitor of the whole host */
	__u64 idle_counters[PERFPIN_MAX_COUNTERS];
	__u64 reserved1[2];
};

/* ---- profile: layout.profile_blocks of struct perfpin_block per bank ---- */

#define PERFPIN_BLOCK_SIZE  4096
#define PERFPIN_RECORD_SIZE 1024 /* the largest */

/* A record is referred to or counted in only while it lies in the youngest 1/N of its ring. */
#define PERFPIN_REUSE_DIVISOR 4

struct perfpin_block_header {
	__u64 position; /* of this block in the ring; replaced before anything else is */
	__u64 time_ns;	/* of the sample that opened the block */
	__u64 stored;	/* samples before that one */
};

struct perfpin_block {
	union {
		struct perfpin_block_header header; /* records follow, and never straddle */
		__u64 words[PERFPIN_BLOCK_SIZE / 8];
	};
};

enum perfpin_record_type {
	PERFPIN_RECORD_END, /* the rest of the block is unused */
	PERFPIN_RECORD_FILE,
	PERFPIN_RECORD_CGROUP,
	PERFPIN_RECORD_PROCESS,
	PERFPIN_RECORD_CALLERS,
	PERFPIN_RECORD_COUNT,
	PERFPIN_RECORD_OUTER_CALLERS, /* laid out as a callers record that has a link */
};

/*
 * Records refer to earlier records of their bank by a ref: the low bits of position / 8, which
 * mean the nearest such position before the referring record. No record has ref 0.
 */
struct perfpin_record {
	__u16 size; /* in bytes, a multiple of 8, with this header */
	__u16 type;
	__u32 value; /* its meaning depends on the type */
};

/* A kernel module has device 0, a hash for its inode, and "[name]" for its path. */
struct perfpin_file_id {
	__u64 inode;
	__u64 size;
	__s64 mtime_ns;
	__s64 ctime_ns;
	__u32 device; /* major << 20 | minor */
	__u32 generation;
};

/* A path that did not fit ends in this, and is cut at the boundary of a component. */
#define PERFPIN_PATH_CUT "/..."

struct perfpin_file_record {
	struct perfpin_record header; /* value: id of the mount that path leads through */
	struct perfpin_file_id id;
	char path[PERFPIN_RECORD_SIZE - 48]; /* a hint; stored up to its NUL */
};

#define PERFPIN_MAX_BUILD_ID_SIZE 32
#define PERFPIN_MAX_CODE_SEGMENTS 4

/* An executable PT_LOAD, as the file's program header has it. */
struct perfpin_code_segment {
	__u64 address;
	__u64 offset;
	__u64 size;
};

/*
 * What a debug file cannot be matched without. This follows a file record's path, in the word after
 * the one with its NUL, if the file has a build id and its ELF header was in memory.
 */
struct perfpin_elf_info {
	__u8 build_id[PERFPIN_MAX_BUILD_ID_SIZE];
	struct perfpin_code_segment code[PERFPIN_MAX_CODE_SEGMENTS];
	__u32 build_id_size;
	__u32 segments;
};

struct perfpin_cgroup_record {
	struct perfpin_record header;
	__u64 id;
	char path[PERFPIN_RECORD_SIZE - 16]; /* stored up to its NUL */
};

struct perfpin_process_record {
	struct perfpin_record header; /* value: ref of the cgroup */
	__u64 start_ns;		      /* tells apart processes that had the same pid */
	__u32 pid;
	__u32 reserved;		      /* see struct perfpin_labels_record */
	char comm[PERFPIN_COMM_SIZE]; /* of the thread */
	__u64 executable; /* ref of the file, or 0. It can be overwritten before this is */
};

/*
 * A frame is kind << 60 | location. A caller's location is its return address less one, which
 * lies in the call instruction.
 */
enum perfpin_frame_kind {
	PERFPIN_FRAME_FILE = 1,	  /* 24-bit ref of the file << 36 | offset in the file */
	PERFPIN_FRAME_ANON,	  /* address of code that has no file */
	PERFPIN_FRAME_VDSO,	  /* offset in the vDSO */
	PERFPIN_FRAME_KERNEL,	  /* offset from _stext */
	PERFPIN_FRAME_UNRESOLVED, /* 0 */
	PERFPIN_FRAME_OMITTED,	  /* 0; stands for the middle of a very deep stack */
};

#define PERFPIN_FRAME_KIND_SHIFT 60
#define PERFPIN_FRAME_REF_SHIFT	 36
#define PERFPIN_FRAME_REF_BITS	 24

/* A stack without its innermost frame, which varies far more often than the callers do. */
struct perfpin_callers_record {
	struct perfpin_record header;	 /* value: the number of frames stored */
	__u64 frames[PERFPIN_MAX_DEPTH]; /* innermost first */
};

/*
 * If a callers record has a word after its frames, the stack is deeper than PERFPIN_MAX_DEPTH, and
 * the word is this. The count record then says PERFPIN_END_TOO_DEEP, for readers that stop here.
 */
struct perfpin_callers_link {
	__u32 outer_callers; /* ref of the record with the next frames, or 0 */
	__u32 end;	     /* enum perfpin_end, of the whole stack */
};

struct perfpin_count_record {
	struct perfpin_record header; /* value: the window, time_ns / window_ns */
	__u32 process;		      /* ref */
	__u8 event;		      /* index in perfpin_config.events */
	__u8 kernel_end;	      /* enum perfpin_end */
	__u8 user_end;
	__u8 reserved;	      /* see struct perfpin_runtime_link */
	__u32 kernel_callers; /* ref, or 0 */
	__u32 user_callers;
	__u64 kernel_leaf; /* frame, or 0 */
	__u64 user_leaf;
	__u64 count;  /* count and weight grow in place */
	__u64 weight; /* the sum of the samples' periods */
};

/* What a counter counted, scaled for multiplexing, and for how long it was measured. */
struct perfpin_tally {
	__u64 sum;
	__u64 ns;
};

/* In a monitor with counters, this follows in each count record, and grows in place too. */
struct perfpin_count_tallies {
	__u64 charged; /* the samples without marks, which alone are in the tallies */
	struct perfpin_tally tallies[PERFPIN_MAX_COUNTERS]; /* layout.counters are stored */
};

/* ---- samples, the flight recorder: layout.sample_slots of struct perfpin_sample per bank ---- */

struct perfpin_sample {
	__u64 time_ns;
	__u64 period;
	__u64 record; /* position of the count record, which leads to process and stacks */
	__u32 pid;
	__u32 tid;
};

/* ---- deltas: for each slot of samples, 1 + layout.counters words, if there are counters ---- */

/* A mark tells why a sample's counter deltas cannot be charged to its stack. */
enum perfpin_mark {
	PERFPIN_MARK_OTHER_TASK = 1 << 0, /* another task ran since the event's last sample here */
	PERFPIN_MARK_RESTART = 1 << 1, /* the counters were opened since then: a start or upgrade */
};

#define PERFPIN_MARK_BITS    8
#define PERFPIN_NOT_MEASURED (1ULL << 63)

struct perfpin_deltas {
	__u64 interval; /* the nanoseconds that they span << PERFPIN_MARK_BITS | marks */
	__u64 deltas[PERFPIN_MAX_COUNTERS]; /* or PERFPIN_NOT_MEASURED */
};

/* ---- cgroups: 1 + layout.cgroups of struct perfpin_cgroup_slot; the first is never used ---- */

#define PERFPIN_MAX_CGROUPS	 262144
#define PERFPIN_MAX_CGROUP_LEVEL 63
#define PERFPIN_CGROUP_NAME_SIZE 256

struct perfpin_net {
	__u64 rx_bytes; /* from the IP header on */
	__u64 tx_bytes;
	__u64 rx_packets;
	__u64 tx_packets;
	__u64 opened; /* TCP connections, once established */
	__u64 accepted;
};

struct perfpin_usage {
	__u64 cpu_ns;
	struct perfpin_net net;
	__u64 counters[PERFPIN_MAX_COUNTERS];
};

/* A slot belongs to a path. Each cgroup that is created at that path is one life of the slot. */
struct perfpin_cgroup_slot {
	__u64 changed;	  /* census.sequence when its path or its life last changed */
	__u64 id;	  /* of the latest life */
	__u64 created_ns; /* of that life, or when the monitor found it */
	__u64 removed_ns; /* or 0 */
	__u64 emptied_ns; /* when its last process, descendants' included, last left; or 0 */
	__u64 oom_ns;	  /* when the OOM killer last killed a process of its own; or 0 */
	__u32 parent;	  /* a slot, or 0 for the root */
	__u32 lives;
	__u32 measured;	   /* a bit for each counter that has been measured */
	__u8 selected[2];  /* by meta.generation % 2; else it is here for a descendant's path */
	__u8 was_selected; /* if not, its usage is that of descendants without a slot */
	__u8 reserved0;
	struct perfpin_usage own;     /* grows in place; no descendant with a slot is in it */
	struct perfpin_usage evicted; /* of the removed descendants whose slots were needed */
	__u64 reserved1[2];
	char name[PERFPIN_CGROUP_NAME_SIZE]; /* the path's last component */
};

/* ---- census: one struct perfpin_census ---- */

struct perfpin_census {
	__u64 sequence; /* odd while slots are changing */
	__u64 used;	/* the highest slot so far */
	__u64 evicted;
	__u64 untracked; /* cgroups that got no slot, and are charged to an ancestor */
	__u64 reserved[4];
};

#define PERFPIN_ASSERT_SIZE(name, size) \
	_Static_assert(sizeof(struct name) == (size), "this layout is released and frozen")

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_event, 176);
PERFPIN_ASSERT_SIZE(perfpin_config, 10168);
PERFPIN_ASSERT_SIZE(perfpin_meta, 11280);
PERFPIN_ASSERT_SIZE(perfpin_health, 512);
PERFPIN_ASSERT_SIZE(perfpin_block, PERFPIN_BLOCK_SIZE);
PERFPIN_ASSERT_SIZE(perfpin_file_record, PERFPIN_RECORD_SIZE);
PERFPIN_ASSERT_SIZE(perfpin_elf_info, 136);
PERFPIN_ASSERT_SIZE(perfpin_cgroup_record, PERFPIN_RECORD_SIZE);
PERFPIN_ASSERT_SIZE(perfpin_process_record, 48);
PERFPIN_ASSERT_SIZE(perfpin_callers_record, PERFPIN_RECORD_SIZE);
PERFPIN_ASSERT_SIZE(perfpin_count_record, 56);
PERFPIN_ASSERT_SIZE(perfpin_sample, 32);
PERFPIN_ASSERT_SIZE(perfpin_cgroup_slot, 704);
PERFPIN_ASSERT_SIZE(perfpin_census, 64);
#endif

#endif /* PERFPIN_ABI_H */
