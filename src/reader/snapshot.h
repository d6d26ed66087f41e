/* SPDX-License-Identifier: MIT */
/*
 * The snapshot format, version 1: a header, then one zlib stream of sections. These layouts are
 * released and frozen: new data goes in a new type of section. docs/snapshots.md has the rules.
 */
#pragma once

#include "base/image.h"
#include "reader/labels.h"
#include "reader/pins.h"
#include "reader/snapshot_runtimes.h"

#define SNAPSHOT_MAGIC	 "PERFSNAP"
#define SNAPSHOT_VERSION 1

struct snapshot_header {
	char magic[8]; /* magic and version keep their place in every version */
	__u32 version;
	__u32 header_crc; /* of what follows in this header */
	__u64 packed_size;
	__u64 unpacked_size;
	__u32 packed_crc;
	__u32 reserved;
	struct perfpin_snapshot of;
};

/* Each section is an array, and comes at most once. */
enum section {
	SECTION_META = 1,
	SECTION_ONLINE, /* a struct perfpin_cpus */
	SECTION_BANKS,
	SECTION_CENSUS,
	SECTION_CGROUPS,
	SECTION_STRINGS, /* referred to by offset; the first is empty, and stands for none */
	SECTION_FILES,
	SECTION_FRAMES,
	SECTION_STACKS, /* words of 32 bits: a depth, then that many frames */
	SECTION_PROCESSES,
	SECTION_COUNTS,
	SECTION_COUNT_TALLIES, /* layout.counters for each row */
	SECTION_SAMPLES,       /* merged by time */
	SECTION_SAMPLE_TALLIES,
	SECTION_CURSOR,	      /* saved at to_ns */
	SECTION_IMAGES,	      /* one for each file */
	SECTION_DEEP_STACKS,  /* in order of their stacks */
	SECTION_OUTER_FRAMES, /* words of 32 bits: a frame, or SNAPSHOT_OMITTED_FRAMES */
	SECTION_UNNAMED,
	SECTION_WAITS, /* each of these three is a whole snapshot of that store, header and all */
	SECTION_EXITS,
	SECTION_MEMORY,
	SECTION_DETAILS, /* words of 64 bits: a size in bytes, then that much of details */
	SECTION_THREADS, /* rows, in a tenant's snapshot of waits. 25 is kept for their tallies */
	SECTION_RUNTIME_STACKS = 28, /* in order of their stacks */
	SECTION_RUNTIME_FRAMES,
	SECTION_RUNTIME_FUNCTIONS,
	SECTION_CGROUP_STATS = 40, /* these three are in the order of enum history_map */
	SECTION_HISTORY_INFO,
	SECTION_HISTORY,	 /* words of 64 bits: the rows */
	SECTION_CONTAINERS = 44, /* text, as in the symbol cache */
	SECTION_PROCESS_LABELS,	 /* in order of their processes */
	SECTION_LABELS,
	SECTION_END_OF_COUNTS = 48, /* empty; what follows it is not needed to read the counts */
	SECTIONS,
};

#define SECTION_OF_STORE(store) (SECTION_WAITS + (store)-PERFPIN_STORE_WAITS)

struct section_header {
	__u32 type;
	__u32 element_size;
	__u64 count;
};

struct snapshot_file {
	struct perfpin_file_id id;
	__u32 path;
	__u32 reserved;
};

struct snapshot_frame {
	__u64 offset;
	__u32 kind;
	__u32 file;
	__u32 symbol;
	__u32 was_interrupted; /* then the symbol is that of offset + 1 */
};

/*
 * The rest of a user stack of more than PERFPIN_MAX_DEPTH frames. Its rows say
 * PERFPIN_END_TOO_DEEP, for readers that do not know this section.
 */
struct snapshot_deep_stack {
	__u32 stack; /* where its innermost frames are in SECTION_STACKS */
	__u32 first; /* where the others are in SECTION_OUTER_FRAMES */
	__u32 count;
	__u32 end; /* enum perfpin_end, of the whole stack */
};

#define SNAPSHOT_OMITTED_FRAMES UINT32_MAX

/* The bounds of a function that has no symbol, by which reports merge its frames. */
struct snapshot_unnamed {
	__u64 start; /* an offset in the file */
	__u32 size;
	__u32 file;
};

#define SNAPSHOT_MAX_DETAILS 4096 /* bytes for one row */

struct snapshot_process {
	__u64 start_ns;
	__u32 pid;
	__u32 comm;
	__u32 cgroup;
	__u32 details; /* 1 + where its rows' details are in SECTION_DETAILS, or 0 */
};

/* A count or a single sample. A row whose count is 0 is a loss, of as many samples as its weight. */
struct snapshot_row {
	__u64 time_ns;
	__u32 process;
	__u32 kernel_stack;
	__u32 user_stack;
	__u32 tid;
	__u32 cpu;
	__u8 event;
	__u8 kernel_end;
	__u8 user_end;
	__u8 marks;
	__u64 count;
	__u64 weight;
	__u64 charged;
	__u64 interval_ns;
};

/* The details of a row in SECTION_THREADS. */
struct snapshot_thread {
	__u32 state; /* enum perfpin_thread_state */
	__u32 reserved;
	__u64 waited_ns[PERFPIN_WAIT_STATES];
};

PERFPIN_ASSERT_SIZE(snapshot_header, 512);
PERFPIN_ASSERT_SIZE(perfpin_bank, 528);
PERFPIN_ASSERT_SIZE(snapshot_row, 64);
PERFPIN_ASSERT_SIZE(image, 304);

extern const __u32 section_element_sizes[SECTIONS];

__u32 snapshot_header_crc(const struct snapshot_header *header);

/* Reads and checks the header alone. Errors are as for perfpin_reader_open(). */
int snapshot_read_header(FILE *file, struct snapshot_header *ret);

/* A snapshot in memory, with every reference in it checked, and SECTION_UNNAMED in order of file
 * and start. */
struct snapshot {
	struct perfpin_snapshot of;
	struct mapped_array sections[SECTIONS];
	struct perfpin_file *files;
	struct perfpin_function *functions;
	bool has_only_counts;
};

int snapshot_load(const char *path, struct snapshot **ret);

/* Closes the file, which is NULL if it could not be opened. */
int snapshot_load_file(FILE *file, struct snapshot **ret);

/*
 * Like snapshot_load(), but may leave out the single samples, the cgroups and the stores. It does
 * not if the counts have JIT frames without a name, because single samples can name those.
 */
int snapshot_load_counts(const char *path, struct snapshot **ret);
bool snapshot_has_unnamed_jit_frame(const struct snapshot *snapshot);

/* Unpacks the snapshot of a store from within another. Returns -ENOMSG if there is none. */
int snapshot_load_store(const struct snapshot *outer, enum perfpin_store store,
			struct snapshot **ret);
void snapshot_free(struct snapshot *snapshot);

#define SECTION(snapshot, name, type) ((type *)(snapshot)->sections[SECTION_##name].base)
#define COUNT_OF(snapshot, name)      ((snapshot)->sections[SECTION_##name].entries)
