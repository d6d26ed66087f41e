/* SPDX-License-Identifier: MIT */
/* Collecting a file's unwind rows from every source that it has. */
#pragma once

#include "elf/rows.h"

/* Everything that can be found out about the file, in order, with no two rows overlapping. */
int rows_read(struct rows *rows);
