/* SPDX-License-Identifier: MIT */
/* The command line. Parsing and --help read the same rows. */
#pragma once

#include "agent/agent.h"
#include "formats/exporters.h"
#include "loader/lifecycle.h"
#include "push/push.h"
#include "query/source.h"
#include "serve/serve.h"

/* What a command accepts. */
enum {
	TAKES_NAME = 1 << 0,
	TAKES_SETTINGS = 1 << 1,
	TAKES_SELECTORS = 1 << 2,
	TAKES_OUTPUT = 1 << 3,
	TAKES_JSON = 1 << 4,
	TAKES_FOLLOW = 1 << 5,
	TAKES_CHECK = 1 << 6,
	TAKES_TARGET = 1 << 7, /* a command, --pid and --duration */
	TAKES_PATTERN = 1 << 8,
	TAKES_CGROUPS = 1 << 9, /* the selectors that go by a cgroup's path */
	TAKES_INTERVAL = 1 << 10,
	TAKES_TABLE = 1 << 11, /* what `stat` alone has */
	TAKES_SOCKET = 1 << 12,
	TAKES_INPUT = 1 << 13,
	TAKES_BASE = 1 << 14,
	TAKES_FILE = 1 << 15,
	TAKES_AGENT = 1 << 16,
	TAKES_SERVER = 1 << 17,
	TAKES_ALL = 1 << 18,
	TAKES_THREADS = 1 << 19,
	TAKES_BASE_TIMES = 1 << 20,
	TAKES_PUSH = 1 << 21,
	TAKES_BURST = 1 << 24,
	TAKES_EVENT = 1 << 25,
	TAKES_STACKS = 1 << 27, /* the flags that select and name stacks, without times */
	TAKES_LINES = 1 << 29,
	TAKES_SYMBOLS = 1 << 30,
};

struct options {
	struct request request;
	struct settings flags;
	struct settings file;
	struct selector selector;
	struct report_options report;
	struct source_options source_options;
	struct words cgroups; /* as typed; they join the selector once the source is known */
	struct words base;
	__s64 base_from_ns; /* since the epoch; 0 if not given */
	__s64 base_to_ns;
	struct agent_settings agent;
	struct serve_settings serve;
	struct push_settings push;
	const struct exporter *format;
	const char *output;
	const char *pattern;
	char **command;
	__u64 duration_ns;
	__u64 interval_ns;
	__u64 count;
	__u64 depth;
	const char *table_format;
	bool all;
	bool json;
	bool follow;
	bool check;
	bool help;
};

struct command {
	const char *name;
	/* Returns an exit status, or a negative errno that has been logged. */
	int (*run)(const struct options *options);
	unsigned int takes;
	const char *help;
};

/* argv[0] is skipped. Logs its errors. */
int options_parse(const struct command *command, int argc, char **argv, struct options *options);
void options_release(struct options *options);

void options_write_help(const struct command *command, FILE *out);
