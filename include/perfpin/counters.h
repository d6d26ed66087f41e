/* SPDX-License-Identifier: MIT */
/*
 * Counters for a program that measures itself. They need no monitor. The order of calls is new,
 * open, mmap (optional), enable, read, then disable, munmap and close as needed, and free.
 *
 * Functions return 0 or a negative errno. One that fails changes nothing and keeps nothing. All
 * give -EINVAL for a NULL argument, and all between open and close give -EBADF outside that span.
 * Any number of threads may read at once; the other calls need the set to themselves.
 */
#ifndef PERFPIN_COUNTERS_H
#define PERFPIN_COUNTERS_H

#include <stddef.h>

#include <linux/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFPIN_API __attribute__((visibility("default")))

#define PERFPIN_ANY_CPU	    (-1)
#define PERFPIN_THIS_THREAD 0
#define PERFPIN_ANY_THREAD  (-1) /* needs CAP_PERFMON, and a CPU */

struct perfpin_counters;

/*
 * events is a list as for `perfpin --counter`, such as "{cycles,instructions}:u,page-faults", of
 * up to 64. -ENOENT: an unknown event. -EINVAL: bad syntax. -E2BIG: too many.
 */
PERFPIN_API int perfpin_counters_new(const char *events, struct perfpin_counters **ret);
/* Unmaps and closes first. */
PERFPIN_API void perfpin_counters_free(struct perfpin_counters *set);

/* NULL past the last event. */
PERFPIN_API const char *perfpin_counters_name(const struct perfpin_counters *set, size_t event);

/* Each event is opened for each pair of a CPU and a thread. */
struct perfpin_counters_opts {
	size_t size;	 /* sizeof this struct, as the caller compiled it */
	const int *cpus; /* none selects PERFPIN_ANY_CPU */
	size_t cpu_count;
	const int *threads; /* by id; none selects PERFPIN_THIS_THREAD */
	size_t thread_count;
};

/*
 * Opens them disabled. opts may be NULL. -EBUSY: open already. -EOPNOTSUPP: this host cannot count
 * an event, or cannot apply its modifiers, or they leave nothing of it. Otherwise the errors of
 * perf_event_open(2).
 */
PERFPIN_API int perfpin_counters_open(struct perfpin_counters *set,
				      const struct perfpin_counters_opts *opts);
/* Unmaps first. The set can be opened again. */
PERFPIN_API int perfpin_counters_close(struct perfpin_counters *set);

/* Maps a page for each counter, so that a read can do without a system call. -EEXIST: mapped. */
PERFPIN_API int perfpin_counters_mmap(struct perfpin_counters *set);
/* -ENXIO: not mapped. */
PERFPIN_API int perfpin_counters_munmap(struct perfpin_counters *set);

PERFPIN_API int perfpin_counters_enable(struct perfpin_counters *set);
PERFPIN_API int perfpin_counters_disable(struct perfpin_counters *set);

struct perfpin_reading {
	__u64 value;	  /* as counted, not scaled */
	__u64 enabled_ns; /* where user space has no clock, both may lag while they are equal */
	__u64 running_ns; /* less than enabled_ns if the counter had to take turns */
	__u64 direct;	  /* 1 if no system call was made */
};

/*
 * The three are indexes in their lists, or the result is -ERANGE. The read is direct if the set is
 * mapped, the counter is the calling thread's and is on the PMU now, and the kernel allows it.
 */
PERFPIN_API int perfpin_counters_read(const struct perfpin_counters *set, size_t event, size_t cpu,
				      size_t thread, struct perfpin_reading *ret);

/*
 * The events between two readings, scaled. -ENODATA if the counter ran too little to tell. A
 * thread's hardware counter for one CPU also stands still while the thread is elsewhere: first add
 * up value and running_ns over all its CPUs, and keep one enabled_ns.
 */
PERFPIN_API int perfpin_reading_delta(const struct perfpin_reading *before,
				      const struct perfpin_reading *after, __u64 *ret);

#ifdef __cplusplus
}
#endif

#endif /* PERFPIN_COUNTERS_H */
