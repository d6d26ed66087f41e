// SPDX-License-Identifier: MIT
#include "pmu/counters.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "pmu/page.h"
#include "pmu/parse.h"

#define MAX_EVENTS 64

struct counter {
	int fd;
	int thread;
	struct perf_event_mmap_page *page;
};

struct perfpin_counters {
	struct perfpin_event events[MAX_EVENTS];
	size_t event_count;

	struct counter *counters; /* by CPU, thread and event; NULL while closed */
	size_t count;
	size_t cpu_count;
	size_t thread_count;
	pid_t mapped_by; /* a child inherits the descriptors, but not the pages */
};

static __thread pid_t known_thread;

static void forget_thread(void)
{
	known_thread = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_thread);
}

/* The thread id is cached, because gettid() is a system call. */
static pid_t this_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!known_thread) {
		pthread_once(&once, watch_forks);
		known_thread = gettid();
	}
	return known_thread;
}

static int check_open(const struct perfpin_counters *set)
{
	return !set ? -EINVAL : !set->counters ? -EBADF : 0;
}

int perfpin_counters_new(const char *events, struct perfpin_counters **ret)
{
	AUTO(free_ptr) struct perfpin_counters *set = calloc(1, sizeof(*set));
	struct event_parser parser = {};
	int err;

	if (!events || !ret)
		return -EINVAL;
	err = set ? events_parse(&parser, events, set->events, MAX_EVENTS) : -ENOMEM;
	if (err)
		return err;
	set->event_count = events_count(set->events, MAX_EVENTS);
	*ret = TAKE_PTR(set);
	return 0;
}

void perfpin_counters_free(struct perfpin_counters *set)
{
	perfpin_counters_close(set);
	free(set);
}

const char *perfpin_counters_name(const struct perfpin_counters *set, size_t event)
{
	return set && event < set->event_count ? set->events[event].name : NULL;
}

/* Appends every event for one CPU and thread. */
static int open_row(struct perfpin_counters *set, int cpu, int thread)
{
	struct counter *row = &set->counters[set->count];

	for (size_t i = 0; i < set->event_count; i++) {
		const struct perfpin_event *event = &set->events[i];
		size_t leader = event_leader(set->events, i);
		struct event_target target = {
			.cpu = cpu,
			.thread = thread,
			.leader = -1,
			.user_reads = thread > 0,
			.exclude = event->exclude,
		};
		int fd;

		if (event_emptiness(event, event->exclude) ||
		    event_excludable(event, target, event->exclude) != event->exclude)
			return -EOPNOTSUPP;
		if (leader != i)
			target.leader = row[leader].fd;
		fd = event_open(event, &target);
		if (fd < 0)
			return event_is_missing(fd) ? -EOPNOTSUPP : fd;
		set->counters[set->count++] = (struct counter){ .fd = fd, .thread = thread };
	}
	return 0;
}

int perfpin_counters_open(struct perfpin_counters *set, const struct perfpin_counters_opts *given)
{
	struct perfpin_counters_opts opts = {};
	int err = given ? copy_options(&opts, sizeof(opts), given) : 0;

	if (err)
		return err;
	if (!set || (opts.cpu_count && !opts.cpus) || (opts.thread_count && !opts.threads))
		return -EINVAL;
	if (set->counters)
		return -EBUSY;
	if (opts.cpu_count > PERFPIN_MAX_CPUS || opts.thread_count > INT32_MAX)
		return -E2BIG;
	set->cpu_count = opts.cpu_count ?: 1;
	set->thread_count = opts.thread_count ?: 1;
	set->counters = calloc(set->cpu_count * set->thread_count,
			       set->event_count * sizeof(*set->counters));
	if (!set->counters)
		return -ENOMEM;

	for (size_t c = 0; c < set->cpu_count && !err; c++)
		for (size_t t = 0; t < set->thread_count && !err; t++)
			err = open_row(set, opts.cpu_count ? opts.cpus[c] : PERFPIN_ANY_CPU,
				       (opts.thread_count ? opts.threads[t] : 0) ?: this_thread());
	if (err)
		perfpin_counters_close(set);
	return err;
}

