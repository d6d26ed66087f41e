// SPDX-License-Identifier: MIT
/*
 * Writes pprof. Concatenated protobuf messages read as one, so each string, mapping, function and
 * location is written when it is first used. That also makes each id its position plus one, as
 * Parca demands.
 */
#include "base/compress.h"
#include "formats/exporters.h"
#include "formats/sample_type.h"
#include "labels/host.h"
#include "pprof.pb-c.h"

#define MAX_TYPES      (2 + PERFPIN_MAX_COUNTERS)
#define MAX_LABELS     (GROUP_KEYS + MAX_HOST_LABELS)
#define TYPE_NAME_SIZE (PERFPIN_EVENT_NAME_SIZE + MAX_TYPES)

struct writer {
	ProtobufCBuffer buffer; /* first: see append() */
	const struct profile *profile;
	struct compressor compressor;
	struct dict strings, mappings, functions, locations; /* to their position plus one */
	char type_names[MAX_TYPES][TYPE_NAME_SIZE];
	size_t type_count;
	struct host_labels host;
	int err;
};

#define EMIT(writer, ...)                                                                       \
	pprof__profile__pack_to_buffer(&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(              \
								  &pprof__profile__descriptor), \
							  __VA_ARGS__ },                        \
				       &(writer)->buffer)
#define EMIT_ONE(writer, field, element) \
	EMIT(writer, .n_##field = 1, .field = (__typeof__(element)[]){ element })

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	compressor_add(&((struct writer *)buffer)->compressor, data, size);
}

/* Returns whether the key is new. */
static bool take_id(struct writer *writer, struct dict *dict, const void *key, size_t size,
		    uint64_t *ret)
{
	bool created = false;
	uint64_t *id = dict_get(dict, key, size, sizeof(*id), &created);

	if (!id)
		writer->err = -ENOMEM;
	else if (created)
		*id = dict->count;
	*ret = id ? *id : 0;
	return id && created;
}

static int64_t string_index(struct writer *writer, const char *text)
{
	uint64_t id;

	if (take_id(writer, &writer->strings, text, strlen(text), &id))
		EMIT_ONE(writer, string_table, (char *)text);
	return (int64_t)id - 1;
}

static uint64_t mapping_id(struct writer *writer, const struct mapping *mapping)
{
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	if (!mapping || !take_id(writer, &writer->mappings, mapping, sizeof(*mapping), &message.id))
		return message.id;
	message.memory_start = mapping->segment.address;
	message.memory_limit = mapping->segment.address + mapping->segment.size;
	message.file_offset = mapping->segment.offset;
	message.filename = string_index(writer, mapping->path);
	message.build_id = string_index(writer, mapping->build_id);
	/* Otherwise pprof would symbolize the addresses itself, and take the nearest symbol. */
	message.has_functions = true;
	EMIT_ONE(writer, mapping, &message);
	return message.id;
}

/* pprof strips brackets from a name that equals its system name, so only mangled ones have that. */
static uint64_t function_id(struct writer *writer, const struct source_line *line)
{
	const int64_t key[] = { string_index(writer, line->function),
				string_index(writer, line->symbol),
				string_index(writer, line->path), line->start_line };
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.name = key[0];
	message.system_name = key[1];
	message.filename = key[2];
	message.start_line = line->start_line;
	if (take_id(writer, &writer->functions, key, sizeof(key), &message.id))
		EMIT_ONE(writer, function, &message);
	return message.id;
}

static uint64_t location_id(struct writer *writer, const struct function *function)
{
	const struct location *location = function->location;
	const struct source_line mark = { .function = function->name, .symbol = "", .path = "" };
	Pprof__Location message = PPROF__LOCATION__INIT;
	Pprof__Line lines[MAX_INLINE_DEPTH], *pointers[MAX_INLINE_DEPTH];

	if (!take_id(writer, &writer->locations, &function->index, sizeof(function->index),
		     &message.id))
		return message.id;
	message.mapping_id = location ? mapping_id(writer, location->mapping) : 0;
	message.address = location ? location->address : 0;
	message.n_line = location ? location->line_count : 1;
	message.line = pointers;
	for (size_t i = 0; i < message.n_line; i++) {
		const struct source_line *line = location ? &location->lines[i] : &mark;

		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = function_id(writer, line);
		lines[i].line = line->number;
	}
	EMIT_ONE(writer, location, &message);
	return message.id;
}

/* Every label is a string, even a pid, because Pyroscope drops numeric labels. */
static void add_label(struct writer *writer, const char *key, const char *value,
		      Pprof__Sample *sample, Pprof__Label *labels)
{
	Pprof__Label *label = &labels[sample->n_label];

	pprof__label__init(sample->label[sample->n_label++] = label);
	label->key = string_index(writer, key);
	label->str = string_index(writer, value);
}

