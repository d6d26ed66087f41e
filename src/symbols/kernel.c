// SPDX-License-Identifier: MIT
#include "symbols/kernel.h"

#include <ctype.h>

#define LINE_SIZE	1024
#define MAX_MODULE_TEXT (64 * MIB)

struct kallsyms {
	FILE *file;
	char line[LINE_SIZE];
	__u64 address;
	char type;
	const char *name;
	const char *module; /* or "" */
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
	rest[strcspn(rest, "]\n")] = '\0';
	rest = strchrnul(rest, '\t');
	kallsyms->module = *rest ? rest + 2 : "";
	*rest = '\0';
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

int kernel_find_function(const char *name, struct kernel_function *ret)
{
	AUTO(close_kallsyms) struct kallsyms kallsyms = { .file = fopen("/proc/kallsyms", "re") };
	struct kernel_function function = {};

	if (!kallsyms.file)
		return negative_errno();
	while (!function.name[0]) {
		const char *suffix;

		if (!next_kallsym(&kallsyms) || *kallsyms.module)
			return -ENOENT;
		suffix = after_prefix(kallsyms.name, name);
		/* The cold part of a function is not where it is entered. */
		if (suffix && (!*suffix || (*suffix == '.' && !strstr(suffix, ".cold"))))
			snprintf(function.name, sizeof(function.name), "%s", kallsyms.name);
	}
	function.address = kallsyms.address;
	while (function.address && !function.size && next_kallsym(&kallsyms))
		function.size = kallsyms.address - function.address;
	*ret = function;
	return 0;
}

/*
 * The padding and the CFI preamble before a function are listed as __pfx_NAME and __cfi_NAME. With
 * call depth tracking or FineIBT that code runs, and it counts as part of the function.
 */
static const char *function_name(const char *symbol)
{
	return after_prefix(symbol, "__pfx_") ?: after_prefix(symbol, "__cfi_") ?: symbol;
}

/* The linker's section markers share an address with the first function of a section. */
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
		const char *name = function_name(kallsyms.name);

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

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

int kernel_read_modules(struct module_functions *modules, size_t count)
{
	AUTO(close_kallsyms) struct kallsyms kallsyms = { .file = fopen("/proc/kallsyms", "re") };
	struct module_functions *module = modules, *end = modules + count;
	int err = kallsyms.file ? 0 : negative_errno();

	while (!err && next_kallsym(&kallsyms)) {
		if (!*kallsyms.module || !strchr("tw", tolower(kallsyms.type)))
			continue;
		if (module == end || !streq(module->name, kallsyms.module))
			for (module = modules;
			     module < end && !streq(module->name, kallsyms.module);)
				module++;
		if (module < end && kallsyms.address - module->start < MAX_MODULE_TEXT)
			err = symtab_add(&module->symtab, function_name(kallsyms.name),
					 kallsyms.address - module->start, 0, rank_of(&kallsyms));
	}
	for (module = modules; module < end; module++) {
		struct symtab *symtab = &module->symtab;

		if (!symtab->count)
			continue;
		qsort(symtab->symbols, symtab->count, sizeof(*symtab->symbols), compare_starts);
		/*
		 * kallsyms does not say where the last function ends, but the rest of its page
		 * belongs to the module.
		 */
		end_at_next(symtab, roundup(symtab->symbols[symtab->count - 1].start + 1, 4096));
		symtab_sort(symtab);
	}
	return err;
}
