/* SPDX-License-Identifier: MIT */
/*
 * Reading a perfpin monitor or snapshot. Reading a monitor needs no privilege, consumes nothing and
 * goes through mmap alone. The library prints nothing and trusts nothing in the maps.
 *
 * Functions return 0 or a negative errno, and write their outputs only on success. A reader and
 * its cursors belong to one thread at a time. Times are the host's CLOCK_BOOTTIME.
 */
#ifndef PERFPIN_H
#define PERFPIN_H

#include <stddef.h>

#include <perfpin/abi.h>
#include <perfpin/counters.h>
#include <perfpin/exits.h>
#include <perfpin/history.h>
#include <perfpin/labels.h>
#include <perfpin/runtimes.h>
#include <perfpin/stores.h>
#include <perfpin/threads.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFPIN_VERSION "1.3.0"

#define PERFPIN_DEFAULT_ROOT  "/run/perfpin"
#define PERFPIN_DEFAULT_NAME  "default"
#define PERFPIN_DEFAULT_CACHE "/var/cache/perfpin"

#define PERFPIN_MAX_SNAPSHOT_SIZE (512ULL << 20)

struct perfpin_reader;
struct perfpin_cursor;

enum perfpin_map {
	PERFPIN_MAP_META,
	PERFPIN_MAP_HEALTH,
	PERFPIN_MAP_PROFILE,
	PERFPIN_MAP_SAMPLES,
	PERFPIN_MAP_DELTAS,
	PERFPIN_MAP_CGROUPS,
	PERFPIN_MAP_CENSUS,
};

/*
 * Gives user stacks of up to PERFPIN_MAX_USER_DEPTH frames, which may hold a PERFPIN_FRAME_OMITTED.
 * Without this flag they stop after PERFPIN_MAX_DEPTH frames, with PERFPIN_END_TOO_DEEP.
 */
#define PERFPIN_READ_DEEP_STACKS 1

/* Fills in perfpin_entry.runtime, which is otherwise zeros. */
#define PERFPIN_READ_RUNTIME_FRAMES 2

struct perfpin_reader_opts {
	size_t size;	  /* sizeof this struct, as the caller compiled it */
	const char *root; /* NULL selects $PERFPIN_ROOT, else PERFPIN_DEFAULT_ROOT */
	const char *name; /* NULL selects PERFPIN_DEFAULT_NAME */
	const int *fds;	  /* instead of a name: the maps, by enum perfpin_map; not kept */
	size_t fd_count;
	const char *socket;   /* instead of a root: the agent to ask for the maps */
	const char *snapshot; /* instead of a monitor: a file */
	const char *cache;    /* NULL selects $PERFPIN_CACHE, else the monitor's own */
	__u64 flags;	      /* any of PERFPIN_READ_* */
	__u64 store;	      /* enum perfpin_store: whose entries the reader gives */
};

/*
 * Where fds has the health, profile or samples map of a store other than the sampler's. They follow
 * the monitor's own maps. Give -1 for those of a store that is left out.
 */
#define PERFPIN_STORE_MAP(store, map) (PERFPIN_MAP_CENSUS + 3 * ((store)-1) + (map))

/*
 * -ENOMSG: the monitor or snapshot does not have that store.
 * -ENOENT: no such monitor. -EACCES: not in its readers group. -EPROTO: another ABI version.
 * -EBADMSG: not a monitor's maps. -EINVAL: not a monitor's name, or an unknown flag. With fds or a
 * socket, bpf() is not called; -ECONNREFUSED: no agent listens there.
 *
 * The socket for tenants gives the reader of a snapshot, of the caller's cgroups up to now. Unlike
 * a file, it also has their threads. -EBUSY: the tenant has too many requests.
 *
 * For a snapshot, -EMEDIUMTYPE: some other file. -ENODATA: truncated. -EBADMSG: corrupt. -EPROTO:
 * of a later version. -EFBIG: it would unpack to more than PERFPIN_MAX_SNAPSHOT_SIZE.
 */
PERFPIN_API int perfpin_reader_open(const struct perfpin_reader_opts *opts,
				    struct perfpin_reader **ret);
PERFPIN_API void perfpin_reader_close(struct perfpin_reader *reader);

/*
 * Opens the monitor that has taken the name since reader's own was stopped, with the same options.
 * reader stays open, so that the rest of its samples can be read first. -EAGAIN: no other monitor
 * has the name, or the store, yet. -EOPNOTSUPP: reader was not opened by name.
 */
PERFPIN_API int perfpin_reader_reopen(struct perfpin_reader *reader, struct perfpin_reader **ret);

/*
 * Lists the monitors at opts' root or socket. Begin with an empty name, which each call replaces
 * with the next. Returns -ENOENT after the last.
 */
