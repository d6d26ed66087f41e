/* SPDX-License-Identifier: MIT */
/* What the libFuzzer targets share. Beyond the sanitizers' checks, each says what must hold. */
#pragma once

#include "base/log.h"
#include "query/source.h"
#include "snapshot/view.h"

#define FUZZ(data, size) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)

FUZZ(data, size);
int LLVMFuzzerInitialize(int *argc, char ***argv);

#define require(condition)                                                                      \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

/* The input up to its first NUL, to be freed. */
char *text_of(const uint8_t *data, size_t size);

/* A descriptor of a file with that content, and a path to it that holds until the next call. */
int file_of(const void *data, size_t size);
const char *path_of(int fd);

/* Makes an empty directory, which is removed at exit, and returns its path. Call it once. */
const char *make_scratch_directory(void);

/* Whether anything has been logged since the last call. It must have been text. */
bool has_logged(void);

/* What host_now_ns() gives. */
#define FUZZ_NOW_NS 9500

/* Writes one of a source's stores, if it has that, in every format. Each must give text. */
void write_everything(struct source *source, enum perfpin_store store);

/* Takes a tenant's snapshot of the source, which must then open and give text. */
void write_view(struct source *source, struct view *view, struct interval interval);

/* Reads a file's names, lines, runtime and unwind rows, which must be in order. */
void read_elf(const void *data, size_t size);
