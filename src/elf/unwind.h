/* SPDX-License-Identifier: MIT */
/* Collecting a file's unwind rows from every source that it has. */
#pragma once

#include "elf/rows.h"

/*
 * Raise this whenever the same file would get a different table or runtime descriptor. It is
 * part of a cached table's name, so that tables from an older generator are built again.
 */
#define UNWIND_GENERATOR_VERSION 6

/* Collects the rows of rows->file, sorted and with no two overlapping. */
int rows_read(struct rows *rows);
