// SPDX-License-Identifier: MIT
#include "symbols/symbolizer.h"

#include <limits.h>

#include "base/dict.h"
#include "base/text.h"
#include "reader/reader.h"
#include "symbols/private.h"

struct stored_function {
	struct function function;
	char text[];
};

static void release_frame(void *frame)
{
	free(((struct named_frame *)frame)->inlined);
}

int symbolizer_new(const struct symbol_options *symbol_options, struct symbolizer **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	(*ret)->names.symbol_options = *symbol_options;
	(*ret)->era = 1;
	return 0;
}

static void forget_frames(struct symbolizer *symbolizer)
{
	dict_clear(&symbolizer->frames, release_frame);
	free(TAKE_PTR(symbolizer->snapshot_frames));
	symbolizer->snapshot_frame_count = 0;
	known_functions_forget_files(&symbolizer->known);
	symbolizer->era++;
	dict_clear(&symbolizer->jit_names, NULL);
	dict_clear(&symbolizer->runtime_frames, NULL);
}

static void forget_functions(struct symbolizer *symbolizer)
{
	dict_clear(&symbolizer->functions, NULL);
	dict_clear(&symbolizer->groups, NULL);
	known_functions_clear(&symbolizer->known);
	symbolizer->cut = NULL;
	dict_clear(&symbolizer->roles, NULL);
	locations_clear(&symbolizer->locations);
}

void symbolizer_use(struct symbolizer *symbolizer, struct perfpin_reader *reader)
{
	names_clear(&symbolizer->names);
	forget_frames(symbolizer);
	symbolizer->names.reader = reader;
}

void symbolizer_forget(struct symbolizer *symbolizer)
{
	forget_frames(symbolizer);
	forget_functions(symbolizer);
}

void symbolizer_trim(struct symbolizer *symbolizer)
{
	if (names_trim(&symbolizer->names))
		symbolizer_forget(symbolizer);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	symbolizer_use(symbolizer, NULL);
	forget_functions(symbolizer);
	free(symbolizer);
}

struct function *intern_function(struct symbolizer *symbolizer, enum function_kind kind,
				 const char *name, const char *file)
{
	AUTO(free_ptr) char *key = malloc(2 + ESCAPED_SIZE(strlen(name) + 1 + strlen(file)));
	struct stored_function *stored;
	size_t file_at, size;
	bool created;

	if (!key)
		return NULL;
	key[0] = (char)kind;
	/* A thread's name can be empty. No other name is escaped to this text. */
	if (!*text_escape(key + 1, name))
		memcpy(key + 1, "\\x00", sizeof("\\x00"));
	file_at = 1 + strlen(key + 1) + 1;
	size = file_at + strlen(text_escape(key + file_at, file)) + 1;

	stored = dict_get(&symbolizer->functions, key,
			  symbolizer->names.symbol_options.by_name ? file_at : size,
			  sizeof(*stored) + size, &created);
	if (stored && created) {
		memcpy(stored->text, key, size);
		stored->function = (struct function){ .name = stored->text + 1,
						      .file = stored->text + file_at,
						      .kind = kind,
						      .is_exception_entry =
							      is_exception_entry(stored->text + 1),
						      .index = symbolizer->functions.count - 1 };
	}
	return stored ? &stored->function : NULL;
}

static const struct function *intern_unnamed(struct symbolizer *symbolizer, enum function_kind side,
					     const char *name, const char *file)
{
	struct function *function = intern_function(symbolizer, side, name, file);

	if (function)
		function->is_unnamed = true;
	return function;
}

/* place may be NULL. */
static const struct function *intern_symbol(struct symbolizer *symbolizer, enum function_kind side,
					    const char *symbol, const char *file,
					    const struct source_place *place)
{
	AUTO(free_ptr) char *demangled = names_demangle(&symbolizer->names, symbol);
	AUTO(free_ptr) char *name = NULL;
	char where[NAME_MAX + 32] = "";

	if (place && place->path && place->line)
		snprintf(where, sizeof(where), " (%.*s:%d)", NAME_MAX, basename(place->path),
			 place->line);
	if (!demangled || asprintf(&name, "%s%s%s", demangled, where,
				   place && place->function ? " [inlined]" : "") < 0)
		return NULL;
	return intern_function(symbolizer, side, name, file);
}

