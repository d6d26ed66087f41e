/* SPDX-License-Identifier: MIT */
/* The lines of /proc/PID/maps. */
#pragma once

#include <limits.h>

#include "base/base.h"

struct maps_entry {
	__u64 start, end, offset;
	bool is_code;
	const char *identity; /* the device and the inode, as text */
	const char *name;     /* a path, a word such as [vdso], or "" */
	char line[PATH_MAX + 128];
};

/* Reads the next line. Returns false at the end. */
bool maps_read(FILE *maps, struct maps_entry *ret);

/* A mapping of a file that has code in a process. */
struct mapped_file {
	const char *path; /* as the kernel shows it, with " (deleted)" if it is */
	__u64 inode;
	__u32 device;	    /* in the kernel's encoding */
	bool is_executable; /* whether it is the process's own program */
	char link[64];	    /* a path in /proc that leads to the mapped file itself */
};

/*
 * Calls visit for each such mapping until it returns anything but 0, and returns that. A file can
 * have several. The thread must be alive: see process_live_thread().
 */
int maps_each_file(__u32 tid, int (*visit)(const struct mapped_file *mapping, void *context),
		   void *context);
