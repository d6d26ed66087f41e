// SPDX-License-Identifier: MIT
#include "base/maps.h"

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
