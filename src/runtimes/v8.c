// SPDX-License-Identifier: MIT
/* Recognises the V8 in node, and reads its layout from the v8dbg_* constants that it exports. */
#include "bpf/shared/v8.h"

#include "elf/fdes.h"
#include "runtimes/runtimes.h"

#define WORD 8

/* The builtins take over a megabyte. */
#define LEAST_BUILTINS_SIZE (512 * KIB)

/* What a release of V8 does not export. */
static const struct release {
	__u32 major, minor;
	__u32 node;
	__u8 code_deopt_data;
	__u8 code_size;	  /* 0 if it is exported */
	__u8 scope_flags; /* 12 is the upper half of a small integer */
	bool has_maglev;  /* it is on by default */
} releases[] = {
	{ .major = 10, .minor = 2, .node = 18, .code_deopt_data = 16, .scope_flags = 12 },
	{ .major = 11,
	  .minor = 3,
	  .node = 20,
	  .code_deopt_data = 16,
	  .code_size = 56,
	  .scope_flags = 12 },
	{ .major = 12, .minor = 4, .node = 22, .code_deopt_data = 8, .scope_flags = 12 },
	{ .major = 13,
	  .minor = 6,
	  .node = 24,
	  .code_deopt_data = 8,
	  .scope_flags = 8,
	  .has_maglev = true },
};

struct constants {
	struct elf_file *file;
	bool lacks_one;
};

static bool read_variable(struct elf_file *file, const char *name, __u32 *ret)
{
	GElf_Sym symbol;

	*ret = 0;
	if (!elf_find_symbol(file, name, &symbol))
		return false;
	/* A variable that is 0 can be in .bss. */
	elf_read_data(file, symbol.st_value, ret, sizeof(*ret));
	return true;
}

static bool read_constant(struct elf_file *file, const char *name, __u32 *ret)
{
	char symbol[128];

	snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
	return read_variable(file, symbol, ret);
}

static __u32 constant_or(struct constants *constants, const char *name, __u32 otherwise)
{
	__u32 value;

	return read_constant(constants->file, name, &value) ? value : otherwise;
}

/* A constant's name includes the field's C++ type, and so changes between releases. */
#define constant(constants, ...) first_constant(constants, (const char *[]){ __VA_ARGS__, NULL })

static __u32 first_constant(struct constants *constants, const char *const *names)
{
	__u32 value;

	for (; *names; names++)
		if (read_constant(constants->file, *names, &value))
			return value;
	constants->lacks_one = true;
	return 0;
}

