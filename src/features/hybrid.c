// SPDX-License-Identifier: MIT
#include "features/hybrid.h"

#include <glob.h>

#include "base/cpus.h"
#include "base/files.h"
#include "pmu/sources.h"

/* Returns -ENOENT for a PMU that does not list its CPUs, which means that it has all of them. */
static int read_pmu_cpus(const char *pmu, struct perfpin_cpus *ret)
{
	char path[PATH_MAX], line[4096];

	if (format_path(path, PMU_DEVICES "/%s/cpus", pmu) || read_line(path, line, sizeof(line)))
		return -ENOENT;
	/* The list is empty while all of the PMU's CPUs are offline. */
	if (cpus_parse(line, ret))
		*ret = (struct perfpin_cpus){};
	return 0;
}

/* Encodes event->name, less its modifiers and any "#2", as an event of another PMU. */
static bool encode_for_pmu(const char *pmu, struct perfpin_event *event)
{
	struct perfpin_event encoded = {};
	struct event_parser parser = {};
	char name[sizeof(event->name)];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(event->name, ":#"), event->name);
	if (sysfs_select_pmu(&parser, pmu, &encoded) ||
	    sysfs_apply_named_event(&parser, name, &encoded))
		return false;
	event->type = encoded.type;
	memcpy(event->pmu, encoded.pmu, sizeof(event->pmu));
	memcpy(event->config, encoded.config, sizeof(event->config));
	return true;
}

/* Generic events such as cycles have no PMU of their own: the kernel picks the CPU's. */
bool event_for_cpu(const struct perfpin_event *event, unsigned int cpu, struct perfpin_event *ret)
{
	AUTO(globfree) glob_t found = {};
	struct perfpin_cpus cpus;

	*ret = *event;
	if (read_pmu_cpus(event->pmu, &cpus) || cpus_has(&cpus, cpu))
		return true;
	glob(PMU_DEVICES "/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *pmu = strrchr(found.gl_pathv[i], '/') + 1;

		if (!read_pmu_cpus(pmu, &cpus) && cpus_has(&cpus, cpu) && encode_for_pmu(pmu, ret))
			return true;
	}
	return false;
}
