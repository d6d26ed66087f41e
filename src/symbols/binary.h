/* SPDX-License-Identifier: MIT */
/* Finding a sampled file again. Its path is only a hint; its identity decides. */
#pragma once

#include <perfpin/perfpin.h>

#include "elf/symtab.h"

/* Returns a descriptor, or -ESTALE if path leads to another file, or a newer one. */
int binary_open(const char *path, const struct perfpin_file_id *id);

/*
 * The same for the owner: also as a process has it mapped, though it be deleted or in a container,
 * and then where the other processes of its cgroup would find it.
 */
int binary_find(const struct perfpin_file *file, __u32 pid, const char *cgroup);

/* -ESTALE if it changed while it was being read. */
int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret);
