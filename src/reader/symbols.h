/* SPDX-License-Identifier: MIT */
/* Where the symbol cache keeps what: a directory for each readers group, and a file for each table.
 */
#pragma once

#include <perfpin/abi.h>

#include "base/files.h"

#define KERNEL_SYMBOLS "kernel"

/* given, else $PERFPIN_CACHE, else fallback. */
const char *cache_choose(const char *given, const char *fallback);

/* The directory under cache for a monitor with this perfpin_config.readers. */
int cache_directory(const char *cache, __u32 readers, char directory[static PATH_MAX]);

/* A file's whole identity, as the name of its table. */
struct file_key {
	char text[96];
};

struct file_key file_key(const struct perfpin_file_id *id);

/* Returns a descriptor. */
int cache_open(const char *directory, const char *name);
