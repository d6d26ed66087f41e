// SPDX-License-Identifier: MIT
/*
 * frames: built without frame pointers, it causes one page fault in touch() under each way of
 * laying out a frame, in a function named for it. frames MS: spends that long in short calls, the
 * PLT and the vDSO, to be sampled at any instruction.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "program.h"

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile char *pages;
static volatile long sink = 64;

/* With a frame, it would fault once more whenever that began a new page of the stack. */
static NAMED __attribute__((no_stack_protector)) void touch(void)
{
	pages += 65536;
	*pages = 1;
}

static NAMED void plain(void)
{
	touch();
	sink++;
}

/* Its CFA offset needs over 16 bits, and its frame is larger than the sampler's stack copy. */
static NAMED void huge(void)
{
	char space[300000];

	KEEP(space);
	touch();
	KEEP(space);
}

static NAMED void dynamic(void)
{
	KEEP(alloca(sink));
	touch();
	sink++;
}

/* With an argument on the stack too, gcc describes the CFA by a DWARF expression. */
static NAMED void realigned(long a, long b, long c, long d, long e, long f, long g)
{
	_Alignas(128) char space[128];

	KEEP(space);
	KEEP(alloca(a + b + c + d + e + f + g));
	touch();
	KEEP(space);
}

static NAMED void handler(int signal)
{
	touch();
	sink++;
}

static NAMED void signalled(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
	sink++;
}

static NAMED void *thread(void *unused)
{
	touch();
	return NULL;
}

static NAMED int compare(const void *left, const void *right)
{
	touch();
	return 0;
}

static NAMED _Noreturn void never_returns(void)
{
	touch();
	exit(0);
}

/* Its return address is the next function's first byte. */
static NAMED void ends_in_a_call(void)
{
	never_returns();
}

static NAMED void short_call(long depth)
{
	char text[32] = "";

	KEEP(text);
	if (depth)
		short_call(depth - 1);
	sink += (long)strlen(text) + (depth ? 0 : clock_ns(CLOCK_MONOTONIC));
}

int main(int argc, char **argv)
{
	static char other_stack[128 * 1024];
	pthread_t other;

	if (argc > 1) {
		struct cpu_timer timer = cpu_timer_start(number_argument(argc, argv, 1));

		while (cpu_timer_running(&timer))
			for (int i = 0; i < 500; i++)
				short_call(3);
		return 0;
	}
	pages = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)pages, 4 << 20, MADV_NOHUGEPAGE);
	page_in_code();
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	plain();
	huge();
	dynamic();
	realigned(sink, sink, sink, sink, sink, sink, sink);
	signalled(0);
	signalled(SA_ONSTACK);
	pthread_create(&other, NULL, thread, NULL);
	pthread_join(other, NULL);
	qsort(other_stack, 2, 1, compare);
	ends_in_a_call();
}
