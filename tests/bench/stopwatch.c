// SPDX-License-Identifier: MIT
/*
 * Times BPF programs for one cgroup, which the kernel's own statistics do only for the whole host.
 *
 * stopwatch open DIR CGROUP HOOK...  before the programs are attached. DIR is made, on a bpffs.
 * stopwatch close DIR                after they are attached
 * stopwatch lap DIR                  prints "HOOK PROGRAM RUNS NS" for the time since the last lap
 *
 * A HOOK is a tracepoint's name, or "timer". On a tracepoint, all that was attached between open
 * and close is timed together, and PROGRAM is 0. "timer" times the whole handler of each cpu-clock
 * event, and PROGRAM is the id of the event's program. For comparison, it starts an event of its
 * own, whose PROGRAM is "empty". Removing DIR ends it all.
 */
#include <err.h>
#include <glob.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "stopwatch.h"
#include "stopwatch.skel.h"

#define EMPTY_HZ 89

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "cannot %s", what);
	return result;
}

static void enter_new_directory(const char *path)
{
	if (mkdir(path, 0700) || chdir(path))
		err(1, "%s", path);
}

static void attach(int program, const char *tracepoint, const char *pin)
{
	int link = bpf_raw_tracepoint_open(tracepoint, program);

	if (link < 0)
		err(1, "cannot attach to %s", tracepoint);
	must(bpf_obj_pin(link, pin), "pin a link");
	close(link);
}

static void start_empty_timers(struct bpf_program *empty)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.freq = 1,
					.sample_freq = EMPTY_HZ };

	must(bpf_program__pin(empty, "empty"), "pin a program");
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int event = must((int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0),
				 "open a timer");
		int link =
			must(bpf_link_create(bpf_program__fd(empty), event, BPF_PERF_EVENT, NULL),
			     "attach to a timer");
		char pin[32];

		snprintf(pin, sizeof(pin), "empty-%d", cpu);
		must(bpf_obj_pin(link, pin), "pin a link");
		close(link);
		close(event);
	}
}

/* A switch to a watched task counts, and so does waking one, whichever task is running. */
static int task_argument(const char *hook)
{
	if (strcmp(hook, "sched_switch") == 0)
		return 2;
	return strncmp(hook, "sched_wak", strlen("sched_wak")) == 0 ? 0 : -1;
}

static void open_hook(const char *hook, __u64 cgroup_id)
{
	const bool is_timer = strcmp(hook, "timer") == 0;
	const char *tracepoint = is_timer ? "hrtimer_expire_entry" : hook;
	struct stopwatch_bpf *skel = stopwatch_bpf__open();

	if (!skel)
		err(1, "cannot open the programs");
	skel->rodata->cgroup_id = cgroup_id;
	skel->rodata->task_argument = task_argument(hook);
	must(stopwatch_bpf__load(skel), "load the programs");

	enter_new_directory(hook);
	must(bpf_map__pin(skel->maps.totals, "totals"), "pin a map");
	attach(bpf_program__fd(skel->progs.stopwatch_begin), tracepoint, "begin");
	attach(bpf_program__fd(skel->progs.stopwatch_middle), tracepoint, "middle");
	if (is_timer) {
		attach(bpf_program__fd(skel->progs.stopwatch_expired), "hrtimer_expire_exit",
		       "end");
		start_empty_timers(skel->progs.stopwatch_empty);
	} else {
		must(bpf_program__pin(skel->progs.stopwatch_end, "unattached"), "pin a program");
	}
	must(chdir(".."), "leave a directory");
	stopwatch_bpf__destroy(skel);
}

static void close_hook(const char *hook)
{
	if (strcmp(hook, "timer") != 0)
		attach(must(bpf_obj_get("unattached"), "find a program"), hook, "end");
}

static __u32 id_of_empty(void)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	must(bpf_obj_get_info_by_fd(bpf_obj_get("empty"), &info, &size), "find a program");
	return info.id;
}

static void print_lap(const char *hook)
{
	const __u32 empty = strcmp(hook, "timer") == 0 ? id_of_empty() : UINT_MAX;
	const int totals = must(bpf_obj_get("totals"), "find a map");
	const int cpus = must(libbpf_num_possible_cpus(), "count the CPUs");
	struct stopwatch_total of_cpu[cpus];
	__u32 programs[256];
	size_t count = 0;

	/* The keys are listed first, because a busy hook puts its own back at once. */
	while (count < sizeof(programs) / sizeof(*programs) &&
	       !bpf_map_get_next_key(totals, count ? &programs[count - 1] : NULL, &programs[count]))
		count++;
	for (size_t i = 0; i < count; i++) {
		struct stopwatch_total sum = {};

		must(bpf_map_lookup_and_delete_elem(totals, &programs[i], of_cpu), "read a total");
		for (int cpu = 0; cpu < cpus; cpu++) {
			sum.runs += of_cpu[cpu].runs;
			sum.ns += of_cpu[cpu].ns;
		}
		if (programs[i] == empty)
			printf("%s empty %llu %lld\n", hook, sum.runs, sum.ns);
		else
			printf("%s %u %llu %lld\n", hook, programs[i], sum.runs, sum.ns);
	}
}

static void for_each_hook(const char *directory, void (*visit)(const char *hook))
{
	glob_t hooks;

	if (chdir(directory) || glob("*", 0, NULL, &hooks))
		errx(1, "no stopwatch is open in %s", directory);
	for (size_t i = 0; i < hooks.gl_pathc; i++) {
		must(chdir(hooks.gl_pathv[i]), "enter a directory");
		visit(hooks.gl_pathv[i]);
		must(chdir(".."), "leave a directory");
	}
	globfree(&hooks);
}

int main(int argc, char **argv)
{
	if (argc >= 5 && strcmp(argv[1], "open") == 0) {
		struct stat cgroup;

		if (stat(argv[3], &cgroup))
			err(1, "%s", argv[3]);
		enter_new_directory(argv[2]);
		for (int i = 4; i < argc; i++)
			open_hook(argv[i], cgroup.st_ino);
	} else if (argc == 3 && strcmp(argv[1], "close") == 0) {
		for_each_hook(argv[2], close_hook);
	} else if (argc == 3 && strcmp(argv[1], "lap") == 0) {
		for_each_hook(argv[2], print_lap);
	} else {
		errx(2, "see the top of stopwatch.c");
	}
	return 0;
}
