/* SPDX-License-Identifier: MIT */
/* The owner's side of the symbol cache, which only the owner can write. */
#pragma once

#include "reader/symbols.h"

/* Of one directory. */
#define CACHE_LIMIT (512 * MIB)

/* As cache_directory(), after making sure that it exists and who can read it. */
int cache_create(const char *cache, __u32 readers, char directory[static PATH_MAX]);

/* Removes the files' tables that have been unused for longest, until the rest fit in limit. */
void cache_trim(const char *directory, __u64 limit);
