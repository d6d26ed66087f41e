// SPDX-License-Identifier: MIT
/* The public face of the symbolizer. */
#include <perfpin/symbolizer.h>

#include "base/host.h"
#include "reader/reader.h"
#include "reader/symbols.h"
#include "symbols/fold.h"
#include "symbols/private.h"
#include "symbols/wait_kinds.h"

/* Frames are named afresh this often, because the cache may have got their file meanwhile. */
#define FORGET_NS NSEC_PER_SEC

struct perfpin_symbolizer {
	struct symbolizer *symbolizer;
	__u64 files_epoch; /* of the reader whose files the known frames point to */
	bool is_of_snapshot;
	__u64 forget_due_ns;
	struct dict wait_rules;

	struct named_stack functions;
	struct perfpin_named_stack stack;
	struct perfpin_named_frame frames[MAX_NAMED_DEPTH];
	FILE *folded;
	char *folded_text;
	size_t folded_size;
};

DEFINE_RELEASE(free_public, struct perfpin_symbolizer *, perfpin_symbolizer_free)

static char *keep_mangled(const char *symbol)
{
	return NULL;
}

int perfpin_symbolizer_new(const struct perfpin_symbolizer_opts *given,
			   struct perfpin_symbolizer **ret)
{
	AUTO(free_public) struct perfpin_symbolizer *self = NULL;
	struct perfpin_symbolizer_opts opts = {};
	int err = given ? copy_options(&opts, sizeof(opts), given) : 0;
	const struct symbol_options options = {
		.interpreter_frames = opts.flags & PERFPIN_SYMBOLIZER_INTERPRETER_FRAMES,
		.by_address = true,
		.merges_unnamed = true,
		.cache_only = true,
		.needs_later_jit_copy = true,
		.demangle = opts.demangle ?: keep_mangled,
	};

	if (err)
		return err;
	if (!ret || opts.flags & ~(__u64)PERFPIN_SYMBOLIZER_INTERPRETER_FRAMES)
		return -EINVAL;
	self = calloc(1, sizeof(*self));
	if (!self)
		return -ENOMEM;
	self->folded = open_memstream(&self->folded_text, &self->folded_size);
	if (!self->folded || symbolizer_new(&options, &self->symbolizer))
		return -ENOMEM;
	*ret = TAKE_PTR(self);
	return 0;
}

void perfpin_symbolizer_free(struct perfpin_symbolizer *self)
{
	if (!self)
		return;
	free_symbolizer(&self->symbolizer);
	dict_clear(&self->wait_rules, NULL);
	close_file(&self->folded);
	free(self->folded_text);
	free(self);
}

/* A live monitor's tables go by the identity of each file, so they hold for the next monitor too. */
static void use_reader(struct perfpin_symbolizer *self, struct perfpin_reader *reader)
{
	struct names *names = &self->symbolizer->names;
	const __u64 epoch = reader_files_epoch(reader), now_ns = monotonic_ns();
	const bool is_snapshot = reader_snapshot(reader);

	if (epoch == self->files_epoch && (is_snapshot || now_ns < self->forget_due_ns))
		return;
	if (is_snapshot || self->is_of_snapshot)
		names_clear(names);
	names->reader = reader;
	names->monitor_started_ns = 0;
	names_trim_tables(names);
	symbolizer_forget(self->symbolizer);
	dict_clear(&self->wait_rules, NULL);
	self->files_epoch = epoch;
	self->is_of_snapshot = is_snapshot;
	self->forget_due_ns = now_ns + FORGET_NS;
}

static const struct perfpin_wait *wait_of(const struct perfpin_reader *reader,
					  const struct perfpin_entry *entry)
{
	return reader_store_type(reader) == PERFPIN_STORE_WAITS ? wait_of_entry(entry) : NULL;
}

static int name_functions(struct perfpin_symbolizer *self, struct perfpin_reader *reader,
			  const struct perfpin_entry *entry)
{
	const struct perfpin_wait *wait = wait_of(reader, entry);
	int err;

	if (entry->lost)
		return -EINVAL;
	use_reader(self, reader_of_entries(reader));
	err = symbolizer_name_entry(self->symbolizer, entry, &self->functions);
	if (err || !wait)
		return err;
	return wait_add_leaf(self->symbolizer, wait->state, &self->functions);
}

static struct perfpin_named_frame describe(const struct function *function)
{
	static const __u32 flags_of_kind[FUNCTION_GROUP + 1] = {
		[FUNCTION_KERNEL] = PERFPIN_NAME_KERNEL,
		[FUNCTION_CUT] = PERFPIN_NAME_TRUNCATED,
		[FUNCTION_STATE] = PERFPIN_NAME_STATE,
	};
	const struct location *location = function->location;
	struct perfpin_named_frame frame = { .name = function->name,
					     .function = function->name,
					     .path = "",
					     .build_id = "",
					     .flags = flags_of_kind[function->kind],
					     .language = function->language };

	/* The only function without a location is one that a runtime's frame lacks. */
	if (function->is_unnamed || (!location && function->kind == FUNCTION_USER))
		frame.flags |= PERFPIN_NAME_UNKNOWN;
	if (!location)
		return frame;
	frame.function = location->lines->function;
	frame.path = location->mapping ? location->mapping->path : location->lines->path;
	frame.build_id = location->mapping ? location->mapping->build_id : "";
	frame.address = location->address;
	frame.line = location->lines->number;
	return frame;
}

int perfpin_symbolizer_name(struct perfpin_symbolizer *self, struct perfpin_reader *reader,
			    const struct perfpin_entry *entry,
			    const struct perfpin_named_stack **ret)
{
	const struct perfpin_wait *wait = wait_of(reader, entry);
	const struct named_stack *functions = &self->functions;
	int err = name_functions(self, reader, entry);

	if (err)
		return err;
	for (size_t i = 0; i < functions->depth; i++)
		self->frames[i] = describe(functions->functions[i]);
	self->stack =
		(struct perfpin_named_stack){ .frames = self->frames, .depth = functions->depth };
	if (wait)
		self->stack.wait_kind =
			wait_kind_names[wait_judge(wait->state, functions, &self->wait_rules).kind];
	*ret = &self->stack;
	return 0;
}

int perfpin_symbolizer_fold(struct perfpin_symbolizer *self, struct perfpin_reader *reader,
			    const struct perfpin_entry *entry, const char **ret)
{
	const struct function *comm;
	int err = name_functions(self, reader, entry);

	if (err)
		return err;
	comm = symbolizer_name_group(self->symbolizer, entry->comm);
	if (!comm)
		return -ENOMEM;
	rewind(self->folded);
	fold_function(self->folded, comm);
	for (size_t i = self->functions.depth; i--;)
		fold_function(self->folded, self->functions.functions[i]);
	/* An earlier, longer stack is still in the buffer. */
	fputc('\0', self->folded);
	if (fflush(self->folded) || ferror(self->folded))
		return -ENOMEM;
	*ret = self->folded_text;
	return 0;
}
