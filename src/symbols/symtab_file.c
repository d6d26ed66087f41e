// SPDX-License-Identifier: MIT
#include "symbols/symtab_file.h"

#define HEADER "perfpin-symbols 1 %s "

/* A name cannot hold a NUL, which therefore stands for a newline. */
static void replace_all(char *text, size_t size, char from, char to)
{
	for (char *at = text; (at = memchr(at, from, text + size - at)); at++)
		*at = to;
}

static void write_image(FILE *out, const struct image *image)
{
	fprintf(out, "# %s %x %x", *image->build_id ? image->build_id : "-", image->link_crc,
		image->has_symtab);
	for_each_row(segment, image->code)
		fprintf(out, " %llx %llx %llx", segment->address, segment->offset, segment->size);
	fprintf(out, " %s\n", image->link);
}

static void read_image(char *line, struct image *image)
{
	char *rest = line + strspn(line, "# ");

	snprintf(image->build_id, sizeof(image->build_id), "%.*s",
		 (int)strspn(rest, "0123456789abcdef"), rest);
	rest += strcspn(rest, " ");
	image->link_crc = strtoul(rest, &rest, 16);
	image->has_symtab = strtoul(rest, &rest, 16);
	for_each_row(segment, image->code) {
		segment->address = strtoull(rest, &rest, 16);
		segment->offset = strtoull(rest, &rest, 16);
		segment->size = strtoull(rest, &rest, 16);
	}
	rest += *rest == ' ';
	snprintf(image->link, sizeof(image->link), "%.*s", (int)strcspn(rest, "/\n"), rest);
}

void table_write(FILE *out, const char *key, const struct symtab *symtab)
{
	fprintf(out, HEADER "%llx\n", key, table_size(symtab));
	if (symtab->image.code[0].size)
		write_image(out, &symtab->image);
	for (size_t i = 0; i < symtab->count; i++) {
		const struct symbol *symbol = &symtab->symbols[i];

		fprintf(out, "%llx %llx ", symbol->start, symbol->end - symbol->start);
		for (const char *at = symbol->name; *at; at++)
			fputc_unlocked(*at == '\n' ? '\0' : *at, out);
		fputc_unlocked('\n', out);
	}
}

static int open_table(int given, const char *key, FILE **ret, __u64 *ret_size)
{
	AUTO(close_fd) int fd = given;
	AUTO(close_file) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char header[160], line[192];

	if (!file)
		return fd < 0 ? fd : -ENOMEM;
	(void)TAKE_FD(fd);
	snprintf(header, sizeof(header), HEADER, key);
	if (!fgets(line, sizeof(line), file) || !after_prefix(line, header))
		return -ESTALE;
	*ret_size = strtoull(line + strlen(header), NULL, 16);
	*ret = TAKE_PTR(file);
	return 0;
}

int table_read_size(int fd, const char *key, __u64 *ret)
{
	AUTO(close_file) FILE *file = NULL;

	return open_table(fd, key, &file, ret);
}

int table_read(int fd, const char *key, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = { .is_log = ret->is_log };
	AUTO(close_file) FILE *file = NULL;
	AUTO(free_ptr) char *line = NULL;
	size_t capacity = 0;
	ssize_t length;
	__u64 size;
	int err = open_table(fd, key, &file, &size);

	while (!err && (length = getline(&line, &capacity, file)) > 0) {
		char *name;
		__u64 start = strtoull(line, &name, 16);

		if (*line == '#') {
			read_image(line, &symtab.image);
			continue;
		}
		size = strtoull(name, &name, 16);
		/* A truncated line would give a truncated name. */
		if (line[--length] != '\n' || *name != ' ')
			return -EBADMSG;
		replace_all(line, length, '\0', '\n');
		line[length] = '\0';
		err = symtab_add(&symtab, name + 1, start, size, 0);
	}
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
