// SPDX-License-Identifier: MIT
/*
 * Describes HotSpot's libjvm, from the tables that it exports for debuggers. The names in these
 * tables are in the file, but the offsets and sizes are filled in by a C++ initializer.
 */
#include "bpf/shared/hotspot.h"

#include "elf/initializers.h"
#include "runtimes/runtimes.h"

#define MAX_ENTRIES 8192
#define NAME_SIZE   64
#define MAX_OFFSET  4096

/* VMStructEntry and VMTypeEntry, which have been the same since Java 6. */
struct field_entry {
	__u64 type, field, field_type, is_static, offset, address;
};

struct type_entry {
	__u64 type, superclass, flags[2], size;
};

struct vm_structs {
	struct initialized_data data;
	struct dict entries; /* "Class::field" or "Class" -> the address of its entry */
};

enum fact_kind {
	FACT_OFFSET,
	FACT_FIRST_OFFSET, /* the only kind that can be 0 */
	FACT_ADDRESS,
	FACT_SIZE,
};

#define AT(member) .at = offsetof(struct hotspot_layout, member)

static const struct fact {
	size_t at;
	const char *name;
	const char *name_in_25; /* if it has another one there, or only there */
	enum fact_kind kind;
} facts[] = {
	{ AT(code_heaps), "CodeCache::_heaps", .kind = FACT_ADDRESS },
	{ AT(interpreter), "AbstractInterpreter::_code", .kind = FACT_ADDRESS },
	{ AT(call_stub_return), "StubRoutines::_call_stub_return_address", .kind = FACT_ADDRESS },
	{ AT(collected_heap), "Universe::_collectedHeap", .kind = FACT_ADDRESS },
	{ AT(heap_collections), .name = "CollectedHeap::_total_collections" },
	{ AT(array_length), "GrowableArrayBase::_len", .kind = FACT_FIRST_OFFSET },
	{ AT(array_data), .name = "GrowableArray<int>::_data" },
	{ AT(heap_memory), "CodeHeap::_memory", .kind = FACT_FIRST_OFFSET },
	{ AT(heap_segmap), .name = "CodeHeap::_segmap" },
	{ AT(heap_log2_segment), .name = "CodeHeap::_log2_segment_size" },
	{ AT(space_low), .name = "VirtualSpace::_low" },
	{ AT(space_high_boundary), .name = "VirtualSpace::_high_boundary" },
	{ AT(queue_buffer), .name = "StubQueue::_stub_buffer" },
	{ AT(queue_limit), .name = "StubQueue::_buffer_limit" },
	{ AT(block_used), .name = "HeapBlock::Header::_used" },
	{ AT(block_sizeof), "HeapBlock", .kind = FACT_SIZE },
	{ AT(blob_name), .name = "CodeBlob::_name" },
	{ AT(blob_size), .name = "CodeBlob::_size" },
	{ AT(blob_header_size), .name = "CodeBlob::_header_size" },
	{ AT(blob_frame_size), .name = "CodeBlob::_frame_size" },
	{ AT(blob_frame_complete), .name = "CodeBlob::_frame_complete_offset" },
	{ AT(blob_code), "CodeBlob::_code_begin", .name_in_25 = "CodeBlob::_code_offset" },
	{ AT(blob_mutable_data), .name_in_25 = "CodeBlob::_mutable_data" },
	{ AT(nmethod_sizeof), "nmethod", .kind = FACT_SIZE },
	{ AT(nmethod_method), "CompiledMethod::_method", .name_in_25 = "nmethod::_method" },
	{ AT(nmethod_compile_id), .name = "nmethod::_compile_id" },
	{ AT(nmethod_orig_pc), .name = "nmethod::_orig_pc_offset" },
	{ AT(nmethod_osr_entry), .name = "nmethod::_osr_entry_point" },
	{ AT(nmethod_verified_entry), "nmethod::_verified_entry_point",
	  .name_in_25 = "nmethod::_verified_entry_offset" },
	{ AT(nmethod_deopt), "CompiledMethod::_deopt_handler_begin",
	  .name_in_25 = "nmethod::_deopt_handler_offset" },
	{ AT(nmethod_deopt_mh), "CompiledMethod::_deopt_mh_handler_begin",
	  .name_in_25 = "nmethod::_deopt_mh_handler_offset" },
	{ AT(nmethod_scopes), "CompiledMethod::_scopes_data_begin",
	  .name_in_25 = "nmethod::_scopes_data_offset" },
	{ AT(nmethod_pcs), .name = "nmethod::_scopes_pcs_offset" },
	{ AT(nmethod_pcs_end), "nmethod::_dependencies_offset",
	  .name_in_25 = "nmethod::_scopes_data_offset" },
	{ AT(nmethod_metadata), "nmethod::_metadata_offset",
	  .name_in_25 = "CodeBlob::_relocation_size" },
	{ AT(nmethod_immutable_data), .name_in_25 = "nmethod::_immutable_data" },
	{ AT(method_const), .name = "Method::_constMethod" },
	{ AT(const_pool), .name = "ConstMethod::_constants" },
	{ AT(const_name_index), .name = "ConstMethod::_name_index" },
	{ AT(const_code_size), .name = "ConstMethod::_code_size" },
	{ AT(const_sizeof), "ConstMethod", .kind = FACT_SIZE },
	{ AT(pool_source_index), .name = "ConstantPool::_source_file_name_index" },
	{ AT(pool_cache), .name = "ConstantPool::_cache" },
	{ AT(cache_pool), .name = "ConstantPoolCache::_constant_pool" },
	{ AT(pool_holder), .name = "ConstantPool::_pool_holder" },
	{ AT(pool_length), .name = "ConstantPool::_length" },
	{ AT(pool_sizeof), "ConstantPool", .kind = FACT_SIZE },
	{ AT(klass_name), .name = "Klass::_name" },
	{ AT(symbol_length), .name = "Symbol::_length" },
	{ AT(symbol_body), .name = "Symbol::_body" },
};

