// SPDX-License-Identifier: MIT
#include "formats/otlp_dictionary.h"

#include "symbols/languages.h"

struct table_entry {
	int32_t index;
	uint8_t bytes[];
};

void *otlp_allocate(struct otlp_dictionary *dictionary, size_t size)
{
	void *memory = arena_allocate(&dictionary->memory, size);

	if (!memory)
		dictionary->err = -ENOMEM;
	return memory;
}

ProtobufCBinaryData otlp_pack(struct otlp_dictionary *dictionary, const ProtobufCMessage *message)
{
	uint8_t *bytes = otlp_allocate(dictionary, protobuf_c_message_get_packed_size(message));

	return (ProtobufCBinaryData){ .data = bytes,
				      .len = bytes ? protobuf_c_message_pack(message, bytes) : 0 };
}

static int32_t intern(struct otlp_dictionary *dictionary, enum otlp_table table, const void *bytes,
		      size_t size)
{
	struct dict *indices = &dictionary->tables[table].indices;
	ProtobufCBinaryData **entries = &dictionary->tables[table].entries;
	const size_t count = indices->count;
	struct table_entry *entry;
	bool created = false;

	if (dictionary->err)
		return 0;
	entry = dict_get(indices, bytes, size, sizeof(*entry) + size, &created);
	if (!entry || (created && grow_array(entries, count, sizeof(**entries)))) {
		dictionary->err = -ENOMEM;
		return 0;
	}
	if (created) {
		entry->index = (int32_t)count;
		memcpy(entry->bytes, bytes, size);
		(*entries)[count] = (ProtobufCBinaryData){ .data = entry->bytes, .len = size };
	}
	return entry->index;
}

static int32_t intern_message(struct otlp_dictionary *dictionary, enum otlp_table table,
			      const ProtobufCMessage *message)
{
	AUTO(free_ptr) uint8_t *bytes = malloc(protobuf_c_message_get_packed_size(message) + 1);

	if (!bytes) {
		dictionary->err = -ENOMEM;
		return 0;
	}
	return intern(dictionary, table, bytes, protobuf_c_message_pack(message, bytes));
}

void otlp_dictionary_init(struct otlp_dictionary *dictionary)
{
	*dictionary = (struct otlp_dictionary){};
	/* Entry 0 of each table is the zero value, whose encoding is empty. */
	for (enum otlp_table table = 0; table < OTLP_TABLES; table++)
		intern(dictionary, table, "", 0);
}

void otlp_dictionary_release(struct otlp_dictionary *dictionary)
{
	for_each_row(table, dictionary->tables) {
		dict_clear(&table->indices, NULL);
		free(table->entries);
	}
	dict_clear(&dictionary->locations, NULL);
	arena_clear(&dictionary->memory);
}

int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text)
{
	return intern(dictionary, OTLP_STRINGS, text, strlen(text));
}

Otlp__AnyValue otlp_value(const struct attribute *attribute)
{
	Otlp__AnyValue value = OTLP__ANY_VALUE__INIT;

	if (attribute->is_numeric) {
		value.value_case = OTLP__ANY_VALUE__VALUE_INT_VALUE;
		value.int_value = strtoll(attribute->value, NULL, 10);
	} else {
		value.value_case = OTLP__ANY_VALUE__VALUE_STRING_VALUE;
		value.string_value = (char *)attribute->value;
	}
	return value;
}

int32_t otlp_attribute(struct otlp_dictionary *dictionary, const struct attribute *attribute)
{
	Otlp__Attribute message = OTLP__ATTRIBUTE__INIT;
	Otlp__AnyValue value = otlp_value(attribute);

	message.key_strindex = otlp_string(dictionary, attribute->key);
	message.value = &value;
	return intern_message(dictionary, OTLP_ATTRIBUTES, &message.base);
}

int32_t otlp_link(struct otlp_dictionary *dictionary, struct sample_attributes *attributes)
{
	Otlp__Link message = OTLP__LINK__INIT;

	if (!attributes->has_trace)
		return 0;
	message.trace_id = (ProtobufCBinaryData){ .data = attributes->trace_id,
						  .len = sizeof(attributes->trace_id) };
	message.span_id = (ProtobufCBinaryData){ .data = attributes->span_id,
						 .len = sizeof(attributes->span_id) };
	return intern_message(dictionary, OTLP_LINKS, &message.base);
}

