// SPDX-License-Identifier: MIT
#include "elf/unwind.h"

#include "elf/infer.h"
#include "elf/plt.h"

typedef void gap_filler(void *context, const char *section, __u64 start, __u64 end);

static void fill_known_code(void *rows, const char *section, __u64 start, __u64 end)
{
	if (plt_is_section(section))
		plt_add_rows(rows, start, end);
	else
		stubs_add_rows(rows, start, end);
}

static void fill_by_inference(void *inference, const char *section, __u64 start, __u64 end)
{
	infer_rows(inference, start, end);
}

/* The first count rows are sorted. Those that fill() adds come after them. */
static void fill_section(struct rows *rows, size_t count, const GElf_Shdr *section,
			 gap_filler *fill, void *context)
{
	const char *name = elf_section_name(rows->file, section);
	__u64 start, at, end;

	if (!elf_code_offset(rows->file, section->sh_addr, section->sh_size, &start))
		return;
	end = start + section->sh_size;
	at = start;
	for (size_t i = rows_first_after(rows, count, start); at < end; i++) {
		__u64 next = i < count ? MIN(rows->all[i].offset, end) : end;

		if (at < next)
			fill(context, name, section->sh_addr + (at - start),
			     section->sh_addr + (next - start));
		at = i < count ? rows->all[i].end : end;
	}
}

/* Calls fill() for each range of code that has no row. The rows are sorted before and after. */
static void fill_gaps(struct rows *rows, gap_filler *fill, void *context)
{
	const size_t count = rows->count;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(rows->file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			fill_section(rows, count, &header, fill, context);
	rows_sort(rows);
}

int rows_read(struct rows *rows)
{
	AUTO(inference_release) struct inference inference = {};

	if (rows->file->machine != EM_X86_64 && rows->file->machine != EM_AARCH64)
		return 0;
	rows_begin(rows);
	cfi_add_eh_frame_rows(rows);
	go_add_rows(rows);
	rows_sort(rows);
	cfi_add_debug_frame_rows(rows);
	rows_sort(rows);
	fill_gaps(rows, fill_known_code, rows);
	inference_begin(&inference, rows);
	fill_gaps(rows, fill_by_inference, &inference);
	stubs_add_coroutine_row(rows);
	rows_sort(rows);
	return rows->err;
}
