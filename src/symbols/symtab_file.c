// SPDX-License-Identifier: MIT
#include "symbols/symtab_file.h"

#define HEADER "perfpin-symbols 1 %s "

#define UNNAMED_LINE "# unnamed-1"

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

static void write_unnamed(FILE *out, const struct symtab *symtab)
{
	fputs(UNNAMED_LINE, out);
	for (size_t i = 0; i < symtab->unnamed_count; i++)
		fprintf(out, " %llx %llx", symtab->unnamed[i].start,
			symtab->unnamed[i].end - symtab->unnamed[i].start);
	fputc('\n', out);
}

static int read_unnamed(char *numbers, struct symtab *symtab)
{
	for (;;) {
		const __u64 start = strtoull(numbers, &numbers, 16);
		const __u64 size = strtoull(numbers, &numbers, 16);

		if (!size)
			return 0;
		if (symtab_add_unnamed(symtab, start, size))
			return -ENOMEM;
	}
}

void table_write_header(FILE *out, const char *key, __u64 size)
{
	fprintf(out, HEADER "%llx\n", key, size);
}

void table_write_symbol(FILE *out, __u64 start, __u64 end, const char *name)
{
	fprintf(out, "%llx %llx ", start, end - start);
	for (const char *at = name; *at; at++)
		fputc_unlocked(*at == '\n' ? '\0' : *at, out);
	fputc_unlocked('\n', out);
}

void table_write(FILE *out, const char *key, const struct symtab *symtab)
{
	table_write_header(out, key, table_size(symtab));
	/* This comes first, because release 78fa68b takes the last comment for the image. */
	if (symtab->unnamed_count)
		write_unnamed(out, symtab);
	if (symtab->image.code[0].size)
		write_image(out, &symtab->image);
	for (size_t i = 0; i < symtab->count; i++) {
		const struct symbol *symbol = &symtab->symbols[i];

		table_write_symbol(out, symbol->start, symbol->end, symbol->name);
	}
}

int table_open(int given, const char *key, FILE **ret, __u64 *ret_size)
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

	return table_open(fd, key, &file, ret);
}

int table_read_line(FILE *file, char **line, size_t *capacity)
{
	ssize_t length = getline(line, capacity, file);

	if (length <= 0)
		return 0;
	/* A truncated line would give a truncated name. */
	if ((*line)[--length] != '\n')
		return -EBADMSG;
	replace_all(*line, length, '\0', '\n');
	(*line)[length] = '\0';
	return 1;
}

static int add_line(char *line, struct symtab *symtab)
{
	char *name;
	const __u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

	if (after_prefix(line, UNNAMED_LINE))
		return read_unnamed(line + strlen(UNNAMED_LINE), symtab);
	if (*line == '#') {
		read_image(line, &symtab->image);
		return 0;
	}
	return *name == ' ' ? symtab_add(symtab, name + 1, start, size, 0) : -EBADMSG;
}

int table_read_image(int fd, const char *key, struct image *ret)
{
	AUTO(close_file) FILE *file = NULL;
	AUTO(free_ptr) char *line = NULL;
	size_t capacity = 0;
	__u64 size;
	int err = table_open(fd, key, &file, &size);

	if (err)
		return err;
	*ret = (struct image){};
	while (table_read_line(file, &line, &capacity) > 0 && *line == '#')
		if (!after_prefix(line, UNNAMED_LINE))
			read_image(line, ret);
	return 0;
}

/* Returns "" for a comment, or a line that has no name. */
static const char *name_in_line(const char *line)
{
	const char *space = *line == '#' ? NULL : strchr(line, ' ');

	space = space ? strchr(space + 1, ' ') : NULL;
	return space ? space + 1 : "";
}

int table_find_function(int fd, const char *key, const char *name, struct code_range *ret)
{
	AUTO(close_file) FILE *file = NULL;
	AUTO(free_ptr) char *line = NULL;
	size_t capacity = 0;
	bool is_found = false;
	__u64 size;
	int err = table_open(fd, key, &file, &size);

	if (err)
		return err;
	while (table_read_line(file, &line, &capacity) > 0) {
		char *rest;

		if (streq(name_in_line(line), name)) {
			ret->start = strtoull(line, &rest, 16);
			ret->end = ret->start + strtoull(rest, NULL, 16);
			is_found = true;
		} else if (is_found) {
			break;
		}
	}
	return is_found ? 0 : -ENOENT;
}

int table_read(int fd, const char *key, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(close_file) FILE *file = NULL;
	AUTO(free_ptr) char *line = NULL;
	size_t capacity = 0;
	__u64 size;
	int err = table_open(fd, key, &file, &size);

	while (!err && (err = table_read_line(file, &line, &capacity)) > 0)
		err = add_line(line, &symtab);
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