int perfpin_counters_close(struct perfpin_counters *set)
{
	int err = check_open(set);

	if (err)
		return err;
	perfpin_counters_munmap(set);
	while (set->count)
		close_fd(&set->counters[--set->count].fd);
	free(TAKE_PTR(set->counters));
	return 0;
}

int perfpin_counters_mmap(struct perfpin_counters *set)
{
	int err = check_open(set);

	if (err)
		return err;
	if (set->mapped_by)
		return -EEXIST;
	set->mapped_by = getpid();
	for (size_t i = 0; i < set->count && !err; i++) {
		void *page =
			mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, set->counters[i].fd, 0);

		if (page == MAP_FAILED)
			err = negative_errno();
		else
			set->counters[i].page = page;
	}
	if (err)
		perfpin_counters_munmap(set);
	return err;
}

int perfpin_counters_munmap(struct perfpin_counters *set)
{
	int err = check_open(set);
	bool ours;

	if (err)
		return err;
	if (!set->mapped_by)
		return -ENXIO;
	ours = TAKE(set->mapped_by, 0) == getpid();
	for (size_t i = 0; i < set->count; i++) {
		void *page = TAKE_PTR(set->counters[i].page);

		if (page && ours)
			munmap(page, getpagesize());
	}
	return 0;
}

/* A group's other members follow its leader. */
static int control_leaders(struct perfpin_counters *set, unsigned long request)
{
	int err = check_open(set);

	for (size_t i = 0; !err && i < set->count; i++) {
		size_t event = i % set->event_count;

		if (event_leader(set->events, event) == event &&
		    ioctl(set->counters[i].fd, request, 0))
			err = negative_errno();
	}
	return err;
}

int perfpin_counters_enable(struct perfpin_counters *set)
{
	int err = control_leaders(set, PERF_EVENT_IOC_ENABLE);

	if (err)
		perfpin_counters_disable(set);
	return err;
}

int perfpin_counters_disable(struct perfpin_counters *set)
{
	return control_leaders(set, PERF_EVENT_IOC_DISABLE);
}

int perfpin_counters_read(const struct perfpin_counters *set, size_t event, size_t cpu,
			  size_t thread, struct perfpin_reading *ret)
{
	const struct counter *counter;
	struct reading reading;
	int err = ret ? check_open(set) : -EINVAL;
	bool direct;

	if (err)
		return err;
	if (event >= set->event_count || cpu >= set->cpu_count || thread >= set->thread_count)
		return -ERANGE;
	counter = &set->counters[(cpu * set->thread_count + thread) * set->event_count + event];
	/* For any other thread the register holds something else, or is on another CPU. */
	direct = counter->page && counter->thread == this_thread() &&
		 page_read(counter->page, &cpu_registers, &reading);
	if (!direct) {
		ssize_t size = read(counter->fd, &reading, sizeof(reading));

		if (size != sizeof(reading))
			return size < 0 ? negative_errno() : -ENODATA;
	}
	/*
	 * Only core events are multiplexed. Any other event stops running only while its thread is
	 * on another CPU, and must not be scaled for that.
	 */
	if (set->events[event].kind != PERFPIN_EVENT_CORE)
		reading.running_ns = reading.enabled_ns;
	*ret = (struct perfpin_reading){
		.value = reading.value,
		.enabled_ns = reading.enabled_ns,
		.running_ns = reading.running_ns,
		.direct = direct,
	};
	return 0;
}

static struct reading plain(const struct perfpin_reading *reading)
{
	return (struct reading){
		.value = reading->value,
		.enabled_ns = reading->enabled_ns,
		.running_ns = reading->running_ns,
	};
}

int perfpin_reading_delta(const struct perfpin_reading *before, const struct perfpin_reading *after,
			  __u64 *ret)
{
	struct reading readings[2];
	__u64 delta;

	if (!before || !after || !ret)
		return -EINVAL;
	readings[0] = plain(before);
	readings[1] = plain(after);
	delta = scaled_delta(&readings[0], &readings[1]);
	if (delta == PERFPIN_NOT_MEASURED)
		return -ENODATA;
	*ret = delta;
	return 0;
}