PERFPIN_API int perfpin_next_monitor(const struct perfpin_reader_opts *opts,
				     char name[PERFPIN_NAME_SIZE]);

/*
 * The monitor's description as it is now, valid until the next call. An upgrade changes its
 * generation, and `stop` makes that 0; what was recorded stays readable.
 */
PERFPIN_API const struct perfpin_meta *perfpin_reader_meta(struct perfpin_reader *reader);

#define PERFPIN_SNAPSHOT_LEFTOVERS 1 /* it also has the samples that survived from before from_ns */

/* Which monitor, time and selection a snapshot holds. */
struct perfpin_snapshot {
	__u64 from_ns; /* it has every sample between these two */
	__u64 to_ns;
	__u64 started_ns; /* with boot_id and name, tells one monitor from another */
	__s64 epoch_offset_ns;
	char boot_id[40];
	char name[PERFPIN_NAME_SIZE];
	char reason[16]; /* "snapshot", "archive", "oom", "exit", "view" or "burst" */
	__u64 flags;
	__u64 selection; /* 0, or a hash of the cgroups, processes and event that it is limited to */
	__u64 taken_ns;	 /* the time of its health and its cgroups' accounts */
	__u64 reason_ns; /* of the "oom" or "exit" */
	__u64 window_ns;
	__u64 samples_since_ns; /* from when it has every single sample too */
	__u64 later[2];
	char selectors[256]; /* what selection is a hash of, as flags; cut with "..." if need be */
};

/* Returns NULL if the reader is of a live monitor. */
PERFPIN_API const struct perfpin_snapshot *perfpin_reader_snapshot(struct perfpin_reader *reader);

struct perfpin_bank {
	struct perfpin_health health;
	__u64 profile_since_ns; /* every sample from then on is still in the counts */
	__u64 samples_since_ns; /* ... and in the flight recorder */
};

/* index is below layout.banks. The result is valid until the next call. */
PERFPIN_API const struct perfpin_bank *perfpin_reader_bank(struct perfpin_reader *reader,
							   __u32 index);

/* Returns the number of dropped samples, whatever their cause. */
PERFPIN_API __u64 perfpin_dropped(const struct perfpin_health *health);

/* A later release can add to these. */
enum perfpin_problem {
	PERFPIN_PROBLEM_STOPPED,
	PERFPIN_PROBLEM_SILENT_CPU,	  /* is online, and not measured */
	PERFPIN_PROBLEM_ADDED_CPU,	  /* has no bank */
	PERFPIN_PROBLEM_RECREATED_CGROUP, /* with kernel_scope, it is not measured */
	PERFPIN_PROBLEM_THROTTLED,
	PERFPIN_PROBLEM_OLDER_PROGRAMS,
	PERFPIN_PROBLEM_DROPS,
	PERFPIN_PROBLEM_UNWIND_TABLES, /* most of the latest stacks are cut off for lack of one */
};

/* message names the cause and the fix, for a person. It can hold the raw bytes of a cgroup's path. */
typedef int (*perfpin_problem_fn)(enum perfpin_problem problem, const char *message, void *context);

/*
 * Visits each problem for which `perfpin status --check` fails. A monitor with none is healthy.
 * Call it on a reader of PERFPIN_STORE_SAMPLES, which checks the other stores too.
 */
PERFPIN_API int perfpin_reader_check(struct perfpin_reader *reader, perfpin_problem_fn visit,
				     void *context);

/* Stands for a process's code that has no file, with its pid for inode and its start for mtime_ns. */
#define PERFPIN_ANON_DEVICE 0xffffffffU

/* There is one for each identity and path. It is valid until the reader is closed, or forgets it. */
struct perfpin_file {
	struct perfpin_file_id id;
	const char *path;
	const char *build_id; /* in hexadecimal, or NULL. A later entry may bring it */
};

/*
 * Frees every struct perfpin_file that the reader has given out. They add up as binaries and JIT
 * processes come and go, so a reader that runs for long calls this now and then, between reads.
 */
PERFPIN_API void perfpin_reader_forget_files(struct perfpin_reader *reader);

struct perfpin_frame {
	const struct perfpin_file *file; /* of a PERFPIN_FRAME_FILE or _ANON */
	__u64 offset;			 /* or the address of a PERFPIN_FRAME_ANON */
	enum perfpin_frame_kind kind;
	const char *symbol; /* from a snapshot, not demangled; else NULL */
};

/*
 * Opens the functions of a file, or for NULL the kernel's, in the format of docs/layout.md. Returns
 * a descriptor. -ENOENT until `perfpin sync` or the agent has cached that file's symbols.
 * <perfpin/symbolizer.h> reads these tables for you.
 */
