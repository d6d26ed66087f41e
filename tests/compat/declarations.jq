# SPDX-License-Identifier: MIT
# Turns clang's syntax tree of the public headers into C statements that print each declaration's
# type, size, offset or value.

def public: select(.name // "" | startswith("perfpin_"));

# Spare fields exist to be given a name later.
def spare: test("^(reserved[0-9]*|later)$");

# A caller gives the size of its options, and the library hands out these others one at a time, by
# pointer. So new fields may be added at their ends.
def may_grow: test("_opts$|^perfpin_(entry|cgroup|file|bank)$");

def say($text): "puts(\($text | tojson));";
def show($text; $value): "SHOW(\($text | tojson), \($value));";

.inner[] | public |
if .kind == "RecordDecl" and .completeDefinition then
	"\(.tagUsed) \(.name)" as $struct |
	(select(.name | may_grow | not) | show("size of \($struct)"; "sizeof(\($struct))")),
	(.. | objects | select(.kind == "FieldDecl" and .name and (.name | spare | not)) |
		show("\($struct): \(.type.qualType) \(.name), offset"; "offsetof(\($struct), \(.name))"))
elif .kind == "EnumDecl" then
	.inner[] | select(.kind == "EnumConstantDecl") | show(.name; .name)
elif .kind == "FunctionDecl" or .kind == "TypedefDecl" then
	say("\(.name): \(.type.qualType)")
else
	empty
end
