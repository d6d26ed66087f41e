// SPDX-License-Identifier: MIT
#include "symbols/problems.h"

void problems_note(struct symbol_problems *problems, enum symbol_problem problem, const char *path,
		   int err)
{
	struct problem_files *files = &problems->of[problem];

	if (!files->count)
		files->first_error = err;
	if (files->count < PROBLEM_EXAMPLES)
		files->paths[files->count] = strdup(path);
	files->count++;
}

void problems_clear(struct symbol_problems *problems)
{
	for_each_row(files, problems->of)
		for_each_row(path, files->paths)
			free(*path);
	*problems = (struct symbol_problems){};
}
