/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/base.h"

static char logged_text[1024];

/* Evaluates a call, and leaves what it logged in logged_text. */
#define WITH_LOG(call)                                                    \
	({                                                                \
		FILE *real_stderr = stderr;                               \
		int result;                                               \
		logged_text[0] = '\0';                                    \
		stderr = fmemopen(logged_text, sizeof(logged_text), "w"); \
		result = (call);                                          \
		fclose(stderr);                                           \
		stderr = real_stderr;                                     \
		result;                                                   \
	})
