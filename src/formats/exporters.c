// SPDX-License-Identifier: MIT
#include "formats/exporters.h"

#include <strings.h>

#include "base/log.h"
#include "formats/html.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const struct exporter exporters[] = {
	{ .name = "text",
	  .suffixes = { ".txt" },
	  .media_type = PLAIN_TEXT,
	  .write = text_write,
	  .holds_many = true,
	  .compares = true,
	  .has_rows = true },
	{ .name = "tree",
	  .suffixes = { ".tree" },
	  .media_type = PLAIN_TEXT,
	  .write = tree_write,
	  .holds_many = true,
	  .has_rows = true },
	{ .name = "callers",
	  .suffixes = { ".callers" },
	  .media_type = PLAIN_TEXT,
	  .write = callers_write,
	  .holds_many = true,
	  .has_rows = true },
	{ .name = "folded",
	  .suffixes = { ".folded" },
	  .media_type = PLAIN_TEXT,
	  .write = folded_write,
	  .compares = true },
	{ .name = "svg",
	  .suffixes = { ".svg" },
	  .media_type = "image/svg+xml",
	  .write = svg_write,
	  .compares = true },
	{ .name = "html",
	  .suffixes = { ".html", ".htm" },
	  .media_type = "text/html; charset=utf-8",
	  .write = html_write,
	  .compares = true },
	{ .name = "timeline",
	  .suffixes = { ".timeline" },
	  .media_type = PLAIN_TEXT,
	  .write = timeline_write,
	  .holds_many = true },
	{ .name = "pprof",
	  .suffixes = { ".pb.gz", ".pb", ".pprof", ".pprof.gz" },
	  .media_type = "application/octet-stream",
	  .prepare = pprof_prepare_file,
	  .write = pprof_write,
	  .is_binary = true },
	{ .name = "otlp",
	  .suffixes = { ".otlp" },
	  .media_type = "application/x-protobuf",
	  .prepare = pprof_prepare,
	  .write = otlp_write,
	  .is_binary = true },
	/* This must come before json, because ".speedscope.json" also ends in ".json". */
	{ .name = "speedscope",
	  .suffixes = { ".speedscope.json", ".speedscope" },
	  .media_type = "application/json",
	  .prepare = speedscope_prepare,
	  .write = speedscope_write },
	{ .name = "json",
	  .suffixes = { ".json" },
	  .media_type = "application/json",
	  .write = json_write },
};

const struct exporter *exporter_by_name(const char *name)
{
	for_each_row(exporter, exporters)
		if (strcasecmp(name, exporter->name) == 0)
			return exporter;
	return NULL;
}

static bool has_suffix(const char *path, const char *suffix)
{
	return strlen(path) >= strlen(suffix) &&
	       strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

const struct exporter *exporter_by_path(const char *path)
{
	for_each_row(exporter, exporters)
		for_each_row(suffix, exporter->suffixes)
			if (path && *suffix && has_suffix(path, *suffix))
				return exporter;
	return &exporters[0];
}

int exporter_write(const struct exporter *exporter, const struct profiles *profiles, FILE *out)
{
	bool first = true;
	int err = 0;

	for (__u32 event = 0; event < profiles->count && !err; event++) {
		const struct profile *profile = &profiles->of[event];

		if (!(profiles->selected >> event & 1))
			continue;
		if (!first && !exporter->holds_many) {
			log_warning("%s holds one event, so %s is left out; select it with -e",
				    exporter->name, profile->event->name);
			continue;
		}
		fputs(TAKE(first, false) ? "" : "\n", out);
		err = exporter->write(profile, out);
	}
	return err;
}
