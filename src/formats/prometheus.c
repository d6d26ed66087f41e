// SPDX-License-Identifier: MIT
#include "formats/prometheus.h"

#include "base/text.h"

static void write_label(FILE *out, char lead, const char *name, const char *raw)
{
	char text[ESCAPED_SIZE(PATH_MAX)];

	fprintf(out, "%c%s=\"", lead, name);
	for (const char *at = text_escape(text, raw); *at; at++) {
		if (*at == '\\' || *at == '"')
			fputc_unlocked('\\', out);
		fputc_unlocked(*at, out);
	}
	fputc('"', out);
}

void metric_write_heading(const char *name, const char *type, const char *help, FILE *out)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metric_write_series(const char *name, const char *monitor, const char *const *labels,
			 FILE *out)
{
	fputs(name, out);
	write_label(out, '{', "monitor", monitor);
	for (; labels && *labels; labels += 2)
		if (*labels[1])
			write_label(out, ',', labels[0], labels[1]);
	fputs("} ", out);
}

void metric_write_cgroup_series(const char *name, const char *monitor, const char *path,
				const char *key, const char *value, FILE *out)
{
	const char *pairs[2 * (LABELS + 2) + 1] = { "cgroup", path }, **pair = pairs + 2;
	struct labels labels;

	labels_of(path, &labels);
	for (int label = 0; label < LABELS; label++) {
		*pair++ = label_names[label];
		*pair++ = labels.of[label];
	}
	*pair++ = key;
	*pair = value;
	metric_write_series(name, monitor, pairs, out);
}

void metric_write_seconds(__u64 ns, FILE *out)
{
	fprintf(out, "%llu.%09llu\n", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}