PERFPIN_API int perfpin_reader_symbols(struct perfpin_reader *reader,
				       const struct perfpin_file *file);

struct perfpin_stack {
	const struct perfpin_frame *frames; /* innermost first */
	__u32 depth;
	enum perfpin_end end;
};

/* A function in an interpreter or a VM. Like a file, it is valid until the reader forgets files. */
struct perfpin_function {
	const char *name; /* qualified, as in "Queue.get" or "java.util.HashMap.get" */
	const char *file; /* as the runtime has it; empty if it has none */
	__u32 first_line; /* or 0 */
	enum perfpin_language language;
};

struct perfpin_runtime_frame {
	const struct perfpin_function *function; /* NULL if it is not known */
	__u32 line;				 /* that is running, or 0 */
	/*
	 * The index of the user frame that runs it: in one stack it comes just before that frame.
	 * If the user stack ends before that frame, this is its depth. No caller has a lower place.
	 */
	__u16 place;
	__u16 flags; /* enum perfpin_runtime_flag */
};

struct perfpin_runtime_stack {
	const char *name; /* such as "CPython 3.12"; NULL with PERFPIN_RUNTIME_ABSENT */
	const struct perfpin_runtime_frame *frames; /* innermost first */
	__u32 depth;				    /* up to PERFPIN_MAX_USER_DEPTH */
	enum perfpin_language language;
	enum perfpin_runtime_end end;
};

/* One sample, or the samples of a window that agree in everything else. Names are raw bytes. */
struct perfpin_entry {
	__u64 time_ns; /* of the sample, or the start of the window */
	__u64 count;
	__u64 weight; /* the sum of the periods: events, or nanoseconds of a clock */
	/* If not 0, this many samples of cpu are missing from time_ns on, and no more is set. */
	__u64 lost;
	__u64 process_start_ns;
	__u32 cpu;
	__u32 pid;
	__u32 tid;   /* 0 in a window's entry */
	__u32 event; /* index in perfpin_config.events */
	const char *comm;
	const char *cgroup;
	struct perfpin_stack kernel;
	struct perfpin_stack user;

	/*
	 * One for each of layout.counters; ns is 0 if it was not measured. A sample has its deltas
	 * even if it is marked. A window's entry has the sums over its charged samples.
	 */
	const struct perfpin_tally *counters;
	__u64 charged;	   /* of count, those whose deltas belong to this stack */
	__u64 interval_ns; /* that a sample's deltas span */
	__u32 marks;	   /* of a sample: enum perfpin_mark */
	const struct perfpin_file *executable; /* NULL if it is not known, as in a snapshot */
	const void *details; /* what the store adds to an entry, aligned to 8 bytes; or NULL */
	size_t details_size;
	struct perfpin_runtime_stack runtime; /* with PERFPIN_READ_RUNTIME_FRAMES */
	const struct perfpin_label *labels;   /* the application's, in order of their keys */
	size_t label_count;
};

/*
 * entry is valid during the call, or until the visitor itself iterates over the same reader.
 * Anything but 0 ends the iteration and becomes its result.
 */
typedef int (*perfpin_visit_fn)(const struct perfpin_entry *entry, void *context);

/*
 * Visits the counts of the windows that start in [from_ns, to_ns), the open one included. Its
 * counts still grow, so to get each sample once, use <perfpin/counts.h>.
 */
PERFPIN_API int perfpin_reader_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
				      perfpin_visit_fn visit, void *context);

/* What a thread is doing. */
struct perfpin_thread {
	/*
	 * Its names and stacks. time_ns is when it was looked at, and weight how long it had been
	 * in its state. If lost is set, a thread could not be read.
	 */
	const struct perfpin_entry *entry;
	enum perfpin_thread_state state;
	/* By enum perfpin_wait_state: its time off the CPU that is not yet in the store of waits. */
	const __u64 *waited_ns;
};

typedef int (*perfpin_thread_fn)(const struct perfpin_thread *thread, void *context);

/*
 * Visits each thread in the monitor's scope, as it is now. Unlike the other calls, this runs a BPF
 * program on the caller's CPU time. Without a socket it sees only the caller's pid namespace.
 *
 * -ENOMSG: the monitor does not record waits, or the reader is of a snapshot or of descriptors.
 * -ESHUTDOWN: it has stopped. -EBUSY: other readers left it no working memory for 30 seconds.
 * -EAGAIN: it was upgraded during each of several attempts.
 */
PERFPIN_API int perfpin_reader_threads(struct perfpin_reader *reader, perfpin_thread_fn visit,
				       void *context);

