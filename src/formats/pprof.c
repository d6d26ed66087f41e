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
#define MAX_LABELS     (GROUP_KEYS + PERFPIN_MAX_LABELS + MAX_HOST_LABELS)
#define TYPE_NAME_SIZE (PERFPIN_EVENT_NAME_SIZE + MAX_TYPES)

struct sample_labels {
	const struct node *group; /* the innermost that they are of */
	Pprof__Label of[MAX_LABELS], *pointers[MAX_LABELS];
	size_t count;
};

struct writer {
	ProtobufCBuffer buffer; /* first: see append() */
	const struct profile *profile;
	struct compressor compressor;
	struct dict strings, mappings, functions; /* to their position plus one */
	uint64_t *location_ids; /* by function->index plus one, or at 0 for no_stack */
	uint64_t location_count;
	char type_names[MAX_TYPES][TYPE_NAME_SIZE];
	size_t type_count;
	struct host_labels host;
	struct sample_labels labels;	 /* of the latest sample */
	unsigned char pending[16 * KIB]; /* protobuf-c appends a few bytes at a time */
	size_t pending_size;
	int err;
};

#define EMIT(writer, ...)                                                                       \
	pprof__profile__pack_to_buffer(&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(              \
								  &pprof__profile__descriptor), \
							  __VA_ARGS__ },                        \
				       &(writer)->buffer)
