// SPDX-License-Identifier: MIT
#include "formats/attributes.h"

#include <sys/utsname.h>

/* The conventions' name for a service that has none. */
#define UNKNOWN_SERVICE "unknown_service"

/* In order of how well the value serves as the name of a service. */
static const struct convention {
	const char *group;
	const char *key;
	bool is_of_resource;
	bool names_service;
} conventions[] = {
	{ .group = "container_name",
	  .key = "container.name",
	  .is_of_resource = true,
	  .names_service = true },
	{ .group = "unit",
	  .key = "systemd.unit.name",
	  .is_of_resource = true,
	  .names_service = true },
	{ .group = "cgroup",
	  .key = "process.linux.cgroup",
	  .is_of_resource = true,
	  .names_service = true },
	{ .group = "container", .key = "container.id", .is_of_resource = true },
	{ .group = "pod", .key = "k8s.pod.uid", .is_of_resource = true },
	{ .group = "task", .key = "aws.ecs.task.id", .is_of_resource = true },
	{ .group = "namespace", .key = "k8s.namespace.name", .is_of_resource = true },
	{ .group = "pod_name", .key = "k8s.pod.name", .is_of_resource = true },
	{ .group = "image", .key = "container.image.name", .is_of_resource = true },
	{ .group = "comm", .key = "thread.name" },
	{ .group = "pid", .key = "process.pid" },
	{ .group = "tid", .key = "thread.id" },
	{ .group = "cpu", .key = "cpu.logical_number" },
};

static const struct convention *convention_of(const struct grouping *grouping, size_t level)
{
	for_each_row(convention, conventions)
		if (streq(convention->group, grouping_key_name(grouping, level)))
			return convention;
	return NULL;
}

/* Only leading levels keep a resource's samples together in the tree. */
static size_t resource_levels(const struct grouping *grouping)
{
	size_t level = 0;

	for (; level < grouping->count; level++) {
		const struct convention *convention = convention_of(grouping, level);

		if (!convention || !convention->is_of_resource)
			break;
	}
	return level;
}

static const char *value_of(const struct attributes *attributes, const char *key)
{
	for (size_t i = 0; i < attributes->count; i++)
		if (streq(attributes->of[i].key, key))
			return attributes->of[i].value;
	return NULL;
}

/* The first value of a key wins. */
static void add(struct attributes *attributes, struct attribute attribute)
{
	if (attribute.value && !value_of(attributes, attribute.key))
		attributes->of[attributes->count++] = attribute;
}

static const char *find_service(const struct grouping *grouping, const struct node **groups)
{
	const size_t levels = resource_levels(grouping);

	for_each_row(convention, conventions)
		for (size_t level = 0; convention->names_service && level < levels; level++)
			if (convention_of(grouping, level) == convention &&
			    !grouping_lacks(grouping, level, groups[level]->function->name))
				return groups[level]->function->name;
	return UNKNOWN_SERVICE;
}

static void add_ungrouped(const struct profile *profile, const struct node **groups,
			  struct sample_attributes *ret)
{
	const struct report_options *options = profile->options;
	struct utsname host;
	char *suffix;

	for (size_t i = 0; i < options->attribute_count; i++)
		add(&ret->resource, options->attributes[i]);
	host_labels_of(&profile->status->meta.config, &ret->labels);
	for (size_t i = 0; i < ret->labels.count; i++)
		add(&ret->resource, (struct attribute){ .key = ret->labels.of[i].key,
							.value = ret->labels.of[i].value });

	snprintf(ret->service, sizeof(ret->service), "%s",
		 find_service(&options->grouping, groups));
	suffix = strrchr(ret->service, '.');
	if (suffix && suffix > ret->service && streq(suffix, ".service"))
		*suffix = '\0';
	add(&ret->resource, (struct attribute){ .key = SERVICE_NAME, .value = ret->service });

	/* A snapshot may be from another host. */
	if (!profile->status->snapshot && uname(&host) == 0)
		add(&ret->resource,
		    (struct attribute){ .key = "host.name",
					.value = text_escape(ret->host, host.nodename) });
	ret->ungrouped = ret->resource.count;
}

static bool take_id(const struct group_pairs *pairs, const char *key, __u8 *id, size_t size)
{
	for (size_t i = 0; i < pairs->count; i++)
		if (streq(pairs->of[i].key, key))
			return parse_trace_id(pairs->of[i].value, id, size);
	return false;
}

static void add_app_labels(struct sample_attributes *ret)
{
	const struct group_pairs *pairs = &ret->app_labels;

	ret->has_trace =
		take_id(pairs, PERFPIN_LABEL_TRACE_ID, ret->trace_id, sizeof(ret->trace_id)) &&
		take_id(pairs, PERFPIN_LABEL_SPAN_ID, ret->span_id, sizeof(ret->span_id));
	for (const struct group_pair *pair = pairs->of; pair < pairs->of + pairs->count; pair++)
		if (!ret->has_trace || !(streq(pair->key, PERFPIN_LABEL_TRACE_ID) ||
					 streq(pair->key, PERFPIN_LABEL_SPAN_ID)))
			add(&ret->sample,
			    (struct attribute){ .key = pair->key, .value = pair->value });
}

static void add_groups(const struct grouping *grouping, const struct node **groups,
		       struct sample_attributes *ret)
{
	const size_t of_resource = resource_levels(grouping);

	for (size_t level = 0; level < grouping_levels(grouping); level++) {
		const struct convention *convention = convention_of(grouping, level);
		const char *value = groups[level]->function->name;

		if (!convention)
			grouping_add_pairs(grouping, level, value, &ret->app_labels);
		else if (!grouping_lacks(grouping, level, value))
			add(level < of_resource ? &ret->resource : &ret->sample,
			    (struct attribute){ .key = convention->key,
						.value = value,
						.is_numeric =
							grouping_is_numeric(grouping, level) });
	}
	add_app_labels(ret);
}

void attributes_of_groups(const struct profile *profile, const struct node *leaf,
			  struct sample_attributes *ret)
{
	const struct node *groups[GROUP_KEYS];

	ret->resource.count = ret->ungrouped = ret->sample.count = ret->app_labels.count = 0;
	leaf_groups(profile, leaf, groups);
	add_groups(&profile->options->grouping, groups, ret);
}

void attributes_of(const struct profile *profile, const struct node *leaf,
		   struct sample_attributes *ret)
{
	const struct node *groups[GROUP_KEYS];

	ret->resource.count = ret->sample.count = ret->app_labels.count = 0;
	leaf_groups(profile, leaf, groups);
	add_ungrouped(profile, groups, ret);
	add_groups(&profile->options->grouping, groups, ret);
	if (value_of(&ret->resource, "k8s.pod.uid"))
		add(&ret->resource,
		    (struct attribute){ .key = "k8s.container.name",
					.value = value_of(&ret->resource, "container.name") });
}

static const struct node *resource_of(const struct profile *profile, const struct node *leaf,
				      size_t levels)
{
	const struct node *groups[GROUP_KEYS];

	leaf_groups(profile, leaf, groups);
	return levels ? groups[levels - 1] : &profile->root;
}

struct sample_list sample_list_take_resource(const struct profile *profile,
					     struct sample_list *list)
{
	const size_t levels = resource_levels(&profile->options->grouping);
	const struct node *first = resource_of(profile, list->leaves[0], levels);
	size_t count = 1;

	while (count < list->count && resource_of(profile, list->leaves[count], levels) == first)
		count++;
	return sample_list_take(list, count);
}
