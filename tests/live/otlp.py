# SPDX-License-Identifier: MIT
"""Reads OTLP profiles with OpenTelemetry's own classes, from its opentelemetry-proto package.

otlp.py schema      writes the published schema, for protoc's --descriptor_set_in
otlp.py fold FILE…  holds each file to the rules in the schema's comments, and prints its stacks
"""
import collections
import sys

from google.protobuf import descriptor_pb2, unknown_fields
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.profiles.v1development import profiles_pb2
from opentelemetry.proto.resource.v1 import resource_pb2

TABLES = ("mapping", "location", "function", "link", "string", "attribute", "stack")


def write_schema():
    schema = descriptor_pb2.FileDescriptorSet()
    for module in (common_pb2, resource_pb2, profiles_pb2, service):
        module.DESCRIPTOR.CopyToProto(schema.file.add())
    sys.stdout.buffer.write(schema.SerializeToString())


def check_no_unknown_fields(message):
    assert not len(unknown_fields.UnknownFieldSet(message)), f"unknown field in {message}"
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                check_no_unknown_fields(inner)


class Dictionary:
    """Checks each index as it is followed, and remembers which entries were used."""

    def __init__(self, message):
        self.tables = {name: getattr(message, name + "_table") for name in TABLES}
        self.used = {name: {0} for name in TABLES}
        for name, table in self.tables.items():
            entries = [e.encode() if name == "string" else e.SerializeToString() for e in table]
            assert entries and entries[0] == b"", f"{name}_table does not begin with the zero value"
            assert len(set(entries)) == len(entries), f"{name}_table has duplicates"

    def get(self, name, index):
        assert 0 <= index < len(self.tables[name]), f"{name} {index} is out of range"
        self.used[name].add(index)
        return self.tables[name][index]

    def attributes(self, indices):
        entries = [self.get("attribute", index) for index in indices]
        pairs = {self.get("string", entry.key_strindex): entry.value for entry in entries}
        assert len(pairs) == len(entries) and "" not in pairs, "keys are not unique"
        return pairs

    def type_of(self, value_type):
        return "/".join(self.get("string", index)
                        for index in (value_type.type_strindex, value_type.unit_strindex))

    def names(self, location_index):
        location = self.get("location", location_index)
        mapping = self.get("mapping", location.mapping_index)
        self.get("string", mapping.filename_strindex)
        self.attributes(mapping.attribute_indices)
        assert self.attributes(location.attribute_indices)["profile.frame.type"].string_value
        assert mapping.memory_start <= location.address <= mapping.memory_limit
        for line in location.lines:
            function = self.get("function", line.function_index)
            self.get("string", function.system_name_strindex)
            self.get("string", function.filename_strindex)
            assert line.line >= 0 and function.start_line >= 0
            yield self.get("string", function.name_strindex)

    def check_no_orphans(self):
        for name, table in self.tables.items():
            assert len(self.used[name]) == len(table), f"{name}_table has unused entries"


def fold(request, stacks, ids):
    check_no_unknown_fields(request)
    dictionary = Dictionary(request.dictionary)
    for of_resource in request.resource_profiles:
        keys = [pair.key for pair in of_resource.resource.attributes]
        assert len(set(keys)) == len(keys) and "service.name" in keys
        for profile in (p for scope in of_resource.scope_profiles for p in scope.profiles):
            assert len(profile.profile_id) == 16 and any(profile.profile_id)
            assert profile.profile_id not in ids, "two profiles have one id"
            assert profile.time_unix_nano > 10**18 and profile.duration_nano
            assert profile.HasField("period_type") == bool(profile.period)
            ids.add(profile.profile_id)
            kind = dictionary.type_of(profile.sample_type) + ":" + dictionary.type_of(profile.period_type)
            identities = set()
            for sample in profile.samples:
                identity = (sample.stack_index, frozenset(sample.attribute_indices), sample.link_index)
                assert identity not in identities, "two samples have one identity"
                assert len(sample.values) == 1 and not sample.timestamps_unix_nano
                identities.add(identity)
                dictionary.get("link", sample.link_index)
                names = [name for index in dictionary.get("stack", sample.stack_index).location_indices
                         for name in dictionary.names(index)]
                comm = dictionary.attributes(sample.attribute_indices)["thread.name"].string_value
                stacks[";".join([kind, comm] + names[::-1])] += sample.values[0]
    dictionary.check_no_orphans()


if sys.argv[1] == "schema":
    write_schema()
else:
    all_stacks, all_ids = collections.Counter(), set()
    for path in sys.argv[2:]:
        with open(path, "rb") as file:
            fold(service.ExportProfilesServiceRequest.FromString(file.read()), all_stacks, all_ids)
    for stack, value in all_stacks.items():
        print(stack, value)
