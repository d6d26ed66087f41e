// SPDX-License-Identifier: MIT
#include "export/exporters.h"

#include <strings.h>

static const struct exporter exporters[] = {
	{ .name = "text",
	  .suffix = ".txt",
	  .write = text_write,
	  .holds_many = true,
	  .compares = true },
	{ .name = "folded", .suffix = ".folded", .write = folded_write, .compares = true },
	{ .name = "svg", .suffix = ".svg", .write = svg_write, .compares = true },
	{ .name = "timeline", .suffix = ".timeline", .write = timeline_write, .holds_many = true },
};

const struct exporter *exporter_by_name(const char *name)
{
	for_each_row(exporter, exporters)
		if (strcasecmp(name, exporter->name) == 0)
			return exporter;
	return NULL;
}

const struct exporter *exporter_by_path(const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;

	for_each_row(exporter, exporters)
		if (suffix && strcasecmp(suffix, exporter->suffix) == 0)
			return exporter;
	return &exporters[0];
}
