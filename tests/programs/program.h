/* SPDX-License-Identifier: MIT */
/* Helpers for workloads with a known answer, which have frame pointers and no tail calls. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NAMED  __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* gcc gives a leaf that uses no stack no frame, which would hide its caller. */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory")

INLINE long number_argument(int argc, char **argv, int index)
{
	if (index >= argc)
		errx(2, "argument %d is missing", index);
	return strtol(argv[index], NULL, 10);
}

INLINE void enter_cgroup(const char *directory)
{
	int cgroup = open(directory, O_PATH), procs = openat(cgroup, "cgroup.procs", O_WRONLY);

	if (write(procs, "0", 1) != 1)
		err(1, "cannot enter %s", directory);
	close(procs);
	close(cgroup);
}

INLINE int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

INLINE int64_t cpu_ms(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000000;
}

/*
 * Measures out CPU time in which the thread really ran. A virtual CPU can stall while its clock
 * goes on, and takes no samples meanwhile. So at most 1 ms counts between two calls of
 * cpu_timer_running(), and N ms give at least the samples of N ms on any machine.
 */
struct cpu_timer {
	int64_t left_ns;
	int64_t last_ns;
};

#define CPU_TIMER_MAX_STEP_NS 1000000

INLINE struct cpu_timer cpu_timer_start(long ms)
{
	return (struct cpu_timer){ .left_ns = ms * 1000000LL,
				   .last_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) };
}

INLINE int cpu_timer_running(struct cpu_timer *timer)
{
	int64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), step_ns = now_ns - timer->last_ns;

	timer->left_ns -= step_ns < CPU_TIMER_MAX_STEP_NS ? step_ns : CPU_TIMER_MAX_STEP_NS;
	timer->last_ns = now_ns;
	return timer->left_ns > 0;
}

INLINE void burn(long rounds)
{
	KEEP_FRAME();
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("");
}

INLINE void burn_ms(long ms)
{
	for (struct cpu_timer timer = cpu_timer_start(ms); cpu_timer_running(&timer);)
		burn(100000);
}

/* Memory in which each touch of a page is one fault. */
struct fresh_pages {
	volatile char *base;
	long page_size;
	long next;
};

#define FRESH_PAGES 256

extern const char __executable_start[], _start[], etext[];

/* Pages in the program's code, which would otherwise add faults to a known count. */
INLINE void page_in_code(void)
{
	for (const volatile char *code = __executable_start; code < etext; code += 4096)
		(void)*code;
}

/*
 * Compaction moves pages, and touching one that is on its way adds a fault to a known count. The
 * kernel leaves an anonymous page alone while a pipe refers to it. The memory must have been
 * written.
 */
INLINE void hold_in_place(const volatile void *start, size_t size)
{
	const struct iovec memory = { .iov_base = (void *)start, .iov_len = size };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) ||
	    fcntl(ends[1], F_SETPIPE_SZ, (int)size + 2 * getpagesize()) < 0 ||
	    vmsplice(ends[1], &memory, 1, SPLICE_F_NONBLOCK) != (ssize_t)size)
		err(1, "cannot hold memory in place");
}

/* Does that for the program's code. Writing to it makes anonymous copies of the file's pages. */
INLINE void hold_code_in_place(void)
{
	const long page_size = getpagesize();
	char *start = (char *)((uintptr_t)_start & -page_size);
	const size_t size = etext - start;

	if (mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	for (volatile char *code = start; code < etext; code += page_size)
		*code = *code;
	if (mprotect(start, size, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	hold_in_place(start, size);
}

INLINE struct fresh_pages fresh_pages(void)
{
	struct fresh_pages pages = { .page_size = getpagesize() };
	void *base = mmap(NULL, FRESH_PAGES * pages.page_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		err(1, "mmap");
	madvise(base, FRESH_PAGES * pages.page_size, MADV_NOHUGEPAGE);
	pages.base = base;
	return pages;
}

INLINE void fault_once(struct fresh_pages *pages)
{
	KEEP_FRAME();
	if (pages->next == FRESH_PAGES) {
		madvise((void *)pages->base, FRESH_PAGES * pages->page_size, MADV_DONTNEED);
		pages->next = 0;
	}
	pages->base[pages->next++ * pages->page_size] = 1;
}