static int32_t mapping_index(struct otlp_dictionary *dictionary, const struct mapping *mapping)
{
	Otlp__Mapping message = OTLP__MAPPING__INIT;
	int32_t build_id;

	if (!mapping)
		return 0;
	message.memory_start = mapping->segment.address;
	message.memory_limit = mapping->segment.address + mapping->segment.size;
	message.file_offset = mapping->segment.offset;
	message.filename_strindex = otlp_string(dictionary, mapping->path);
	if (*mapping->build_id) {
		build_id =
			otlp_attribute(dictionary, &(struct attribute){
							   .key = "process.executable.build_id.gnu",
							   .value = mapping->build_id });
		message.attribute_indices = &build_id;
		message.n_attribute_indices = 1;
	}
	return intern_message(dictionary, OTLP_MAPPINGS, &message.base);
}

static int32_t function_index(struct otlp_dictionary *dictionary, const struct source_line *line)
{
	Otlp__Function message = OTLP__FUNCTION__INIT;

	message.name_strindex = otlp_string(dictionary, line->function);
	message.system_name_strindex = otlp_string(dictionary, line->symbol);
	message.filename_strindex = otlp_string(dictionary, line->path);
	message.start_line = line->start_line;
	return intern_message(dictionary, OTLP_FUNCTIONS, &message.base);
}

static const char *frame_type(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL ? "kernel" :
						   language_of(function->language)->otlp_frame_type;
}

static int32_t encode_location(struct otlp_dictionary *dictionary, const struct function *function)
{
	const struct source_line mark = { .function = function->name, .symbol = "", .path = "" };
	const struct location *location = function->location;
	Otlp__Line lines[MAX_INLINE_DEPTH], *pointers[MAX_INLINE_DEPTH];
	Otlp__Location message = OTLP__LOCATION__INIT;
	int32_t type =
		otlp_attribute(dictionary, &(struct attribute){ .key = "profile.frame.type",
								.value = frame_type(function) });

	message.attribute_indices = &type;
	message.n_attribute_indices = 1;
	message.mapping_index = location ? mapping_index(dictionary, location->mapping) : 0;
	message.address = location ? location->address : 0;
	message.n_lines = location ? location->line_count : 1;
	message.lines = pointers;
	for (size_t i = 0; i < message.n_lines; i++) {
		const struct source_line *line = location ? &location->lines[i] : &mark;

		otlp__line__init(pointers[i] = &lines[i]);
		lines[i].function_index = function_index(dictionary, line);
		lines[i].line = line->number;
	}
	return intern_message(dictionary, OTLP_LOCATIONS, &message.base);
}

static int32_t location_index(struct otlp_dictionary *dictionary, const struct function *function)
{
	int32_t *index = dict_get(&dictionary->locations, &function->index, sizeof(function->index),
				  sizeof(*index), NULL);

	if (!index) {
		dictionary->err = -ENOMEM;
		return 0;
	}
	if (!*index)
		*index = encode_location(dictionary, function);
	return *index;
}

int32_t otlp_stack(struct otlp_dictionary *dictionary, const struct node *leaf)
{
	const struct function *functions[MAX_NAMED_DEPTH];
	Otlp__Stack message = OTLP__STACK__INIT;
	int32_t indices[MAX_NAMED_DEPTH];

	message.n_location_indices = leaf_stack(leaf, functions);
	message.location_indices = indices;
	for (size_t i = 0; i < message.n_location_indices; i++)
		indices[i] = location_index(dictionary, functions[i]);
	return intern_message(dictionary, OTLP_STACKS, &message.base);
}

Otlp__Dictionary otlp_dictionary_message(const struct otlp_dictionary *dictionary)
{
	Otlp__Dictionary message = OTLP__DICTIONARY__INIT;

#define SET_TABLE(field, table)                                       \
	(message.n_##field = dictionary->tables[table].indices.count, \
	 message.field = dictionary->tables[table].entries)
	SET_TABLE(mapping_table, OTLP_MAPPINGS);
	SET_TABLE(location_table, OTLP_LOCATIONS);
	SET_TABLE(function_table, OTLP_FUNCTIONS);
	SET_TABLE(link_table, OTLP_LINKS);
	SET_TABLE(string_table, OTLP_STRINGS);
	SET_TABLE(attribute_table, OTLP_ATTRIBUTES);
	SET_TABLE(stack_table, OTLP_STACKS);
#undef SET_TABLE
	return message;
}
