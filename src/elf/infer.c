// SPDX-License-Identifier: MIT
#include "elf/infer.h"

#include "elf/trace.h"

/* The search for a switch's cases ends after this many blocks in a row that are none. */
#define MAX_MISSES 8

/* How many of a function's indirect jumps a block is tried with. Most have the same frame. */
#define MAX_SWITCHES 4

/* How many of a failed trace's calls, from its end, are checked for not returning. */
#define MAX_AFTER_CALLS 32

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const __u64 *)left, *(const __u64 *)right);
}

/* Assembly often leaves a function without a type. A cold part runs in its function's frame. */
static bool is_function(const GElf_Sym *symbol, const char *name)
{
	const int type = GELF_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && name && !strstr(name, ".cold") &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC ||
		(type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL));
}

static int add_functions(struct inference *inference, Elf_Scn *section, const GElf_Shdr *header)
{
	struct elf_file *file = inference->rows->file;
	Elf_Data *data = elf_section_data(file, section);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		if (rows_cover(inference->rows, symbol.st_value) ||
		    !is_function(&symbol, elf_strptr(file->elf, header->sh_link, symbol.st_name)))
			continue;
		if (grow_array(&inference->functions, inference->function_count, sizeof(__u64)))
			return -ENOMEM;
		inference->functions[inference->function_count++] = symbol.st_value;
	}
	return 0;
}

/* glibc's is ld-linux*.so, and musl's is the C library itself. */
static bool is_dynamic_linker(const char *soname)
{
	return soname && (after_prefix(soname, "ld-") || after_prefix(soname, "libc."));
}

/* Returns 0 for a library, because old linkers point its e_entry at its first function. */
static __u64 entry_of(struct elf_file *file)
{
	GElf_Shdr header, interp;
	Elf_Data *dynamic = elf_section_data(file, elf_section(file, ".dynamic", &header));
	const bool is_program = elf_section(file, ".interp", &interp);
	GElf_Ehdr elf_header;
	GElf_Dyn entry;

	for (int i = 0; !is_program && gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED ||
		    (entry.d_tag == DT_SONAME &&
		     !is_dynamic_linker(elf_strptr(file->elf, header.sh_link, entry.d_un.d_val))))
			return 0;
	return gelf_getehdr(file->elf, &elf_header) ? elf_header.e_entry : 0;
}

