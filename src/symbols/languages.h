/* SPDX-License-Identifier: MIT */
/* How the functions of each language read, and which native ones only serve to run them. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

struct language {
	const char *name;
	const char *otlp_frame_type;
	bool shows_file; /* else a function's name tells where it is */

	/* Patterns for fnmatch(), of the native functions that run bytecode or pass a call on. */
	const char *const *dispatch;
	const char *const *calls;
	/* Other libraries use the same prefixes, so those apply only to the interpreter's file. */
	bool needs_same_file;
	/* A stripped interpreter has symbols only for its API, so the rest count as calls. */
	bool folds_unnamed;
};

/* A language that this release does not know gets defaults. */
const struct language *language_of(enum perfpin_language language);

/* What a native function is to a language's frames. */
enum native_role {
	ROLE_WORK,
	ROLE_CALL,     /* it is of no interest if it leads to one of the language's functions */
	ROLE_DISPATCH, /* its time is that of the language's function */
};

/* name is demangled. */
enum native_role language_role_of(const struct language *language, const char *name);

/* Returns "name (file)", with the line unless that is 0, or NULL when out of memory. */
char *language_format_function(const struct perfpin_function *function, __u32 line);

/* Returns the function's name, or what stands for that of an anonymous one. */
const char *language_function_name(const struct perfpin_function *function);

/* Returns the file's name without its directories. */
const char *language_file_name(const struct perfpin_function *function);
