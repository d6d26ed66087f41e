// SPDX-License-Identifier: MIT
#include "symbols/debug_info.h"

#include <fcntl.h>

#include "base/files.h"
#include "elf/functions.h"

struct function_search {
	struct symtab *symtab;
	int binary;
	int err;
};

struct line_search {
	const struct debug_search *search;
	struct elf_file stripped; /* the binary or a copy, which can still have .gopclntab */
	struct lines *lines;
	int err;
};

static int open_duplicate(int fd, struct elf_file *ret)
{
	return elf_file_open(fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 3), ret);
}

/* A debug file keeps the section headers of the code, but not their contents. */
static bool has_code(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section(file, ".text", &header);
}

/* A copy can have the same build id and other file offsets, as after patchelf. */
static bool has_layout_of(const struct elf_file *file, const struct image *image)
{
	return memcmp(file->image.code, image->code, sizeof(image->code)) == 0;
}

static bool add_functions(struct elf_file *file, void *context)
{
	AUTO(elf_file_close) struct elf_file binary = NO_ELF_FILE;
	struct function_search *search = context;
	struct symtab *symtab = search->symtab;
	GElf_Shdr header;

	if (!symtab->count && has_code(file) && has_layout_of(file, &symtab->image)) {
		search->err = elf_add_functions(file, symtab);
	} else if (!symtab->count || elf_section(file, ".symtab", &header)) {
		if (!has_code(file))
			open_duplicate(search->binary, &binary);
		search->err = elf_add_symbols(file, binary.elf ? &binary : NULL, symtab);
	}
	return search->err || symtab->image.has_symtab;
}

int debug_add_functions(const struct debug_search *search, int binary, struct symtab *symtab)
{
	struct function_search functions = { .symtab = symtab, .binary = binary };
	const struct image image = symtab->image;
	const size_t count = symtab->count;

	if (image.has_symtab)
		return 0;
	debug_each_file(search, &image, add_functions, &functions);
	if (symtab->count != count)
		symtab_sort(symtab);
	return functions.err;
}

static bool take_file(struct elf_file *file, void *ret)
{
	*(struct elf_file *)ret = TAKE(*file, NO_ELF_FILE);
	return true;
}

struct copy_search {
	const struct image *image;
	int fd;
};

static bool take_copy(struct elf_file *file, void *context)
{
	struct copy_search *search = context;

	if (has_code(file) && has_layout_of(file, search->image))
		search->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 3);
	return search->fd >= 0;
}

int debug_open_copy(const struct debug_search *search, const struct image *image)
{
	struct copy_search copy = { .image = image, .fd = -1 };

	return debug_each_file(search, image, take_copy, &copy) ? copy.fd : -ENOENT;
}

/* A relative link starts from where the file really is, not from a link in .build-id. */
static int resolve_alt_path(const struct elf_file *file, const char *link,
			    char path[static PATH_MAX])
{
	char handle[32], real[PATH_MAX] = "";

	if (*link == '/')
		return format_path(path, "%s", link);
	snprintf(handle, sizeof(handle), "/proc/self/fd/%d", file->fd);
	if (readlink(handle, real, sizeof(real) - 1) < 0)
		return negative_errno();
	return format_path(path, "%.*s%s", (int)(basename(real) - real), real, link);
}

static void open_alt_file(const struct debug_search *of_binary, struct elf_file *file,
			  struct elf_file *ret)
{
	struct debug_search search = *of_binary;
	struct alt_link link;
	char path[PATH_MAX];

	if (!lines_read_alt_link(file, &link) || resolve_alt_path(file, link.path, path))
		return;
	search.path = path;
	search.wants_copy = true;
	debug_each_file(&search, &link.image, take_file, ret);
}

static bool open_dwarf(struct elf_file *file, void *context)
{
	struct line_search *search = context;
	struct elf_file alt = NO_ELF_FILE;
	int err = -ENODATA;

	if (lines_has_dwarf(file)) {
		open_alt_file(search->search, file, &alt);
		err = lines_open_with_alt(file, &alt, &search->lines);
	} else if (!search->stripped.elf && has_code(file)) {
		take_file(file, &search->stripped);
	}
	/* A missing alt file is the most useful cause to report. */
	if (search->err != -ENOLINK)
		search->err = err;
	return !err;
}

int debug_open_lines(const struct debug_search *search, int binary, const struct image *image,
		     struct lines **ret)
{
	struct line_search lines = { .search = search, .stripped = NO_ELF_FILE, .err = -ENOENT };
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;

	if (!open_duplicate(binary, &file))
		open_dwarf(&file, &lines);
	if (!lines.lines)
		debug_each_file(search, image, open_dwarf, &lines);
	if (!lines.lines && lines.stripped.elf)
		lines_open(&lines.stripped, &lines.lines);
	elf_file_close(&lines.stripped);
	if (!lines.lines)
		return lines.err;
	*ret = lines.lines;
	return 0;
}
