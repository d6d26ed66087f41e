/* SPDX-License-Identifier: MIT */
/* The programs' settings, maps and working memory. The loader sizes the maps. */
#pragma once

#include "core/common.h"
#include "core/expression.h"
#include "core/vma_lookup.h"

const volatile struct sampler_settings settings;

#define RECORD_WORDS (PERFPIN_RECORD_SIZE / 8)

/* A record being built. */
union draft {
	__u64 words[RECORD_WORDS];
	struct perfpin_record header;
	struct perfpin_file_record file;
	struct perfpin_cgroup_record cgroup;
	struct perfpin_process_record process;
	struct {
		struct perfpin_count_record count;
		struct perfpin_count_tallies tallies;
	};
};

/* Frames, innermost first. */
struct stack {
	__u64 frames[RECORD_WORDS];
	__u32 depth;
	__u32 end; /* enum perfpin_end */
};

/* Executable addresses [start, start + size), whose frames are address + to_frame. */
struct mapping {
	__u64 start;
	__u64 size;
	__u64 to_frame;
	struct unwind_table table;
};

#define CACHED_MAPPINGS 8

/* The mappings last used, and the state of the address space that they were found in. */
struct mapping_cache {
	__u64 mm;
	__u64 process_start_ns;
	__u64 exec_id;
	__u64 sequence;
	__u64 catalog_serial;
	__u64 oldest_file; /* position of the oldest file record that entries refer to */
	__u32 count;
	__u32 reusable; /* by a later sample */
	struct mapping entries[CACHED_MAPPINGS];
};

/* What a CPU remembers of a process from one of its samples to the next. */
struct known_process {
	/* A process record, and what it says. */
	__u64 position;
	__u64 oldest; /* of that and its cgroup's */
	__u64 cgroup_id;
	__u64 start_ns;
	__u64 pid;
	__u64 comm[2];
	struct mapping_cache mappings;
};

_Static_assert(sizeof(struct known_process) == KNOWN_PROCESS_SIZE, "change KNOWN_PROCESS_SIZE");

#define STACK_COPY_WORDS 256

/* A walk up the user stack. It lives here because the verifier does not track map values. */
struct walk {
	__u64 pc;	   /* of the next frame to store */
	__u64 fp;	   /* where its caller's frame pointer and return address are */
	__u64 floor;	   /* the stack pointer, and the least that fp can be */
	__u64 bx_at[2];	   /* [1] is where that register was last saved, or 0 */
	__u32 last_depth;  /* for walk_copy() to stop at */
	__u8 floor_is_sp;  /* exactly */
	__u8 is_innermost; /* or was interrupted by a signal: registers are this frame's */
	__u8 has_waited;   /* for the table of a file on the way */
	__u64 word;	   /* see stack_read() */
	__u64 registers[32];
	struct rule rule;
	struct mapping mapping;
	__u64 copy_start;
	__u64 copy_size; /* of the part in which a frame record can start */
	__u64 copy[STACK_COPY_WORDS];
};

#define PATH_DEPTH 64
#define NAME_SIZE  256

/* A path being written. A component is copied before it is known to fit, hence the slack. */
struct path_buffer {
	char text[PERFPIN_RECORD_SIZE + NAME_SIZE];
	__u32 length;
	__u32 depth;		 /* the components, for a cgroup those that fitted */
	__u64 names[PATH_DEPTH]; /* kernel addresses, innermost first */
	__u64 dentry;
	__u64 mount;
};

#define CACHED_CGROUPS 256

struct known_cgroup {
	__u64 id;
	__u64 bits; /* FILTER_CGROUP */
};

/* What one generation knows of one event on one CPU. */
struct event_state {
	__u64 event;	   /* struct perf_event *; 0 until its first sample */
	__u64 first_count; /* its count then */
	__u64 accounted;   /* samples seen or missed since; or a tracepoint's hits since its last */
	__u64 wary_beats;  /* how many more heartbeats until throttling is forgotten */
	__u64 wary_ns;	   /* of the latest sample while it is not */

