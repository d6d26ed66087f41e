/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * Whether this kernel has the fix to copy_from_user_nofault(), without which reading a user stack
 * in an interrupt can deadlock. The arguments are those fields of struct utsname.
 */
bool kernel_reads_user_safely(const char *release, const char *version);
