// SPDX-License-Identifier: MIT
/* Decoding the frames of an interpreter or a VM, and the names of their functions. */
#include "reader/refs.h"

#define CUT_MARK    "..."
#define REPLACEMENT 0xfffd

/* No piece of a name more than doubles in UTF-8, even with its marks. */
#define NAME_TEXT_SIZE (2 * PERFPIN_RECORD_SIZE)

struct stored_function {
	struct perfpin_function function;
	char text[];
};

/* A function's key in the reader's dictionary. The text is its name, then its file. */
struct function_key {
	__u32 language;
	__u32 first_line;
	char text[2 * NAME_TEXT_SIZE];
};

static char *put_utf8(char *to, __u32 point)
{
	static const __u8 leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more;

	if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		point = REPLACEMENT;
	more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*to++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return to;
}

static size_t unit_size(enum perfpin_encoding encoding)
{
	if (encoding == PERFPIN_TEXT_UTF32)
		return 4;
	return encoding == PERFPIN_TEXT_UTF16 ? 2 : 1;
}

/* Returns the unit at an offset, or 0 beyond the end. Both architectures are little-endian. */
static __u32 unit_at(const struct perfpin_text *text, size_t offset)
{
	__u32 unit = 0;

	if (offset + unit_size(text->encoding) <= text->size)
		memcpy(&unit, (const char *)(text + 1) + offset, unit_size(text->encoding));
	return unit;
}

static char *put_piece(char *to, const struct perfpin_text *text)
{
	const size_t step = unit_size(text->encoding);

	if (text->cut == PERFPIN_CUT_START)
		to = stpcpy(to, CUT_MARK);
	for (size_t at = 0; at + step <= text->size; at += step) {
		__u32 unit = unit_at(text, at);

		if (step == 2 && unit >> 10 == 0x36 && unit_at(text, at + step) >> 10 == 0x37) {
			at += step;
			unit = 0x10000 + ((unit & 0x3ff) << 10 | (unit_at(text, at) & 0x3ff));
		}
		/* A hidden class, such as a lambda's, ends in an address that differs in each
		 * process. */
		if (text->encoding == PERFPIN_TEXT_CLASS && unit == '+' &&
		    unit_at(text, at + 1) == '0' && unit_at(text, at + 2) == 'x')
			break;
		if (!unit)
			*to++ = '?';
		else if (step > 1 || text->encoding == PERFPIN_TEXT_LATIN1)
			to = put_utf8(to, unit);
		else
			*to++ = (char)(text->encoding == PERFPIN_TEXT_CLASS && unit == '/' ? '.' :
											     unit);
	}
	if (text->cut == PERFPIN_CUT_END)
		to = stpcpy(to, CUT_MARK);
	if (text->encoding == PERFPIN_TEXT_CLASS)
		*to++ = '.';
	return to;
}

/* Reads a function's or a source's record, and writes its name in UTF-8. */
static int decode_name(struct ring_position at, __u16 type, union record *record,
		       char text[static NAME_TEXT_SIZE])
{
	size_t offset = offsetof(struct perfpin_name_record, pieces);
	int err = read_typed(at, type, offset, record);

	if (err)
		return err;
	while (offset < record->header.size) {
		const struct perfpin_text *piece = (const void *)&record->words[offset / 8];

		offset += roundup(sizeof(*piece) + piece->size, 8);
		if (offset > record->header.size)
			return -ESTALE;
		text = put_piece(text, piece);
	}
	*text = '\0';
	return 0;
}

static const struct perfpin_function *intern_function(struct perfpin_reader *reader,
						      const struct function_key *key)
{
	const size_t name_size = strlen(key->text) + 1;
	const size_t size = name_size + strlen(key->text + name_size) + 1;
	bool created;
	struct stored_function *stored =
		dict_get(&reader->functions, key, offsetof(struct function_key, text) + size,
			 sizeof(*stored) + size, &created);

	if (stored && created)
		stored->function = (struct perfpin_function){
			.name = memcpy(stored->text, key->text, size),
			.file = stored->text + name_size,
			.first_line = key->first_line,
			.language = key->language,
		};
	return stored ? &stored->function : NULL;
}