	/* At the latest sample that read the counters. */
	__u64 counted_ns;
	__u64 task; /* struct task_struct *; 0 once another has been seen */
	__u64 task_start_ns;
	__u64 task_switches;
};

struct scratch {
	/* This sample. */
	__u32 bank;
	__u32 event;
	__u64 process; /* its index in processes */
	__u64 period;
	__u64 cgroup; /* struct cgroup * */
	__u64 cgroup_id;
	__u64 time_ns;
	__u64 horizon;	       /* records below this position are too old to refer to */
	struct user_regs regs; /* of a tracepoint */
	struct perfpin_deltas deltas;
	struct filter_input input;
	struct cgroup_match match;
	struct stack kernel;
	struct stack user;
	union draft draft;
	struct walk walk;
	struct lookup lookup;
	__u64 file_position; /* see intern_file() */
	struct path_buffer path;

	/* Carried over from earlier samples. */
	__u64 begun;
	__u64 notices; /* enum notice: not yet sent */
	__u64 noticed_ns;
	__u64 samples_due; /* the heads at which NOTICE_RING is */
	__u64 profile_due;
	__u64 beat_window;
	__u64 refreshed_ns; /* when a sample last brought the accounts up to date */
	struct event_state events[PERFPIN_MAX_EVENTS];
	__u64 window;
	__u64 window_end_ns;
	struct known_cgroup cgroups[CACHED_CGROUPS];
};

_Static_assert(sizeof(struct scratch) <= SCRATCH_SIZE, "raise SCRATCH_SIZE");

/* Readers map these. */
array_map(health, struct perfpin_health, BPF_F_MMAPABLE);
array_map(profile, struct perfpin_block, BPF_F_MMAPABLE);
array_map(samples, struct perfpin_sample, BPF_F_MMAPABLE);
array_map(deltas, __u64, BPF_F_MMAPABLE);
array_map(cgroups, struct perfpin_cgroup_slot, BPF_F_MMAPABLE);
array_map(census, struct perfpin_census, BPF_F_MMAPABLE);

/* Only the owner can open these, and no address or index is ever taken from the ones above. */
array_map(control, struct control, BPF_F_MMAPABLE);
array_map(writers, struct writer, 0);
array_map(cache, struct cache_set, 0);
array_map(places, struct slot_state, 0);
array_map(catalog, struct catalog_entry, BPF_F_MMAPABLE);
array_map(pool, __u64, BPF_F_MMAPABLE);
array_map(modules, struct module_text, BPF_F_MMAPABLE);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u32);
} slot_index SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} notices SEC(".maps"); /* by CPU; empty while there is no agent */

/* These belong to one generation, and last as long as its programs. */
array_map(scratch, struct scratch, 0); /* by bank, then one for whoever holds cgroup_mutex */
array_map(baselines, struct baseline, 0);
array_map(tenancies, struct cpu_account, 0);
array_map(rule_caches, struct rule_cache, 0);
array_map(processes, struct known_process, 0); /* by bank and pid */
array_map(hints, struct hints, 0);
array_map(rates, __u64, 0); /* by slot and counter: see rate_learn() */

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(map_flags, BPF_F_PRESERVE_ELEMS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} counters SEC(".maps"); /* by bank and counter */

static __always_inline struct known_process *known_process(const struct scratch *s)
{
	return array_at(&processes, s->process);
}

static __always_inline struct event_state *event_state(struct scratch *s)
{
	return &s->events[bounded(s->event, PERFPIN_MAX_EVENTS)];
}

static __always_inline __u32 this_bank(void)
{
	return settings.bank_of_cpu[bounded(bpf_get_smp_processor_id(), PERFPIN_MAX_CPUS)];
}

static __always_inline const volatile struct event_settings *event_settings(const struct scratch *s)
{
	return &settings.events[bounded(s->event, PERFPIN_MAX_EVENTS)];
}
