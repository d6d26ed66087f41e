/* SPDX-License-Identifier: MIT */
/*
 * The names of an archive's files, NAME.YYYYMMDDTHHMMSS.NNNNNNNNNZ.snap, serve as its index: each
 * gives the time at which the file ends. Every release's agent names them so.
 */
#pragma once

#include <limits.h>

#include <perfpin/abi.h>

#include "base/base.h"

#define SNAPSHOT_SUFFIX ".snap"

/* The files of one monitor in one directory. */
struct archive_names {
	const char *directory;
	char monitor[PERFPIN_NAME_SIZE];
	__s64 *ends_ns; /* since the epoch, in no order */
	size_t count;
};

/* Returns false for any other name, such as that of an incident's snapshot. */
bool archive_name_parse(const char *name, char monitor[static PERFPIN_NAME_SIZE],
			__s64 *ret_end_ns);
void archive_name_format(const char *monitor, __s64 end_ns, char name[static NAME_MAX + 1]);

/* Moves the files that can hold any of [from_ns, to_ns) to the front, and returns how many. */
size_t archive_names_select(struct archive_names *names, __s64 from_ns, __s64 to_ns);
