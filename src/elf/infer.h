/* SPDX-License-Identifier: MIT */
/*
 * Infers unwind rules from the machine code where a file has no CFI: all of musl, hand-written
 * assembly, and programs built with -fno-asynchronous-unwind-tables. This finds where functions
 * and the cases of switches begin, and trace.c follows them.
 */
#pragma once

#include "elf/rows.h"

/* Of one file. Decoding takes about a second for every 4 MiB. */
#define MAX_INFERRED_SIZE (32 * MIB)

struct inference {
	struct rows *rows;
	__u64 *functions; /* the sorted addresses of the file's function symbols */
	size_t function_count;
	__u64 entry; /* where a process starts; 0 for a library */
	__u64 inferred_size;
};

/* An error goes to rows->err. */
void inference_begin(struct inference *inference, struct rows *rows);
void inference_release(struct inference *inference);

/* Adds rows for the code between two addresses, as far as it can be understood. */
void infer_rows(struct inference *inference, __u64 start, __u64 end);
