// SPDX-License-Identifier: MIT
#include "runtimes/label_source.h"

#define CONTEXT_SYMBOL "otel_thread_ctx_v1"

/* On arm64 an executable's variables follow a control block of this size. */
#define ARM64_TCB_SIZE 16

/* No type has the same number on both machines. */
static enum tls_model model_of_relocation(__u32 type)
{
	switch (type) {
	case R_X86_64_TPOFF64:
	case R_AARCH64_TLS_TPREL:
		return TLS_INITIAL_EXEC;
	case R_X86_64_TLSDESC:
	case R_AARCH64_TLSDESC:
		return TLS_DESCRIPTOR;
	case R_X86_64_DTPMOD64:
	case R_AARCH64_TLS_DTPMOD:
		return TLS_GENERAL_DYNAMIC;
	default:
		return TLS_NONE;
	}
}

static bool is_context_symbol(struct elf_file *file, size_t table, size_t index)
{
	Elf_Scn *section = elf_getscn(file->elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	return gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM &&
	       gelf_getsym(elf_section_data(file, section), (int)index, &symbol) &&
	       streq(elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "", CONTEXT_SYMBOL);
}

/* The dynamic linker fills in the slot, so it leads to the variable whichever file defines it. */
static enum tls_model find_slot(struct elf_file *file, __u64 *ret_address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
						 header.sh_flags & SHF_ALLOC ?
					 elf_section_data(file, section) :
					 NULL;
		GElf_Rela entry;

		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			const enum tls_model model = model_of_relocation(GELF_R_TYPE(entry.r_info));

			if (model &&
			    is_context_symbol(file, header.sh_link, GELF_R_SYM(entry.r_info))) {
				*ret_address = entry.r_offset;
				return model;
			}
		}
	}
	return TLS_NONE;
}

static bool find_segment(const struct elf_file *file, __u32 type, GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(file->elf, i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

struct linkage {
	bool is_executable;
	bool is_musl;
};

static struct linkage read_linkage(struct elf_file *file)
{
	GElf_Shdr header = {};
	Elf_Data *data = elf_section_data(file, elf_section(file, ".dynamic", &header));
	struct linkage linkage = {};
	GElf_Phdr segment;
	GElf_Ehdr ident;
	GElf_Dyn entry;

	linkage.is_executable = (gelf_getehdr(file->elf, &ident) && ident.e_type == ET_EXEC) ||
				find_segment(file, PT_INTERP, &segment);
	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		const char *needed =
			entry.d_tag == DT_NEEDED ?
				elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) :
				NULL;

		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			linkage.is_executable = true;
		if (needed && (streq(needed, "libc.so") || after_prefix(needed, "libc.musl-")))
			linkage.is_musl = true;
	}
	return linkage;
}

/* Returns the offset from the thread pointer of an executable's own variable, or 0. */
static __s64 find_static_offset(struct elf_file *file)
{
	GElf_Sym symbol;
	GElf_Phdr tls;
	__u64 mask;

	if (!find_segment(file, PT_TLS, &tls) || !elf_find_symbol(file, CONTEXT_SYMBOL, &symbol) ||
	    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
		return 0;
	/* The block is padded so that it is aligned as the segment's address is. */
	mask = MAX(tls.p_align, 1) - 1;
	if (file->machine == EM_X86_64)
		return (__s64)(symbol.st_value - tls.p_memsz -
			       (-(tls.p_vaddr + tls.p_memsz) & mask));
	return (__s64)(symbol.st_value + ARM64_TCB_SIZE + ((tls.p_vaddr - ARM64_TCB_SIZE) & mask));
}

/* The sampler takes any mapping of the code for the file's, so they must all lead to one place. */
static bool find_code_shift(const struct elf_file *file, __u64 *ret)
{
	for (size_t i = 0; i < file->code_count; i++) {
		const __u64 shift = file->code[i].address - file->code[i].offset;

		if (i && shift != *ret)
			return false;
		*ret = shift;
	}
	return file->code_count;
}

static void describe_thread_context(struct elf_file *file, struct label_source *source)
{
	const struct linkage linkage = read_linkage(file);
	__u64 slot = 0, shift = 0;
	const enum tls_model model = find_slot(file, &slot);

	if (model && find_code_shift(file, &shift)) {
		source->context = (__s64)(slot - shift);
		source->tls_model = model;
		source->is_musl = linkage.is_musl;
	} else if (!model && linkage.is_executable) {
		source->context = find_static_offset(file);
		source->tls_model = source->context ? TLS_LOCAL_EXEC : TLS_NONE;
	}
}

bool label_source_describe(struct elf_file *file, struct label_source *ret)
{
	struct label_source source = { .magic = LABEL_SOURCE_MAGIC };

	if (file->machine != EM_X86_64 && file->machine != EM_AARCH64)
		return false;
	describe_thread_context(file, &source);
	go_labels_describe(file, &source);
	if (!source.tls_model && !source.go_layout)
		return false;
	*ret = source;
	return true;
}
