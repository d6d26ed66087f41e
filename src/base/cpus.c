// SPDX-License-Identifier: MIT
#include "base/cpus.h"

#include <ctype.h>

#include "base/files.h"

unsigned int cpus_next(const struct perfpin_cpus *cpus, unsigned int cpu)
{
	while (cpu < PERFPIN_MAX_CPUS && !cpus_has(cpus, cpu))
		cpu = cpus->bits[cpu / 64] ? cpu + 1 : roundup(cpu + 1, 64);
	return cpu;
}

unsigned int cpus_count(const struct perfpin_cpus *cpus)
{
	unsigned int count = 0;

	for_each_row(word, cpus->bits)
		count += __builtin_popcountll(*word);
	return count;
}

static int take_cpu(const char **text, unsigned long *ret)
{
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return -EINVAL;
	*ret = strtoul(*text, &end, 10);
	*text = end + strspn(end, " ");
	return *ret < PERFPIN_MAX_CPUS ? 0 : -ERANGE;
}

int cpus_parse(const char *list, struct perfpin_cpus *ret)
{
	struct perfpin_cpus cpus = {};

	do {
		unsigned long first = 0, last;
		int err = take_cpu(&list, &first);

		last = first;
		if (!err && *list == '-') {
			list++;
			err = take_cpu(&list, &last);
		}
		if (err)
			return err;
		if (last < first || (*list && *list != ','))
			return -EINVAL;
		while (first <= last)
			cpus_add(&cpus, first++);
	} while (*list++);
	*ret = cpus;
	return 0;
}

int cpus_read(const char *state, struct perfpin_cpus *ret)
{
	char path[64], list[5 * PERFPIN_MAX_CPUS];
	int err;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", state);
	err = read_line(path, list, sizeof(list));
	if (err)
		return err;
	return cpus_parse(list, ret);
}

struct cpu_list cpus_format(const struct perfpin_cpus *cpus)
{
	struct cpu_list list = {};
	char *end = list.text;

	for_each_cpu(cpu, cpus) {
		unsigned int first = cpu;

		if (end + sizeof(",4094-4095...") > list.text + sizeof(list.text)) {
			memcpy(end, "...", sizeof("..."));
			break;
		}
		while (cpus_has(cpus, cpu + 1))
			cpu++;
		end += sprintf(end, "%s%u", end == list.text ? "" : ",", first);
		if (cpu > first)
			end += sprintf(end, "-%u", cpu);
	}
	return list;
}
