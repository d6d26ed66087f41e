/* SPDX-License-Identifier: MIT */
/* Finds separate debug files by build id or debug link, in directories or from debuginfod. */
#pragma once

#include "elf/file.h"

struct debug_search {
	const char *path;	  /* of the binary */
	int root;		  /* its process's root directory, searched after ours; or -1 */
	struct words directories; /* from --symbols */
	bool may_download;	  /* if $DEBUGINFOD_URLS is set */
	bool wants_copy;	  /* also looks for the binary itself, at path and in debuginfod */
	bool path_has_changed; /* the file at path is known to be another, whatever its build id */
};

/* Returns true to end the search. It may take over the file, and leave NO_ELF_FILE. */
typedef bool debug_visit_fn(struct elf_file *file, void *context);

bool debuginfod_is_wanted(void);

/*
 * Calls visit for each file that has the image's build id, or its debug link's checksum if it has
 * no build id. Such a file can be stripped, so the first is not always the best. Returns whether
 * visit ended the search.
 */
bool debug_each_file(const struct debug_search *search, const struct image *image,
		     debug_visit_fn *visit, void *context);
