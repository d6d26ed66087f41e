/* SPDX-License-Identifier: MIT */
/* Finding the files that a monitor's processes use, or are about to. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/dict.h"

/* Where to look for files that are in use. */
struct sync_scope {
	bool running;		       /* in the processes in scope */
	bool modules;		       /* in the kernel; only once the programs are attached */
	struct perfpin_reader *reader; /* in its windows from since_ns on, if not NULL */
	__u64 since_ns;
	const char *command; /* one that is about to be run, or NULL */
	__u32 pid;	     /* if not 0, the one running process to look at */
};

/* Processes to look through for a file that is not at its path. */
#define WITNESSES 4

struct needed_file {
	struct perfpin_file file;
	__u32 pids[WITNESSES];
	char *cgroup;
	__u64 used_ns;
	bool is_guess; /* only a library that another file needs */
	char path[];
};

/* Zeroed memory is an empty one. Only lack of memory makes these fail. */
struct needed_files {
	struct needed_file **all;
	size_t count;
	struct dict by_id;
	struct dict seen; /* processes, mappings and paths that have been looked at */
	size_t guesses;
};

void needed_files_release(struct needed_files *files);
int needed_files_find(struct needed_files *files, const struct perfpin_meta *meta,
		      const struct sync_scope *scope);

/* Takes a line of elf_write_needs(). It is a guess, which at worst loads a table for nothing. */
int needed_files_add(struct needed_files *files, const struct needed_file *by, char *line);
