// SPDX-License-Identifier: MIT
/* Tells the operator why frames got no name or line. */
#include "base/log.h"
#include "symbols/private.h"

static const char *const missing_lines[SYMBOL_PROBLEMS] = {
	[PROBLEM_LINES_UNREADABLE] =
		"the file as it was sampled cannot be read; run as root while its process lives, or give a copy or its debug file with --symbols DIR",
	[PROBLEM_LINES_STRIPPED] =
		"no DWARF was found; build with -g, install the debug package, give --symbols DIR or set DEBUGINFOD_URLS",
	[PROBLEM_LINES_NO_ALT_FILE] =
		"the DWARF needs its dwz alt file (.gnu_debugaltlink), which was not found; install the whole debug package, or put the alt file in --symbols DIR",
};

static void warn_of_lines(const struct problem_files *files, const char *cause)
{
	AUTO(free_ptr) char *list = NULL;
	size_t size;
	FILE *out = open_memstream(&list, &size);

	if (!out)
		return;
	for (unsigned int i = 0; i < MIN(files->count, PROBLEM_EXAMPLES); i++)
		fprintf(out, "%s%s", i ? ", " : "", files->paths[i] ?: "a file");
	if (files->count > PROBLEM_EXAMPLES)
		fprintf(out, " and %u more", files->count - PROBLEM_EXAMPLES);
	if (!fclose(out))
		log_warning("no line numbers for %s: %s", list, cause);
}

static const char *describe(int err)
{
	if (err == -ESTALE)
		return "it has changed since it was sampled";
	return err == -ETIMEDOUT ? "its file system does not answer" : strerror(-err);
}

static void problems_warn(const struct symbol_problems *problems)
{
	const struct problem_files *unreadable = &problems->of[PROBLEM_UNREADABLE];

	if (unreadable->count)
		log_warning("frames in %u file%s stay file+0xoffset: cannot read %s (%s); 'perfpin sync' keeps the names of what is running, and --symbols DIR or DEBUGINFOD_URLS can give them later",
			    unreadable->count, unreadable->count == 1 ? "" : "s",
			    unreadable->paths[0] ?: "a file", describe(unreadable->first_error));
	for (int i = 0; i < SYMBOL_PROBLEMS; i++)
		if (problems->of[i].count && missing_lines[i])
			warn_of_lines(&problems->of[i], missing_lines[i]);
	if (problems->of[PROBLEM_LINES_JIT].count)
		log_warning("no line numbers for JIT code: only its names are read");
	if (problems->of[PROBLEM_JIT_TOO_LARGE].count)
		log_warning("a JIT has announced over %llu MiB of names, so its older code stays unnamed; restart it to begin a new map",
			    MAX_JIT_LOG_SIZE / MIB);
}

void names_warn(const struct names *names)
{
	if (names->kernel_error)
		log_warning("kernel frames have no names: cannot read the cached symbols (%s); ask the owner to run 'perfpin sync'",
			    strerror(-names->kernel_error));
	problems_warn(&names->problems);
}

void symbolizer_warn(const struct symbolizer *symbolizer)
{
	names_warn(&symbolizer->names);
}
