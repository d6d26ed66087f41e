// SPDX-License-Identifier: MIT
/*
 * probed TYPE: puts return probes on its own functions, and causes one page fault in touch() under
 * each way of nesting them. TYPE is the uprobe PMU's. probed TYPE MS: spends that long in calls of
 * a probed function, to be sampled in the kernel's trampoline.
 */
#include <linux/perf_event.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "program.h"

static struct fresh_pages pages;
static volatile long sink;
static jmp_buf escape;

static NAMED void touch(void)
{
	fault_once(&pages);
}

static NAMED void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	else
		touch();
}

static NAMED __attribute__((used)) void tail_called(void)
{
	touch();
}

/* Both functions return through one return address. */
void tail_caller(void);
#ifdef __x86_64__
__asm__(".text; .globl tail_caller; tail_caller: nop; jmp tail_called");
#else
__asm__(".text; .globl tail_caller; tail_caller: nop; b tail_called");
#endif

static NAMED void abandoned(void)
{
	longjmp(escape, 1);
}

/* The kernel still has an entry for abandoned() when this touches the page. */
static NAMED void after_longjmp(void)
{
	if (!setjmp(escape))
		abandoned();
	touch();
}

static NAMED void handler(int signal)
{
	touch();
}

static NAMED void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

static NAMED void brief(void)
{
	sink++;
}

/* A signal's frame can reach a new page of the stack, which would add a fault to touch()'s. */
static NAMED void page_in_stack(void)
{
	volatile char space[64 * 1024];

	for (size_t i = 0; i < sizeof(space); i += 1024)
		space[i] = 0;
}

static void probe_return(long type, const void *function)
{
	struct perf_event_attr probe = {
		.size = sizeof(probe),
		.type = type,
		.config = 1, /* retprobe */
		.uprobe_path = (uintptr_t) "/proc/self/exe",
		.probe_offset = (const char *)function - __executable_start,
	};

	if (syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0) < 0)
		err(1, "cannot open a uprobe");
}

int main(int argc, char **argv)
{
	const long type = number_argument(argc, argv, 1);
	const void *const functions[] = { recursive,	 tail_caller, tail_called, abandoned,
					  after_longjmp, handler,     signalled };

	if (argc > 2) {
		struct cpu_timer timer = cpu_timer_start(number_argument(argc, argv, 2));

		probe_return(type, brief);
		while (cpu_timer_running(&timer))
			for (int i = 0; i < 20; i++)
				brief();
		return 0;
	}
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
		probe_return(type, functions[i]);
	pages = fresh_pages();
	page_in_code();
	page_in_stack();
	recursive(2);
	tail_caller();
	after_longjmp();
	signalled();
	return 0;
}
