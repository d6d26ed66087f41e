// SPDX-License-Identifier: MIT
/*
 * stuck WORKERS [DOZERS]: blocks a named thread in each of several ways for good, beside a pool of
 * idle workers. Prints the time of CLOCK_BOOTTIME before they start, and again when all are
 * blocked. At SIGUSR1, the thread "napper" wakes and exits. Dozers wake every 100 ms, each at its
 * own time.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "program.h"

#define DEPTH	   400
#define STACK_SIZE (256UL * 1024)

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t each_holds_one;
static int silent_pipe[2];
static sigset_t wake_signal;

static NAMED void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&each_holds_one);
	pthread_mutex_lock(second);
}

static NAMED void left_then_right(void)
{
	take_both(&left, &right);
}

static NAMED void right_then_left(void)
{
	take_both(&right, &left);
}

static NAMED void read_silent_pipe(void)
{
	char byte;

	if (read(silent_pipe[0], &byte, 1) < 0)
		_exit(1);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NAMED void descend(int levels)
{
	volatile char frame[200] = { 0 };

	if (levels > 1)
		descend(levels - 1);
	else
		read_silent_pipe();
	(void)frame[0];
}

static NAMED void go_deep(void)
{
	descend(DEPTH);
}

static NAMED void on_signal(int number)
{
	read_silent_pipe();
}

static NAMED void raise_signal(void)
{
	signal(SIGUSR2, on_signal);
	raise(SIGUSR2);
}

/* The parent of a vfork() is uninterruptible until its child exits. */
static NAMED void wait_for_vfork(void)
{
	/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
	if (vfork() == 0) {
		prctl(PR_SET_NAME, "vforked");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
}

static NAMED void nap(void)
{
	sigwaitinfo(&wake_signal, NULL);
}

static NAMED void wait_for_work(void)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&lock);
	pthread_cond_wait(&has_work, &lock);
}

static NAMED void doze(void)
{
	for (usleep(gettid() % 20 * 5000);;)
		usleep(100000);
}

struct role {
	const char *name;
	void (*block)(void);
};

static const struct role roles[] = {
	{ "left", left_then_right }, { "right", right_then_left }, { "deep", go_deep },
	{ "handler", raise_signal }, { "parent", wait_for_vfork }, { "napper", nap },
};

static const struct role worker = { "worker", wait_for_work };

static const struct role dozer = { "dozer", doze };

static atomic_int started;
static atomic_int *tids;

static NAMED void *play_role(void *argument)
{
	const struct role *role = argument;

	prctl(PR_SET_NAME, role->name);
	tids[started++] = gettid();
	role->block();
	return NULL;
}

static void start_thread(const struct role *role)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&thread, &attributes, play_role, (void *)role))
		errx(1, "cannot start a thread");
}

static int is_blocked(int tid)
{
	char text[256];
	FILE *file;
	int blocked;

	snprintf(text, sizeof(text), "/proc/self/task/%d/stat", tid);
	file = fopen(text, "re");
	if (!file)
		return 0;
	blocked = fgets(text, sizeof(text), file) && !strstr(text, ") R ");
	fclose(file);
	return blocked;
}

static int are_all_blocked(int count)
{
	for (int i = 0; i < count; i++)
		if (!is_blocked(tids[i]))
			return 0;
	return 1;
}

int main(int argc, char **argv)
{
	const int workers = (int)number_argument(argc, argv, 1);
	const int dozers = argc > 2 ? (int)number_argument(argc, argv, 2) : 0;
	const int count = workers + dozers + (int)(sizeof(roles) / sizeof(*roles));
	const int64_t begin_ns = clock_ns(CLOCK_BOOTTIME);

	tids = calloc(count, sizeof(*tids));
	sigemptyset(&wake_signal);
	sigaddset(&wake_signal, SIGUSR1);
	if (!tids || pipe(silent_pipe) || pthread_sigmask(SIG_BLOCK, &wake_signal, NULL) ||
	    pthread_barrier_init(&each_holds_one, NULL, 2))
		err(1, "cannot prepare");
	for (int i = 0; i < workers + dozers; i++)
		start_thread(i < workers ? &worker : &dozer);
	for (size_t i = 0; i < sizeof(roles) / sizeof(*roles); i++)
		start_thread(&roles[i]);
	/* A thread can block briefly on its way, so they must all be found blocked twice in a row. */
	for (int times = 0; times < 2; times = dozers || are_all_blocked(count) ? times + 1 : 0)
		usleep(20000);
	printf("%lld %lld\n", (long long)begin_ns, (long long)clock_ns(CLOCK_BOOTTIME));
	fflush(stdout);
	read_silent_pipe();
	return 0;
}
