// SPDX-License-Identifier: MIT
/* Takes the place of src/symbols/host_files.c in the library. */
#include "symbols/host_files.h"

const struct host_files *const host_files = NULL;
