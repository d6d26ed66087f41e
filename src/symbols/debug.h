/* SPDX-License-Identifier: MIT */
/* Separate debug files: by build id, by debug link, in given directories, or from debuginfod. */
#pragma once

#include "elf/file.h"

struct debug_search {
	const char *path; /* of the binary */
	int root;	  /* of its process, to look in as well as in ours; or -1 */
	struct words directories;
	bool may_download; /* if $DEBUGINFOD_URLS is set */
};

bool debuginfod_is_wanted(void);

/* Only a file with the image's build id, or failing that its checksum. -ENOENT if there is none. */
int debug_open(const struct debug_search *search, const struct image *image, struct elf_file *ret);
