/* SPDX-License-Identifier: MIT */
/* The owner's side of the symbol cache, which only the owner can write. */
#pragma once

#include "elf/symtab.h"
#include "reader/symbols.h"

/* The most that one readers group's directory holds. */
#define CACHE_LIMIT (512 * MIB)

/* As cache_directory(), after making sure that it exists and who can read it. */
int cache_create(const char *cache, __u32 readers, char directory[static PATH_MAX]);

/* Starts writing a file. Whoever can enter the directory can read it. */
int cache_begin(const char *directory, const char *name, struct replacement *ret);
int cache_save(const char *directory, const char *name, const char *key,
	       const struct symtab *symtab);

/* Notes that a file is still in use. Returns false if it is not in the cache. */
bool cache_touch(const char *directory, const char *name);

/* Removes the files' tables that have been unused for longest, until the rest fit in limit. */
void cache_trim(const char *path, __u64 limit);
