// SPDX-License-Identifier: MIT
/* Rules for pieces of the C library that have no CFI. They are recognised by their bytes. */
#include "elf/functions.h"
#include "elf/rows.h"

/* Longer gaps are somebody's own code, and shorter ones are padding. */
#define LONGEST_GAP  1024
#define SHORTEST_GAP 8

#define ENDBR64 "\xf3\x0f\x1e\xfa"

struct gap {
	struct rows *rows;
	__u64 start;
	size_t size;
	unsigned char code[LONGEST_GAP];
};

#define FIND(gap, from, bytes) find(gap, from, bytes, sizeof(bytes) - 1)

/* Returns an offset in the gap, or -1. */
static long find(const struct gap *gap, long from, const char *bytes, size_t size)
{
	const unsigned char *found =
		from < 0 ? NULL : memmem(gap->code + from, gap->size - from, bytes, size);

	return found ? found - gap->code : -1;
}

static void add(const struct gap *gap, long from, long to, struct rule rule)
{
	rows_add(gap->rows, gap->start + from, gap->start + to, rule);
}

/* _init and _fini: sub $8,%rsp; ...; add $8,%rsp; ret. */
static bool add_init(const struct gap *gap)
{
	long first = FIND(gap, 0, ENDBR64) == 0 ? 4 : 0, last = (long)gap->size - 1;

	if (FIND(gap, first, "\x48\x83\xec\x08") != first ||
	    FIND(gap, last - 4, "\x48\x83\xc4\x08\xc3") < 0)
		return false;
	add(gap, 0, first + 4, rule_of_leaf(gap->rows, 0));
	add(gap, first + 4, last, rule_of_leaf(gap->rows, 8));
	add(gap, last, last + 1, rule_of_leaf(gap->rows, 0));
	return true;
}

/* GCC's crtbegin.o: leaves around __do_global_dtors_aux, with its cmpb $0,completed; jne; push
 * %rbp. */
static bool add_crtbegin(const struct gap *gap)
{
	long test = FIND(gap, 0, "\x80\x3d"), pushed = test + 10, popped;
	struct rule framed = rule_of_leaf(gap->rows, 8);

	if (test < 0 || (size_t)pushed > gap->size || gap->code[pushed - 3] != 0x75 ||
	    gap->code[pushed - 1] != 0x55)
		return false;
	popped = FIND(gap, pushed, "\x5d\xc3") + 1;
	if (!popped)
		return false;
	framed.saves_fp = true;
	framed.fp_offset = -16;
	/* Its four functions take less than this, and their neighbours may have no CFI either. */
	add(gap, MAX(test - 120, 0), pushed, rule_of_leaf(gap->rows, 0));
	add(gap, pushed, popped, framed);
	add(gap, popped, MIN(popped + 28, (long)gap->size), rule_of_leaf(gap->rows, 0));
	return true;
}

/* glibc's clone() ends its CFI before the system call, after which two threads run this. */
static bool add_clone(const struct gap *gap)
{
	struct rule rule = rule_of_leaf(gap->rows, 0);

	if (FIND(gap, 0, "\x0f\x05\x48\x85\xc0") != 0 || FIND(gap, 0, "\xc3") != 9)
		return false;
	rule.kind = RULE_GENERAL;
	rule.flags = RULE_AFTER_CLONE;
	add(gap, 0, 10, rule);
	return true;
}

/* A caller is looked up at its return address minus one, so the row begins one byte early. */
static void add_sigreturn(const struct gap *gap, long at, long size)
{
	if (at >= 0)
		add(gap, at - 1, at + size, (struct rule){ .kind = RULE_SIGNAL });
}

void stubs_add_rows(struct rows *rows, __u64 gap_start, __u64 gap_end)
{
	struct gap gap;

	gap.rows = rows;
	gap.start = gap_start;
	gap.size = gap_end - gap_start;
	if (gap.size < SHORTEST_GAP || gap.size > LONGEST_GAP ||
	    !elf_read_code(rows->file, gap_start, gap.code, gap.size))
		return;
	if (rows->file->machine == EM_AARCH64)
		add_sigreturn(&gap, FIND(&gap, 0, "\x68\x11\x80\xd2\x01\x00\x00\xd4"),
			      8); /* mov x8,#139; svc 0 */
	else if (!add_init(&gap) && !add_crtbegin(&gap) && !add_clone(&gap))
		add_sigreturn(&gap, FIND(&gap, 0, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"),
			      9); /* mov $15,%rax; syscall */
}

/*
 * makecontext() makes a coroutine return to the first byte of glibc's __start_context, which is:
 * mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi.
 */
void stubs_add_coroutine_row(struct rows *rows)
{
	static const char name[] = "makecontext",
			  start[] = "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff";
	struct elf_file *file = rows->file;
	GElf_Shdr header;
	const Elf_Data *data = elf_section_data(file, elf_section(file, ".dynstr", &header));
	const char *found;
	__u64 at;

	if (file->machine != EM_X86_64 || !data ||
	    !memmem(data->d_buf, data->d_size, name, sizeof(name)))
		return;
	data = elf_section_data(file, elf_section(file, ".text", &header));
	found = data ? memmem(data->d_buf, data->d_size, start, sizeof(start) - 1) : NULL;
	if (!found)
		return;
	at = found - (const char *)data->d_buf;
	if (at >= strlen(ENDBR64) && after_prefix(found - strlen(ENDBR64), ENDBR64))
		at -= strlen(ENDBR64);
	rows_add(rows, header.sh_addr + at - 1, header.sh_addr + at,
		 (struct rule){ .kind = RULE_OUTERMOST });
}

static bool arm64_moves_sp(__u32 word)
{
	return (word & 0xbf80001f) == 0x9100001f || /* add or sub sp, ..., #n */
	       (word & 0x3a8003e0) == 0x288003e0 || /* stp or ldp ..., [sp, #n]! */
	       (word & 0x3b2007e0) == 0x380007e0;   /* str or ldr ..., [sp, #n]! */
}

/* A function is a leaf until it moves the stack pointer. In the vDSO, an offset is an address. */
void stubs_add_vdso_rows(struct rows *rows)
{
	AUTO(symtab_clear) struct symtab functions = {};
	__u32 word;

	if (elf_add_functions(rows->file, &functions))
		return;
	for (size_t i = 0; i < functions.count; i++) {
		const struct symbol *function = &functions.symbols[i];
		__u64 at = function->start;

		if (!after_prefix(function->name, "__kernel_") ||
		    strstr(function->name, "sigreturn"))
			continue;
		while (at < MIN(function->end, function->start + LONGEST_GAP) &&
		       elf_read_code(rows->file, at, &word, sizeof(word)) && !arm64_moves_sp(word))
			at += sizeof(word);
		rows_add(rows, function->start, at, rule_of_leaf(rows, 0));
	}
}
