/* SPDX-License-Identifier: MIT */
/* The inside of a reader, for this folder and for the tests' fake monitor only. */
#pragma once

#include "base/dict.h"
#include "reader/exits.h"
#include "reader/handoff.h"
#include "reader/reader.h"
#include "reader/symbols.h"

union record {
	__u64 words[PERFPIN_RECORD_SIZE / 8];
	struct perfpin_record header;
	struct perfpin_file_record file;
	struct perfpin_cgroup_record cgroup;
	struct perfpin_process_record process;
	struct perfpin_labels_record labels;
	struct perfpin_callers_record callers;
	struct perfpin_runtime_record runtime;
	struct perfpin_exit_record exit;
	struct perfpin_name_record name;
	struct {
		struct perfpin_count_record count;
		struct perfpin_count_tallies tallies;
	};
};

/* A file record that has been decoded. Positions are never reused, so this cannot go stale. */
struct known_file {
	__u64 position;
	__u32 bank;
	const struct perfpin_file *file;
};

struct known_function {
	__u64 position;
	__u32 bank;
	const struct perfpin_function *function;
};

/* Positions with this bit are in the copy of the task iterator's ring. */
#define THREAD_POSITIONS (1ULL << 63)

struct thread_source {
	struct perfpin_block *ring; /* PERFPIN_THREAD_BLOCKS of them, or NULL */
	__u64 ranges;		    /* how many ranges of positions have been used */
	int link;		    /* of a monitor that has no pins */
	bool has_link;
};

struct perfpin_reader {
	struct mapped_array maps[SHARED_MAPS]; /* a snapshot has only meta, cgroups and census */
	struct mapped_array history[HISTORY_MAPS]; /* see history_read_info() */
	struct snapshot *snapshot;
	struct agent agent;
	struct thread_source threads;
	char *socket;
	char *cache;
	bool gives_deep_stacks;
	bool gives_runtime_frames;

	enum perfpin_store store;
	__u64 store_started_ns;		       /* if that was later than the monitor; else 0 */
	char *directory;		       /* where to look for the stores' pins, or NULL */
	struct perfpin_reader *stores[STORES]; /* the others that have been opened through this */

	/* Checked once against the maps' sizes; later copies of meta cannot change them. */
	struct perfpin_layout layout;
	__u64 window_ns;
	__u32 last_generation;	      /* before the monitor stopped */
	__u32 cpus[PERFPIN_MAX_CPUS]; /* by bank */

	__u64 clock_ns; /* the latest result of host_now_ns(), which is too slow for each record */

	struct perfpin_reader *visited_store; /* whose exits or threads are being visited */

	__u64 files_epoch;  /* see reader_files_epoch(); 0 until that is called */
	struct dict files;  /* by id and path */
	struct dict images; /* by id, for the files that have a build id */
	struct known_file known_files[256];
	struct dict functions; /* by language, first line, name and file */
	struct known_function known_functions[2048];
	const struct perfpin_file *anon; /* the file of the latest JIT frame */

	/* The public functions return pointers to these. */
	struct perfpin_meta meta;
	struct perfpin_bank bank;
	struct perfpin_census census;
	struct perfpin_entry entry;
	struct perfpin_frame kernel_frames[PERFPIN_MAX_DEPTH];
	struct perfpin_frame user_frames[PERFPIN_MAX_USER_DEPTH];
	struct frame_indices frame_indices; /* of those two, in a snapshot */
	struct perfpin_runtime_frame runtime_frames[PERFPIN_MAX_USER_DEPTH];
	char runtime_name[PERFPIN_RUNTIME_NAME_SIZE + 1];
	struct perfpin_tally tallies[PERFPIN_MAX_COUNTERS];
	struct decoded_labels labels;
	union record cgroup;
	union record details;
	char comm[PERFPIN_COMM_SIZE + 1];
};

/* Checks that maps hold a monitor. The reader owns them from then on, even if this fails. */
int reader_adopt(struct mapped_array maps[SHARED_MAPS], struct perfpin_reader **ret);

/* reader.c, for store_open.c. */
struct perfpin_reader *reader_new(void);
int reader_take_layout(struct perfpin_reader *reader);
int reader_check_shapes(struct perfpin_reader *reader, size_t maps);