struct function *intern_location(struct symbolizer *symbolizer, enum function_kind side,
				 const struct location *location)
{
	/* This cannot equal a key of intern_function(), whose first byte is an enum function_kind. */
	const uintptr_t key[] = { UINTPTR_MAX, side, (uintptr_t)location };
	struct function *function;
	bool created;

	if (!location)
		return NULL;
	function = dict_get(&symbolizer->functions, key, sizeof(key), sizeof(*function), &created);
	if (!function || !created)
		return function;
	*function = (struct function){
		.name = location->lines[location->line_count - 1].function,
		.file = basename(location->mapping ? location->mapping->path :
						     location->lines->path),
		.kind = side,
		.index = symbolizer->functions.count - 1,
		.location = location,
	};
	function->is_exception_entry = is_exception_entry(function->name);
	return function;
}

/* Returns the offset that names a frame without a symbol. With lines, each instruction has its own.
 */
static __u64 unnamed_offset(struct names *names, const struct perfpin_frame *frame)
{
	const struct code_range *function = NULL;

	if (names->symbol_options.merges_unnamed && !names->symbol_options.lines)
		function = names_find_unnamed(names, frame);
	return function ? function->start : frame->offset;
}

static int resolve_anew(struct symbolizer *symbolizer, const struct perfpin_frame *frame,
			enum function_kind side, struct named_frame *named)
{
	struct source_place places[MAX_INLINE_DEPTH];
	const char *symbol = names_find(&symbolizer->names, frame),
		   *file = frame_file_name(frame, side);
	char unnamed[PERFPIN_RECORD_SIZE + 32] = "[unresolved]";
	size_t count;

	if (frame->kind != PERFPIN_FRAME_UNRESOLVED && !symbol)
		snprintf(unnamed, sizeof(unnamed), "%s+0x%llx", file,
			 unnamed_offset(&symbolizer->names, frame));
	named->has_symbol = symbol;
	if (symbolizer->names.symbol_options.by_address) {
		struct function *located =
			intern_location(symbolizer, side,
					locations_find(&symbolizer->locations, &symbolizer->names,
						       frame, unnamed));

		if (!located)
			return -ENOMEM;
		located->is_unnamed = !symbol;
		named->function = located;
		return 0;
	}
	count = names_find_places(&symbolizer->names, frame, places);
	if (symbol || count)
		named->function = intern_symbol(symbolizer, side, symbol ?: unnamed, file,
						count ? &places[count - 1] : NULL);
	else
		named->function = intern_unnamed(symbolizer, side, unnamed, file);
	named->inlined = count > 1 ? calloc(count - 1, sizeof(struct function *)) : NULL;
	for (size_t i = 0; named->inlined && i + 1 < count; i++) {
		named->inlined[i] =
			intern_symbol(symbolizer, side, places[i].function, file, &places[i]);
		if (!named->inlined[named->inlined_count++])
			return -ENOMEM;
	}
	return named->function ? 0 : -ENOMEM;
}

/* Whether a frame's function follows from its symbol and its file alone. */
static bool names_by_symbol(const struct symbolizer *symbolizer)
{
	const struct symbol_options *options = &symbolizer->names.symbol_options;

	return !options->lines && !options->by_address;
}

static int resolve(struct symbolizer *symbolizer, const struct perfpin_frame *frame,
		   enum function_kind side, struct named_frame *named)
{
	struct names *names = &symbolizer->names;
	const struct function **known;
	const char *symbol;
	int err;

	if (!names_by_symbol(symbolizer))
		return resolve_anew(symbolizer, frame, side, named);
	symbol = names_find(names, frame);
	known = symbol ? recall_symbol(&symbolizer->known, frame, side, symbol) :
			 recall_unnamed(&symbolizer->known, frame, side,
					unnamed_offset(names, frame));
	if (!known)
		return -ENOMEM;
	*named = (struct named_frame){ .function = *known, .has_symbol = symbol };
	if (*known)
		return 0;
	err = resolve_anew(symbolizer, frame, side, named);
	*known = named->function;
	return err;
}

