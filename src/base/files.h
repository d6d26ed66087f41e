/* SPDX-License-Identifier: MIT */
/* Paths, small files and directory trees. */
#pragma once

#include <limits.h>

#include "base/base.h"

/* The kernel encodes a device as major << KERNEL_MINOR_BITS | minor. */
#define KERNEL_MINOR_BITS 20

/* Returns 0 or -ENAMETOOLONG. */
PRINTF(2) int format_path(char path[static PATH_MAX], const char *format, ...);

/* Reads the first line, without its newline. */
int read_line(const char *path, char *line, size_t size);

/* The value of /proc/sys/kernel/NAME, or fallback if it cannot be read. */
long read_kernel_setting(const char *name, long fallback);

/*
 * These return a descriptor for reading, or -ENOEXEC unless the file is a regular one: opening a
 * device or a pipe could do harm, or hang.
 */
int reopen_regular(int handle);
int open_regular(const char *path);

/* Takes over a descriptor, to read it. Returns NULL if it is negative, or on failure. */
FILE *file_from_fd(int fd);

/* Like mkdir -p, but what it creates has exactly this mode whatever the umask. */
int make_directories(const char *path, mode_t mode);

/* Like rm -rf. */
int remove_tree(const char *path);

#define TEMPORARY_SUFFIX ".XXXXXX"

/* A file that replaces path whole or not at all. A device, pipe or link is written directly. */
struct replacement {
	FILE *file;
	char path[PATH_MAX];
	char temporary[PATH_MAX]; /* path and TEMPORARY_SUFFIX */
	bool durable;		  /* set it to have the content on disk before the name */
};

int replacement_open(struct replacement *replacement, const char *path);
int replacement_commit(struct replacement *replacement);
/* For AUTO(); does nothing after a commit. */
void replacement_discard(struct replacement *replacement);
