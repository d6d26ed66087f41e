// SPDX-License-Identifier: MIT
/*
 * hop DIRECTORY COUNT ALIVE: makes COUNT cgroups there, moves into each and causes ten page faults
 * in it, and removes all but the latest ALIVE. Ends in DIRECTORY itself.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "program.h"

#define FAULTS 10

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
		enter_cgroup(name);
		for (int fault = 0; fault < FAULTS; fault++)
			fault_once(&pages);
		snprintf(name, sizeof(name), "%ld", i - alive);
		if (i >= alive && rmdir(name))
			err(1, "rmdir %s", name);
	}
	enter_cgroup(".");
	return 0;
}
