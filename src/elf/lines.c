// SPDX-License-Identifier: MIT
#include "elf/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf/go_lines.h"

#define MAX_NESTING 256

struct unit_range {
	__u64 start;
	__u64 end;
	Dwarf_Die unit;
};

struct lines {
	struct elf_file file, alt_file;
	Dwarf *dwarf, *alt_dwarf;
	struct go_lines go;	   /* in use if go.file is set */
	struct unit_range *ranges; /* built here, because clang omits .debug_aranges */
	size_t count;
};

DEFINE_RELEASE(close_lines, struct lines *, lines_close)

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->start,
		       ((const struct unit_range *)right)->start);
}

static int index_units(struct lines *lines)
{
	Dwarf_Addr base, start, end;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
			if (grow_array(&lines->ranges, lines->count, sizeof(*lines->ranges)))
				return -ENOMEM;
			/* Code that the linker discarded has address 0. */
			if (start && start < end)
				lines->ranges[lines->count++] = (struct unit_range){ .start = start,
										     .end = end,
										     .unit = die };
		}
	}
	if (!lines->count)
		return -ENODATA;
	qsort(lines->ranges, lines->count, sizeof(*lines->ranges), compare_ranges);
	return 0;
}

/* libdw 0.188 reads past the end of a string table that does not end in a NUL. */
static bool strings_are_terminated(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? elf_section_name(file, &header) : "";
		const Elf_Data *data = strstr(name, "debug_str") || strstr(name, "debug_line_str") ?
					       elf_section_data(file, section) :
					       NULL;

		if (data && !strstr(name, "_offsets") &&
		    ((const char *)data->d_buf)[data->d_size - 1])
			return false;
	}
	return true;
}

bool lines_has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section(file, ".debug_info", &header) ||
	       elf_section(file, ".zdebug_info", &header);
}

/* The section holds a path, a NUL and a build id. */
bool lines_read_alt_link(struct elf_file *file, struct alt_link *ret)
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_section_data(file, elf_section(file, ".gnu_debugaltlink", &header));
	const unsigned char *end = data ? memchr(data->d_buf, '\0', data->d_size) : NULL;
	size_t size;

	if (!end)
		return false;
	*ret = (struct alt_link){ .path = data->d_buf };
	size = data->d_size - strlen(ret->path) - 1;
	for (size_t i = 0; i < size && 2 * size < sizeof(ret->image.build_id); i++)
		sprintf(&ret->image.build_id[2 * i], "%02x", end[1 + i]);
	return true;
}

static Dwarf *begin_dwarf(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
			elf_section_data(file, section);
	return strings_are_terminated(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}

static int open_dwarf(struct lines *lines)
{
	struct alt_link link;

	lines->dwarf = begin_dwarf(&lines->file);
	if (!lines->dwarf)
		return -ENODATA;
	/* Left to itself, libdw would take any file at the link's path, whatever its build id. */
	if (lines_read_alt_link(&lines->file, &link)) {
		lines->alt_dwarf = lines->alt_file.elf ? begin_dwarf(&lines->alt_file) : NULL;
		if (!lines->alt_dwarf)
			return -ENOLINK;
		dwarf_setalt(lines->dwarf, lines->alt_dwarf);
	}
	return index_units(lines);
}

int lines_open_with_alt(struct elf_file *file, struct elf_file *alt, struct lines **ret)
{
	AUTO(close_lines) struct lines *lines = calloc(1, sizeof(*lines));
	int err;

	if (!lines) {
		elf_file_close(file);
		elf_file_close(alt);
		return -ENOMEM;
	}
	lines->file = TAKE(*file, NO_ELF_FILE);
	lines->alt_file = TAKE(*alt, NO_ELF_FILE);
	err = open_dwarf(lines);
	if (err && !go_lines_open(&lines->file, &lines->go))
		return err;
	*ret = TAKE_PTR(lines);
	return 0;
}

int lines_open(struct elf_file *file, struct lines **ret)
{
	return lines_open_with_alt(file, &NO_ELF_FILE, ret);
}

void lines_close(struct lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->alt_dwarf);
	elf_file_close(&lines->file);
	elf_file_close(&lines->alt_file);
	free(lines->ranges);
	free(lines);
}

static int compare_with_range(const void *key, const void *element)
{
	const struct unit_range *range = element;

	return *(const __u64 *)key < range->start ? -1 : *(const __u64 *)key >= range->end;
}

struct nest {
	__u64 address;
	Dwarf_Die calls[MAX_INLINE_DEPTH - 1]; /* outermost first */
	size_t count;
	int start_line; /* of the function that the calls are in */
	bool looks_everywhere;
};

/* GCC also puts lambdas and OpenMP's bodies inside a function that lacks their addresses. */
static bool may_hold_functions(const struct nest *nest, int tag)
{
	if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
		return nest->looks_everywhere;
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* Collects the inlined calls that cover the address. Returns whether any DIE below parent does. */
static bool find_calls(Dwarf_Die *parent, struct nest *nest, int level)
{
	Dwarf_Die die;

	for (int done = level < MAX_NESTING ? dwarf_child(parent, &die) : 1; !done;
	     done = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if ((tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine &&
		     tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&die, nest->address) <= 0) {
			if (may_hold_functions(nest, tag) && find_calls(&die, nest, level + 1))
				return true;
			continue;
		}
		if (tag == DW_TAG_subprogram)
			dwarf_decl_line(&die, &nest->start_line);
		if (tag == DW_TAG_inlined_subroutine && nest->count < ARRAY_SIZE(nest->calls))
			nest->calls[nest->count++] = die;
		find_calls(&die, nest, level + 1);
		return true;
	}
	return false;
}

static const char *name_of(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_diename(call)						    ?:
		       "[inlined]";
}

static struct source_place call_site(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Word file, line = 0;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;

	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct source_place){};
	return (struct source_place){ .path = dwarf_filesrc(files, file, NULL, NULL),
				      .line = (int)line };
}

static size_t find_in_dwarf(struct lines *lines, __u64 address,
			    struct source_place places[static MAX_INLINE_DEPTH])
{
	struct unit_range *range =
		bsearch(&address, lines->ranges, lines->count, sizeof(*range), compare_with_range);
	Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
	struct nest nest = { .address = address };

	if (!line)
		return 0;
	places[0] = (struct source_place){ .path = dwarf_linesrc(line, NULL, NULL) };
	dwarf_lineno(line, &places[0].line);
	nest.looks_everywhere = !find_calls(&range->unit, &nest, 0);
	if (nest.looks_everywhere)
		find_calls(&range->unit, &nest, 0);
	for (size_t i = 0; i < nest.count; i++) {
		Dwarf_Die *call = &nest.calls[nest.count - 1 - i];

		places[i].function = name_of(call);
		dwarf_decl_line(call, &places[i].start_line);
		places[i + 1] = call_site(&range->unit, call);
	}
	places[nest.count].start_line = nest.start_line;
	return nest.count + 1;
}

size_t lines_find(struct lines *lines, __u64 address,
		  struct source_place places[static MAX_INLINE_DEPTH])
{
	return lines->go.file ? go_lines_find(&lines->go, address, places) :
				find_in_dwarf(lines, address, places);
}
