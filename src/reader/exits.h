/* SPDX-License-Identifier: MIT */
/* What the rest of perfpin needs of a live monitor's store of exits. */
#pragma once

#include <perfpin/perfpin.h>

/* Does what perfpin_reader_counts() does, with an entry for each process that is still known. */
int exits_visit_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
		       perfpin_visit_fn visit, void *context);

/* Fills the reader's entry from a position in a bank's samples. -ESTALE if it is overwritten. */
int decode_exit(struct perfpin_reader *reader, __u32 bank, __u64 position);

/*
 * Visits the exits whose stacks wait for tables. An entry's user stack is no real one: it has a
 * frame in each file that the rest of the stack may pass through.
 */
int reader_exit_mappings(struct perfpin_reader *exits, __u64 from_ns, perfpin_visit_fn visit,
			 void *context);
