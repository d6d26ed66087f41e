/* SPDX-License-Identifier: MIT */
/* The programs' settings, maps and working memory. The loader sizes the maps. */
#pragma once

#include "core/common.h"
#include "core/cpython_state.h"
#include "core/event_state.h"
#include "core/expression.h"
#include "core/hotspot.h"
#include "core/runtime_stack.h"
#include "core/v8.h"
#include "core/vma_lookup.h"
#include "core/walk.h"

const volatile struct sampler_settings settings;

#define RECORD_WORDS (PERFPIN_RECORD_SIZE / 8)

/* A record being built. */
union draft {
	__u64 words[RECORD_WORDS];
	struct perfpin_record header;
	struct perfpin_file_record file;
	struct perfpin_cgroup_record cgroup;
	struct perfpin_process_record process;
	struct perfpin_labels_record labels;
	struct {
		struct perfpin_count_record count;
		struct perfpin_count_tallies tallies;
	};
};

/* Frames, innermost first. */
struct stack {
	__u32 depth;
	__u32 end; /* enum perfpin_end */
	__u64 frames[RECORD_WORDS];
};

/* A user stack that did not fit in a struct stack. */
struct deep_stack {
	/* The innermost frames in order, and then a ring of the latest ones. */
	__u64 frames[2 * PERFPIN_DEPTH_AT_EACH_END];
	__u32 sps[2 * PERFPIN_DEPTH_AT_EACH_END]; /* as in struct walk */
	__u32 walked; /* how many frames were found, or 0 if this sample's stack is not deep */
	__u32 end;    /* enum perfpin_end */
};

/* The search for a mapped file's ELF header, and what it has found. */
struct elf_reader {
	struct lookup lookup; /* of the mapping that has the header */
	union {
		struct elf64_header header;
		struct elf64_segment segment;
	};
	struct elf64_note note;
	struct perfpin_elf_info info;
	__u64 retry_ns[32]; /* by process and file: when to look for a missing header again */
};

#define PATH_DEPTH 64
#define NAME_SIZE  256

/* A path being written. There is room for one name more, which is copied before it is measured. */
struct path_buffer {
	char text[PERFPIN_RECORD_SIZE + NAME_SIZE];
	__u32 length;
	__u32 depth;		 /* how many components it has; of a cgroup, how many fitted */
	__u64 names[PATH_DEPTH]; /* kernel addresses, innermost first */
	__u64 dentry;
	__u64 mount;
};

#define CACHED_CGROUPS 256

struct known_cgroup {
	__u64 id;
	__u64 bits; /* FILTER_CGROUP */
};

/* The sample that is being taken. */
struct sample {
	__u32 bank;
	__u32 event;
	__u64 process; /* its index in the processes map */
	__u64 period;
	__u64 cgroup; /* struct cgroup * */
	__u64 cgroup_id;
	__u64 time_ns;
	__u64 horizon; /* records below this position are too old to refer to */
	__s64 runtime; /* enum runtime_kind, of the user stack */
	__u64 labels;  /* ref of the record of the application's labels, or 0 */
	struct stack kernel;
	struct stack user;
	struct user_regs regs; /* of a tracepoint */
	struct perfpin_deltas deltas;
};

struct filter_state {
	struct filter_input input;
	struct cgroup_match match;
	struct known_cgroup cgroups[CACHED_CGROUPS];
};

struct unwinder {
	struct walk walk;
	struct lookup lookup;
	struct runtime runtime;
	struct runtime_mapping runtime_mapping; /* the latest that was looked at */
};

/* The record that is being built, before it is looked up or appended. */
struct builder {
	union draft draft;
	__u64 file_position; /* the result of intern_file() */
	struct path_buffer path;
};

/* What each sample leaves for the next. */
struct cpu_state {
	__u64 begun;	   /* whether this generation has run on this CPU yet */
	__u64 notices;	   /* enum notice: those that are not yet sent */
	__u64 noticed_ns;  /* when the last were sent */
	__u64 samples_due; /* NOTICE_RING is sent when either ring's head gets this far */
	__u64 profile_due;
	__u64 beat_window;  /* the window of the latest heartbeat */
	__u64 refreshed_ns; /* when a sample last brought the accounts up to date */
	__u64 window;
	__u64 window_end_ns;
	struct known_cgroup cgroup; /* of the latest sample */
	struct event_state events[PERFPIN_MAX_EVENTS];
};

/*
 * One CPU's working memory, which is too large for the BPF stack. A function that needs one part
 * takes that part.
 */
struct scratch {
	struct sample sample;
	struct cpu_state cpu;
	struct unwinder unwinder;
	struct builder builder;
	struct filter_state filter;

	/* Most samples do not touch these. */
	struct elf_reader elf;
	struct deep_stack deep;
	struct runtime_stack runtime;
	struct cpython_state cpython;
	struct hotspot hotspot;
	struct v8_state v8;
};

_Static_assert(sizeof(struct scratch) <= SCRATCH_SIZE, "raise SCRATCH_SIZE");

/* Readers map these. */
array_map(health, struct perfpin_health, BPF_F_MMAPABLE);
array_map(profile, struct perfpin_block, BPF_F_MMAPABLE);
array_map(samples, struct perfpin_sample, BPF_F_MMAPABLE);
array_map(deltas, __u64, BPF_F_MMAPABLE);
array_map(cgroups, struct perfpin_cgroup_slot, BPF_F_MMAPABLE);
array_map(census, struct perfpin_census, BPF_F_MMAPABLE);

/* Only the owner can open these. The programs take no address or index from the maps above. */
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

static __always_inline struct known_process *known_process(const struct sample *sample)
{
	return array_at(&processes, sample->process);
}

static __always_inline struct event_state *event_state(struct scratch *s)
{
	return &s->cpu.events[bounded(s->sample.event, PERFPIN_MAX_EVENTS)];
}

static __always_inline __u32 this_bank(void)
{
	return settings.bank_of_cpu[bounded(bpf_get_smp_processor_id(), PERFPIN_MAX_CPUS)];
}

static __always_inline const volatile struct event_settings *
event_settings(const struct sample *sample)
{
	return &settings.events[bounded(sample->event, PERFPIN_MAX_EVENTS)];
}
