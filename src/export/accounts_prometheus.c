// SPDX-License-Identifier: MIT
/*
 * Prometheus's text format. A perfpin_cgroup_* series leaves out the descendants that have one of
 * their own, so that any selection can be summed; perfpin_subtree_* has them all.
 */
#include "base/text.h"
#include "export/accounts.h"

enum family {
	FAMILY_CGROUP,
	FAMILY_SUBTREE,
	FAMILY_IDLE
};

static const struct {
	const char *prefix;
	const char *by;
} families[] = {
	[FAMILY_CGROUP] = { "cgroup", "by a cgroup itself. Can be summed." },
	[FAMILY_SUBTREE] = { "subtree",
			     "by a cgroup and its descendants. Sum only what is not nested." },
	[FAMILY_IDLE] = { "idle", "by the idle task." },
};

static void write_label(FILE *out, char lead, const char *name, const char *raw)
{
	char text[ESCAPED_SIZE(PATH_MAX)];

	if (lead == ',' && !*raw)
		return;
	fprintf(out, "%c%s=\"", lead, name);
	for (const char *at = text_escape(text, raw); *at; at++) {
		if (*at == '\\' || *at == '"')
			fputc_unlocked('\\', out);
		fputc_unlocked(*at, out);
	}
	fputc('"', out);
}

/* path and event may be empty. */
static void write_labels(const struct status *status, const char *path, const char *event,
			 FILE *out)
{
	struct labels labels;

	labels_of(path, &labels);
	write_label(out, '{', "monitor", status->meta.name);
	write_label(out, ',', "cgroup", path);
	for (int label = 0; label < LABELS; label++)
		write_label(out, ',', label_names[label], labels.of[label]);
	write_label(out, ',', "event", event);
	fputs("} ", out);
}

static void write_seconds(__u64 ns, FILE *out)
{
	fprintf(out, "%llu.%09llu\n", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

static void write_heading(const char *name, const char *type, const char *help, const char *more,
			  FILE *out)
{
	fprintf(out, "# HELP %s %s%s%s\n# TYPE %s %s\n", name, help, *more ? " " : "", more, name,
		type);
}

static void write_measure(const struct accounts *accounts, enum family family,
			  const struct measure *measure, FILE *out)
{
	const struct account *rows = family == FAMILY_IDLE ? &accounts->idle : accounts->rows;
	size_t count = family == FAMILY_IDLE ? 1 : accounts->count;
	char name[96];

	snprintf(name, sizeof(name), "perfpin_%s_%s_total", families[family].prefix,
		 measure->metric);
	/* The counters are one metric. */
	if (measure->counter_bit <= 1)
		write_heading(name, "counter", measure->help, families[family].by, out);
	for (const struct account *row = rows; row < rows + count; row++) {
		__u64 value = measure_in(measure, family == FAMILY_CGROUP && !row->is_cut ?
							  &row->slot.own :
							  &row->total);

		if (!measure_is_known(measure, row->measured))
			continue;
		fputs(name, out);
		write_labels(accounts->status, family == FAMILY_IDLE ? "" : row->path,
			     measure->counter_bit ? measure->key : "", out);
		if (measure->kind == MEASURE_CPU)
			write_seconds(value, out);
		else
			fprintf(out, "%llu\n", value);
	}
}

static void write_removals(const struct accounts *accounts, FILE *out)
{
	const char *name = "perfpin_cgroup_removed_timestamp_seconds";

	write_heading(name, "gauge", "When a cgroup that does not exist was removed.", "", out);
	for (const struct account *row = accounts->rows; row < accounts->rows + accounts->count;
	     row++) {
		if (!row->slot.removed_ns)
			continue;
		fputs(name, out);
		write_labels(accounts->status, row->path, "", out);
		write_seconds(row->slot.removed_ns + accounts->status->epoch_offset_ns, out);
	}
}

void accounts_write_prometheus(const struct accounts *accounts, FILE *out)
{
	const struct measures measures = measures_of(&accounts->status->meta);
	const char *untracked = "perfpin_untracked_cgroups_total";

	for_each_measure(measure, &measures)
		write_measure(accounts, FAMILY_CGROUP, measure, out);
	for_each_measure(measure, &measures)
		write_measure(accounts, FAMILY_SUBTREE, measure, out);
	for_each_measure(measure, &measures)
		if (accounts->idle.path && measure->kind <= MEASURE_COUNTER)
			write_measure(accounts, FAMILY_IDLE, measure, out);
	write_removals(accounts, out);

	write_heading(untracked, "counter",
		      "Cgroups that got no slot, and are charged to an ancestor.", "", out);
	fputs(untracked, out);
	write_labels(accounts->status, "", "", out);
	fprintf(out, "%llu\n", accounts->status->census.untracked);
}