/* A process that ended by a signal, or with a status other than 0. */
struct perfpin_exit {
	/* Its count includes the earlier repeats in the interval that are no longer known singly. */
	const struct perfpin_entry *entry;
	const struct perfpin_exit_details *details;
	const char *oom_cgroup; /* the one whose limit was reached, or NULL */
};

typedef int (*perfpin_exit_fn)(const struct perfpin_exit *exit, void *context);

/* Visits the exits in [from_ns, to_ns), in no set order. -ENOMSG if exits are not recorded. */
PERFPIN_API int perfpin_reader_exits(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
				     perfpin_exit_fn visit, void *context);

/* A cgroup path in the monitor's scope, with the usage of every cgroup that has had it. */
struct perfpin_cgroup {
	const char *path;
	const struct perfpin_cgroup_slot *slot; /* its times, and what it used itself */
	const struct perfpin_usage *total;	/* with all descendants, removed ones too */
	__u32 depth;				/* 0 if its parent is outside the scope */
	__u32 measured;				/* a bit for each counter of total that is known */
	__u32 selected; /* else an upgrade has left it out; or without slot->was_selected, it is an
			   ancestor of the scope, and total has only descendants that have no slot */
	const struct perfpin_pressure *pressure; /* like total */
	const struct perfpin_pressure *own_pressure;
	const struct perfpin_memory *memory; /* of a removed cgroup, only the peak is known */
};

/* Valid until the next call. */
PERFPIN_API const struct perfpin_census *perfpin_reader_census(struct perfpin_reader *reader);

typedef int (*perfpin_cgroup_fn)(const struct perfpin_cgroup *cgroup, void *context);

/*
 * Visits the cgroups by name, each before its children. No total ever falls, and none has a removed
 * descendant twice. -EAGAIN if cgroups come and go too fast to be copied.
 */
PERFPIN_API int perfpin_reader_cgroups(struct perfpin_reader *reader, perfpin_cgroup_fn visit,
				       void *context);

/*
 * Does the same for the windows that start in [from_ns, to_ns), and the cgroups that existed in
 * them. The totals, in slot too, are those of that time, and memory is as it was last read in it.
 * This and the next two return -ENODATA if the monitor or snapshot has no history.
 */
PERFPIN_API int perfpin_reader_cgroups_between(struct perfpin_reader *reader, __u64 from_ns,
					       __u64 to_ns, perfpin_cgroup_fn visit, void *context);

/* If row->slot is 0, the row is of a descendant of path that has lost its slot. */
typedef int (*perfpin_history_fn)(const char *path, const struct perfpin_history_row *row,
				  void *context);

/* Visits the rows of those windows, oldest first. A cgroup may have several rows in one window. */
PERFPIN_API int perfpin_reader_history(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
				       perfpin_history_fn visit, void *context);

/* Gives the time from which the history is complete. */
PERFPIN_API int perfpin_reader_history_since(struct perfpin_reader *reader, __u64 *ret_ns);

/*
 * Opens a cursor over the single samples, at the first from from_ns on. If that sample has been
 * overwritten, the first loss can begin earlier: at the start of its window, or of the monitor.
 */
PERFPIN_API int perfpin_cursor_open(struct perfpin_reader *reader, __u64 from_ns,
				    struct perfpin_cursor **ret);
PERFPIN_API void perfpin_cursor_close(struct perfpin_cursor *cursor);

/*
 * Visits the samples stored since the last call, merged by time, and the losses among them.
 * On each CPU, visited + lost = stored.
 */
PERFPIN_API int perfpin_cursor_read(struct perfpin_cursor *cursor, perfpin_visit_fn visit,
				    void *context);

/*
 * Returns 0 once there is something to read, within 20 ms, or sooner if an agent says that a ring
 * is filling. -ETIMEDOUT unless timeout_ms is negative. -ESHUTDOWN: nothing more will come. -EINTR.
 */
PERFPIN_API int perfpin_cursor_wait(struct perfpin_cursor *cursor, int timeout_ms);

/*
 * Returns a descriptor for poll() and epoll, which is the cursor's. It is readable from the start,
 * 20 ms after a read that found samples, and a second after one that found none. -EOPNOTSUPP for a
 * snapshot.
 */
PERFPIN_API int perfpin_cursor_fd(struct perfpin_cursor *cursor);

/* Saves the position after the last visited sample. Sets *size; -ERANGE if the buffer is smaller. */
PERFPIN_API int perfpin_cursor_save(const struct perfpin_cursor *cursor, void *buffer,
				    size_t *size);

/* What was overwritten meanwhile is reported as lost. -ESTALE: saved from another monitor. */
PERFPIN_API int perfpin_cursor_resume(struct perfpin_reader *reader, const void *buffer,
				      size_t size, struct perfpin_cursor **ret);

#ifdef __cplusplus
}
#endif

#endif /* PERFPIN_H */
