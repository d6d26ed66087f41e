// SPDX-License-Identifier: MIT
/*
 * waiter callers       waits in several ways, each in a function that times itself
 * waiter sleep MS      sleeps once
 * waiter spin MS       uses that much CPU time
 * waiter naps N US     sleeps N times, or until SIGTERM
 * waiter vfork MS      waits that long for a child of vfork()
 * waiter woken MS      reads a pipe, to which the thread "alarm" writes after MS
 * waiter wander DIR N  naps N times, moves to that cgroup and to another CPU, naps, execs, naps
 *
 * Prints lines of a name and microseconds: each function's time off the CPU and its elapsed time,
 * and then the main thread's times since it was forked. It is built without frame pointers.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "program.h"

#define LINE_SIZE 1024
#define ROUNDS	  10
#define ROUND_US  30000

struct timing {
	int64_t elapsed_ns;
	int64_t cpu_ns;
};

/* Reading the CPU time can end the thread's time slice, so the elapsed time includes both reads. */
#define TIMED(timing, statement)                                       \
	do {                                                           \
		(timing)->elapsed_ns -= clock_ns(CLOCK_MONOTONIC);     \
		(timing)->cpu_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID); \
		statement;                                             \
		(timing)->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID); \
		(timing)->elapsed_ns += clock_ns(CLOCK_MONOTONIC);     \
	} while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int polled[2], piped[2];
static volatile sig_atomic_t is_told_to_end;

static void print_total(const char *name, int64_t ns)
{
	printf("%s %lld\n", name, (long long)ns / 1000);
}

static void print_timing(const char *name, const struct timing *timing)
{
	print_total(name, timing->elapsed_ns - timing->cpu_ns);
	printf("%s_elapsed %lld\n", name, (long long)timing->elapsed_ns / 1000);
}

static void send_byte(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "write");
}

static void receive_byte(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "read");
}

#define DEFINE_NAP(name)                                       \
	static NAMED void name(struct timing *timing, long us) \
	{                                                      \
		TIMED(timing, usleep(us));                     \
		__asm__ volatile("# " #name);                  \
	}

DEFINE_NAP(long_sleep)
DEFINE_NAP(brief_nap)
DEFINE_NAP(briefer_nap)

static NAMED void lock_mutex(struct timing *timing)
{
	TIMED(timing, pthread_mutex_lock(&mutex));
}

static NAMED void poll_pipe(struct timing *timing, int epoll)
{
	struct epoll_event event;

	TIMED(timing, epoll_wait(epoll, &event, 1, -1));
}

static NAMED void read_pipe(struct timing *timing)
{
	TIMED(timing, receive_byte(piped[0]));
}

static NAMED void sync_file(struct timing *timing, int fd)
{
	TIMED(timing, fsync(fd));
}

/* A long wait follows the brief ones, and would take their time if it were added to a debt. */
static void *sleep_in_turns(void *unused)
{
	struct timing sleeps = {}, brief = {}, briefer = {};

	for (int i = 0; i < 1000; i++) {
		brief_nap(&brief, 400);
		briefer_nap(&briefer, 100);
		if (i % 100 == 0)
			long_sleep(&sleeps, ROUND_US);
	}
	print_timing("long_sleep", &sleeps);
	print_timing("brief_nap", &brief);
	print_timing("briefer_nap", &briefer);
	return NULL;
}

static void *wait_for_main(void *unused)
{
	struct timing locks = {}, polls = {}, reads = {};
	const int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, polled[0], &(struct epoll_event){ .events = EPOLLIN });
	for (int i = 0; i < ROUNDS; i++) {
		pthread_barrier_wait(&barrier);
		lock_mutex(&locks);
		pthread_mutex_unlock(&mutex);
		poll_pipe(&polls, epoll);
		receive_byte(polled[0]);
		read_pipe(&reads);
	}
	print_timing("lock_mutex", &locks);
	print_timing("poll_pipe", &polls);
	print_timing("read_pipe", &reads);
	return NULL;
}

static void *write_and_sync(void *unused)
{
	const int fd = open("synced", O_WRONLY | O_CREAT, 0600);
	struct timing timing = {};

	for (int i = 0; i < 200 && timing.elapsed_ns < 300000000; i++) {
		send_byte(fd);
		sync_file(&timing, fd);
	}
	print_timing("sync_file", &timing);
	return NULL;
}

