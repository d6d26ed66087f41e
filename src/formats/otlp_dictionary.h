/* SPDX-License-Identifier: MIT */
/* The tables that the profiles of one OTLP message share. */
#pragma once

#include "formats/attributes.h"
#include "otlp.pb-c.h"

enum otlp_table {
	OTLP_MAPPINGS,
	OTLP_LOCATIONS,
	OTLP_FUNCTIONS,
	OTLP_LINKS,
	OTLP_STRINGS,
	OTLP_ATTRIBUTES,
	OTLP_STACKS,
	OTLP_TABLES,
};

/* Entries are found by their encoding, so a table never has two that are equal. */
struct otlp_dictionary {
	struct {
		struct dict indices;
		ProtobufCBinaryData *entries;
	} tables[OTLP_TABLES];
	struct dict locations; /* by function, to save encoding each again */
	struct arena memory;
	int err; /* -ENOMEM once anything has failed; indices are then 0 */
};

void otlp_dictionary_init(struct otlp_dictionary *dictionary);
void otlp_dictionary_release(struct otlp_dictionary *dictionary);

/* Returns zeroed memory that lasts as long as the dictionary, or NULL. */
void *otlp_allocate(struct otlp_dictionary *dictionary, size_t size);

/* The encoding lasts as long as the dictionary. */
ProtobufCBinaryData otlp_pack(struct otlp_dictionary *dictionary, const ProtobufCMessage *message);

Otlp__AnyValue otlp_value(const struct attribute *attribute);

/* Each adds what is missing from the tables, and returns an index. */
int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_attribute(struct otlp_dictionary *dictionary, const struct attribute *attribute);
int32_t otlp_link(struct otlp_dictionary *dictionary, struct sample_attributes *attributes);
int32_t otlp_stack(struct otlp_dictionary *dictionary, const struct node *leaf);

/* Valid until more is added. */
Otlp__Dictionary otlp_dictionary_message(const struct otlp_dictionary *dictionary);
