// SPDX-License-Identifier: MIT
#include "pmu/page.h"

#if defined(__x86_64__)

static __u64 read_counter(__u32 number)
{
	return __builtin_ia32_rdpmc((int)number);
}

static __u64 read_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define READ_REGISTER(name)                                        \
	({                                                         \
		__u64 content;                                     \
		__asm__ volatile("mrs %0, " name : "=r"(content)); \
		content;                                           \
	})

/* A register's name is part of the instruction. */
#define COUNTER(n)       \
	if (number == n) \
		return READ_REGISTER("pmevcntr" #n "_el0");
#define FIVE_COUNTERS(a, b, c, d, e) COUNTER(a) COUNTER(b) COUNTER(c) COUNTER(d) COUNTER(e)
#define CYCLE_COUNTER		     31

static __u64 read_counter(__u32 number)
{
	FIVE_COUNTERS(0, 1, 2, 3, 4);
	FIVE_COUNTERS(5, 6, 7, 8, 9);
	FIVE_COUNTERS(10, 11, 12, 13, 14);
	FIVE_COUNTERS(15, 16, 17, 18, 19);
	FIVE_COUNTERS(20, 21, 22, 23, 24);
	FIVE_COUNTERS(25, 26, 27, 28, 29);
	COUNTER(30);
	/* Armv9.4's instruction counter comes after that one. Older assemblers lack its name. */
	return number == CYCLE_COUNTER ? READ_REGISTER("pmccntr_el0") :
					 READ_REGISTER("s3_3_c9_c4_0");
}

static __u64 read_clock(void)
{
	return READ_REGISTER("cntvct_el0");
}

#else
#error "perfpin supports x86-64 and arm64"
#endif

const struct registers cpu_registers = { read_counter, read_clock };

static __u64 sign_extended(__u64 value, unsigned int width)
{
	__u64 sign = 1ULL << (width - 1) % 64;

	return ((value & (sign | (sign - 1))) ^ sign) - sign;
}

/* Returns the time since the kernel last wrote the page. */
static __u64 elapsed_ns(const volatile struct perf_event_mmap_page *page, __u64 cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (__u64)((unsigned __int128)cycles * page->time_mult >> page->time_shift);
}

bool page_read(const volatile struct perf_event_mmap_page *page, const struct registers *registers,
	       struct reading *ret)
{
	struct reading reading;
	__u32 sequence, index;

	/*
	 * Paired with perf_event_update_userpage(). That runs on this CPU, while this thread is
	 * interrupted, so the order of volatile accesses is all the barrier it takes.
	 */
	do {
		sequence = page->lock;
		index = page->index;
		reading = (struct reading){
			.value = page->offset,
			.enabled_ns = page->time_enabled,
			.running_ns = page->time_running,
		};
		/* arm64 claims the capability even while kernel.perf_user_access denies it. */
		if (!page->cap_user_rdpmc || !index)
			return false;
		if (page->cap_user_time) {
			__u64 elapsed = elapsed_ns(page, registers->clock());

			reading.enabled_ns += elapsed;
			reading.running_ns += elapsed;
		} else if (reading.enabled_ns != reading.running_ns) {
			return false;
		}
		reading.value += sign_extended(registers->counter(index - 1), page->pmc_width);
	} while (page->lock != sequence);
	*ret = reading;
	return true;
}
