/* SPDX-License-Identifier: MIT */
/* The symbol cache: a directory for each readers group, which only the owner can write. */
#pragma once

#include <perfpin/abi.h>

#include "base/files.h"

#define DEFAULT_CACHE "/var/cache/perfpin"

/* given, else $PERFPIN_CACHE, else fallback. */
const char *cache_choose(const char *given, const char *fallback);

/* The directory under cache for a monitor with this perfpin_config.readers. */
int cache_directory(const char *cache, __u32 readers, char directory[static PATH_MAX]);

/* The same, after making sure that it exists and who can read it. */
int cache_create(const char *cache, __u32 readers, char directory[static PATH_MAX]);
