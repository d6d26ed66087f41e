/* SPDX-License-Identifier: MIT */
/* Reads this process's mounts. */
#pragma once

#include "base/base.h"

/* Its strings are valid until the next entry is read. */
struct mount_entry {
	__u32 major;
	__u32 minor;
	char *root; /* of the mount within its file system */
	char *point;
	const char *type;
};

struct mount_table {
	FILE *file;
	char *line;
	size_t size;
};

/* The table is empty if it cannot be opened. */
struct mount_table open_mounts(void);
bool next_mount(struct mount_table *table, struct mount_entry *ret);
void close_mounts(struct mount_table *table);
