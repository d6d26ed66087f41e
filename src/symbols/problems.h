/* SPDX-License-Identifier: MIT */
/* Collects the reasons why files got no names or no lines, to give one warning for each reason. */
#pragma once

#include "base/base.h"

#define PROBLEM_EXAMPLES 4

enum symbol_problem {
	PROBLEM_UNREADABLE,
	PROBLEM_LINES_UNREADABLE,
	PROBLEM_LINES_STRIPPED,
	PROBLEM_LINES_NO_ALT_FILE,
	PROBLEM_LINES_JIT,
	PROBLEM_JIT_TOO_LARGE,
	SYMBOL_PROBLEMS,
};

/* A zeroed struct has none. */
struct symbol_problems {
	struct problem_files {
		unsigned int count;
		char *paths[PROBLEM_EXAMPLES];
		int first_error;
	} of[SYMBOL_PROBLEMS];
};

/* err is a negative errno, or 0. */
void problems_note(struct symbol_problems *problems, enum symbol_problem problem, const char *path,
		   int err);
void problems_clear(struct symbol_problems *problems);
