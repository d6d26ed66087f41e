/* SPDX-License-Identifier: MIT */
/* Perf maps: the /tmp/perf-PID.map in which node, the JVM and others name the code that they make. */
#pragma once

#include <perfpin/perfpin.h>

#include "elf/symtab.h"
#include "symbols/jit_process.h"

/* Returns a descriptor of the map of the process that an anonymous file stands for. */
int jit_open(const struct perfpin_file *file);

/* Takes the descriptor, which may be an error instead. */
int jit_read_functions(int given, struct symtab *ret);