#define EMIT_ONE(writer, field, element) \
	EMIT(writer, .n_##field = 1, .field = (__typeof__(element)[]){ element })

static void flush(struct writer *writer)
{
	compressor_add(&writer->compressor, writer->pending, TAKE(writer->pending_size, 0));
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	struct writer *writer = (struct writer *)buffer;

	if (size > sizeof(writer->pending) - writer->pending_size)
		flush(writer);
	if (size > sizeof(writer->pending)) {
		compressor_add(&writer->compressor, data, size);
	} else if (size) {
		memcpy(writer->pending + writer->pending_size, data, size);
		writer->pending_size += size;
	}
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

static uint64_t write_location(struct writer *writer, const struct function *function)
{
	const struct location *location = function->location;
	const struct source_line mark = { .function = function->name, .symbol = "", .path = "" };
	Pprof__Location message = PPROF__LOCATION__INIT;
	Pprof__Line lines[MAX_INLINE_DEPTH], *pointers[MAX_INLINE_DEPTH];

	message.id = ++writer->location_count;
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

static uint64_t location_id(struct writer *writer, const struct function *function)
{
	uint64_t *id = &writer->location_ids[function == &no_stack ? 0 : function->index + 1];

	if (!*id)
		*id = write_location(writer, function);
	return *id;
}

/* Every label is a string, even a pid, because Pyroscope drops numeric labels. */
static void add_label(struct writer *writer, const char *key, const char *value,
		      struct sample_labels *labels)
{
	Pprof__Label *label = &labels->of[labels->count];

	pprof__label__init(labels->pointers[labels->count++] = label);
	label->key = string_index(writer, key);
	label->str = string_index(writer, value);
}

/* An application must not pass for another host. */
static void add_pair(struct writer *writer, const struct group_pair *pair,
		     struct sample_labels *labels)
{
	char key[sizeof(LABEL_PREFIX) + LABEL_NAME_SIZE];
	bool is_taken = false;

	for (size_t i = 0; pair->is_applications && i < writer->host.count; i++)
		is_taken |= streq(writer->host.of[i].key, pair->key);
	stpcpy(stpcpy(key, is_taken ? LABEL_PREFIX : ""), pair->key);
	add_label(writer, key, pair->value, labels);
}

static void find_labels(struct writer *writer, const struct node *group, struct sample_labels *ret)
{
	const struct grouping *grouping = &writer->profile->options->grouping;
	const struct node *groups[GROUP_KEYS];
	struct group_pairs pairs;

	ret->group = group;
	ret->count = pairs.count = 0;
	leaf_groups(writer->profile, group, groups);
	for (size_t level = grouping_levels(grouping); level--;)
		grouping_add_pairs(grouping, level, groups[level]->function->name, &pairs);
	for (size_t i = 0; i < pairs.count; i++)
		add_pair(writer, &pairs.of[i], ret);
	for (size_t i = 0; i < writer->host.count; i++)
		add_label(writer, writer->host.of[i].key, writer->host.of[i].value, ret);
}

static int write_sample(struct writer *writer, const struct node *group,
			const struct flat_stack *stack, struct cost cost,
			const struct perfpin_tally *tallies)
{
	int64_t values[MAX_TYPES] = { (int64_t)cost.samples, (int64_t)cost.weight };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t locations[MAX_NAMED_DEPTH];

	sample.value = values;
	sample.n_value = writer->type_count;
	for (size_t i = 2; i < writer->type_count; i++)
		values[i] = (int64_t)tallies[i - 2].sum;
	sample.location_id = locations;
	sample.n_location_id = MAX(stack->depth, 1);
	for (size_t i = 0; i < sample.n_location_id; i++)
		locations[i] = location_id(writer, stack->depth ? stack->functions[i] : &no_stack);
	if (writer->labels.group != group)
		find_labels(writer, group, &writer->labels);
	sample.label = writer->labels.pointers;
	sample.n_label = writer->labels.count;
	EMIT_ONE(writer, sample, &sample);
	return writer->err;
}

static int write_leaf(const struct node *leaf, void *context)
{
	const struct function *functions[MAX_NAMED_DEPTH];
	const struct flat_stack stack = { .functions = functions,
					  .depth = leaf_stack(leaf, functions) };
	const struct node *group = leaf;

	while (group->function->kind != FUNCTION_GROUP)
		group = group->parent;
	return write_sample(context, group, &stack, leaf->self, leaf->tallies);
}

static int write_group(const struct node *group, void *context)
{
	int err = 0;

	for (const struct stack_cost *cost = group->stacks; !err && cost; cost = cost->next) {
		stack_cost_prefetch(cost->next);
		if (cost->self.samples)
			err = write_sample(context, group, stack_of_cost(cost), cost->self,
					   cost->tallies);
	}
	return err;
}

/* Counts from the outermost function. Returns NULL beyond the innermost. */
static const struct function *function_at(const struct stack_cost *cost, size_t level)
{
	const struct flat_stack *stack = stack_of_cost(cost);

	return level < stack->depth ? stack->functions[stack->depth - 1 - level] : NULL;
}

/* Among sorted stacks that agree above the level, finds the function there with the most weight. */
static const struct function *narrow_to_heaviest(const struct stack_cost **first,
						 const struct stack_cost **end, size_t level)
{
	const struct stack_cost *cost = *first, *const last = *end;
	const struct function *heaviest = NULL;
	__u64 most = 0;

	while (cost != last) {
		const struct function *function = function_at(cost, level);
		const struct stack_cost *start = cost;
		__u64 weight = 0;

		for (; cost != last && function_at(cost, level) == function; cost = cost->next)
			weight += cost->self.weight;
		if (function && (!heaviest || weight > most)) {
			heaviest = function;
			most = weight;
			*first = start;
			*end = cost;
		}
	}
	return heaviest;
}

/* pprof takes the first mapping for the program's. The outermost frame of most samples is in that. */
static void write_first_mapping(struct writer *writer)
{
	const struct node *node = &writer->profile->root;
	const struct stack_cost *first, *end = NULL;
	const struct function *function;
	size_t level = 0;

	while (node->child_count) {
		const struct node *heaviest = node->children[0];

		for (size_t i = 1; i < node->child_count; i++)
			if (node->children[i]->total.weight > heaviest->total.weight)
				heaviest = node->children[i];
		node = heaviest;
	}
	first = node->stacks;
	do
		function = narrow_to_heaviest(&first, &end, level++);
	while (function && !function->location);
	if (function)
		mapping_id(writer, function->location->mapping);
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
		grouping_parse(&options->grouping, CGROUP_KEY_NAMES ",comm,pid," ALL_LABELS_KEY);
}

void pprof_prepare_file(struct report_options *options)
{
	pprof_prepare(options);
	options->flat_stacks = true;
}

static int writer_begin(struct writer *writer, int level, FILE *out)
{
	const size_t functions = symbolizer_function_count(writer->profile->symbolizer);
	AUTO(free_ptr) uint64_t *location_ids = calloc(functions + 1, sizeof(*location_ids));

	if (!location_ids || compressor_begin(&writer->compressor, WRAPPER_GZIP, level, out))
		return -ENOMEM;
	writer->location_ids = TAKE_PTR(location_ids);
	return 0;
}

static void writer_release(struct writer *writer)
{
	flush(writer);
	compressor_end(&writer->compressor);
	dict_clear(&writer->strings, NULL);
	dict_clear(&writer->mappings, NULL);
	dict_clear(&writer->functions, NULL);
	free(writer->location_ids);
}

int pprof_write(const struct profile *profile, FILE *out)
{
	struct writer writer = { .buffer.append = append, .profile = profile };

	if (writer_begin(&writer, Z_DEFAULT_COMPRESSION, out))
		return -ENOMEM;
	host_labels_of(&profile->status->meta.config, &writer.host);
	write_header(&writer);
	write_first_mapping(&writer);
	profile_each_leaf(&profile->root, write_group, &writer);
	writer_release(&writer);
	return writer.err;
}

int pprof_write_samples(const struct profile *profile, struct sample_list list, FILE *out)
{
	struct writer writer = { .buffer.append = append, .profile = profile };

	/* Pyroscope's limits are on the size before compression, so let the file show that size. */
	if (writer_begin(&writer, Z_NO_COMPRESSION, out))
		return -ENOMEM;
	write_header(&writer);
	for (size_t i = 0; !writer.err && i < list.count; i++)
		write_leaf(list.leaves[i], &writer);
	writer_release(&writer);
	return writer.err;
}
