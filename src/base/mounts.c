// SPDX-License-Identifier: MIT
#include "base/mounts.h"

void close_mounts(struct mount_table *table)
{
	close_file(&table->file);
	free(table->line);
}

struct mount_table open_mounts(void)
{
	return (struct mount_table){ .file = fopen("/proc/self/mountinfo", "re") };
}

/* mountinfo writes a space, tab, newline or backslash as \ooo. */
static char *unescape_octal(char *field)
{
	char *out = field;

	for (const char *in = field; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return field;
}

bool next_mount(struct mount_table *table, struct mount_entry *ret)
{
	while (table->file && getline(&table->line, &table->size, table->file) > 0) {
		char *type = strstr(table->line, " - "), *rest = table->line, *fields[5], *minor;

		if (!type)
			continue;
		for_each_row(field, fields)
			*field = strsep(&rest, " ");
		if (!rest)
			continue;
		ret->major = strtoul(fields[2], &minor, 10);
		ret->minor = strtoul(minor + (*minor == ':'), NULL, 10);
		ret->root = unescape_octal(fields[3]);
		ret->point = unescape_octal(fields[4]);
		type += strlen(" - ");
		ret->type = strsep(&type, " ");
		return true;
	}
	return false;
}
