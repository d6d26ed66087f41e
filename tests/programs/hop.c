// SPDX-License-Identifier: MIT
/*
 * hop DIRECTORY COUNT ALIVE: makes COUNT cgroups there, moves into each and causes ten page faults
 * in it, and removes all but the latest ALIVE. Ends in DIRECTORY itself.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

#include "program.h"

#define FAULTS 10

static void set_policy(int policy)
{
	const struct sched_param param = { .sched_priority = sched_get_priority_min(policy) };

	if (sched_setscheduler(0, policy, &param))
		err(1, "sched_setscheduler");
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 2), alive = number_argument(argc, argv, 3);
	struct fresh_pages pages = fresh_pages();
	char name[24];

	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%ld", i);
		if (mkdir(name, 0755))
			err(1, "mkdir %s", name);
		/*
		 * Some kernels do not report every switch. If this task were preempted and came
		 * back unreported, its faults would be counted for another cgroup.
		 */
		set_policy(SCHED_FIFO);
		enter_cgroup(name);
		for (int fault = 0; fault < FAULTS; fault++)
			fault_once(&pages);
		set_policy(SCHED_OTHER);
		snprintf(name, sizeof(name), "%ld", i - alive);
		if (i >= alive && rmdir(name))
			err(1, "rmdir %s", name);
	}
	enter_cgroup(".");
	return 0;
}
