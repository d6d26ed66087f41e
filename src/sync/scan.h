/* SPDX-License-Identifier: MIT */
/* Lists the files that processes have mapped or are about to, in a child that may stall. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

/* A library that a file names. */
struct library_need {
	char *line;	    /* from elf_write_needs() */
	const char *origin; /* the path of the file that needs it */
	__u64 used_ns;
};

/* What to look for. Any of it can be left zero. */
struct scan_request {
	const char *command;			 /* one that is about to be run */
	const struct perfpin_config *running_in; /* every process in this monitor's scope */
	const __u32 *pids;
	size_t pid_count;
	const struct library_need *needs;
	size_t need_count;
};

/* One sign that a file is in use. */
struct file_use {
	__u64 time_ns;
	__u32 pid; /* a process that has it mapped, or 0 */
	__u64 start_ns;
	__u64 attributes; /* read_file_attributes() at that time, or 0 */
	bool is_guess;	  /* it is only a library that another file names */
};

struct scanned_file {
	struct perfpin_file_id id;
	struct file_use use;
	bool is_stalled; /* its file system does not answer, so its id is not known */
};

/* Calls visit for each file until it fails. */
int scan_files(const struct scan_request *request,
	       int (*visit)(const struct scanned_file *file, const char *path, void *context),
	       void *context);
