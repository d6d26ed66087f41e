/* SPDX-License-Identifier: MIT */
/*
 * The copy of a process's JIT names in the cache. It serves readers that cannot open the process's
 * files, and remembers when each name was first seen. docs/layout.md describes the format.
 */
#pragma once

#include "symbols/jit_process.h"

/* The identity of the file that stands for the process's anonymous code. */
struct perfpin_file_id jit_file_id(const struct jit_process *process);

/* Fills a cleared process. Closes fd, which may be a negative errno instead. */
int jit_copy_read(int fd, struct jit_process *process);

struct copy_reader {
	FILE *file;
	struct jit_process *process;
	struct jit_log *log;
	struct time_range written;
	bool is_in_entries;
};

/* The same in two steps. The first reads only the lines about the process and its files. */
int jit_copy_open(int fd, struct jit_process *process, struct copy_reader *reader);
int jit_copy_read_entries(struct copy_reader *reader);
void jit_copy_close(struct copy_reader *reader);

/* The caller checks out for errors. */
void jit_copy_write(FILE *out, const struct jit_process *process);

/*
 * Writes the copy in that cache directory to out, with what the process has announced since. It
 * calls drop_privileges() once the files are open. Returns -ENOENT if the process has no such
 * files, and -EALREADY if the copy needs no update.
 */
int jit_copy_update(const struct perfpin_file *file, const char *directory,
		    int (*drop_privileges)(void), FILE *out);
