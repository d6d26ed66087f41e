/* SPDX-License-Identifier: MIT */
/* Finds where an ELF file's code keeps the application's labels. */
#pragma once

#include "bpf/shared/label_source.h"
#include "elf/data.h"

/* Returns whether the file has a thread context or sets Go's labels. */
bool label_source_describe(struct elf_file *file, struct label_source *ret);

/* go_labels.c. Fills in the fields for Go, if the file is a Go program that can set labels. */
void go_labels_describe(struct elf_file *file, struct label_source *source);
