// SPDX-License-Identifier: MIT
/* The input is a jitdump file. */
#include "jit_logs.h"

FUZZ(data, size)
{
	check_jit_format(jitdump_read, JIT_DUMP, data, size);
	return 0;
}
