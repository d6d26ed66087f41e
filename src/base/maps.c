// SPDX-License-Identifier: MIT
#include "base/maps.h"

#include "base/files.h"

/* START-END rwxp OFFSET DEVICE INODE NAME */
static bool parse_line(struct maps_entry *entry)
{
	char *rest;

	entry->start = strtoull(entry->line, &rest, 16);
	if (*rest != '-')
		return false;
	entry->end = strtoull(rest + 1, &rest, 16);
	if (strlen(rest) < strlen(" rwxp "))
		return false;
	entry->is_code = rest[3] == 'x';
	entry->offset = strtoull(rest + strlen(" rwxp "), &rest, 16);
	entry->identity = rest += strspn(rest, " ");
	rest += strcspn(rest, " ");
	rest += strspn(rest, " ");
	rest += strcspn(rest, " ");
	entry->name = rest + strspn(rest, " ");
	*rest = '\0';
	return true;
}

bool maps_read(FILE *maps, struct maps_entry *ret)
{
	while (fgets(ret->line, sizeof(ret->line), maps)) {
		char *newline = strchr(ret->line, '\n');

		/* A path can be longer than PATH_MAX. Skip the rest, which is not a new line. */
		if (newline)
			*newline = '\0';
		else
			for (int c = 0; c != EOF && c != '\n';)
				c = getc(maps);
		if (parse_line(ret))
			return true;
	}
	return false;
}

/* The identity is MAJOR:MINOR INODE, with the device in hexadecimal. */
static struct mapped_file describe_file(__u32 tid, const struct maps_entry *entry,
					const char *executable)
{
	struct mapped_file mapping = { .path = entry->name,
				       .is_executable = streq(entry->name, executable) };
	char *rest;

	mapping.device = strtoul(entry->identity, &rest, 16) << KERNEL_MINOR_BITS;
	mapping.device |= strtoul(rest + (*rest == ':'), &rest, 16);
	mapping.inode = strtoull(rest, NULL, 10);
	/* Unlike map_files, exe needs no capability. */
	if (mapping.is_executable)
		snprintf(mapping.link, sizeof(mapping.link), "/proc/%u/exe", tid);
	else
		snprintf(mapping.link, sizeof(mapping.link), "/proc/%u/map_files/%llx-%llx", tid,
			 entry->start, entry->end);
	return mapping;
}

/* A process may have moved a file's code onto anonymous pages, which then follow its headers. */
static bool has_code(const struct maps_entry *entry, const struct maps_entry *next)
{
	return entry->is_code || (next && next->is_code && next->start == entry->end);
}

int maps_each_file(__u32 tid, int (*visit)(const struct mapped_file *mapping, void *context),
		   void *context)
{
	struct maps_entry entries[2], *entry = &entries[0], *next = &entries[1];
	char path[64], executable[PATH_MAX] = "";
	AUTO(close_file) FILE *maps = NULL;
	bool has_next;

	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	if (readlink(path, executable, sizeof(executable) - 1) < 0)
		executable[0] = '\0';
	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	maps = fopen(path, "re");
	for (has_next = maps && maps_read(maps, next); has_next;) {
		struct mapped_file mapping;
		int result;

		entry = TAKE(next, entry);
		has_next = maps_read(maps, next);
		if (*entry->name != '/')
			continue;
		mapping = describe_file(tid, entry, executable);
		if (!mapping.is_executable && !has_code(entry, has_next ? next : NULL))
			continue;
		result = visit(&mapping, context);
		if (result)
			return result;
	}
	return 0;
}
