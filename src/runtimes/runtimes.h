/* SPDX-License-Identifier: MIT */
/* Recognises interpreters and VMs in ELF files. Nothing in this folder logs, or trusts the file. */
#pragma once

#include "bpf/shared/runtime.h"
#include "elf/data.h"

/* Returns whether the file holds a runtime, even one of a version that is not supported. */
bool runtime_describe(struct elf_file *file, struct runtime_descriptor *ret);

/* Like elf_write_needs(), for a runtime that this file loads with dlopen(). */
void runtime_write_needs(struct elf_file *file, FILE *out);

/* Returns the kind that --runtimes has this word for, or RUNTIME_NONE. */
enum runtime_kind runtime_from_word(const char *text, size_t length);

/*
 * Each runtime has one of these. It returns -ENOENT if the file is not of that runtime. Otherwise
 * it sets the name, and either fills in the data or returns -ENOTSUP.
 */
int cpython_describe(struct elf_file *file, struct runtime_descriptor *descriptor);
int hotspot_describe(struct elf_file *file, struct runtime_descriptor *descriptor);
int v8_describe(struct elf_file *file, struct runtime_descriptor *descriptor);
