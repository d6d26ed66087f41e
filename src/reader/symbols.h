/* SPDX-License-Identifier: MIT */
/* The symbol cache has a directory for each readers group, and in it a file for each symbol table. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/files.h"

#define KERNEL_SYMBOLS "kernel"

/* Returns given if it is set, else $PERFPIN_CACHE, else fallback. */
const char *cache_choose(const char *given, const char *fallback);

/* The directory under cache for a monitor with this perfpin_config.readers. */
int cache_directory(const char *cache, __u32 readers, char directory[static PATH_MAX]);

/* A file's whole identity as text, which is the name of its symbol table in the cache. */
struct file_key {
	char text[96];
};

struct file_key file_key(const struct perfpin_file_id *id);

/* The identity under which the cache has the functions of the vDSO. */
struct perfpin_file_id vdso_file_id(const char *boot_id);

/* A number that no other reader has, and that changes when this one forgets its files. */
__u64 reader_files_epoch(struct perfpin_reader *reader);

struct containers_file {
	char text[sizeof("containers-") + PERFPIN_NAME_SIZE];
};

/* The name of the file that has the names of a monitor's containers and pods. */
struct containers_file containers_file(const char *monitor);

/* Opens that file, or a snapshot's copy. Returns NULL if there is none. */
FILE *reader_open_containers(struct perfpin_reader *reader);

/* Returns a descriptor. */
int cache_open(const char *directory, const char *name);
