/* SPDX-License-Identifier: MIT */
/* The syntax of every configuration file: INI, as people type and paste it. */
#pragma once

#include "base/base.h"

struct ini_pair {
	size_t key;  /* as for key_name() */
	char *value; /* without its comment; it may be changed in place */
	int line;
	int section_line; /* 0 before the first section */
};

/* The functions that can fail log why. The file and the line are put before their messages. */
struct ini_format {
	size_t key_count;
	const char *(*key_name)(size_t key);
	int (*check_section)(const char *name);
	int (*take)(const struct ini_pair *pair, void *context);
};

/* Handles the key "version" itself. Returns how many pairs the file has. Logs its errors. */
int ini_read_file(const char *path, const struct ini_format *format, void *context);