static void read_types(struct constants *c, struct v8_layout *layout)
{
	const __u32 function_types = 14; /* in the releases that do not export the last */

	layout->first_function_type = constant(c, "type_JSFunction__JS_FUNCTION_TYPE");
	layout->last_function_type =
		constant_or(c, "LastJSFunctionType", layout->first_function_type + function_types);
	layout->shared_type = constant(c, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE");
	layout->scope_info_type = constant(c, "type_ScopeInfo__SCOPE_INFO_TYPE");
	layout->script_type = constant(c, "type_Script__SCRIPT_TYPE");
	layout->debug_info_type = constant_or(c, "type_DebugInfo__DEBUG_INFO_TYPE", 0);
	layout->code_type = constant(c, "type_Code__CODE_TYPE");
	layout->map_type = constant(c, "class_Map__instance_type__uint16_t");
}

static void read_functions(struct constants *c, struct v8_layout *layout)
{
	layout->function_shared = constant(c, "class_JSFunction__shared__SharedFunctionInfo");
	layout->shared_name =
		constant(c, "class_SharedFunctionInfo__name_or_scope_info__Object",
			 "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
			 "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_");
	layout->shared_script =
		constant(c, "class_SharedFunctionInfo__script_or_debug_info__HeapObject",
			 "class_SharedFunctionInfo__script__Tagged_HeapObject_");
	layout->script_name = constant(c, "class_Script__name__Object");
	layout->scope_local_count = WORD * (1 + constant(c, "scopeinfo_idx_ncontextlocals"));
	layout->scope_locals = WORD * (1 + constant(c, "scopeinfo_idx_first_vars"));

	/* These two are not exported, but the fields before them are. */
	layout->shared_literal_id = constant(c, "class_SharedFunctionInfo__flags__int") + 4;
	layout->script_id = constant(c, "class_Script__line_ends__Object") + WORD;
}

/* The defaults are those of node 18 and 20, each of which exports only some of these. */
static void read_code(struct constants *c, const struct release *release, struct v8_layout *layout)
{
	const __u32 wrapped = constant_or(c, "DeoptimizationDataWrappedSharedFunctionInfoIndex", 0);

	layout->stream_instructions =
		constant(c, "class_InstructionStream__instruction_start__uintptr_t",
			 "class_Code__instruction_start__uintptr_t");
	layout->code_deopt_data = release->code_deopt_data;
	layout->code_positions = release->code_deopt_data + WORD;
	layout->code_flags = constant_or(c, "class_Code__flags__uint32_t", 48);
	layout->code_size = release->code_size ?: constant(c, "class_Code__instruction_size__int");
	if (constant_or(c, "type_InstructionStream__INSTRUCTION_STREAM_TYPE", 0))
		layout->code_start = constant_or(c, "class_Code__instruction_start__Address", 40);
	layout->baseline_kind = constant(c, "CodeKindBaseline");
	layout->maglev_kind = release->has_maglev ? layout->baseline_kind + 1 : 0;
	layout->regexp_marker = 2 * constant_or(c, "frametype_IrregexpFrame", 0);
	layout->wasm_marker = 2 * constant_or(c, "frametype_WasmFrame", 0);

	layout->deopt_literals = constant_or(c, "DeoptimizationDataLiteralArrayIndex", 2);
	layout->deopt_id = constant_or(c, "DeoptimizationDataOptimizationIdIndex", 5);
	layout->deopt_shared =
		wrapped ?: constant_or(c, "DeoptimizationDataSharedFunctionInfoIndex", 6);
	layout->deopt_shared_is_wrapped = wrapped != 0;
	layout->deopt_inlinings = constant_or(c, "DeoptimizationDataInliningPositionsIndex", 7);
}

/* The builtins have no CFI. That finds them even in a file that has no symbols. */
static bool find_builtins(struct elf_file *file, struct v8_layout *layout)
{
	AUTO(rows_release) struct rows rows = { .file = file };
	AUTO(free_ptr) struct fde *fdes = NULL;
	const size_t count = fdes_list(&rows, &fdes);

	for (size_t i = 1; i < count; i++) {
		const __u64 start = fdes[i - 1].end, size = fdes[i].start - start;
		__u64 offset;

		if (fdes[i].start <= start || size <= layout->builtins_size ||
		    !elf_code_offset(file, start, size, &offset) || offset + size > UINT32_MAX)
			continue;
		layout->builtins_start = offset;
		layout->builtins_size = size;
	}
	return layout->builtins_size >= LEAST_BUILTINS_SIZE;
}

static const struct release *find_release(__u32 major, __u32 minor)
{
	for_each_row(release, releases)
		if (release->major == major && release->minor == minor)
			return release;
	return NULL;
}

int v8_describe(struct elf_file *file, struct runtime_descriptor *descriptor)
{
	struct constants constants = { .file = file };
	const struct release *release;
	struct v8_layout layout = {};
	__u32 major, minor;

	if (!read_variable(file, "_ZN2v88internal7Version6major_E", &major) ||
	    !read_variable(file, "_ZN2v88internal7Version6minor_E", &minor))
		return -ENOENT;
	snprintf(descriptor->name, sizeof(descriptor->name), "V8 %u.%u", major, minor);
	release = find_release(major, minor);
	/* Chromium and Electron compress pointers, which changes every object's layout. */
	if (!release || constant(&constants, "TaggedSize") != WORD)
		return -ENOTSUP;
	snprintf(descriptor->name, sizeof(descriptor->name), "node %u", release->node);

	layout.scope_flags = release->scope_flags;
	read_types(&constants, &layout);
	read_functions(&constants, &layout);
	read_code(&constants, release, &layout);
	if (constants.lacks_one || !find_builtins(file, &layout))
		return -ENOTSUP;
	memcpy(descriptor->data, &layout, sizeof(layout));
	return 0;
}
