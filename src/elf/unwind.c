// SPDX-License-Identifier: MIT
#include "elf/unwind.h"

#include "elf/plt.h"

static void fill_gaps(struct rows *rows, size_t count, const GElf_Shdr *section)
{
	bool is_plt = plt_is_section(elf_section_name(rows->file, section));
	__u64 start, at, end;

	if (!elf_code_offset(rows->file, section->sh_addr, section->sh_size, &start))
		return;
	end = start + section->sh_size;
	at = start;
	for (size_t i = rows_first_after(rows, count, start); at < end; i++) {
		__u64 next = i < count ? MIN(rows->all[i].offset, end) : end;

		if (at < next)
			(is_plt ? plt_add_rows : stubs_add_rows)(rows,
								 section->sh_addr + (at - start),
								 section->sh_addr + (next - start));
		at = i < count ? rows->all[i].end : end;
	}
}

int rows_read(struct rows *rows)
{
	GElf_Shdr header;
	size_t count;

	if (rows->file->machine != EM_X86_64 && rows->file->machine != EM_AARCH64)
		return 0;
	rows_begin(rows);
	cfi_add_eh_frame_rows(rows);
	go_add_rows(rows);
	rows_sort(rows);
	cfi_add_debug_frame_rows(rows);
	if (!rows->count && rows->file->machine == EM_AARCH64)
		stubs_add_vdso_rows(rows);
	rows_sort(rows);
	count = rows->count;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(rows->file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			fill_gaps(rows, count, &header);
	stubs_add_coroutine_row(rows);
	rows_sort(rows);
	return rows->err;
}
