/* SPDX-License-Identifier: MIT */
/* The files that a monitor's processes use, or are about to. */
#pragma once

#include "base/dict.h"
#include "base/files.h"
#include "base/image.h"
#include "sync/scan.h"

/* Where to look for files that are in use. */
struct sync_scope {
	bool running;		       /* in the processes in scope */
	bool modules;		       /* in the kernel; only once the programs are attached */
	struct perfpin_reader *reader; /* in its windows from since_ns on, if not NULL */
	__u64 since_ns;
	bool waiting; /* also in that reader's waiting threads, which may never have been sampled */
	const char *command;  /* one that is about to be run, or NULL */
	__u32 pid;	      /* if not 0, the one running process to look at */
	struct words symbols; /* directories with copies of the files that cannot be found */
};

/* How many of a file's processes are remembered, to find the file through them. */
#define NEEDED_FILE_PROCESSES 4

struct needed_file {
	struct perfpin_file file;
	struct file_process {
		__u32 pid;
		__u64 start_ns;
	} processes[NEEDED_FILE_PROCESSES];
	char *cgroup;
	__u64 used_ns;
	__u64 attributes; /* 0 unless a scan has found the file as it is now */
	bool is_guess;	  /* it is only a library that another file names */
	bool has_failed;  /* this pass could not store its table or its symbols */
	struct words symbols;
	struct image image; /* if file has a build id */
	char path[];
};

/* A zeroed struct is empty. The functions fail only for lack of memory. */
struct needed_files {
	struct needed_file **all;
	size_t count;
	struct dict by_id;
	struct library_need *needs; /* those that are yet to be looked for */
	size_t need_count;
	struct words symbols;
	char stalled_path[PATH_MAX]; /* the first file whose file system did not answer, or "" */
};

void needed_files_release(struct needed_files *files);
int needed_files_find(struct needed_files *files, const struct perfpin_meta *meta,
		      const struct sync_scope *scope);

/* Notes a line of elf_write_needs(). The second function adds the libraries that have been noted. */
int needed_files_note_library(struct needed_files *files, const struct needed_file *by,
			      const char *line);
int needed_files_find_libraries(struct needed_files *files);

void needed_files_note_stall(struct needed_files *files, const char *path);
