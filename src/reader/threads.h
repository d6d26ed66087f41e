/* SPDX-License-Identifier: MIT */
/* What perfpin itself needs of the task iterator, beyond perfpin_reader_threads(). */
#pragma once

#include <limits.h>

#include <perfpin/perfpin.h>

/* Gives the path of a generation's iterator in ROOT/NAME. */
int threads_pin_path(const char *directory, __u32 generation, char path[static PATH_MAX]);

/* Returns a descriptor from which one list of threads can be read. -ENOENT: no such pin. */
int threads_open_pin(const char *directory, __u32 generation);

/* For a monitor that has no pins. The link stays the caller's, and must outlive the reader. */
int reader_set_threads_link(struct perfpin_reader *reader, int link);

/*
 * Visits each part of each wait that has not ended, as a sample of the store of waits that was
 * taken when its thread was looked at. A monitor that cannot list its threads has no such waits.
 */
int reader_open_waits(struct perfpin_reader *reader, perfpin_visit_fn visit, void *context);