static struct frame_key key_of(const struct symbolizer *symbolizer,
			       const struct perfpin_frame *frame, enum function_kind side)
{
	return (struct frame_key){
		.file = frame->file,
		.build_id = frame->file ? frame->file->build_id : NULL,
		.symbol = frame->symbol,
		.offset = frame->symbol && names_by_symbol(symbolizer) ? 0 : frame->offset,
		.kind = frame->kind,
		.side = side,
	};
}

static int intern_frame(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
			const struct perfpin_frame *frame, enum function_kind side,
			struct named_frame *ret)
{
	const struct frame_key key = key_of(symbolizer, frame, side);
	struct named_frame *named;
	bool created;

	/* Keeping a snapshot's frames would take longer than naming them again. */
	if (reader_snapshot(symbolizer->names.reader) && names_by_symbol(symbolizer))
		return resolve(symbolizer, frame, side, ret);
	named = dict_get(&symbolizer->frames, &key, sizeof(key), sizeof(*named), &created);
	if (named && created) {
		if (frame->file)
			names_load_file(&symbolizer->names, frame->file, entry);
		if (resolve(symbolizer, frame, side, named))
			named->function = NULL;
	}
	if (!named || !named->function)
		return -ENOMEM;
	*ret = *named;
	return 0;
}

/* This runs for each frame of each entry, so it first tries a cache that needs no call. */
static inline const struct named_frame *find_frame(struct symbolizer *symbolizer,
						   const struct perfpin_entry *entry,
						   const struct perfpin_frame *frame,
						   enum function_kind side)
{
	const struct frame_key key = key_of(symbolizer, frame, side);
	struct recent_frame *recent =
		&symbolizer->recent_frames[hash_pair((uintptr_t)key.file,
						     (uintptr_t)key.symbol + key.offset) %
					   RECENT_FRAMES];
	const struct frame_key *known = &recent->key;

	if (recent->era == symbolizer->era && known->offset == key.offset &&
	    known->file == key.file && known->symbol == key.symbol &&
	    known->build_id == key.build_id && known->kind == key.kind && known->side == key.side)
		return &recent->named;
	recent->era = 0;
	if (intern_frame(symbolizer, entry, frame, side, &recent->named))
		return NULL;
	recent->key = key;
	recent->era = symbolizer->era;
	return &recent->named;
}

/* A JIT's name depends on the process and the time, so it is looked up for each entry. */
const struct named_frame *find_frame_with_jit(struct symbolizer *symbolizer,
					      const struct perfpin_entry *entry,
					      struct perfpin_frame frame, enum function_kind side)
{
	const struct named_frame *named = find_frame(symbolizer, entry, &frame, side);
	const char *name;
	size_t size;
	char *copy;

	if (!named || named->has_symbol || side != FUNCTION_USER)
		return named;
	name = names_find_jit(&symbolizer->names, entry, &frame);
	if (!name)
		return named;
	size = strlen(name) + 1;
	copy = dict_get(&symbolizer->jit_names, name, size, size, NULL);
	if (!copy)
		return NULL;
	frame.symbol = memcpy(copy, name, size);
	return find_frame(symbolizer, entry, &frame, side);
}

const struct named_frame *remember_frame(struct symbolizer *symbolizer,
					 const struct perfpin_entry *entry,
					 const struct perfpin_frame *frame, enum function_kind side,
					 __u32 index)
{
	struct named_frame *named = &symbolizer->snapshot_frames[index];

	if (frame->kind == PERFPIN_FRAME_ANON && !frame->symbol)
		return find_frame_with_jit(symbolizer, entry, *frame, side);
	if (intern_frame(symbolizer, entry, frame, side, named))
		return NULL;
	named->side = side;
	return named;
}

int append_cut(struct symbolizer *symbolizer, struct named_stack *stack)
{
	if (!symbolizer->cut)
		symbolizer->cut = intern_function(symbolizer, FUNCTION_CUT, "[truncated]", "");
	if (!symbolizer->cut)
		return -ENOMEM;
	stack->functions[stack->depth++] = symbolizer->cut;
	stack->cut = true;
	return 0;
}

