// SPDX-License-Identifier: MIT
/* Writes OTLP profiles: one profile for each resource, and the dictionary that they share. */
#include <sys/random.h>

#include "formats/exporters.h"
#include "formats/otlp_dictionary.h"
#include "formats/protobuf.h"
#include "formats/sample_type.h"

#define PROFILE_ID_SIZE 16

static Otlp__ValueType value_type(struct otlp_dictionary *dictionary, const char *name,
				  const char *unit)
{
	Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;

	type.type_strindex = otlp_string(dictionary, name);
	type.unit_strindex = otlp_string(dictionary, unit);
	return type;
}

static ProtobufCBinaryData pack_sample(struct otlp_dictionary *dictionary,
				       const struct profile *profile, const struct node *leaf,
				       bool is_count)
{
	Otlp__Sample message = OTLP__SAMPLE__INIT;
	int64_t value = (int64_t)(is_count ? leaf->self.samples : leaf->self.weight);
	struct sample_attributes attributes;
	int32_t indices[MAX_ATTRIBUTES];

	attributes_of_groups(profile, leaf, &attributes);
	for (size_t i = 0; i < attributes.sample.count; i++)
		indices[i] = otlp_attribute(dictionary, &attributes.sample.of[i]);
	message.attribute_indices = indices;
	message.n_attribute_indices = attributes.sample.count;
	message.link_index = otlp_link(dictionary, &attributes);
	message.stack_index = otlp_stack(dictionary, leaf);
	message.values = &value;
	message.n_values = 1;
	return otlp_pack(dictionary, &message.base);
}

static void write_resource(const struct attributes *attributes, Otlp__Profile *profile, FILE *out)
{
	Otlp__ResourceProfiles of_resource = OTLP__RESOURCE_PROFILES__INIT;
	Otlp__KeyValue pairs[MAX_ATTRIBUTES], *pointers[MAX_ATTRIBUTES];
	Otlp__ScopeProfiles of_scope = OTLP__SCOPE_PROFILES__INIT;
	Otlp__Resource resource = OTLP__RESOURCE__INIT;
	Otlp__Request request = OTLP__REQUEST__INIT;
	Otlp__AnyValue values[MAX_ATTRIBUTES];
	Otlp__Scope scope = OTLP__SCOPE__INIT;

	for (size_t i = 0; i < attributes->count; i++) {
		otlp__key_value__init(pointers[i] = &pairs[i]);
		values[i] = otlp_value(&attributes->of[i]);
		pairs[i].key = (char *)attributes->of[i].key;
		pairs[i].value = &values[i];
	}
	resource.attributes = pointers;
	resource.n_attributes = attributes->count;
	scope.name = "perfpin";
	scope.version = PERFPIN_VERSION;
	of_scope.scope = &scope;
	of_scope.profiles = &profile;
	of_scope.n_profiles = 1;
	of_resource.resource = &resource;
	of_resource.scope_profiles = (Otlp__ScopeProfiles *[]){ &of_scope };
	of_resource.n_scope_profiles = 1;
	request.resource_profiles = (Otlp__ResourceProfiles *[]){ &of_resource };
	request.n_resource_profiles = 1;
	protobuf_write(&request.base, out);
}

static int write_profile(struct otlp_dictionary *dictionary, const struct profile *profile,
			 struct sample_list list, FILE *out)
{
	const struct sample_type sampled = sample_type_of(profile);
	/* Stores recognise a CPU profile by a count of samples whose period is CPU time. */
	const bool is_count = streq(sampled.name, "cpu");
	Otlp__ValueType of_period = value_type(dictionary, sampled.name, sampled.unit);
	Otlp__ValueType of_sample =
		is_count ? value_type(dictionary, "samples", "count") : of_period;
	Otlp__Profile message = OTLP__PROFILE__INIT;
	struct sample_attributes attributes;
	uint8_t id[PROFILE_ID_SIZE];

	if (getentropy(id, sizeof(id)))
		return negative_errno();
	message.profile_id = (ProtobufCBinaryData){ .data = id, .len = sizeof(id) };
	message.sample_type = &of_sample;
	message.period_type = sampled.period ? &of_period : NULL;
	message.period = sampled.period;
	message.time_unix_nano = profile->covered->from_ns;
	message.duration_nano = profile->covered->to_ns - profile->covered->from_ns;
	message.samples = otlp_allocate(dictionary, list.count * sizeof(*message.samples));
	for (; !dictionary->err && message.n_samples < list.count; message.n_samples++)
		message.samples[message.n_samples] =
			pack_sample(dictionary, profile, list.leaves[message.n_samples], is_count);
	if (dictionary->err)
		return dictionary->err;
	attributes_of(profile, list.leaves[0], &attributes);
	write_resource(&attributes.resource, &message, out);
	return 0;
}

int otlp_write_samples(const struct profile *profile, struct sample_list list, FILE *out)
{
	AUTO(otlp_dictionary_release) struct otlp_dictionary dictionary;
	Otlp__Request request = OTLP__REQUEST__INIT;
	Otlp__Dictionary tables;

	otlp_dictionary_init(&dictionary);
	while (list.count) {
		int err = write_profile(&dictionary, profile,
					sample_list_take_resource(profile, &list), out);

		if (err)
			return err;
	}
	if (dictionary.err)
		return dictionary.err;
	tables = otlp_dictionary_message(&dictionary);
	request.dictionary = &tables;
	protobuf_write(&request.base, out);
	return 0;
}

int otlp_write(const struct profile *profile, FILE *out)
{
	AUTO(sample_list_release) struct sample_list list = {};
	int err = sample_list_fill(profile, &list);

	if (err)
		return err;
	return otlp_write_samples(profile, list, out);
}
