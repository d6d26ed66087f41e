/* SPDX-License-Identifier: MIT */
/* A monitor's settings. One table serves the flags, their help and the configuration file. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

/* 49 Hz is cheap enough to leave on, and does not sample in lockstep with common timers. */
#define DEFAULT_FREQUENCY 49

/* The settings from one source: the command line, or a configuration file. */
struct settings {
	struct perfpin_config values;
	__u32 given; /* a bit for each row of setting_table */
};

/* How much of a typed value settings_set() corrects before it calls parse(). */
enum value_syntax {
	SYNTAX_ASCII, /* numbers and keywords: it unwraps the value, and replaces lookalikes */
	SYNTAX_NAME,  /* it only unwraps the value */
	SYNTAX_OWN,   /* parse() gets the value as it was typed */
};

struct setting {
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch, whose value is optional */
	const char *help;
	int (*parse)(struct perfpin_config *values, const char *text);
	enum value_syntax syntax;
	bool is_list;  /* giving it again adds to its value */
	size_t offset; /* of its field in struct perfpin_config */
	size_t size;
	__u32 later_words; /* a bit for each word of later[] that it sets besides that field */
};

#define SETTINGS 20
extern const struct setting setting_table[SETTINGS];

/* These log what is wrong and return -EUSAGE. */
int settings_set(struct settings *settings, const struct setting *setting, const char *text);
int settings_read_file(struct settings *settings, const char *path);
/* Adds a path, or a directory under the cgroup2 mount, exactly as it is written. */
int config_add_cgroup(struct perfpin_config *config, const char *text);
/* Adds the value of a cgroup key or flag, which may have quotes and typing mistakes. */
int config_add_typed_cgroup(struct perfpin_config *config, const char *typed);

struct perfpin_config config_defaults(void);

/* Replaces the fields that were given. A list is replaced whole. */
void settings_apply(const struct settings *settings, struct perfpin_config *config);

/* Returns the name of the first setting in which the two differ, or NULL. */
const char *config_difference(const struct perfpin_config *a, const struct perfpin_config *b);
