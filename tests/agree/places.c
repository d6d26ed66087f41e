// SPDX-License-Identifier: MIT
/* places FILE COUNT: prints random addresses in its functions as `addr2line -afis` would. */
#include <err.h>
#include <fcntl.h>

#include "elf/functions.h"
#include "elf/lines.h"
#include "tests/random.h"

int main(int argc, char **argv)
{
	struct source_place places[MAX_INLINE_DEPTH];
	struct symtab symtab = {};
	struct elf_file file;
	struct lines *lines;
	__u64 seed = 7, address;

	if (argc != 3 || elf_file_open(open(argv[1], O_RDONLY), &file) ||
	    elf_add_functions(&file, &symtab) || lines_open(&file, &lines) || !symtab.count)
		errx(1, "cannot read the file");
	symtab_sort(&symtab);
	for (long left = strtol(argv[2], NULL, 10); left;) {
		const struct symbol *symbol = &symtab.symbols[next_random(&seed) % symtab.count];
		__u64 offset = symbol->start + next_random(&seed) % (symbol->end - symbol->start);
		size_t count = image_address(&symtab.image, offset, &address) ?
				       lines_find(lines, address, places) :
				       0;

		if (count) {
			printf("0x%llx\n", address);
			left--;
		}
		for (size_t i = 0; i < count; i++)
			printf("%s\n%s:%d\n", places[i].function ?: symtab_find(&symtab, offset),
			       basename(places[i].path ?: "??"), places[i].line);
	}
	return 0;
}
