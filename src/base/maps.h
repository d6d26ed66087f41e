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
