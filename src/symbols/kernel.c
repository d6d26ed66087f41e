// SPDX-License-Identifier: MIT
#include "symbols/kernel.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/files.h"

/* Then the size of the text; then a line of "START SIZE NAME" for each function, in hex. */
#define CACHE_HEADER "perfpin-kernel-symbols 1 %s "
#define LINE_SIZE    1024

struct kallsyms {
	FILE *file;
	char line[LINE_SIZE];
	__u64 address;
	char type;
	const char *name;
};

static void close_kallsyms(struct kallsyms *kallsyms)
{
	close_file(&kallsyms->file);
}

static bool next_kallsym(struct kallsyms *kallsyms)
{
	char *rest;

	if (!fgets(kallsyms->line, sizeof(kallsyms->line), kallsyms->file))
		return false;
	kallsyms->address = strtoull(kallsyms->line, &rest, 16);
	if (strlen(rest) < sizeof(" T x") - 1)
		return false;
	kallsyms->type = rest[1];
	kallsyms->name = rest + 3;
	rest[3 + strcspn(rest + 3, "\t\n")] = '\0';
	return true;
}

int kernel_text_start(__u64 *ret)
{
	AUTO(close_kallsyms) struct kallsyms kallsyms = { .file = fopen("/proc/kallsyms", "re") };

	if (!kallsyms.file)
		return negative_errno();
	while (next_kallsym(&kallsyms)) {
		if (!streq(kallsyms.name, "_stext"))
			continue;
		if (!kallsyms.address)
			return -EPERM;
		*ret = kallsyms.address;
		return 0;
	}
	return -ENODATA;
}

/* The linker's marks share an address with the first function of a section. */
static int rank_of(const struct kallsyms *kallsyms)
{
	if (strstr(kallsyms->name, "_text_") || streq(kallsyms->name, "_stext") ||
	    streq(kallsyms->name, "_text"))
		return 0;
	return kallsyms->type == 'T' ? 2 : 1;
}

/* kallsyms has no sizes. It lists every function, so each runs up to the next address. */
static void end_at_next(struct symtab *symtab, __u64 end)
{
	for (size_t i = symtab->count; i--;) {
		struct symbol *symbol = &symtab->symbols[i];

		symbol->end = end;
		if (i && symbol[-1].start != symbol->start)
			end = symbol->start;
	}
}

int kernel_read_functions(struct symtab *ret)
{
	AUTO(close_kallsyms) struct kallsyms kallsyms = { .file = fopen("/proc/kallsyms", "re") };
	AUTO(symtab_clear) struct symtab symtab = {};
	__u64 text = 0;
	int err = kallsyms.file ? kernel_text_start(&text) : negative_errno();

	while (!err && next_kallsym(&kallsyms)) {
		/* The padding before a function is listed under a name of its own. */
		const char *name = after_prefix(kallsyms.name, "__pfx_") ?: kallsyms.name;

		if (streq(name, "_etext")) {
			end_at_next(&symtab, kallsyms.address - text);
			symtab_sort(&symtab);
			*ret = TAKE(symtab, (struct symtab){});
			return 0;
		}
		if (kallsyms.address >= text && strchr("tw", tolower(kallsyms.type)))
			err = symtab_add(&symtab, name, kallsyms.address - text, 0,
					 rank_of(&kallsyms));
	}
	return err ?: -ENODATA;
}

int kernel_save_functions(const char *directory, const char *boot_id, const struct symtab *symtab)
{
	AUTO(replacement_discard) struct replacement out = {};
	char path[PATH_MAX];
	int err = format_path(path, "%s/kernel", directory) ?: replacement_open(&out, path);

	if (err)
		return err;
	/* The directory decides who reads. */
	if (fchmod(fileno(out.file), 0644))
		return negative_errno();
	fprintf(out.file, CACHE_HEADER "%llx\n", boot_id, kernel_text_size(symtab));
	for (size_t i = 0; i < symtab->count; i++) {
		const struct symbol *symbol = &symtab->symbols[i];

		fprintf(out.file, "%llx %llx %s\n", symbol->start, symbol->end - symbol->start,
			symbol->name);
	}
	return replacement_commit(&out);
}

static int open_cached(const char *directory, const char *boot_id, FILE **ret, __u64 *ret_size)
{
	char path[PATH_MAX], header[128], line[LINE_SIZE];
	AUTO(close_file) FILE *file = NULL;

	if (format_path(path, "%s/kernel", directory))
		return -ENAMETOOLONG;
	file = fopen(path, "re");
	if (!file)
		return negative_errno();
	snprintf(header, sizeof(header), CACHE_HEADER, boot_id);
	if (!fgets(line, sizeof(line), file) || !after_prefix(line, header))
		return -ESTALE;
	*ret_size = strtoull(after_prefix(line, header), NULL, 16);
	*ret = TAKE_PTR(file);
	return 0;
}

int kernel_load_text_size(const char *directory, const char *boot_id, __u64 *ret)
{
	AUTO(close_file) FILE *file = NULL;

	return open_cached(directory, boot_id, &file, ret);
}

int kernel_load_functions(const char *directory, const char *boot_id, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(close_file) FILE *file = NULL;
	char line[LINE_SIZE], *name;
	__u64 text_size;
	int err = open_cached(directory, boot_id, &file, &text_size);

	while (!err && fgets(line, sizeof(line), file)) {
		__u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);
		char *end = strchr(name, '\n');

		/* Half a line would be half a name. */
		if (!end || *name != ' ')
			return -EBADMSG;
		*end = '\0';
		err = symtab_add(&symtab, name + 1, start, size, 0);
	}
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
