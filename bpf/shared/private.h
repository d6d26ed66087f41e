/* SPDX-License-Identifier: MIT */
/* Layouts that the programs share with the loader alone. */
#pragma once

#include <perfpin/abi.h>

#include "accounts.h"
#include "scale.h"
#include "unwind_table.h"

/*
 * The structs from here to slot_state are pinned, and an upgrade hands them to another release's
 * programs. Their layout is therefore frozen, like that of abi.h.
 */

struct control {
	__u64 generation; /* the commit word: only programs of this generation run */
	__u64 issued;	  /* the highest ever attached: a killed loader's number is never reused */
	__u64 successor;  /* the latest whose programs were all attached */
	struct perfpin_census census; /* the programs' copy */
	struct perfpin_cpus banks;    /* bank N belongs to the Nth of these */
	struct perfpin_meta meta;     /* the loader's copy, which no reader can have touched */
};

/* One bank's cursors. */
struct writer {
	__u64 profile_head;
	__u64 profile_lap; /* the position at which the ring last wrapped */
	__u64 samples_head;
	__u64 samples_slot;
	__u64 handover[PERFPIN_MAX_EVENTS]; /* see handover.h */
	__u64 tracer_running;		    /* see nesting.h */
	__u64 nested_samples;		    /* dropped, and not yet added to the bank's health */
	__u64 reserved[2];
};

#define CACHE_WAYS 4

/* Each way is 16 bits of a record's hash, then 48 bits of its position / 8. */
struct cache_set {
	__u64 ways[CACHE_WAYS];
};

/*
 * The programs' own record of a cgroup's slot. The slots of removed cgroups form a circular list
 * through slot 0.
 */
struct slot_state {
	__u64 ids[2]; /* the latest cgroup at this path and the one before, whose sockets may remain
		       */
	__u64 path_key;
	__u32 parent;
	__u32 older;
	__u32 newer;
	__u32 removed;
};

/* The index has a key for each id of a slot, and one for its path. */
#define KEYS_PER_SLOT 3

/* What the programs tell the agent, through its perf buffers: a word of these. */
enum notice {
	NOTICE_BINARY = 1 << 0, /* a file has got a record */
	NOTICE_WINDOW = 1 << 1, /* a window has closed */
	NOTICE_RING = 1 << 2,	/* half a ring has been written since the last such notice */
	NOTICE_CGROUP = 1 << 3, /* a cgroup has emptied, or has had an OOM kill */
};

PERFPIN_ASSERT_SIZE(slot_state, 40);
PERFPIN_ASSERT_SIZE(writer, 128);
PERFPIN_ASSERT_SIZE(cache_set, 32);

enum filter_field {
	FILTER_PID,
	FILTER_TID,
	FILTER_UID,
	FILTER_COMM, /* its first eight bytes */
	FILTER_COMM_REST,
	FILTER_CGROUP, /* FILTER_IN_SCOPE, then a bit for each pattern that the path matches */
	FILTER_CPU,
	FILTER_MODE, /* 1 in user mode */
	FILTER_PERIOD,
	FILTER_ADDRESS,
	FILTER_FIELDS,
};

#define FILTER_IN_SCOPE	     1ULL
#define FILTER_TESTS	     64
#define FILTER_ACCEPT	     FILTER_TESTS
#define FILTER_REJECT	     (FILTER_TESTS + 1)
#define FILTER_PATTERNS_SIZE 8192

/* Every comparison is this one: whether low <= (field & mask) <= low + span. */
struct filter_test {
	__u64 mask;
	__u64 low;
	__u64 span;
	__u8 field;
	__u8 on_true; /* a later test, FILTER_ACCEPT or FILTER_REJECT */
	__u8 on_false;
	__u8 reserved[5];
};

/* A monitor's scope and expression, compiled. */
struct filter {
	/* The scope's globs, each ended by NUL, then the expression's, each ended by a newline. */
	char patterns[FILTER_PATTERNS_SIZE];
	struct filter_test tests[FILTER_TESTS];
	__u64 prefixes; /* the bits of the patterns that end in '*' */
	__u32 test_count;
	__u32 fields_read; /* a bit for each */
	__u32 scope_size;
	__u32 patterns_size;
};

struct filter_input {
	__u64 fields[FILTER_FIELDS];
	__u64 next;
};

/* Room for struct scratch, which each bank has once per loaded set of programs. */
#define SCRATCH_SIZE (37 * 1024 - 256)

#define KNOWN_PROCESS_SIZE 592

/* The latest reading of a counter, from which the next delta is taken. */
struct baseline {
	struct reading reading;
	__u64 valid;
};

#define NO_BANK 0xffff

/* What the programs of one generation remember of cgroups. */
struct hints {
	__u64 outside[512]; /* ids that are outside the scope, tagged with a generation */
	__u64 moved_ns[64]; /* by pid: when a process last changed its cgroup */
};

struct event_settings {
	__u64 audited_period; /* see event_audited_period() */
	__u64 tracepoint_period;
	__u8 is_clock;
	__u8 exclude;	  /* enum perfpin_context */
	__u8 has_address; /* only page faults have one */
	__u8 reserved[5];
};

/*
 * These are constants to the verifier, which removes the code that they turn off. The loads remain,
 * so what each sample reads is kept together, from the filter's end on.
 */
struct sampler_settings {
	struct filter filter;
	struct perfpin_layout layout;
	__u64 generation;
	__u64 window_ns;
	__u64 kernel_text;
	__u64 kernel_text_size;
	__u64 code_mask; /* clears the authentication bits of a return address */
	__u32 unwind;
	__u8 page_shift;
	__u8 use_find_vma;
	__u8 kernel_max_depth;
	__u8 any_exclude; /* of any event */
	__u32 scaled;	  /* a bit for each counter that can be multiplexed */
	__u16 any_clock;
	__u16 has_modules;
	__u64 known_processes;	/* for each bank; a power of two */
	__u32 tick_ns;		/* the period of the kernel's timer tick */
	__u16 tracer_nests;	/* other programs can interrupt the tracepoint program */
	__u16 masks_interrupts; /* the tracepoint program disables interrupts */
	__u64 runtimes;		/* the RUNTIME_BIT()s of those that are on */
	__u32 app_labels;	/* whether the application's labels are read */
	__u32 no_mm_sequence;	/* acts as before Linux 6.4, for tests and benchmarks */
	struct event_settings events[PERFPIN_MAX_EVENTS];
	__u16 bank_of_cpu[PERFPIN_MAX_CPUS]; /* NO_BANK unless it is selected */
};

/* Helper numbers that no kernel has. The loader replaces calls of them with calls of kfuncs. */
#define CALL_LOCAL_IRQ_SAVE    0x70700001
#define CALL_LOCAL_IRQ_RESTORE 0x70700002

enum lookup_result {
	LOOKUP_FOUND,
	LOOKUP_NOT_CODE,
	LOOKUP_BUSY, /* the mappings were changing: no answer is better than a wrong one */
};

/* The context of the program that looks up one of the loader's own mappings. */
struct lookup_probe {
	__u64 address;
	__u64 start;
	__u64 end;
	__u64 page_offset;
	struct perfpin_file_id file;
	__u64 attributes; /* see read_file_attributes() */
};
