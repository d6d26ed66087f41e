// SPDX-License-Identifier: MIT
/* Writes a push request for Pyroscope: a series with one pprof profile for each resource. */
#include <ctype.h>

#include "formats/attributes.h"
#include "formats/exporters.h"
#include "formats/protobuf.h"
#include "formats/sample_type.h"
#include "pyroscope.pb-c.h"

struct series_labels {
	Pyroscope__Label labels[1 + MAX_ATTRIBUTES];
	Pyroscope__Label *pointers[1 + MAX_ATTRIBUTES];
	char names[1 + MAX_ATTRIBUTES][MAX_ATTRIBUTE_KEY + 1];
	size_t count;
};

/* Names are as in Prometheus, so service.name becomes service_name. A repeat would be refused. */
static void add_label(struct series_labels *series, const char *key, const char *value)
{
	char *name = series->names[series->count];
	Pyroscope__Label *label = &series->labels[series->count];

	snprintf(name, sizeof(series->names[0]), "%s", key);
	for (char *at = name; *at; at++)
		if (!isascii(*at) || !(at == name ? isalpha(*at) : isalnum(*at)))
			*at = '_';
	for (size_t i = 0; i < series->count; i++)
		if (streq(series->names[i], name))
			return;
	pyroscope__label__init(series->pointers[series->count++] = label);
	label->name = name;
	label->value = (char *)value;
}

static void write_series(const struct profile *profile, const struct node *leaf,
			 ProtobufCBinaryData pprof, FILE *out)
{
	const struct sample_type type = sample_type_of(profile);
	Pyroscope__Request request = PYROSCOPE__REQUEST__INIT;
	Pyroscope__Profile message = PYROSCOPE__PROFILE__INIT;
	Pyroscope__Series series = PYROSCOPE__SERIES__INIT;
	struct sample_attributes attributes;
	struct series_labels labels = {};

	add_label(&labels, "__name__", streq(type.name, "cpu") ? "process_cpu" : type.name);
	/* The groups are labels within the profile, which Pyroscope adds to those of the series. */
	attributes_of(profile, leaf, &attributes);
	for (size_t i = 0; i < attributes.ungrouped; i++)
		add_label(&labels, attributes.resource.of[i].key, attributes.resource.of[i].value);
	message.pprof = pprof;
	series.labels = labels.pointers;
	series.n_labels = labels.count;
	series.profiles = (Pyroscope__Profile *[]){ &message };
	series.n_profiles = 1;
	request.series = (Pyroscope__Series *[]){ &series };
	request.n_series = 1;
	protobuf_write(&request.base, out);
}

static int write_resource(const struct profile *profile, struct sample_list list, FILE *out)
{
	AUTO(free_ptr) char *pprof = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&pprof, &size);
	int err;

	if (!memory)
		return -ENOMEM;
	err = pprof_write_samples(profile, list, memory);
	if (fclose(memory) || err)
		return -ENOMEM;
	write_series(profile, list.leaves[0],
		     (ProtobufCBinaryData){ .data = (uint8_t *)pprof, .len = size }, out);
	return 0;
}

int pyroscope_write_samples(const struct profile *profile, struct sample_list list, FILE *out)
{
	int err = 0;

	while (!err && list.count)
		err = write_resource(profile, sample_list_take_resource(profile, &list), out);
	return err;
}