/* Whether an error of perfpin_reader_open() can end when a monitor or the agent is started. */
static inline bool monitor_may_come(int err)
{
	return err == -ENOENT || err == -ENOMSG || err == -EAGAIN || err == -ECONNREFUSED ||
	       err == -ECONNRESET || err == -EPIPE || err == -ETIMEDOUT;
}

/* Like perfpin_reader_reopen(), but returns -EALREADY if the name still has the same monitor. */
int reader_reopen(struct perfpin_reader *reader, struct perfpin_reader **ret);

/* The reader owns the snapshot from then on, even if this fails. */
int reader_adopt_snapshot(struct snapshot *snapshot, struct perfpin_reader **ret);

/* store_open.c. Opens the stores that have descriptors among perfpin_reader_opts.fds. */
int reader_open_given_stores(struct perfpin_reader *reader, const int *fds, size_t count);

/* Turns a copy of the monitor's meta into the store's. */
void store_derive_meta(const struct perfpin_reader *reader, struct perfpin_meta *meta);

int reader_cache_directory(struct perfpin_reader *reader, char directory[static PATH_MAX]);

/* Copies word by word, because memcpy() may tear a counter that is being incremented. */
static inline void copy_words(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size / sizeof(__u64); i++) {
		__u64 word = __atomic_load_n((const __u64 *)from + i, __ATOMIC_RELAXED);

		memcpy((char *)to + i * sizeof(word), &word, sizeof(word));
	}
}

static inline const struct perfpin_health *shared_health(const struct perfpin_reader *reader,
							 __u32 bank)
{
	return (const struct perfpin_health *)reader->maps[PERFPIN_MAP_HEALTH].base + bank;
}

/* ring.c. -ESTALE means that the data was overwritten, or was never valid. */

__u64 profile_head(const struct perfpin_reader *reader, __u32 bank);
__u64 samples_head(const struct perfpin_reader *reader, __u32 bank);

int ring_read_block_header(const struct perfpin_reader *reader, __u32 bank, __u64 position,
			   struct perfpin_block_header *ret);
int ring_read_record(const struct perfpin_reader *reader, __u32 bank, __u64 position,
		     union record *ret);

/*
 * Copies up to count samples from *position on, after moving it past any that are overwritten.
 * Returns how many.
 */
size_t ring_read_samples(const struct perfpin_reader *reader, __u32 bank, __u64 *position,
			 __u64 end, struct perfpin_sample *samples, size_t count);

int ring_read_deltas(const struct perfpin_reader *reader, __u32 bank, __u64 position,
		     struct perfpin_deltas *ret);

/* bank.c. Returns the time from which the bank's counts have every sample. */
__u64 profile_since(const struct perfpin_reader *reader, __u32 bank);

/* counts.c. Adds up the bank's samples in the windows that start at from_ns or later. */
__u64 count_samples_since(struct perfpin_reader *reader, __u32 bank, __u64 from_ns);

/* Visits the counts by the window in which they were stored, so that no wait is split. */
int counts_visit_stored(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			perfpin_visit_fn visit, void *context);

/* snapshot_rows.c */
int snapshot_visit_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			  perfpin_visit_fn visit, void *context);
int snapshot_visit_samples(struct perfpin_reader *reader, __u64 *position, __u64 from_ns,
			   perfpin_visit_fn visit, void *context);
int snapshot_visit_threads(struct perfpin_reader *reader, perfpin_thread_fn visit, void *context);

/* decode.c. Fills reader->entry from a count record and all that it refers to. */
int decode_count(struct perfpin_reader *reader, __u32 bank, __u64 position,
		 const union record *record);

/* waits.c. Visits a record's part in each window that starts in [from_ns, to_ns). */
int wait_visit_windows(struct perfpin_reader *reader, __u32 bank, __u64 position,
		       const union record *record, __u64 from_ns, __u64 to_ns,
		       perfpin_visit_fn visit, void *context);

/* Gives reader->entry the details of one wait. */
int wait_decode_sample(struct perfpin_reader *reader, const union record *record,
		       const struct perfpin_sample *sample);

/* Gives reader->entry the deltas of one sample, in place of its count record's tallies. */
int decode_deltas(struct perfpin_reader *reader, __u32 bank, __u64 position);
