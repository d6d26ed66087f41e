// SPDX-License-Identifier: MIT
/*
 * dies WAY: ends in one of the ways that programs do. Each way is a function of that name, which
 * main() reaches through outer() and inner(), so its true stack is known.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "program.h"

#define WAY	   static __attribute__((noipa)) void
#define IDLE_COUNT 3

/* Follows a call, so that the compiler cannot make a jump of it. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static int *volatile nowhere;
static volatile int zero;
static sigjmp_buf recovery;

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		err(1, "pthread_create");
}

static void start_idle_threads(void)
{
	for (int i = 0; i < IDLE_COUNT; i++)
		start_thread(idle);
}

static void handle(int signal, void (*handler)(int), int flags)
{
	static char stack[256 * 1024];

	if (sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) ||
	    sigaction(signal, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
		      NULL))
		err(1, "sigaction");
}

WAY null_pointer(void)
{
	*nowhere = 1;
}

static __attribute__((noipa)) void *faulting_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	null_pointer();
	NO_TAIL_CALL();
	return unused;
}

WAY other_thread(void)
{
	start_idle_threads();
	start_thread(faulting_thread);
	idle(NULL);
}

static __attribute__((noipa)) void *exiting_thread(void *unused)
{
	exit(4);
}

WAY thread_exits(void)
{
	start_idle_threads();
	start_thread(exiting_thread);
	idle(NULL);
}

static pthread_t main_thread;

static __attribute__((noipa)) void *surviving_thread(void *unused)
{
	pthread_join(main_thread, NULL);
	close(STDOUT_FILENO);
	return idle(unused);
}

WAY main_has_gone(void)
{
	main_thread = pthread_self();
	start_thread(surviving_thread);
	syscall(SYS_exit, 0);
}

WAY aborts(void)
{
	start_idle_threads();
	abort();
}

WAY status(void)
{
	start_idle_threads();
	exit(3);
}

WAY secret(void)
{
	char word[] = "s3cret!!";

	__asm__ volatile("" ::"r"(word) : "memory");
	exit(3);
}

WAY succeeds(void)
{
	start_idle_threads();
	exit(0);
}

/* Closes stdout to say that it is ready. */
WAY waits(void)
{
	start_idle_threads();
	close(STDOUT_FILENO);
	pause();
	NO_TAIL_CALL();
}

WAY recurse(void)
{
	volatile unsigned char frame[2000];

	frame[0] = 0;
	if (!zero)
		recurse();
	zero = frame[0];
}

WAY overflows(void)
{
	recurse();
	NO_TAIL_CALL();
}

/* The stack overflows below anonymous code, which is at the same address in every process. */
WAY jit_overflows(void)
{
	/* A function with a frame, which calls its argument. */
#ifdef __x86_64__
	static const unsigned char function[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const unsigned int function[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
						 0xd65f03c0 };
#endif
	char *code = mmap((void *)0x10000000, sizeof(function), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	memcpy(code, function, sizeof(function));
	__builtin___clear_cache(code, code + sizeof(function));
	((void (*)(void (*)(void)))code)(overflows);
	NO_TAIL_CALL();
}

WAY null_call(void)
{
	((void (*)(void))nowhere)();
	NO_TAIL_CALL();
}

WAY bad_stack(void)
{
#ifdef __x86_64__
	__asm__ volatile("mov $0x100000, %rsp; push %rax");
#else
	__asm__ volatile("mov x0, 0x100000; mov sp, x0; str x0, [sp]");
#endif
}

WAY bad_return(void)
{
#ifdef __x86_64__
	__asm__ volatile("movq $0x100000, (%rsp); ret");
#else
	__asm__ volatile("mov x30, 0x100000; ret");
#endif
}

WAY illegal(void)
{
#ifdef __x86_64__
	__asm__ volatile("ud2");
#else
	__asm__ volatile("udf 0");
#endif
}

WAY short_file(void)
{
	volatile unsigned char *page =
		mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	zero = *page;
}

WAY broken_pipe(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	if (pipe(ends) || close(ends[0]))
		err(1, "pipe");
	zero = (int)write(ends[1], "", 1);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
	NO_TAIL_CALL();
}

static void kill_again(int number)
{
	signal(number, SIG_DFL);
	kill(getpid(), number);
	idle(NULL);
}

static void abort_in_handler(int number)
{
	abort();
}

static void exit_in_handler(int number)
{
	_exit(70);
}

static void recover(int number)
{
	siglongjmp(recovery, 1);
}

WAY reraises(void)
{
	handle(SIGSEGV, raise_again, SA_NODEFER | SA_ONSTACK);
	null_pointer();
	NO_TAIL_CALL();
}

WAY reraises_blocked(void)
{
	handle(SIGSEGV, raise_again, 0);
	null_pointer();
	NO_TAIL_CALL();
}

/* The signal is blocked in its handler, so the kernel gives the second one to the main thread. */
WAY handler_kills(void)
{
	handle(SIGSEGV, kill_again, 0);
	start_thread(faulting_thread);
	idle(NULL);
}

WAY handler_aborts(void)
{
	handle(SIGSEGV, abort_in_handler, SA_ONSTACK);
	null_pointer();
	NO_TAIL_CALL();
}

WAY handler_exits(void)
{
	handle(SIGSEGV, exit_in_handler, 0);
	null_pointer();
	NO_TAIL_CALL();
}

WAY recovers(void)
{
	handle(SIGSEGV, recover, 0);
	if (!sigsetjmp(recovery, 1))
		null_pointer();
	exit(5);
}

WAY cleans_up(void)
{
	handle(SIGTERM, raise_again, 0);
	waits();
	NO_TAIL_CALL();
}

WAY leaks(void)
{
	for (;;) {
		void *block = malloc(1 << 20);

		memset(block, 1, 1 << 20);
		__asm__ volatile("" ::"r"(block) : "memory");
	}
}

/* Its peak is 32 MiB above what it has when it exits. */
WAY peaks(void)
{
	const size_t size = 32 << 20;

	munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
	       size);
	usleep(50000);
	exit(6);
}

#define ROW(way)                           \
	{                                  \
		.name = #way, .run = (way) \
	}

static const struct {
	const char *name;
	void (*run)(void);
} ways[] = {
	ROW(null_pointer),   ROW(other_thread),	 ROW(thread_exits),	ROW(main_has_gone),
	ROW(aborts),	     ROW(status),	 ROW(succeeds),		ROW(waits),
	ROW(overflows),	     ROW(null_call),	 ROW(illegal),		ROW(short_file),
	ROW(broken_pipe),    ROW(reraises),	 ROW(reraises_blocked), ROW(handler_kills),
	ROW(handler_aborts), ROW(handler_exits), ROW(recovers),		ROW(cleans_up),
	ROW(leaks),	     ROW(peaks),	 ROW(secret),		ROW(bad_stack),
	ROW(bad_return),     ROW(jit_overflows),
};

WAY inner(void (*way)(void))
{
	way();
	NO_TAIL_CALL();
}

WAY outer(void (*way)(void))
{
	inner(way);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			outer(ways[i].run);
	errx(2, "usage: dies WAY");
}