static int name_stack(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
		      enum function_kind side, const __u32 *indices, struct named_stack *ret)
{
	const struct perfpin_stack *stack = side == FUNCTION_KERNEL ? &entry->kernel : &entry->user;
	const struct named_frame *named = NULL;

	for (__u32 i = 0; i < stack->depth; i++) {
		const struct perfpin_frame *frame = &stack->frames[i];

		if (frame->kind == PERFPIN_FRAME_OMITTED) {
			if (append_cut(symbolizer, ret))
				return -ENOMEM;
			continue;
		}
		if (frame->kind == PERFPIN_FRAME_KERNEL && named &&
		    named->function->is_exception_entry) {
			struct perfpin_frame interrupted = *frame;

			interrupted.offset++;
			named = find_frame_with_jit(symbolizer, entry, interrupted, side);
		} else {
			named = find_indexed_frame(symbolizer, entry, frame, side,
						   indices ? indices[i] : NO_FRAME_INDEX);
		}
		if (!named)
			return -ENOMEM;
		append_frame(named, ret);
	}
	return stack_is_cut_off(stack) ? append_cut(symbolizer, ret) : 0;
}

/* Without this memory, frames are named all the same. */
static void make_room_for_frames(struct symbolizer *symbolizer)
{
	const __u32 count = COUNT_OF(reader_snapshot(symbolizer->names.reader), FRAMES);

	symbolizer->snapshot_frames = calloc(count, sizeof(*symbolizer->snapshot_frames));
	symbolizer->snapshot_frame_count = symbolizer->snapshot_frames ? count : 0;
}

int symbolizer_name_entry(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
			  struct named_stack *ret)
{
	const struct frame_indices *indices = reader_frame_indices(symbolizer->names.reader, entry);
	const __u32 *user = indices ? indices->user : NULL;
	int err;

	if (indices && !symbolizer->snapshot_frames)
		make_room_for_frames(symbolizer);
	ret->depth = ret->inlined = 0;
	ret->cut = false;
	err = name_stack(symbolizer, entry, FUNCTION_KERNEL, indices ? indices->kernel : NULL, ret);
	if (err)
		return err;
	if (entry->runtime.end != PERFPIN_RUNTIME_ABSENT)
		return name_runtime_stack(symbolizer, entry, user, ret);
	return name_stack(symbolizer, entry, FUNCTION_USER, user, ret);
}

const struct function *symbolizer_name_group(struct symbolizer *symbolizer, const char *name)
{
	const struct function **group =
		dict_get(&symbolizer->groups, name, strlen(name), sizeof(void *), NULL);

	if (group && !*group)
		*group = intern_function(symbolizer, FUNCTION_GROUP, name, "");
	return group ? *group : NULL;
}

const struct function *symbolizer_name_state(struct symbolizer *symbolizer, const char *name)
{
	return intern_function(symbolizer, FUNCTION_STATE, name, "");
}

/* Returns -EALREADY to end the scan. */
static int check_jit_frames(const struct perfpin_entry *entry, void *context)
{
	struct names *names = context;

	for (__u32 i = 0; i < entry->user.depth; i++)
		if (entry->user.frames[i].kind == PERFPIN_FRAME_ANON &&
		    !entry->user.frames[i].symbol)
			names_find_jit(names, entry, &entry->user.frames[i]);
	return names->needs_single_samples ? -EALREADY : 0;
}

bool symbolizer_needs_single_samples(struct symbolizer *symbolizer, __u64 from_ns, __u64 to_ns)
{
	struct names *names = &symbolizer->names;

	names->needs_single_samples = false;
	if (from_ns < to_ns && reader_may_have_jit_frames(names->reader, from_ns))
		perfpin_reader_counts(names->reader, from_ns, to_ns, check_jit_frames, names);
	return names->needs_single_samples;
}

unsigned int symbolizer_function_count(const struct symbolizer *symbolizer)
{
	return symbolizer->functions.count;
}
