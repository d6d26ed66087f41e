/* SPDX-License-Identifier: MIT */
/* Numbers, durations, sizes and times as people write them. Parsers return -EINVAL or -ERANGE. */
#pragma once

#include "base/base.h"

int parse_number(const char *text, __u64 max, __u64 *ret);

/* yes, true, on or 1, and their opposites. */
int parse_switch(const char *text, bool *ret);

/* 500ms, 1.5s, 15m, 1h30m, 7d, 2 hours. */
int parse_duration(const char *text, __u64 *ret_ns);

/* 4096, 512K, 64M, 1.5GiB: powers of 1024. */
int parse_size(const char *text, __u64 *ret_bytes);

/* In nanoseconds since the epoch. */
struct parsed_time {
	__s64 ns;
	__s64 other_ns; /* differs from ns if the local time occurs twice */
};

/*
 * times.c. Takes a time as RFC 3339, journalctl, date or the epoch spell it. When the clocks go
 * back, a local time occurs twice: ns is then the later instant, unless that is still to come.
 * Returns -EDOM for a local time that the clocks skipped, and -ENOKEY for a zone name that is
 * neither UTC nor the local one.
 */
int parse_time(const char *text, __s64 now_ns, struct parsed_time *ret);

/* Returned by value, so that it can be an argument: printf("%s", format_size(n).text). */
struct phrase {
	char text[48];
};

struct phrase format_duration(__u64 ns);
struct phrase format_size(__u64 bytes);

/* 999, 1.50k, 12.3M: powers of 1000. */
struct phrase format_count(double count);
/* RFC 3339 in local time, to the millisecond. */
struct phrase format_time(__s64 epoch_ns);
/* RFC 3339 in UTC and to the nanosecond, so that it reads back exactly and is safe in a URL. */
struct phrase format_exact_time(__s64 epoch_ns);