void inference_begin(struct inference *inference, struct rows *rows)
{
	GElf_Shdr header;

	*inference = (struct inference){ .rows = rows, .entry = entry_of(rows->file) };
	for (Elf_Scn *section = NULL;
	     !rows->err && (section = elf_nextscn(rows->file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			rows->err = add_functions(inference, section, &header);
	if (inference->function_count)
		qsort(inference->functions, inference->function_count, sizeof(__u64),
		      compare_addresses);
}

void inference_release(struct inference *inference)
{
	free(inference->functions);
}

/* Returns the index of the first function symbol at or after an address. */
static size_t first_function_from(const struct inference *inference, __u64 address)
{
	size_t low = 0, high = inference->function_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (inference->functions[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void mark(struct tracer *tracer, __u64 address, enum mark mark)
{
	if (address && address - tracer->address < tracer->size)
		tracer->marks[address - tracer->address] |= mark;
}

/* Returns where the next instruction begins. Data among the code must not hide a function. */
static __u32 next_after(const struct tracer *tracer, __u32 at, __u32 size)
{
	for (__u32 next = at + 1; next < at + size; next++)
		if (tracer->marks[next] & MARK_FUNCTION)
			return next;
	return at + size;
}

static void mark_targets(struct tracer *tracer)
{
	struct decoded instruction;

	for (__u32 at = 0; at < tracer->size; at = next_after(tracer, at, instruction.size)) {
		tracer_decode(tracer, at, &instruction);
		mark(tracer, instruction.target,
		     instruction.flow == FLOW_CALL ? MARK_FUNCTION : MARK_JUMP_TARGET);
		mark(tracer, instruction.reference, MARK_REFERENCED);
	}
}

/* Returns the first instruction from at on that is neither traced nor padding, or a function's. */
static __u32 next_block(struct tracer *tracer, __u32 at)
{
	struct decoded instruction;

	for (; at < tracer->size && !(tracer->marks[at] & MARK_FUNCTION);
	     at = next_after(tracer, at, instruction.size)) {
		if (tracer->numbers[at]) {
			instruction.size = tracer->traced[tracer->numbers[at] - 1].size;
			continue;
		}
		tracer_decode(tracer, at, &instruction);
		if (instruction.flow != FLOW_NOP && instruction.flow < FLOW_TRAP)
			break;
	}
	return at;
}

/* Returns the end of the straight run of instructions that begins at at. */
static __u32 block_end(struct tracer *tracer, __u32 at)
{
	struct decoded instruction;

	do {
		tracer_decode(tracer, at, &instruction);
		at = next_after(tracer, at, instruction.size);
		if (instruction.flow == FLOW_CALL &&
		    !call_returns_to(tracer, instruction.target, at))
			break;
	} while (instruction.flow < FLOW_JUMP && at < tracer->size && !tracer->numbers[at] &&
		 !(tracer->marks[at] & (MARK_FUNCTION | MARK_REFERENCED)));
	return at;
}

static bool trace_case(struct tracer *tracer, __u32 at)
{
	for (size_t i = 0; i < MIN(tracer->switches.count, MAX_SWITCHES); i++) {
		const struct frame frame = tracer->switches.all[i].frame;

		if (trace(tracer, at, &frame, VERDICT_BALANCED))
			return true;
	}
	return false;
}

/*
 * We do not read jump tables. A block that no direct jump reaches is a case of the function's
 * switch if it balances with the frame that the indirect jump had.
 */
static void trace_cases(struct tracer *tracer, __u32 at)
{
	for (int misses = 0; tracer->switches.count && misses < MAX_MISSES && tracer->budget > 0;) {
		at = next_block(tracer, at);
		if (at >= tracer->size || tracer->marks[at] & MARK_FUNCTION)
			break;
		misses = trace_case(tracer, at) ? 0 : misses + 1;
		if (misses)
			at = block_end(tracer, at);
	}
	tracer->switches.count = 0;
}

/* A trace can run on into another symbol, as when a function has two entry points. */
static __u32 entry_before_switch(const struct tracer *tracer, __u32 first)
{
	__u32 at = tracer->switches.count ? tracer->switches.all[0].at - 1 : first;

	while (at > first && !(tracer->marks[at] & MARK_FUNCTION && tracer->numbers[at]))
		at--;
	return MAX(at, first);
}

static bool trace_entry(struct tracer *tracer, __u32 at, enum verdict needed)
{
	const struct frame frame = frame_at_entry(tracer->abi);

	if (tracer->numbers[at] || !trace(tracer, at, &frame, needed))
		return false;
	at = entry_before_switch(tracer, at);
	trace_cases(tracer, at + tracer->traced[tracer->numbers[at] - 1].size);
	return true;
}

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const __u32 *)right, *(const __u32 *)left);
}

/*
 * A trace fails if it runs on into the next function after a call that does not return. That code
 * balances when it is traced with an empty frame, which the rest of a caller cannot.
 */
static bool find_function_after_call(struct tracer *tracer)
{
	AUTO(free_ptr) __u32 *places = TAKE_PTR(tracer->after_calls);
	const size_t count = TAKE(tracer->after_call_count, 0);
	bool found = false;

	if (count)
		qsort(places, count, sizeof(*places), compare_descending);
	for (size_t i = 0; i < MIN(count, MAX_AFTER_CALLS); i++) {
		if (trace_entry(tracer, places[i], VERDICT_BALANCED)) {
			tracer->marks[places[i]] |= MARK_FUNCTION;
			found = true;
		}
	}
	return found;
}

static void trace_function(struct tracer *tracer, __u32 at, enum verdict needed)
{
	if (!tracer->numbers[at] && !trace_entry(tracer, at, needed) &&
	    tracer->verdict == VERDICT_CONFLICT && needed != VERDICT_BALANCED &&
	    find_function_after_call(tracer))
		trace_entry(tracer, at, needed);
}

/* In a stripped file, nothing marks a function that is called through a pointer. */
static void trace_unmarked_functions(struct tracer *tracer)
{
	for (__u32 at = 0; (at = next_block(tracer, at)) < tracer->size && tracer->budget > 0;) {
		const bool is_likely = tracer->marks[at] & MARK_REFERENCED ||
				       (tracer->address + at) % FUNCTION_ALIGNMENT == 0;

		if (!(tracer->marks[at] & MARK_FUNCTION))
			trace_function(tracer, at, is_likely ? VERDICT_CALLS : VERDICT_BALANCED);
		at = block_end(tracer, at);
	}
}

static void add_rows(struct rows *rows, const struct tracer *tracer)
{
	for (__u32 at = 0; at < tracer->size; at++) {
		const struct traced *traced =
			tracer->numbers[at] ? &tracer->traced[tracer->numbers[at] - 1] : NULL;

		if (traced && traced->rule.kind != RULE_UNKNOWN)
			rows_add(rows, tracer->address + at, tracer->address + at + traced->size,
				 traced->rule);
	}
}

void infer_rows(struct inference *inference, __u64 start, __u64 end)
{
	const size_t first = first_function_from(inference, start),
		     last = first_function_from(inference, end);
	AUTO(tracer_release) struct tracer tracer = {};
	struct rows *rows = inference->rows;

	/* Most gaps are the padding before a function. A stripped _fini is as short, but ends
	 * anywhere. */
	if (rows->err || (first == last && end - start < FUNCTION_ALIGNMENT && end % 4 == 0) ||
	    end - start > MAX_INFERRED_SIZE - inference->inferred_size)
		return;
	inference->inferred_size += end - start;
	rows->err = tracer_init(&tracer, rows->file->machine, start, end - start);
	if (rows->err || !elf_read_code(rows->file, start, tracer.code, tracer.size))
		return;
	for (size_t i = first; i < last; i++)
		mark(&tracer, inference->functions[i], MARK_FUNCTION);
	mark(&tracer, inference->entry, MARK_FUNCTION);
	mark_targets(&tracer);

	if (inference->entry && inference->entry - start < tracer.size)
		trace_outermost(&tracer, inference->entry - start);
	for (__u32 at = 0; at < tracer.size; at++)
		if (tracer.marks[at] & MARK_FUNCTION)
			trace_function(&tracer, at, VERDICT_NO_EVIDENCE);
	trace_unmarked_functions(&tracer);
	rows->err = tracer.err;
	add_rows(rows, &tracer);
}