static int write_sample(const struct node *leaf, void *context)
{
	struct writer *writer = context;
	const struct grouping *grouping = &writer->profile->options->grouping;
	int64_t values[MAX_TYPES] = { (int64_t)leaf->self.samples, (int64_t)leaf->self.weight };
	Pprof__Label labels[MAX_LABELS], *pointers[MAX_LABELS];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	const struct function *functions[MAX_NAMED_DEPTH];
	const struct node *groups[GROUP_KEYS];
	uint64_t stack[MAX_NAMED_DEPTH];

	sample.location_id = stack;
	sample.label = pointers;
	sample.value = values;
	sample.n_value = writer->type_count;
	for (size_t i = 2; i < writer->type_count; i++)
		values[i] = (int64_t)leaf->tallies[i - 2].sum;
	sample.n_location_id = leaf_stack(leaf, functions);
	for (size_t i = 0; i < sample.n_location_id; i++)
		stack[i] = location_id(writer, functions[i]);
	leaf_groups(writer->profile, leaf, groups);
	for (size_t level = grouping_levels(grouping); level--;)
		if (!grouping_lacks(grouping, level, groups[level]->function->name))
			add_label(writer, grouping_key_name(grouping, level),
				  groups[level]->function->name, &sample, labels);
	for (size_t i = 0; i < writer->host.count; i++)
		add_label(writer, writer->host.of[i].key, writer->host.of[i].value, &sample,
			  labels);
	EMIT_ONE(writer, sample, &sample);
	return writer->err;
}

/* pprof takes the first mapping for the program's. The outermost frame of most samples is in that. */
static void write_first_mapping(struct writer *writer)
{
	const struct node *node = &writer->profile->root;

	while (node->child_count && !(node->function && node->function->location)) {
		const struct node *heaviest = node->children[0];

		for (size_t i = 1; i < node->child_count; i++)
			if (node->children[i]->total.weight > heaviest->total.weight)
				heaviest = node->children[i];
		node = heaviest;
	}
	if (node->function && node->function->location)
		mapping_id(writer, node->function->location->mapping);
}

/* Equal names get a '_'. */
static Pprof__ValueType add_type(struct writer *writer, struct sample_type given)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	char *name = writer->type_names[writer->type_count], *end = stpcpy(name, given.name);

	for (size_t i = 0; i < writer->type_count;)
		if (streq(name, writer->type_names[i++])) {
			*end++ = '_';
			i = 0;
		}
	writer->type_count++;
	type.type = string_index(writer, name);
	type.unit = string_index(writer, given.unit);
	EMIT_ONE(writer, sample_type, &type);
	return type;
}

static void write_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct perfpin_meta *meta = &profile->status->meta;
	const struct sample_type type = sample_type_of(profile);
	Pprof__ValueType sampled;
	int64_t comments[2];

	string_index(writer, "");
	add_type(writer, (struct sample_type){ .name = "samples", .unit = "count" });
	sampled = add_type(writer, type);
	for (size_t i = 0; i < meta->layout.counters; i++)
		add_type(writer, sample_type_of_counter(&meta->config.counters[i]));
	comments[0] = string_index(writer, profile->title);
	comments[1] = string_index(writer, profile->summary);
	EMIT(writer, .time_nanos = profile->covered->from_ns,
	     .duration_nanos = (int64_t)profile->duration_ns, .period_type = &sampled,
	     .period = type.period, .n_comment = ARRAY_SIZE(comments), .comment = comments,
	     .default_sample_type = sampled.type);
}

void pprof_prepare(struct report_options *options)
{
	options->symbols.by_address = true;
	/* Stores add up the type "cpu" as CPU time used, which idle time is not. */
	options->skips_idle = true;
	if (!options->grouping.count)
		grouping_parse(&options->grouping, CGROUP_KEY_NAMES ",comm,pid");
}

static void writer_release(struct writer *writer)
{
	compressor_end(&writer->compressor);
	dict_clear(&writer->strings, NULL);
	dict_clear(&writer->mappings, NULL);
	dict_clear(&writer->functions, NULL);
	dict_clear(&writer->locations, NULL);
}

int pprof_write(const struct profile *profile, FILE *out)
{
	struct writer writer = { .buffer.append = append, .profile = profile };

	if (compressor_begin(&writer.compressor, WRAPPER_GZIP, Z_DEFAULT_COMPRESSION, out))
		return -ENOMEM;
	host_labels_of(&profile->status->meta.config, &writer.host);
	write_header(&writer);
	write_first_mapping(&writer);
	profile_each_leaf(&profile->root, write_sample, &writer);
	writer_release(&writer);
	return writer.err;
}

int pprof_write_samples(const struct profile *profile, struct sample_list list, FILE *out)
{
	struct writer writer = { .buffer.append = append, .profile = profile };

	/* Pyroscope's limits are on the size before compression, so let the file show that size. */
	if (compressor_begin(&writer.compressor, WRAPPER_GZIP, Z_NO_COMPRESSION, out))
		return -ENOMEM;
	write_header(&writer);
	for (size_t i = 0; !writer.err && i < list.count; i++)
		write_sample(list.leaves[i], &writer);
	writer_release(&writer);
	return writer.err;
}
