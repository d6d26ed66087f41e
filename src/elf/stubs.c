// SPDX-License-Identifier: MIT
/* Rules for pieces of the C library that have no CFI. They are recognised by their bytes. */
#include "elf/rows.h"

/* A shorter gap cannot hold any of them. */
#define SHORTEST_GAP 8

#define ENDBR64 "\xf3\x0f\x1e\xfa"

struct gap {
	struct rows *rows;
	__u64 start;
	size_t size;
	const unsigned char *code;
};

#define FIND(gap, bytes) find(gap, 0, bytes, sizeof(bytes) - 1)

/* Returns an offset in the gap, or -1. */
static long find(const struct gap *gap, long from, const char *bytes, size_t size)
{
	const unsigned char *found = memmem(gap->code + from, gap->size - from, bytes, size);

	return found ? found - gap->code : -1;
}

static void add(const struct gap *gap, long from, long to, struct rule rule)
{
	rows_add(gap->rows, gap->start + from, gap->start + to, rule);
}

/* glibc's clone() ends its CFI before the system call, after which two threads run this. */
static void add_clone(const struct gap *gap)
{
	struct rule rule = rule_of_leaf(gap->rows, 0);

	if (FIND(gap, "\x0f\x05\x48\x85\xc0") != 0 || FIND(gap, "\xc3") != 9)
		return;
	rule.kind = RULE_GENERAL;
	rule.flags = RULE_AFTER_CLONE;
	add(gap, 0, 10, rule);
}

/* A caller is looked up at its return address minus one, so the row begins one byte early. */
static void add_sigreturns(const struct gap *gap, const char *bytes, long size)
{
	for (long at = 0; (at = find(gap, at, bytes, size)) >= 0; at += size)
		add(gap, at - 1, at + size, (struct rule){ .kind = RULE_SIGNAL });
}

void stubs_add_rows(struct rows *rows, __u64 gap_start, __u64 gap_end)
{
	const size_t size = gap_end - gap_start;
	AUTO(free_ptr)
	unsigned char *code =
		size >= SHORTEST_GAP && size <= MAX_SECTION_SIZE ? malloc(size) : NULL;
	const struct gap gap = { .rows = rows, .start = gap_start, .size = size, .code = code };

	if (!code || !elf_read_code(rows->file, gap_start, code, size))
		return;
	if (rows->file->machine == EM_AARCH64) {
		/* mov x8, #139; svc 0 */
		add_sigreturns(&gap, "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8);
		return;
	}
	add_clone(&gap);
	/* mov $15,%rax; syscall */
	add_sigreturns(&gap, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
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