static void vm_structs_release(struct vm_structs *vm)
{
	initializers_release(&vm->data);
	dict_clear(&vm->entries, NULL);
}

static bool read_name(struct elf_file *file, __u64 pointer_at, char name[NAME_SIZE])
{
	return elf_string_at(file, elf_pointer_at(file, pointer_at), name, NAME_SIZE);
}

/* Indexes the table of fields or of types. Each ends with an entry that has no type. */
static int index_table(struct vm_structs *vm, const char *symbol_name, size_t stride)
{
	struct elf_file *file = vm->data.file;
	GElf_Sym symbol;
	__u64 entry;

	if (!elf_find_symbol(file, symbol_name, &symbol))
		return -ENOENT;
	entry = elf_pointer_at(file, symbol.st_value);
	for (int i = 0; i < MAX_ENTRIES && elf_pointer_at(file, entry); i++, entry += stride) {
		char type[NAME_SIZE], field[NAME_SIZE], key[2 * NAME_SIZE + 2];
		__u64 *address;

		if (!read_name(file, entry, type))
			continue;
		if (stride == sizeof(struct type_entry))
			snprintf(key, sizeof(key), "%s", type);
		else if (read_name(file, entry + offsetof(struct field_entry, field), field))
			snprintf(key, sizeof(key), "%s::%s", type, field);
		else
			continue;
		address = dict_get(&vm->entries, key, strlen(key), sizeof(*address), NULL);
		if (!address)
			return -ENOMEM;
		*address = entry;
	}
	return 0;
}

static bool read_fact(const struct vm_structs *vm, const char *name, enum fact_kind kind,
		      __u32 *ret)
{
	const __u64 *entry = dict_find(&vm->entries, name, strlen(name));
	const size_t at = kind == FACT_SIZE ? offsetof(struct type_entry, size) :
					      offsetof(struct field_entry, offset);
	__u64 value = 0;

	if (!entry)
		return false;
	if (kind == FACT_ADDRESS)
		value = elf_pointer_at(vm->data.file,
				       *entry + offsetof(struct field_entry, address));
	else if (!initialized_word(&vm->data, *entry + at, &value) || value >= MAX_OFFSET)
		return false;
	*ret = value;
	/* A store that was not understood leaves the file's zero. */
	return value <= UINT32_MAX && (value || kind == FACT_FIRST_OFFSET);
}

static bool read_layout(const struct vm_structs *vm, struct hotspot_layout *layout)
{
	for_each_row(fact, facts) {
		const char *name = fact->name;

		if (layout->version >= 25 && fact->name_in_25)
			name = fact->name_in_25;
		if (name && !read_fact(vm, name, fact->kind, (__u32 *)((char *)layout + fact->at)))
			return false;
	}
	if (!read_fact(vm,
		       layout->version >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags",
		       FACT_OFFSET, &layout->const_flags))
		return false;
	read_fact(vm, "ShenandoahHeapRegion::RegionSizeBytes", FACT_ADDRESS,
		  &layout->shenandoah_region_size);
	return layout->block_sizeof + layout->nmethod_sizeof < HOTSPOT_BLOCK_SIZE;
}

/* Returns 0 before Java 9, which sets the version as it starts. */
static __u32 read_version(const struct vm_structs *vm)
{
	__u32 address, version = 0;

	if (read_fact(vm, "Abstract_VM_Version::_vm_major_version", FACT_ADDRESS, &address))
		elf_read_data(vm->data.file, address, &version, sizeof(version));
	return version;
}

int hotspot_describe(struct elf_file *file, struct runtime_descriptor *descriptor)
{
	AUTO(vm_structs_release) struct vm_structs vm = { .data.file = file };
	struct hotspot_layout layout = {};
	GElf_Sym stub_descs;
	int err = index_table(&vm, "gHotSpotVMStructs", sizeof(struct field_entry));

	if (err == -ENOENT)
		return err;
	layout.version = read_version(&vm);
	if (layout.version)
		snprintf(descriptor->name, sizeof(descriptor->name), "HotSpot %u", layout.version);
	else
		strcpy(descriptor->name, "HotSpot");
	/* The tables do not give the formats of frames and of debug information. */
	if (err || (layout.version != 17 && layout.version != 21 && layout.version != 25))
		return -ENOTSUP;
	if (index_table(&vm, "gHotSpotVMTypes", sizeof(struct type_entry)) ||
	    initializers_read(&vm.data) || !read_layout(&vm, &layout))
		return -ENOTSUP;
	if (elf_find_symbol(file, "_ZN12StubCodeDesc5_listE", &stub_descs))
		layout.stub_descs = stub_descs.st_value;
	memcpy(descriptor->data, &layout, sizeof(layout));
	return 0;
}