static void wait_in_callers(void)
{
	void *(*const routines[])(void *) = { sleep_in_turns, wait_for_main, write_and_sync };
	pthread_t threads[3];

	pthread_barrier_init(&barrier, NULL, 2);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, routines[i], NULL);
	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&mutex);
		pthread_barrier_wait(&barrier);
		usleep(ROUND_US);
		pthread_mutex_unlock(&mutex);
		usleep(ROUND_US);
		send_byte(polled[1]);
		usleep(ROUND_US);
		send_byte(piped[1]);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static void read_first_line(const char *path, char line[static LINE_SIZE])
{
	FILE *file = fopen(path, "r");

	if (!file || !fgets(line, LINE_SIZE, file))
		err(1, "cannot read %s", path);
	fclose(file);
}

static void *ring_alarm(void *ms)
{
	char line[LINE_SIZE] = "";

	prctl(PR_SET_NAME, "alarm");
	while (!strstr(line, "(waiter) S "))
		read_first_line("/proc/self/stat", line);
	usleep(*(long *)ms * 1000);
	printf("alarm %d\n", gettid());
	send_byte(piped[1]);
	return NULL;
}

static void be_woken(long ms)
{
	struct timing timing = {};
	pthread_t thread;

	pthread_create(&thread, NULL, ring_alarm, &ms);
	read_pipe(&timing);
	pthread_join(thread, NULL);
	print_timing("read_pipe", &timing);
}

static void note_signal(int number)
{
	is_told_to_end = 1;
}

static long count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void nap(long count, long us)
{
	struct timing timing = {};
	long sleeps;

	signal(SIGTERM, note_signal);
	/* A page fault could sleep too. */
	mlockall(MCL_CURRENT);
	sleeps = -count_sleeps();
	while (count-- && !is_told_to_end)
		brief_nap(&timing, us);
	sleeps += count_sleeps();
	print_timing("brief_nap", &timing);
	printf("sleeps %ld\n", sleeps);
}

static void wait_for_vfork(long ms)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	if (vfork() == 0)
		_exit(usleep(ms * 1000)); /* NOLINT(clang-analyzer-unix.Vfork) */
}

static void move_to_another_cpu(void)
{
	cpu_set_t others;

	sched_getaffinity(0, sizeof(others), &others);
	CPU_CLR(sched_getcpu(), &others);
	sched_setaffinity(0, sizeof(others), &others);
}

static void wander(char **argv, long count)
{
	nap(count, 500);
	enter_cgroup(argv[2]);
	move_to_another_cpu();
	nap(count, 500);
	fflush(stdout);
	execlp(argv[0], argv[0], "naps", argv[3], "500", NULL);
	err(1, "exec");
}

/* Returns a field of a file in /proc/self, counting from 1. */
static int64_t read_field(const char *path, int field)
{
	char line[LINE_SIZE], *at = line;

	read_first_line(path, line);
	while (at && --field)
		at = strchr(at + 1, ' ');
	return at ? strtoll(at, NULL, 10) : 0;
}

static NAMED void spin(long ms)
{
	burn_ms(ms);
}

static NAMED void run(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	struct timing timing = {};

	if (strcmp(mode, "callers") == 0) {
		wait_in_callers();
	} else if (strcmp(mode, "sleep") == 0) {
		long_sleep(&timing, number_argument(argc, argv, 2) * 1000);
		print_timing("long_sleep", &timing);
	} else if (strcmp(mode, "spin") == 0) {
		spin(number_argument(argc, argv, 2));
	} else if (strcmp(mode, "naps") == 0) {
		nap(number_argument(argc, argv, 2), number_argument(argc, argv, 3));
	} else if (strcmp(mode, "vfork") == 0) {
		wait_for_vfork(number_argument(argc, argv, 2));
	} else if (strcmp(mode, "woken") == 0) {
		be_woken(number_argument(argc, argv, 2));
	} else if (strcmp(mode, "wander") == 0) {
		wander(argv, number_argument(argc, argv, 3));
	} else {
		errx(2, "unknown mode '%s'", mode);
	}
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);

	if (pipe(polled) || pipe(piped))
		err(1, "pipe");
	run(argc, argv);
	print_total("run_queue", read_field("/proc/self/schedstat", 2));
	print_total("cpu_since_fork", clock_ns(CLOCK_THREAD_CPUTIME_ID));
	print_total("since_fork",
		    clock_ns(CLOCK_BOOTTIME) - read_field("/proc/self/stat", 22) * tick_ns);
	return 0;
}
