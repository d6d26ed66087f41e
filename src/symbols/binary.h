/* SPDX-License-Identifier: MIT */
/* Finding a sampled file again. Its path is only a hint; its identity decides. */
#pragma once

#include <perfpin/perfpin.h>

#include "elf/symtab.h"
#include "symbols/debug.h"

/* Returns a descriptor, or -ESTALE if path leads to another file, or a newer one. */
int binary_open(const char *path, const struct perfpin_file_id *id);

/* Whether it has not changed, as while it was being read. */
bool binary_is_still(int fd, const struct perfpin_file_id *id);

/*
 * As binary_open(), for the owner: also as a process has it mapped, though it be deleted or in a
 * container, and then where the other processes of its cgroup would find it. Sets *root to a
 * descriptor of that process's root, if it took one.
 */
int binary_find(const struct perfpin_file *file, __u32 pid, const char *cgroup, int *root);

/* Calls visit for each mapping of a file's code, until it returns anything but 0. */
struct code_mapping {
	const char *path;     /* as the kernel shows it */
	const char *identity; /* its device and inode, as text */
	char link[64];	      /* in /proc, which leads to the very file */
};

int binary_each_mapped(__u32 pid, int (*visit)(const struct code_mapping *mapping, void *context),
		       void *context);

/* Both sort symtab. The first takes the descriptor; the second does nothing if it has all names. */
int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret);
int binary_add_debug_functions(const struct debug_search *search, struct symtab *symtab);