static int decode_function(struct ring_position at, const struct perfpin_function **ret)
{
	struct perfpin_reader *reader = at.reader;
	const enum perfpin_language language = reader->entry.runtime.language;
	struct known_function *known =
		&reader->known_functions[(at.position / 8 + at.bank) %
					 ARRAY_SIZE(reader->known_functions)];
	struct function_key key;
	union record record;
	char *file;
	int err;

	if (known->function && known->position == at.position && known->bank == at.bank &&
	    known->function->language == language) {
		*ret = known->function;
		return 0;
	}
	err = decode_name(at, PERFPIN_RECORD_FUNCTION, &record, key.text);
	if (err)
		return err;
	key.language = language;
	key.first_line = record.name.first_line;
	file = key.text + strlen(key.text) + 1;
	*file = '\0';
	if (record.header.value)
		err = decode_name(follow(at, record.header.value, REF_BITS), PERFPIN_RECORD_SOURCE,
				  &record, file);
	if (err)
		return err;
	*ret = intern_function(reader, &key);
	*known = (struct known_function){ .position = at.position,
					  .bank = at.bank,
					  .function = *ret };
	return *ret ? 0 : -ENOMEM;
}

/* Appends a frame to the entry's runtime stack. */
static int decode_frame(struct ring_position holder, __u64 word)
{
	struct perfpin_entry *entry = &holder.reader->entry;
	const __u64 ref = word >> PERFPIN_RUNTIME_REF_SHIFT;
	struct perfpin_runtime_frame *frame;
	__u32 place = word & PERFPIN_RUNTIME_STEP_MASK;

	if (entry->runtime.depth == PERFPIN_MAX_USER_DEPTH)
		return -ESTALE;
	frame = &holder.reader->runtime_frames[entry->runtime.depth];
	if (entry->runtime.depth++)
		place += frame[-1].place;
	*frame = (struct perfpin_runtime_frame){
		.line = word >> PERFPIN_RUNTIME_LINE_SHIFT & PERFPIN_RUNTIME_LINE_MASK,
		.place = MIN(place, entry->user.depth),
		.flags = word & (PERFPIN_RUNTIME_OMITTED | PERFPIN_RUNTIME_REPLACES),
	};
	if (frame->place == entry->user.depth)
		frame->flags &= ~PERFPIN_RUNTIME_REPLACES;
	if (!ref)
		return 0;
	return decode_function(follow(holder, ref, PERFPIN_FRAME_REF_BITS), &frame->function);
}

static int decode_callers(struct ring_position at, __u32 ref)
{
	union record record;

	for (; ref; ref = record.header.value) {
		int err;

		at = follow(at, ref, REF_BITS);
		err = read_typed(at, PERFPIN_RECORD_RUNTIME_CALLERS, 2 * sizeof(__u64), &record);
		for (__u32 i = 1; !err && i < record.header.size / 8U; i++)
			err = decode_frame(at, record.words[i]);
		if (err)
			return err;
	}
	return 0;
}

int decode_runtime_stack(struct ring_position count, const union record *record)
{
	struct perfpin_reader *reader = count.reader;
	struct perfpin_runtime_link link;
	union record runtime;
	int err;

	if (!reader->gives_runtime_frames || !runtime_link_size(record))
		return 0;
	memcpy(&link, (const char *)record + record->header.size - sizeof(link), sizeof(link));
	err = read_typed(follow(count, link.runtime, REF_BITS), PERFPIN_RECORD_RUNTIME,
			 sizeof(runtime.runtime), &runtime);
	if (err)
		return err;
	reader->entry.runtime = (struct perfpin_runtime_stack){
		.name = memcpy(reader->runtime_name, runtime.runtime.name,
			       sizeof(runtime.runtime.name)),
		.frames = reader->runtime_frames,
		.language = runtime.header.value,
		.end = record->count.reserved,
	};
	if (link.leaf == PERFPIN_RUNTIME_NO_LEAF)
		return 0;
	err = decode_frame(count, link.leaf);
	if (err)
		return err;
	return decode_callers(count, link.callers);
}
